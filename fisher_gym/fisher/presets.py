"""The markets that have names. They are frozen: a changed market gets a new name."""

from fisher_gym.core.instance import Fields
from fisher_gym.fisher.arrivals.marginals import Uniform
from fisher_gym.fisher.suite import MARKETS


def _default() -> Fields:
    """Asymmetric on purpose, so that the reference price is not already the answer."""
    return {
        "supply": [10, 6, 8, 4, 12],
        "budgets": [2, 5, 10, 2, 5, 10, 2, 5, 10, 5],
        "probabilities": [0.15, 0.1, 0.05, 0.15, 0.1, 0.05, 0.1, 0.1, 0.1, 0.1],
        "utilities": [
            [9, 4, 2, 1, 3],
            [8, 7, 3, 2, 2],
            [3, 10, 4, 5, 1],
            [2, 3, 9, 2, 4],
            [4, 2, 8, 6, 3],
            [2, 5, 3, 10, 2],
            [3, 1, 2, 2, 8],
            [5, 2, 4, 3, 7],
            [7, 6, 6, 8, 5],
            [1, 6, 5, 4, 4],
        ],
    }


def _two_goods() -> Fields:
    """The paper's counterexample to static pricing."""
    return {"utilities": [[1, 0], [0, 1]]}


def _uniform() -> Fields:
    """Five goods that are alike, and continuous buyers."""
    return {"supply": 10, "budgets": [2, 5, 10], "utilities": [Uniform(5, 10)] * 5}


PRESETS = {"default": _default, "two-goods": _two_goods, "uniform": _uniform, **MARKETS}
