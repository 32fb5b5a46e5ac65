from .dual_gradient import DualGradient as DualGradient
from .dynamic import DynamicLearning as DynamicLearning
from .one_time import OneTimeLearning as OneTimeLearning
from .resolve import Resolve as Resolve
