"""Bisection, with which later versions of Jalota, Sun and Azizan's paper drop the `log log T`."""

from typing import Any

from fisher_baselines.electricity.varying_demand import VaryingDemand
from fisher_gym.core.arrays import Floats


class Bisection(VaryingDemand):
    """The bands of `VaryingDemand`, each of which offers the middle of its interval."""

    parameters = {"bands": (0.05, 5.0)}  # noqa: RUF012

    def __init__(self, env: Any, bands: float = 1.0) -> None:
        super().__init__(env, bands=bands)

    def offer(self, a: Floats, b: Floats, epsilon: Floats) -> Floats:
        return (a + b) / 2
