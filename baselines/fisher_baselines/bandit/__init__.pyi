from .geometric import OptimisticGeometric as OptimisticGeometric
from .optimistic import OptimisticLP as OptimisticLP
from .two_phase import TwoPhase as TwoPhase
