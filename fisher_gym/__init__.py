"""A Gymnasium benchmark for pricing in online Fisher markets."""

import lazy_loader

from fisher_gym.core.registration import register_problem, register_training_env

# The public names are listed in __init__.pyi. Each loads on first use, which keeps import fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"

register_problem("FisherMarket-v0", "fisher_gym.fisher.problem:FisherProblem")
register_problem("OnlineLP-v0", "fisher_gym.problems.online_lp.problem:OnlineLP")
register_problem("CouponBudget-v0", "fisher_gym.problems.coupon.problem:CouponBudget")
register_problem("ElectricityMarket-v0", "fisher_gym.problems.electricity.problem:Electricity")
register_problem("BanditKnapsack-v0", "fisher_gym.problems.bandit.problem:BanditKnapsack")
register_training_env(
    "FisherMarketFamily-v0",
    "fisher_gym.family.problem:FamilyProblem",
    single="fisher_gym.family.env:FamilyEnv",
)
