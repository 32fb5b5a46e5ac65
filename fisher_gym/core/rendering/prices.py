"""Keeps a few extreme prices from flattening the rest of a picture."""

import numpy as np

from fisher_gym.core.arrays import Floats

PRICE = "price"  # the title of the series
_BULK = (0.2, 0.8)  # of each good's prices, which the range always holds


def usual_range(prices: Floats) -> tuple[float, float]:
    """Return the range of the prices, a column to a good, without those far from the bulk."""
    known = np.count_nonzero(~np.isnan(prices), axis=0)
    if not known.any():
        return 0.0, 0.0
    places = np.rint(np.outer(_BULK, (known - 1).clip(0))).astype(int)
    bulks = np.take_along_axis(np.sort(prices, axis=0), places, axis=0)  # NaN is sorted last
    low, high = np.nanmin(bulks), np.nanmax(bulks)
    reach = max(high - low, abs(high) / 4)
    near = prices[(prices >= low - reach) & (prices <= high + reach)]
    return float(near.min()), float(near.max())
