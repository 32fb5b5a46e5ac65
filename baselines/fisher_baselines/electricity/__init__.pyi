from .bisection import Bisection as Bisection
from .fixed_demand import FixedDemand as FixedDemand
from .varying_costs import VaryingCosts as VaryingCosts
from .varying_demand import VaryingDemand as VaryingDemand
