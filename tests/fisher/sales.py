"""Small sales under conditions, and their definition in plain Python, with explicit lots."""

import math
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
from hypothesis import strategies as st

from fisher_gym.core.streams import LANES, uniform

ID = "FisherMarket-v0"


@dataclass
class Lot:
    opens: int
    closes: int
    amounts: list

    def is_open(self, t, j):
        return self.opens <= t < self.closes and self.amounts[j] > 0


@st.composite
def sales(draw, utilities=("linear", "quasi-linear")):
    """Return an env's keywords. The numbers are exact in binary, so that ties are too."""

    def several(strategy, size):
        return draw(st.lists(strategy, min_size=size, max_size=size))

    m, types, most = draw(st.integers(1, 3)), draw(st.integers(1, 4)), draw(st.integers(2, 12))
    tastes = st.lists(st.sampled_from([0, 1, 2, 4]), min_size=m, max_size=m).filter(any)
    market = {
        "utilities": several(tastes, types),
        "budgets": several(st.sampled_from([1, 2, 5]), types),
        "utility": draw(st.sampled_from(utilities)),
    }
    order = draw(st.sampled_from(["independent", "drift", "replay"]))
    if order == "drift":
        market["probabilities"] = np.eye(types)[[0, -1]].tolist()
    if order == "replay":
        market["counts"] = [-(-most // types)] * types
        market["budgets"] = several(st.sampled_from([1, 2]), types)
    times = sorted(draw(st.sets(st.integers(1, most - 1), max_size=4)))
    lots = np.array([several(st.sampled_from([0, 0, 0.5, 3, 8]), m) for _ in [0, *times]], float)
    lots[draw(st.integers(0, len(times)))] += ~lots.any(axis=0)
    return {
        "market": market,
        "replay": order == "replay",
        "n_buyers": (draw(st.just(most) | st.integers(1, most)), most),
        "price_period": draw(st.integers(1, 4) | st.lists(st.integers(1, 4), min_size=1)),
        "capacity": lots[0].tolist(),
        "deliveries": [[t, lot] for t, lot in zip(times, lots[1:].tolist(), strict=True)],
        "shelf_life": draw(st.none() | st.integers(1, most)),
    }


def lots_of(sale):
    most, life = sale["n_buyers"][1], sale.get("shelf_life") or math.inf
    arrivals = [[0, sale["capacity"]], *sale.get("deliveries", [])]
    return [Lot(t, min(t + life, most), list(amounts)) for t, amounts in arrivals]


def buyers_of(sale, seed):
    """Return the budgets and utilities of all who can come, as the plain env reveals them."""
    most, replay = sale["n_buyers"][1], sale.get("replay", False)
    env = gym.make(ID, market=sale["market"], n_buyers=most, replay=replay, reveal_buyer=True)
    env.reset(seed=seed)
    infos = [env.step(env.action_space.high)[-1] for _ in range(most)]
    return [(info["budget"], info["utilities"].tolist()) for info in infos]


def buyers_who_come(env, seed):
    """Play an episode, and return its number of buyers."""
    env.reset(seed=seed)
    while True:
        observation, _, ended, *_ = env.step(env.action_space.high)
        if ended:
            return int(observation[-1])


def dearest(lots, money):
    """Return, by good, the highest that the cheapest open lot's `money(lot)/amount` ever is."""
    prices = []
    for j in range(len(lots[0].amounts)):
        times = range(lots[-1].closes)
        offers = [[money(x) / x.amounts[j] for x in lots if x.is_open(t, j)] for t in times]
        prices.append(max(min(offer) for offer in offers if offer))
    return np.array(prices)


class Shop:
    """Serves one buyer at a time from a list of lots, the oldest first."""

    def __init__(self, sale, key, fair_share):
        self.sale, self.key, self.fair_share, self.t = sale, key, fair_share, 0
        self.lots = lots_of(sale)
        self.left = [list(lot.amounts) for lot in self.lots]
        self.total = np.sum(self.left, axis=0)
        self.overuse, self.owed = np.zeros((2, len(self.total)))

    def open_lots(self, j):
        pairs = zip(self.lots, self.left, strict=True)
        return [left for lot, left in pairs if lot.is_open(self.t, j)]

    def stock(self):
        return [sum(left[j] for left in self.open_lots(j)) - x for j, x in enumerate(self.owed)]

    def next_buyer(self):
        self.t += 1
        for lot in self.lots:
            if lot.opens == self.t:
                self.owed[np.flatnonzero(lot.amounts)] = 0

    def serve(self, w, u, p):
        """Return the purchase, the welfare and the overuse."""
        u = np.array([value if self.open_lots(j) else 0 for j, value in enumerate(u)])
        if not u.any():
            return 0 * p, 0.0, 0 * p
        x = self.bundle(w, u, p)
        beyond = x.copy()
        for j in range(len(x)):
            for left in self.open_lots(j):
                taken = min(left[j], beyond[j])
                left[j], beyond[j] = left[j] - taken, beyond[j] - taken
        self.overuse, self.owed = self.overuse + beyond, self.owed + beyond
        if self.sale["market"]["utility"] == "quasi-linear":
            kept = w - p @ x
            return x, w * math.log(u @ x + kept) - kept, beyond
        may_get_nothing = self.sale["stock"] == "hard" or self.sale["whole_units"]
        floor = 0.01 * w * (u @ self.fair_share) if may_get_nothing else 0
        return x, w * math.log(max(u @ x, floor)), beyond

    def bundle(self, w, u, p):
        x, stock = np.zeros(len(u)), self.stock()
        least = 1 if self.sale["market"]["utility"] == "quasi-linear" else 0
        while w > 1e-12:
            amounts = np.minimum(w / p, stock) if self.sale["stock"] == "hard" else w / p
            amounts = np.floor(amounts + 1e-12) if self.sale["whole_units"] else amounts
            choices = np.flatnonzero((x == 0) & (amounts > 1e-12) & (u > 0) & (u / p >= least))
            if not len(choices):
                break
            tied = [j for j in choices if u[j] / p[j] >= max((u / p)[choices]) * (1 - 1e-6)]
            claims = {
                "first": lambda j: -j,
                "remaining": lambda j: stock[j] / self.total[j],
                "random": lambda j: uniform(self.key, self.t, LANES - 1 - j),
            }
            j = max(tied, key=claims[self.sale["ties"]])
            x[j], w = amounts[j], w - amounts[j] * p[j]
        return x
