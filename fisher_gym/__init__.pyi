from .core.policy import Policy as Policy
from .core.problem import Problem as Problem
from .core.registry import register_problem as register_problem
from .core.scaling import Scaling as Scaling
from .core.simulator import Simulator as Simulator
from .core.wrappers import Scaled as Scaled
from .core.wrappers import ScaledVector as ScaledVector
from .evaluation.compare import compare as compare
from .evaluation.comparison import Comparison as Comparison
from .evaluation.functions import ScaledPolicy as ScaledPolicy
from .evaluation.growth import Growth as Growth
from .evaluation.growth import scale as scale
from .evaluation.search import Tuning as Tuning
from .evaluation.standings import Standings as Standings
from .evaluation.suite import suite as suite
from .evaluation.tuning import tune as tune
from .evaluation.wrapped import Wrapped as Wrapped
from .family.family import Family as Family
from .family.policy import FamilyPolicy as FamilyPolicy
from .fisher.division import Division as Division
from .fisher.division import divide as divide
from .fisher.equilibrium import Equilibrium as Equilibrium
from .fisher.equilibrium import SolverError as SolverError
from .fisher.equilibrium import solve_equilibrium as solve_equilibrium
from .fisher.market import Market as Market
from .fisher.setting import FisherSetting as FisherSetting

__version__: str
