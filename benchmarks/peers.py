"""The market as its users would write it without this package, each as fast as we could make it."""

import gymnasium as gym
import numpy as np

from fisher_gym.core.registry import make_problem

TIED = 1 - 1e-6


class Constants:
    """A finite market's numbers, as plain arrays."""

    def __init__(self, market="default", n_buyers=200):
        problem = make_problem(market=market, n_buyers=n_buyers)
        s = problem.constants
        self.n, self.m, self.c, self.d, self.r = s.n, s.m, s.c, s.d, s.r
        self.lam, self.low, self.high = s.lam, s.low, s.high
        self.w, self.u = problem.market.budgets.copy(), problem.market.utilities.copy()
        self.q = problem.market.probabilities.copy()
        self.cdf = np.cumsum(self.q)[:-1]
        self.spaces = problem.observation_space, problem.action_space


class PlainEnv(gym.Env):
    """One episode at a time in NumPy. It draws an episode's buyers at once."""

    def __init__(self, market="default", n_buyers=200, render_mode=None):
        self.k = Constants(market, n_buyers)
        self.observation_space, self.action_space = self.k.spaces

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.types = np.searchsorted(self.k.cdf, self.np_random.random(self.k.n), "right")
        self.state, self.t = np.append(self.k.c, 0.0), 0
        return self.state.copy(), {}

    def step(self, action):
        k, left = self.k, self.state[:-1]
        if not np.isfinite(action).all():
            raise ValueError("prices must be finite")
        p = np.minimum(np.maximum(action, k.low), k.high)
        u, w = k.u[self.types[self.t]], k.w[self.types[self.t]]
        value = u / p
        j = np.where(value >= value.max() * TIED, left / k.c, -np.inf).argmax()
        x = np.zeros(k.m)
        x[j] = amount = w / p[j]
        increase = min(amount, max(amount - left[j], 0.0))
        left[j] -= amount
        self.t += 1
        self.state[-1] = self.t
        welfare, penalty = w * np.log(u[j] * amount), k.lam[j] * increase
        info = {
            "purchase": x,
            "prices": p,
            "welfare": welfare,
            "penalty": penalty,
            "overuse": np.maximum(-left, 0),
            "cost": increase / k.d[j],
        }
        return self.state.copy(), float(welfare - penalty), self.t == k.n, False, info


class BatchedNumPy:
    """A batch in lockstep, with goods on the first axis so that NumPy reduces over long rows."""

    def __init__(self, batch, market="default", n_buyers=200):
        self.k = k = Constants(market, n_buyers)
        self.rng, self.rows = np.random.default_rng(0), np.arange(batch)
        self.c, self.low, self.high = k.c[:, None], k.low[:, None], k.high[:, None]
        self.u = k.u.T.copy()
        self.reset()

    def reset(self):
        self.state = np.repeat(np.append(self.k.c, 0.0)[:, None], len(self.rows), axis=1)

    def step(self, actions, types=None):
        k, left, batch = self.k, self.state[:-1], len(self.rows)
        if not np.isfinite(actions).all():
            raise ValueError("prices must be finite")
        if types is None:
            types = np.searchsorted(k.cdf, self.rng.random(batch), "right")
        p = np.minimum(np.maximum(actions.T.copy(), self.low), self.high)
        u, w = self.u.take(types, axis=1), k.w.take(types)
        value = u / p
        j = np.where(value >= value.max(axis=0) * TIED, left / self.c, -np.inf).argmax(axis=0)
        cell = j * batch + self.rows
        amount = w / p.take(cell)
        x = np.zeros_like(p)
        x.put(cell, amount)
        increase = np.minimum(amount, np.maximum(amount - left.take(cell), 0.0))
        left -= x
        self.state[-1] += 1
        welfare, penalty = w * np.log(u.take(cell) * amount), k.lam.take(j) * increase
        info = {
            "purchase": x.T,
            "prices": p.T,
            "welfare": welfare,
            "penalty": penalty,
            "overuse": np.maximum(-left, 0).T,
            "cost": increase / k.d.take(j),
        }
        observation, ended = self.state.copy().T, self.state[-1] == k.n
        if ended[0]:
            self.reset()
        return observation, welfare - penalty, ended, np.zeros(batch, bool), info


def jax_episode(batch, market="default", n_buyers=200):
    """Return `run(key, actions, types)`: a jitted scan of a vmapped step, in gymnax's style.

    `actions` are used in rotation. Unless `types` are given, to check it, the scan keeps only each
    step's mean reward, so it writes out no observations and builds no `info`.
    """
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    k = Constants(market, n_buyers)
    cdf, utilities, budgets = jnp.array(k.cdf), jnp.array(k.u), jnp.array(k.w)

    def step(state, action, buyer):
        left, p = state[:-1], jnp.clip(action, k.low, k.high)
        u, w = utilities[buyer], budgets[buyer]
        value = u / p
        j = jnp.where(value >= value.max() * TIED, left / k.c, -jnp.inf).argmax()
        x = jnp.where(jnp.arange(k.m) == j, w / p, 0.0)
        increase = jnp.maximum(x - left, 0) - jnp.maximum(-left, 0)
        reward = w * jnp.log((u * x).sum()) - (k.lam * increase).sum()
        return jnp.append(left - x, state[-1] + 1), reward

    @jax.jit
    def run(key, actions, types=None):
        def advance(state, inputs):
            key, t, buyer = inputs
            if buyer is None:
                buyer = (jax.random.uniform(key, (batch, 1)) >= cdf).sum(axis=1)
            state, reward = jax.vmap(step)(state, actions[t % len(actions)], buyer)
            return state, reward.mean() if types is None else (state, reward)

        first = jnp.tile(jnp.append(k.c, 0.0), (batch, 1))
        return jax.lax.scan(advance, first, (jax.random.split(key, k.n), jnp.arange(k.n), types))[1]

    return run
