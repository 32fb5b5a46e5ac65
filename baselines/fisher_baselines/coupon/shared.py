"""The online linear program's rules, which price a budget as they do any resource."""

from fisher_baselines.online_lp import dual_gradient, resolve


class Resolve(resolve.Resolve):
    """The `α` of the customers so far, with the budget `t·remaining/(n − t)`."""

    applies_to = "CouponBudget-v0"


class DualGradient(dual_gradient.DualGradient):
    """`α ← max(0, α − γ·(d − spent))`."""

    applies_to = "CouponBudget-v0"
