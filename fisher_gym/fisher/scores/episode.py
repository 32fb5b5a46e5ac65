"""Each episode's scores, from its totals and its hindsight optimum."""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info
from fisher_gym.fisher.setting import FisherSetting

GLOSSARY = (
    "Regret is the hindsight optimum less the welfare reached; overselling can make it "
    "negative. Violation is the norm of the mean overuse. Shortfall is regret plus the penalty "
    "for overuse. P(oversold) is the share of episodes in which any good is oversold, with its "
    "95% interval."
)


def everyday_names(s: FisherSetting) -> tuple[str, ...]:
    """Return the everyday scores that apply. Welfare with kept money is no mean of utilities."""
    shares = ("waste", "unserved", "envy")
    return shares if s.utility_function.keeps_money else ("efficiency", *shares)


def fisher_scores(
    s: FisherSetting, totals: Info, buyers: Floats, optimum: Floats
) -> dict[str, Any]:
    """Return each episode's scores, with the everyday ones if `Everyday` recorded its totals."""
    overuse, shortfall = totals["overuse"], optimum - totals["reward"]
    scores = {
        "shortfall": shortfall,
        "regret": optimum - totals["welfare"],
        "violation": overuse,
        "return": totals["reward"],
        "welfare": totals["welfare"],
        "penalty": totals["penalty"],
        "cost": totals["cost"],
        "oversold": (overuse > 1e-9 * s.c).any(axis=1),
    }
    if "revenue" in totals:
        scores["revenue"] = totals["revenue"]
    if "envy" in totals:
        money = totals["money"]
        everyday = {
            "efficiency": np.exp(-shortfall / np.where(money > 0, money, np.inf)),
            "waste": _waste(_arrived(s, buyers), totals["purchase"] - overuse),
            "unserved": totals["unserved"] / buyers,
            "envy": totals["envy"] / buyers,
        }
        scores |= {name: everyday[name] for name in everyday_names(s)}
    return scores


def _arrived(s: FisherSetting, buyers: Floats) -> Floats:
    """Return the stock that came before each episode's last buyer did."""
    if s.conditions is None:
        return np.tile(s.c, (len(buyers), 1))
    lots = s.conditions.lots()
    return lots.amounts.cumsum(axis=0)[np.searchsorted(lots.opens, buyers) - 1]


def _waste(arrived: Floats, sold: Floats) -> Floats:
    """Return the mean share that was not sold from stock, over the goods of which any arrived."""
    came = arrived > 0
    shares = np.divide(arrived - sold, arrived, np.zeros_like(sold), where=came)
    shares[shares < 1e-12] = 0.0  # what rounding leaves of a good that sold out
    return shares.sum(axis=1) / np.maximum(came.sum(axis=1), 1)
