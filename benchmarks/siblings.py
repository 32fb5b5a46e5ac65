"""A step of each of the other problems' vector envs, against the same dynamics in NumPy.

A peer checks and clips its actions, draws its arrivals, restarts finished episodes, and returns
the observation, reward, end flag and `info` that we do. Its `drawn` argument is for the check.
"""

import gymnasium as gym
import numpy as np
from harness import race, show

import fisher_gym  # noqa: F401
from fisher_gym.core.streams import uniforms
from fisher_gym.problems.electricity.simulator import scenarios


class Peer:
    """Episodes in lockstep, which need one clock and no mask."""

    def __init__(self, problem, batch):
        self.problem, self.batch, self.rng = problem, batch, np.random.default_rng(0)
        self.reset()

    def step(self, actions, drawn=None):
        if self.t == self.problem.n:
            return self.reset()
        if not np.isfinite(actions).all():
            raise ValueError("Prices must be finite.")
        self.t += 1
        reward, info, observation = self.settle(actions, drawn)
        observation[:, -1] = self.t
        return observation, reward, np.full(self.batch, self.t == self.problem.n), info

    def draw(self, table, drawn):
        return self.rng.integers(len(table), size=self.batch) if drawn is None else drawn


class OrdersInNumPy(Peer):
    """Resources lie along the first axis, where NumPy reduces fastest."""

    def reset(self):
        s, market = self.problem.constants, self.problem.market
        self.t, self.left, self.high = 0, np.tile(s.c[:, None], self.batch), s.high[:, None]
        self.bids, self.bundles = market.bids, market.bundles[:, 0].T.copy()

    def settle(self, actions, drawn):
        k, prices = self.draw(self.bids, drawn), actions.T.copy()
        np.minimum(np.maximum(prices, 0, out=prices), self.high, out=prices)
        bids, bundles = self.bids.take(k), self.bundles.take(k, axis=1)
        filled = (bids > np.einsum("ib,ib->b", prices, bundles)) & (bundles <= self.left).all(0)
        bundles *= filled
        self.left -= bundles
        observation = np.empty((self.batch, len(prices) + 1))
        observation[:, :-1] = self.left.T
        info = {"filled": filled, "purchase": bundles.T, "prices": prices.T}
        return bids * filled, info, observation


class CouponsInNumPy(Peer):
    """Coupon 0 is none."""

    def reset(self):
        s, market = self.problem.constants, self.problem.market
        self.t, self.left, self.high = 0, np.full(self.batch, s.c[0]), s.high[0]
        self.costs, self.values = (
            np.append(0, market.costs),
            np.pad(market.values, [(0, 0), (1, 0)]),
        )
        self.by_coupon = market.values.T.copy()

    def settle(self, actions, drawn):
        k, alpha = self.draw(self.values, drawn), actions[:, 0].clip(0, self.high)
        costs = self.costs[1:, None]
        surplus = self.by_coupon.take(k, axis=1) - costs * alpha
        surplus *= costs <= self.left
        best = surplus.max(axis=0)
        # Several times as fast as argmax along a short axis.
        numbers = np.arange(1, len(self.costs), dtype=np.int8)[:, None]
        coupon = ((surplus == best) * numbers).max(axis=0) * (best > 0)
        spent = self.costs.take(coupon)
        self.left -= spent
        observation = np.empty((self.batch, 2))
        observation[:, 0] = self.left
        info = {"coupon": coupon, "purchase": spent[:, None], "prices": alpha[:, None]}
        return self.values.take(k * len(self.costs) + coupon), info, observation


class ElectricityInNumPy(Peer):
    """Each episode's costs are gathered once, at its start."""

    def reset(self, drawn=None, scenario=None):
        grid = self.problem.market
        scenario = self.draw(grid.curves, scenario)
        self.a, self.b, self.most, self.s = grid.curves[scenario].T.copy()
        self.slope, self.offset = 0.5 / self.b, scenario * len(grid.periods)
        self.cleared, self.periods = grid.cleared.reshape(-1, 2), grid.periods.T.copy()
        self.t, self.period = 0, self.draw(grid.periods, drawn)
        self.now = self.periods.take(self.period, axis=1)

    def settle(self, actions, drawn):
        grid, (demand, context) = self.problem.market, self.now
        price, factor = actions[:, 0].clip(0, grid.cap), 1 + self.s * context
        x = np.minimum(np.maximum((price / factor - self.a) * self.slope, 0), self.most)
        production, cost = x.sum(axis=0), (factor * (self.a + self.b * x) * x).sum(axis=0)
        unmet = np.maximum(demand - production, 0)
        best_price, least = self.cleared.take(self.offset + self.period, axis=0).T
        info = {"price": price, "production": production, "unmet": unmet, "cost": cost}
        info["cost_regret"] = cost - least
        info["payment_regret"] = price * production - best_price * demand
        self.period = self.draw(grid.periods, drawn)
        self.now = self.periods.take(self.period, axis=1)
        observation = np.array([*self.now, demand, context, price, production, price]).T
        return -cost - grid.cap * unmet, info, observation


