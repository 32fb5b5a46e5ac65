"""`compare` with its default baselines, against a plain loop over an env with cvxpy."""

import cvxpy as cp
import numpy as np
from harness import race, show
from peers import Constants, PlainEnv

import fisher_gym

FIVE = ("static", "adaptive", "resolve", "dual-gradient", "pacing")
EPISODES = 1000


class Program:
    """Eisenberg–Gale over the types, compiled once with weights and supply as parameters."""

    def __init__(self, k):
        self.k, (types, m) = k, k.u.shape
        self.weights, self.supply = cp.Parameter(types, nonneg=True), cp.Parameter(m, nonneg=True)
        shares = cp.Variable((types, m), nonneg=True)  # of d, which keeps the program well scaled
        worth = k.u * k.d
        self.unit = worth.max(axis=1)
        utility = cp.sum(cp.multiply(worth / self.unit[:, None], shares), axis=1)
        self.limit = cp.sum(shares, axis=0) <= self.supply
        self.problem = cp.Problem(cp.Maximize(self.weights @ cp.log(utility)), [self.limit])

    def solve(self, weights, supply):
        """Return the prices and the welfare."""
        self.weights.value, self.supply.value = weights, supply / self.k.d
        value = self.problem.solve("CLARABEL")
        return self.limit.dual_value / self.k.d, value + weights @ np.log(self.unit)


def policies(k, program):
    """Yield the five baselines, each as a function with a fresh memory."""
    weights, within = k.q * k.w, True
    static, p, before = program.solve(weights, k.d)[0], k.r, k.c

    def adaptive(left, t):
        nonlocal within
        d_t = left / (k.n - t)
        within = within and (abs(d_t - k.d) <= 0.99 * k.d).all()
        return program.solve(weights, d_t)[0] if within else static

    def resolve(left, t):
        d_t = np.maximum(left / (k.n - t), k.d / 1000)
        return np.minimum(program.solve(weights, d_t)[0], k.lam)

    def dual_gradient(left, t):
        nonlocal p, before
        if t:
            gradient = k.d - (before - left)
            p = p - k.r / (k.d * np.sqrt(k.m * k.n)) * gradient
            p = np.clip(p, k.r * np.sqrt(k.m / k.n), k.high)
        before = left
        return p

    def pacing(left, t):
        return np.minimum(k.lam, k.r * k.d * (k.n - t + k.m) / np.maximum(left, 1e-300))

    return (lambda left, t: static), adaptive, resolve, dual_gradient, pacing


def plain_episode(env, program, types):
    """Return each baseline's shortfall on these buyers."""
    k = env.k
    counts = np.bincount(types, minlength=len(k.w))
    spent = counts * k.w
    optimum = k.n * program.solve(spent / k.n, k.d)[1] + spent @ np.log(k.n / counts.clip(min=1))
    shortfalls = []
    for policy in policies(k, program):
        observation, total = env.reset()[0], 0.0
        env.types = types
        for t in range(k.n):
            observation, reward, *_ = env.step(policy(observation[:-1], t))
            total += reward
        shortfalls.append(optimum - total)
    return shortfalls


def rows():
    """Yield the result, in time per episode of all five. The peer plays three episodes a round."""
    from fisher_gym.evaluation.rollout import Episodes

    env, program = PlainEnv(), Program(Constants())
    result = fisher_gym.compare(FIVE, episodes=3)
    keys = Episodes(0, "test", 0, 3).keys
    buyers = result.problem.arrivals.indices(keys, 0, env.k.n, env.k.n).T
    # cvxpy's prices are too rough to leave buyers tied, so only the last two rules can agree.
    ours = [result.scores[name].values["shortfall"][0, 0] for name in ("dual-gradient", "pacing")]
    np.testing.assert_allclose(plain_episode(env, program, buyers[0])[3:], ours, rtol=1e-4)

    def compared():
        fisher_gym.compare(FIVE, episodes=EPISODES).records()
        return EPISODES

    def looped():
        return len([plain_episode(env, program, types) for types in buyers])

    yield race("`compare`, 1,000 episodes / a plain loop with cvxpy", compared, looped, 1000)


if __name__ == "__main__":
    show(rows())
