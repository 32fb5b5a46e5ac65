"""What the lookahead form keeps of the buyers' distribution."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from fisher_agents.es.lookahead.columns import Wants
from fisher_baselines.market_summary import budget_levels, sampled_budgets, summary
from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.arrivals import Finite
from fisher_gym.fisher.columns import BUDGET, UTILITIES
from fisher_gym.fisher.setting import FisherSetting

MOST_WANTS = 1 << 15  # types times goods, beyond which a summary stands for the types
_FEWEST_TYPES = 256
_SUMMARY_BETA = 20.0  # the summary keeps each good's sales to linear buyers who are this choosy


class Buyers(NamedTuple):
    """Types of buyer, with budgets in mean budgets.

    Attributes:
        appeal: `Utility.appeal` at the anchor, less each type's largest, with a row per good.
        budgets: Each type's budget.
        money: What each type is expected to bring per buyer, with a row for each stage of a drift.
    """

    appeal: Floats
    budgets: Floats
    money: Floats

    def money_between(self, start: float, stop: float) -> Floats:
        """Return the mean of `money` between two shares of the episode."""
        if len(self.money) == 1:
            return self.money[0]
        stages = np.linspace(0, 1, len(self.money))
        times = np.unique([start, stop, *stages.clip(start, stop)])
        weights = np.maximum(1 - np.abs(times[:, None] - stages) * (len(stages) - 1), 0)
        mean = np.trapezoid(weights, times, axis=0) / (stop - start) if stop > start else weights[0]
        return mean @ self.money


def buyers_of(s: FisherSetting, anchor: Floats) -> Buyers:
    """Return the setting's types, or a summary of them if they are many."""
    law, most = s.distribution, max(MOST_WANTS // s.m, _FEWEST_TYPES)
    if isinstance(law, Finite) and len(law.mixes) > 1 and len(law.table) <= most:
        w, u, chances = law.table[:, BUDGET], law.table[:, UTILITIES], law.mixes
    else:
        w, u, chance = s.types()
        chances = chance[None]
    log_u = np.log(u, np.full(u.shape, -np.inf), where=u > 0)
    appeal, money = s.utility_function.appeal(log_u, np.log(anchor)).T, chances * w
    if not isinstance(law, Finite):  # these types may all carry the mean budget
        assert law is not None
        _, levels, by_level = budget_levels(*sampled_budgets(law))
        appeal, w = np.tile(appeal, len(levels)), levels.repeat(len(w))
        money = np.outer(by_level / by_level.sum(), money).reshape(1, -1)
    buyers = Buyers(appeal - appeal.max(axis=0), w / s.mean_budget, money / s.mean_budget)
    return buyers if len(w) <= most else _summarised(buyers, _sharpness(s.rules.rho), most)


def _sharpness(rho: float) -> float:
    """Return the factor that turns appeal into log shares of spending."""
    return 1.0 if rho <= 0 else 1 / max(1 / rho - 1, 1 / _SUMMARY_BETA)


def _summarised(buyers: Buyers, sharpness: float, size: int) -> Buyers:
    (money,) = buyers.money
    starts, levels, _ = budget_levels(buyers.budgets, money)
    groups = np.append(starts, len(money))
    logits, money, groups = summary(sharpness * buyers.appeal, money, groups, size)
    return Buyers(logits / sharpness, levels.repeat(np.diff(groups)), money[None])


def wants_of(buyers: Buyers, s: FisherSetting) -> Wants:
    """Return who wants each good, with its sales cut into a few sizes."""
    money, shares = buyers.money.mean(axis=0), np.isfinite(buyers.appeal).astype(float)
    if not s.utility_function.linear:
        shares *= softmax(_sharpness(s.rules.rho) * buyers.appeal, axis=0) + 1e-9
    good_starts, size_starts, sizes, types, appeal = [0], [0], [], [], []
    for share, row in zip(shares, buyers.appeal, strict=True):
        sale, spent = buyers.budgets * share, money * share
        wanting = np.flatnonzero(spent)
        if len(wanting):
            wanting = wanting[np.argsort(sale[wanting], kind="stable")]
            starts, levels, _ = budget_levels(sale[wanting], spent[wanting])
            size_starts.extend(size_starts[-1] + np.append(starts[1:], len(wanting)))
            sizes.append(levels)
            types.append(wanting)
            appeal.append(row[wanting])
        good_starts.append(len(size_starts) - 1)
    return Wants(
        good_starts=np.array(good_starts, np.int64),
        size_starts=np.array(size_starts, np.int64),
        sizes=np.concatenate(sizes).astype(np.float32),
        types=np.concatenate(types),
        appeal=np.concatenate(appeal).astype(np.float32),
        budgets=buyers.budgets.astype(np.float32),
    )