class BanditInNumPy:
    """Episodes end at different times, and one that has ended restarts at the next step."""

    def __init__(self, problem, batch):
        market, self.n, self.rng = problem.market, problem.n, np.random.default_rng(0)
        (self.k, self.p), self.m, self.weights = (
            market.rewards.shape,
            len(problem.names),
            market.weights,
        )
        self.means = np.pad(
            np.hstack([market.rewards, market.consumption]), [(0, 1), (0, 0)]
        ).T.copy()
        self.first = np.zeros(problem.observation_space.shape)
        self.first[: self.m] = problem.constants.c
        self.state, self.rows = np.tile(self.first, (batch, 1)), np.arange(batch)
        self.arms = np.tile(np.arange(self.k + 1), (batch, 1))
        self.done = np.zeros(batch, bool)
        self.tallies = self.rows * len(self.first) + self.m + self.p
        self.restart(self.rows)

    def restart(self, rows):
        self.state[rows] = self.first
        self.arms[rows, :-1] = self.rng.permuted(self.arms[rows, :-1], axis=1)

    def step(self, actions, drawn=None):
        if actions.min() < 0 or actions.max() > self.k:
            raise ValueError("No such arm.")
        state, p, m = self.state, self.p, self.m
        finished = np.flatnonzero(self.done)
        actions = np.where(self.done, self.k, actions)
        means = self.means.take(self.arms.take(self.rows * (self.k + 1) + actions), axis=1)
        units = 1.0 * ((self.rng.random(means.shape) if drawn is None else drawn) < means)
        at, flat = self.tallies + np.minimum(actions, self.k - 1) * (1 + p + m), state.ravel()
        flat[at] += actions < self.k
        for i, unit in enumerate(units):
            flat[at + (1 + i)] += unit
        self.done = np.zeros(len(state), bool)
        for i in range(p):
            state[:, m + i] += units[i]
        for i in range(m):
            state[:, i] -= units[p + i]
            self.done |= state[:, i] == 0
        state[:, -1] += 1
        self.done |= state[:, -1] == self.n
        if len(finished):
            self.restart(finished)
            self.done[finished] = False
        info = {"payoff": units[:p].T, "consumption": units[p:].T}
        info |= {"mean_payoff": means[:p].T, "mean_consumption": means[p:].T}
        return state.copy(), self.weights @ units[:p], self.done, info


PEERS = {
    "OnlineLP-v0": OrdersInNumPy,
    "CouponBudget-v0": CouponsInNumPy,
    "ElectricityMarket-v0": ElectricityInNumPy,
    "BanditKnapsack-v0": BanditInNumPy,
}


def both(env_id, batch, **keywords):
    """Return our vector env, its peer, and a few batches of sensible actions."""
    env, rng = gym.make_vec(env_id, batch, **keywords), np.random.default_rng(0)
    env.reset(seed=0)
    space, s = env.single_action_space, env.problem.constants
    if space.shape:
        centre = s.r if hasattr(s, "r") else 0.4
        actions = centre * rng.lognormal(0.2, 0.3, (8, batch, *space.shape))
    else:
        actions = rng.integers(space.n, size=(8, batch))
    return env, PEERS[env_id](env.problem, batch), list(actions)


def check_peer(env_id, **keywords):
    """Give the peer our random draws, and require our results until an episode ends."""
    env, peer, actions = both(env_id, 16, **keywords)
    problem, keys = env.problem, env.simulator.keys.copy()
    if isinstance(peer, BanditInNumPy):
        peer.arms[:, :-1] = env.simulator.arms
        draws = uniforms(keys, 0, problem.n, len(peer.means)).transpose(1, 0, 2)
    else:
        draws = np.array([problem.arrivals.rows(key) for key in keys]).T
    if isinstance(peer, ElectricityInNumPy):
        peer.reset(draws[0], scenarios(keys, len(problem.market.curves)))
        draws = [*draws[1:], draws[-1]]
    for t, drawn in enumerate(draws):
        *ours, _, info = env.step(actions[t % 8])
        *theirs, their_info = peer.step(actions[t % 8], drawn)
        pairs = [
            *zip(ours, theirs, strict=True),
            *((info[k], their_info[k]) for k in problem.fields),
        ]
        for mine, other in pairs:
            np.testing.assert_allclose(mine, other, atol=1e-9)
        if ours[2].any():
            return
    raise AssertionError("No episode ended.")


def stepping(env, actions, steps):
    """Return work that steps a batch, through the ends of episodes."""

    def work():
        for t in range(steps):
            env.step(actions[t % 8])
        return steps * len(actions[0])

    return work


def rows():
    """Yield the results, in time per step of one env."""
    check_peer("ElectricityMarket-v0", market="varying-costs")
    for env_id in PEERS:
        check_peer(env_id)
        for batch, steps in ((256, 4020), (4096, 603)):
            env, peer, actions = both(env_id, batch)
            ours, theirs = (stepping(side, actions, steps) for side in (env, peer))
            yield race(f"`{env_id}`, {batch:,} envs / batched NumPy", ours, theirs, 2)


if __name__ == "__main__":
    show(rows())
