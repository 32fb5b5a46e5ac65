"""Checks that the env's keywords suit its market, and that its penalty covers its buyers."""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import flag, number
from fisher_gym.fisher.arrivals import Arrivals, Replay
from fisher_gym.fisher.conditions.definition import Conditions
from fisher_gym.fisher.conditions.keywords import buyer_range
from fisher_gym.fisher.market import Market
from fisher_gym.fisher.setting import DEFAULT_BUYERS, DEFAULT_PENALTY, FisherSetting
from fisher_gym.fisher.utility import TIES, Rules


def checked_buyers(n_buyers: Any, arrivals: Arrivals) -> tuple[int, int]:
    """Return the fewest and the most buyers, which a replay must have."""
    recorded = arrivals.length if isinstance(arrivals, Replay) else None
    fewest, n = buyer_range((recorded or DEFAULT_BUYERS) if n_buyers is None else n_buyers)
    if recorded and n > recorded:
        raise ValueError(f"n_buyers is {n:,}, but only {recorded:,} are recorded for replay.")
    return fewest, n


def check_lots(conditions: Conditions | None, market: Market) -> None:
    """Refuse lots for buyers whose hindsight optimum cannot have them."""
    if conditions and conditions.has_lots and not market.utility_function.linear:
        raise ValueError(
            f"deliveries and shelf_life need linear or quasi-linear buyers, not {market.utility}: "
            "only to them is each lot a good of its own, as the hindsight optimum requires."
        )


def lot_money(arrivals: Arrivals, conditions: Conditions | None) -> Floats | float:
    """Return the money that `λ` must allow each lot, since the rich may all come while it is open.

    The default `λ` doubles this. That just covers recorded buyers, and leaves a third to spare for
    drifting ones, whose money is random.
    """
    if not (conditions and conditions.has_lots):
        return 0.0
    lots = conditions.lots()
    money = arrivals.money(lots.closes, lots.most) - arrivals.money(lots.opens, lots.most)
    return money / DEFAULT_PENALTY * (1 if isinstance(arrivals, Replay) else 4 / 3)


def check_replayed_money(arrivals: Replay, s: FisherSetting) -> None:
    """Refuse the first rows of a table if `λ`, which the whole table sets, is too low for them."""
    if s.has_lots:  # then `λ` rises as far as it must
        return
    (money,), covered = arrivals.money(np.array([s.n]), s.n), float((s.cap * s.c).min())
    if money > covered:
        raise ValueError(
            f"The first {s.n:,} buyers bring {money / s.n:.4g} each, against {s.mean_budget:.4g} "
            "in the whole table, which sets the penalty. Overselling would pay. Load just those "
            f"rows as the market, as in market=table.head({s.n}), and leave out n_buyers."
        )


def checked_rules(
    market: Market, ties: str, tolerance: float, stock: str, whole_units: bool
) -> Rules:
    """Return how buyers choose, if their utility allows it."""
    if ties not in TIES:
        raise ValueError(unknown("tie rule", ties, TIES))
    if stock not in ("soft", "hard"):
        raise ValueError(unknown("stock", stock, ("soft", "hard")))
    function = market.utility_function
    if flag("whole_units", whole_units) and not function.linear:
        raise ValueError(
            f"whole_units needs linear buyers, or quasi-linear ones, not {market.utility}: only "
            "they choose greedily."
        )
    if stock == "hard" and not function.rations:
        raise ValueError(f"Hard stock is not defined for {market.utility} buyers. Use soft stock.")
    tolerance = number("tie_tolerance", tolerance, 0, 0.5)
    return Rules(function.rho, TIES.index(ties), tolerance, stock == "hard", bool(whole_units))


def checked_forecast(belief: Market, market: Market) -> Market:
    """Return the forecast with the market's utility, if it has the market's goods."""
    unnamed = tuple(f"good {j}" for j in range(len(market.goods)))
    if belief.goods != market.goods and not (
        len(belief.goods) == len(unnamed) and unnamed in (belief.goods, market.goods)
    ):
        raise ValueError(
            f"The forecast must have the market's goods, in order: {market.goods[:10]}, "
            f"not {belief.goods[:10]}."
        )
    if belief.utility not in ("linear", market.utility):
        raise ValueError("A forecast changes only who comes. Give it the market's utility.")
    if belief.utility_function == market.utility_function:
        return belief
    return belief.replace(utility=market.utility, rho=market.rho)
