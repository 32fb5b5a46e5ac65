"""A market that is only to be divided, so that its valuations can stay sparse."""

from typing import Any, NamedTuple

from fisher_gym.core.arrays import Floats, is_sparse
from fisher_gym.fisher.arrivals.finite import average_mix
from fisher_gym.fisher.market import Market


class _SparseBuyers(NamedTuple):
    """What a division needs of a market's arrivals. Nobody is ever drawn from them."""

    budgets: Floats
    utilities: Any
    probabilities: Floats
    m: int


class _KnownBuyers(Market):
    arrivals: Any

    def _arrivals(self, w: Floats, u: Any, mixes: Floats) -> Any:
        if not is_sparse(u):
            return super()._arrivals(w, u, mixes)
        return _SparseBuyers(w, u, average_mix(mixes), u.shape[1])

    @property
    def _buyers(self) -> Any:
        return self.arrivals if isinstance(self.arrivals, _SparseBuyers) else super()

    @property
    def budgets(self) -> Floats:
        return self._buyers.budgets

    @property
    def utilities(self) -> Any:
        return self._buyers.utilities

    @property
    def probabilities(self) -> Floats:
        return self._buyers.probabilities


def known_buyers(source: Any, changes: dict[str, Any], how: dict[str, Any]) -> Market:
    """Return what `Market.load` would, and `replace` with the `changes` that are not `None`.

    A sparse array, its file, or a long table past the limits of a dense one, stays sparse.
    """
    kind = Market if isinstance(source, Market) else _KnownBuyers
    market = kind.load(source, **how)
    changes = {key: value for key, value in changes.items() if value is not None}
    return market.replace(**changes) if changes else market
