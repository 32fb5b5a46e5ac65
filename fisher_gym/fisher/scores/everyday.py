"""Records what the everyday scores need of each buyer, even within a price period."""

import numpy as np

from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.problem import Info
from fisher_gym.core.recorder import Recorder
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.columns import start_of
from fisher_gym.fisher.dynamics import Queue, last_buyer
from fisher_gym.fisher.plans import Plan
from fisher_gym.fisher.scores.envy import Envy
from fisher_gym.fisher.simulator import FisherSimulator, Sales

DUST = 1e-9  # of a budget: what rounding leaves of the money, or buys of a good that has run out


class Everyday(Recorder):
    """Sums the `money` of the buyers who count in the welfare, the `unserved`, and their `envy`."""

    def __init__(self, plan: Plan) -> None:
        self._envy = Envy(plan.setting, plan.arrivals)
        self.floats_per_episode = self._envy.floats_per_episode

    def start(self, simulator: FisherSimulator) -> None:
        rows = len(simulator.done)
        self._money, self._unserved = np.zeros(rows), np.zeros(rows)
        self._bundles = np.zeros((rows, self._envy.width))
        self._envy.start(simulator.keys)
        simulator.watchers["everyday"] = self._see

    def _see(self, simulator: FisherSimulator, sales: Sales) -> None:
        # The queue has the buyers as they are, with their values of goods that are not on offer.
        buyers = simulator.queue.table, simulator.queue.index, simulator.state
        _note(*sales, *buyers, self._money, self._unserved, self._bundles)
        self._envy.see(sales.served, *buyers, self._bundles)

    def result(self) -> Info:
        return {"money": self._money, "unserved": self._unserved, "envy": self._envy.sums()}


@lean_kernel
def _note(
    served: Bools,
    frame: Floats,
    offered: Floats,
    offered_queue: Queue,
    table: Floats,
    queue: Queue,
    state: Floats,
    money: Floats,
    unserved: Floats,
    bundles: Floats,
) -> None:
    """Count each row's last buyer, and write their bundle per unit of budget, with money kept."""
    m = uint(state.shape[1] - 1)
    x, p = start_of(at.PURCHASE, m), start_of(at.PRICES, m)
    for row in range(uint(len(state))):
        if not served[row]:
            continue
        per_budget, spent = 1 / table[last_buyer(queue, state, row), at.BUDGET], 0.0
        for j in range(m):
            bundles[row, j] = amount = frame[row, x + j] * per_budget
            spent += amount * frame[row, p + j]
        if bundles.shape[1] > m:
            bundles[row, m] = 1 - spent if 1 - spent > DUST else 0.0
        money[row] += offered[last_buyer(offered_queue, state, row), at.BUDGET]
        unserved[row] += spent <= DUST
