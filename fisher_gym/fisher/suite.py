"""The suite: ten frozen markets, each with its own horizon. A changed market gets a new version.

Tables are whole numbers, made by plain arithmetic from the package's own counter-based stream,
so no release of NumPy and no maths library can move them.
"""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.instance import Fields
from fisher_gym.core.streams import fixed_uniforms
from fisher_gym.fisher.arrivals.marginals import Uniform


def _digits(key: int, rows: int, columns: int, most: int = 10) -> Floats:
    """Return a fixed table of whole numbers from 1 to `most`."""
    return np.ceil(most * fixed_uniforms(key, columns, rows))


def _drawn(key: int, utilities: Floats, **fields: Any) -> Fields:
    """Return a market with budgets of 1 to 10, odds of 1 to 4 and supplies of 3 to 12."""
    types, goods = utilities.shape
    return {
        "utilities": utilities,
        "budgets": _digits(key + 1, types, 1).ravel(),
        "counts": _digits(key + 2, types, 1, 4).ravel(),
        "supply": 2 + _digits(key + 3, 1, goods).ravel(),
    } | fields


def _pair() -> Fields:
    """Two goods, and four types of whom two want both."""
    return {
        "utilities": [[1, 0], [3, 1], [2, 3], [0, 1]],
        "budgets": [1, 2, 1, 3],
        "probabilities": [0.2, 0.3, 0.4, 0.1],
        "supply": [1, 2],
    }


def _short() -> Fields:
    """So few buyers that every one of them matters."""
    return _drawn(100, _digits(100, 6, 3))


def _smooth() -> Fields:
    """Continuous budgets and utilities, and goods that are not alike."""
    utilities = [Uniform(6, 10), Uniform(2, 10), Uniform(1, 6), Uniform(0, 4)]
    return {"utilities": utilities, "budgets": Uniform(1, 9), "supply": [4, 6, 8, 10]}


def _whales() -> Fields:
    """One buyer in 200 brings 200 times the usual budget, so half of all the money is theirs."""
    budgets, counts = [1] * 8 + [200] * 4, [199] * 8 + [2] * 4
    return _drawn(200, _digits(200, 12, 4), budgets=budgets, counts=counts)


def _long() -> Fields:
    """A long episode, in which a biased price costs more than noise does."""
    return _drawn(300, _digits(300, 15, 5))


def _skewed() -> Fields:
    """Everyone prefers the same goods: appeal halves from each to the next."""
    return _drawn(400, _digits(400, 24, 6) * [32, 16, 8, 4, 2, 1])


def _scarce() -> Fields:
    """Supplies that span a factor of 128, of goods that are worth about the same per unit."""
    return _drawn(500, _digits(500, 32, 8), supply=[1, 2, 4, 8, 16, 32, 64, 128])


def _crowd() -> Fields:
    """As many types as buyers, with budgets from 1 to 25 and mostly small."""
    budgets = _digits(604, 300, 2, 5).prod(axis=1)
    return _drawn(600, _digits(600, 300, 10, 100), budgets=budgets)


def _niche() -> Fields:
    """Each type wants its own good and about one other, so little can be substituted."""
    wanted = np.tile(np.eye(20, dtype=bool), (3, 1)) | (_digits(704, 60, 20, 20) == 1)
    return _drawn(700, _digits(700, 60, 20) * wanted)


def _wide() -> Fields:
    """Fifty goods, with only ten buyers to each."""
    return _drawn(800, _digits(800, 100, 50, 100))


_MEMBERS = {
    "pair-v1": (_pair, 100),
    "short-v1": (_short, 30),
    "smooth-v1": (_smooth, 150),
    "whales-v1": (_whales, 1000),
    "long-v1": (_long, 2000),
    "skewed-v1": (_skewed, 200),
    "scarce-v1": (_scarce, 400),
    "crowd-v1": (_crowd, 300),
    "niche-v1": (_niche, 600),
    "wide-v1": (_wide, 500),
}

SUITE: dict[str, int] = {name: horizon for name, (_, horizon) in _MEMBERS.items()}
"""The number of buyers that the suite runs each preset with."""

MARKETS = {name: fields for name, (fields, _) in _MEMBERS.items()}
"""What returns each preset's fields."""
