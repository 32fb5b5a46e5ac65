from .feedback import FeedbackControl as FeedbackControl
from .fixed import FixedPrice as FixedPrice
from .shared import DualGradient as DualGradient
from .shared import Resolve as Resolve
