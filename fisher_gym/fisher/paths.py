"""How a sale under selling conditions is drawn and put into words."""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.formatting import counted, span_text
from fisher_gym.core.rendering.prices import PRICE
from fisher_gym.fisher.setting import FisherSetting

STOCK_LEFT, PURCHASE = "share of stock left", "purchase"


def as_steps(
    s: FisherSetting, clock: Floats, series: dict[str, Floats]
) -> tuple[Floats, dict[str, Floats]]:
    """Return two points for each stretch of buyers who met the same prices and the same lots.

    A good has no price while it is not on offer, and the stock is as the seller last saw it.
    """
    assert s.conditions
    lots = s.conditions.lots()
    edges = np.union1d(clock, [t for t, _ in lots.stages() if t < clock[-1]])
    step = np.searchsorted(clock, edges[1:])  # the one that served each stretch
    stretches = {
        PRICE: np.where(lots.on_offer(edges[:-1]), series[PRICE][step], np.nan),
        STOCK_LEFT: np.vstack([s.opening / s.c, series[STOCK_LEFT]])[step],
        PURCHASE: series[PURCHASE][step],
    }
    points = {title: np.vstack([y.repeat(2, axis=0), y[-1]]) for title, y in stretches.items()}
    points[STOCK_LEFT][-1] = series[STOCK_LEFT][-1]
    return edges.repeat(2)[1:], points


def in_words(s: FisherSetting) -> list[str]:
    """Return a sentence on each selling condition."""
    if s.conditions is None:
        return []
    fewest, most, periods, times, _, shelf_life = s.conditions
    said = []
    if fewest < most:
        said.append(f"{span_text(fewest, most)} buyers come, and the seller is not told how many.")
    if periods != (1,):
        said.append(
            f"Prices are held for {span_text(min(periods), max(periods))} buyers at a time."
        )
    if len(times) > 1:
        said.append(f"After the opening stock, more arrives in {counted(len(times) - 1, 'lot')}.")
    if shelf_life:
        said.append(f"Stock expires {counted(shelf_life, 'buyer')} after it arrives.")
    return said
