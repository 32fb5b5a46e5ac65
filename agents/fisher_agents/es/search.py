"""Separable CMA-ES from `cma`, set up for noisy fitness, over a form's named weights."""

import warnings
from collections.abc import Callable, Mapping

import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.es.form import Prior
from fisher_gym.core.arrays import Floats

with warnings.catch_warnings(action="ignore"):  # its notes about optional packages
    import cma

_WINDOW = 10  # the agent averages about the last tenth of the search's means


def paired(losses: Floats) -> Floats:
    """Return each member's loss less that of its opposite. The last axis is the members.

    The search moves to the best members and ignores how bad the worst are, which rewards a gamble
    on a rare penalty. In a difference, one member's disaster is its opposite's gain.
    """
    return losses - np.roll(losses, losses.shape[-1] // 2, axis=-1)


class _Rates:
    """The only place that writes `cma`'s internal parameters, for which it has no options."""

    def __init__(self, es: cma.CMAEvolutionStrategy) -> None:
        self._parameters = es.sp
        # At their usual rates, the scales collapse on noise long before the mean has arrived.
        self._parameters.c1_sep = 0
        self._parameters.cmu_sep /= 8

    def set_mean_rate(self, rate: float) -> None:
        """Set the share of each step that the mean takes."""
        self._parameters.cmean = rate


class Search:
    """A population around a mean, in units of the priors' spreads.

    Noise misleads step-size control and evolution paths, so both are off, and the step size and the
    mean's learning rate fall with `progress`. The whole state is then three vectors and a count.
    """

    def __init__(
        self,
        priors: Mapping[str, Prior],
        members: int,
        sigma: float,
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        self._shapes = {name: prior.start.shape for name, prior in priors.items()}
        self._start = np.concatenate([prior.start.ravel() for prior in priors.values()])
        self._spread = np.concatenate(
            [np.broadcast_to(spread, start.shape).ravel() for start, spread in priors.values()]
        )
        self._free = self._spread > 0
        self._members, self._sigma, self._rate, self._rng = members, sigma, rate, rng
        self._begin(np.zeros(self._free.sum()), np.ones(self._free.sum()))
        self._average, self.generation = self._es.mean.copy(), 0

    def _begin(self, mean: Floats, scales: Floats) -> None:
        options = {
            "popsize": self._members, "CMA_stds": scales, "CMA_diagonal": True,
            "AdaptSigma": False, "randn": self._mirrored, "seed": np.nan,
            "verbose": -9, "signals_filename": "",
        }  # fmt: skip
        self._es = cma.CMAEvolutionStrategy(mean, self._sigma, options)
        self._rates = _Rates(self._es)

    def _mirrored(self, members: int, size: int) -> Floats:
        """Opposite pairs, in whose difference the fitness's curvature cancels."""
        half = self._rng.standard_normal((-(-members // 2), size))
        return np.concatenate([half, -half])[:members]

    def step(self, loss: Callable[[Arrays], Floats], progress: float, trust: float = 1.0) -> Floats:
        """Draw a population, move towards the members of least `loss`, and return the losses.

        A `trust` below 1 shortens the move, for a loss that is noisier than usual.
        """
        es = self._es
        es.sigma = self._sigma * 0.5**progress
        self._rates.set_mean_rate(trust * self._rate * 0.15**progress)
        points = es.ask()
        losses = loss(self._named(np.array(points)))
        with warnings.catch_warnings():  # about a long evolution path, which we do not use
            warnings.filterwarnings("ignore", "elements of z2")
            es.tell(points, losses.tolist())
        self.generation += 1
        self._average += (es.mean - self._average) * min(1, _WINDOW / self.generation)
        return losses

    def weights(self) -> Arrays:
        """Return the average of the recent means, which is steadier than the last."""
        return {name: array[0] for name, array in self._named(self._average[None]).items()}

    def state(self) -> Arrays:
        """Return all that `restore` needs."""
        return {
            "start": self._start, "mean": self._es.mean.copy(), "average": self._average.copy(),
            "scales": self._es.stds / self._es.sigma, "generation": np.array([self.generation]),
        }  # fmt: skip

    def restore(self, arrays: Arrays) -> None:
        """Go on from what `state` returned."""
        self._start, self._average = arrays["start"], arrays["average"].copy()
        self.generation = int(arrays["generation"][0])
        self._begin(arrays["mean"].copy(), arrays["scales"].copy())

    def _named(self, points: Floats) -> Arrays:
        flat = np.tile(self._start, (len(points), 1))
        flat[:, self._free] += points * self._spread[self._free]
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self._shapes.values()])
        parts = zip(self._shapes.items(), np.split(flat, ends[:-1], axis=1), strict=True)
        return {name: part.reshape(len(points), *shape) for (name, shape), part in parts}
