"""Keeps a few extreme prices from flattening the rest of a picture."""

import numpy as np

from fisher_gym.core.arrays import Floats

PRICE = "price"  # the title of the series
_SPIKE = 3  # times the dearest good's median. A good that has run out can stay there for long.
_BULK = 0.2  # the share of each good's prices, at either end, that can count as stray


def usual_range(prices: Floats) -> tuple[float, float]:
    """Return the range of the prices, a column to a good, without those far from the bulk."""
    if np.isnan(prices).all():
        return 0.0, 0.0
    if (dearest := _quantiles(prices, 0.5).max()) > 0:
        prices = np.where(prices <= _SPIKE * dearest, prices, np.nan)
    low, high = _quantiles(prices, _BULK).min(), _quantiles(prices, 1 - _BULK).max()
    reach = max(high - low, abs(high) / 4)
    near = prices[(prices >= low - reach) & (prices <= high + reach)]
    return float(near.min()), float(near.max())


def _quantiles(prices: Floats, level: float) -> Floats:
    """Return a quantile of each good that has a price. `nanquantile` would loop over the goods."""
    known = np.count_nonzero(~np.isnan(prices), axis=0)
    goods = np.flatnonzero(known)
    places = np.rint(level * (known[goods] - 1)).astype(int)
    return np.sort(prices, axis=0)[places, goods]  # NaN is sorted last
