"""Dual gradient descent on the orders that are filled."""

from typing import Any, ClassVar

from fisher_baselines import dual_gradient


class DualGradient(dual_gradient.DualGradient):
    """`p ← max(0, p − γ·(d − x))`: the Fisher market's rule, where a price of 0 does no harm."""

    applies_to = "OnlineLP-v0"
    parameters: ClassVar = {"initial": (0.2, 5.0), "step": (0.02, 20.0)}

    def __init__(self, env: Any, initial: float = 1.0, step: float = 1.0) -> None:
        super().__init__(env, initial, step, floor=False)
