"""Records a row for each buyer, even within a price period."""

import numpy as np

from fisher_gym.core.columns import REWARD
from fisher_gym.core.problem import Info
from fisher_gym.core.recorder import Tracer
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.simulator import FisherSimulator, Sales
from fisher_gym.fisher.utility.base import log_values


class BuyersTracer(Tracer):
    """Keeps who each buyer was, what they met and what they took."""

    def __init__(self, s: FisherSetting, goods: tuple[str, ...]) -> None:
        self._s = s
        self.labels = dict.fromkeys(["utilities", "prices", "purchase", "stock"], goods)
        self.floats_per_episode = s.n * (7 * s.m + 12)

    def start(self, simulator: FisherSimulator) -> None:
        s, rows = self._s, len(simulator.done)
        self._columns, self._served = simulator.problem.columns, 0
        self._buyers, self._stock = np.zeros((rows, s.n, 1 + s.m)), np.zeros((rows, s.n, s.m))
        self._sales = np.zeros((rows, s.n, at.frame_width(s.m)))
        simulator.watchers["trace"] = self._see

    def _see(self, simulator: FisherSimulator, sales: Sales) -> None:
        t, queue = self._served, simulator.queue
        self._buyers[:, t] = queue.table[queue.index[t % len(queue.index)]]
        self._sales[:, t] = sales.frame[:, : self._sales.shape[2]]
        self._stock[:, t] = simulator.state[:, at.STOCK]
        self._served += 1

    def result(self) -> Info:
        s, sales, function = self._s, self._sales, self._s.utility_function
        w, u = self._buyers[..., at.BUDGET], self._buyers[..., at.UTILITIES]
        p, x = (sales[..., self._columns[name]] for name in ("prices", "purchase"))
        spent, period = (p * x).sum(axis=2), np.arange(s.n)
        if s.conditions:
            p = np.where(s.conditions.lots().on_offer(np.arange(s.n)), p, np.nan)
            period = s.conditions.periods_begun(period + 1).astype(np.int64) - 1
        tastes, bundles = function.with_money(u, 1.0), function.with_money(x, (w - spent).clip(0))
        flat = (np.ascontiguousarray(a).reshape(w.size, -1) for a in (tastes, bundles))
        with np.errstate(over="ignore"):
            utility = np.exp(log_values(function, *flat)).reshape(w.shape)
        return {
            "period": np.broadcast_to(period, w.shape),
            "budget": w,
            "spent": spent,
            "utility": utility,
            "reward": sales[..., REWARD],
            **{name: sales[..., self._columns[name]] for name in ("welfare", "penalty", "cost")},
            "utilities": u,
            "prices": p,
            "purchase": x,
            "stock": self._stock,
        }
