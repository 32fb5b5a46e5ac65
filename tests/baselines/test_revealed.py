"""The policies that see past buyers, against a fresh solve on the buyers so far."""

import gymnasium as gym
import numpy as np
import pytest

from fisher_baselines import DynamicSAA, PrimalPricing
from fisher_gym import solve_equilibrium

N = 40
RARE = {
    "supply": [1, 2, 1],
    "budgets": [1, 2, 1],
    "utilities": [[2, 1, 0], [1, 3, 0], [0, 1, 5]],
    "probabilities": [0.5, 0.45, 0.05],
}
MARKETS = {
    "default": ("default", {}),
    "uniform": ("uniform", {}),
    "rare": (RARE, {}),
    "ces": (RARE | {"utility": "ces", "rho": 0.5}, {"utility": "ces", "rho": 0.5}),
    "cobb-douglas": (RARE | {"utility": "cobb-douglas"}, {"utility": "cobb-douglas"}),
}


def make(market, episodes=3, n=N):
    return gym.make_vec("FisherMarket-v0", episodes, market=market, n_buyers=n, reveal_buyer=True)


def play(policy, envs):
    """Return the observations, prices, budgets and utilities, by episode and then step."""
    observation, info, steps = envs.reset(seed=0)[0], {}, []
    policy.start(envs.num_envs)
    for _ in range(policy.setting.n):
        before, prices = observation.copy(), policy.price(observation, info).copy()
        observation, *_, info = envs.step(prices)
        steps.append((before, prices, info["budget"].copy(), info["utilities"].copy()))
    return [np.stack(column, axis=1) for column in zip(*steps, strict=True)]


def floor(s):
    return s.r * np.sqrt(s.m / s.n)


@pytest.mark.parametrize("remaining", [False, True])
@pytest.mark.parametrize("name", MARKETS)
def test_primal_posts_the_prices_of_the_buyers_so_far(name, remaining):
    market, keywords = MARKETS[name]
    envs = make(market)
    policy = PrimalPricing(envs, remaining=remaining)
    s = policy.setting
    for seen, p, w, u in zip(*play(policy, envs), strict=True):
        np.testing.assert_array_equal(p[0], s.r)
        for t in range(1, N):
            stock = np.maximum(seen[t, :-1] / (N - t), s.d / 1000) if remaining else s.c / N
            solved = solve_equilibrium(u[:t], w[:t], t * stock, **keywords).prices
            expected = np.clip(solved, floor(s), s.lam if remaining else s.high)
            if remaining:
                expected = np.where(seen[t, :-1] > 0, expected, s.lam)
            np.testing.assert_allclose(p[t], expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("growth", "due"), [(2, [1, 2, 4, 8, 16, 32]), (2.5, [1, 3, 8, 20]), (1, range(1, N))]
)
@pytest.mark.parametrize("name", MARKETS)
def test_dynamic_saa_solves_at_geometric_steps_and_holds_between(name, growth, due):
    market, keywords = MARKETS[name]
    envs = make(market)
    policy = DynamicSAA(envs, growth=growth, markup=1.1)
    s = policy.setting
    for _, p, w, u in zip(*play(policy, envs), strict=True):
        expected = s.r
        for t in range(N):
            if t in due:
                solved = solve_equilibrium(u[:t], w[:t], t / N * s.c, **keywords).prices
                expected = np.maximum(1.1 * solved, floor(s))
            np.testing.assert_allclose(p[t], expected, rtol=1e-9)


@pytest.mark.parametrize("kind", [DynamicSAA, PrimalPricing])
def test_a_good_that_nobody_has_wanted_yet_sits_at_the_floor(kind):
    envs = make("two-goods", n=200)
    _, p, _, u = play(kind(envs), envs)
    np.testing.assert_allclose(p[:, 1], np.where(u[:, 0] > 0, 1.0, 0.5 * 0.1))


@pytest.mark.parametrize("kind", [DynamicSAA, PrimalPricing])
def test_an_episode_depends_on_neither_its_batch_nor_earlier_batches(kind):
    policy = kind(make("uniform"))
    together, alone = (play(policy, make("uniform", episodes))[1] for episodes in (5, 1))
    np.testing.assert_array_equal(together[0], alone[0])


@pytest.mark.parametrize(
    ("kind", "keyword", "value"),
    [(DynamicSAA, "growth", 0.5), (DynamicSAA, "markup", 0), (PrimalPricing, "remaining", "yes")],
)
def test_bad_parameters_are_named(kind, keyword, value):
    with pytest.raises(ValueError, match=keyword):
        kind(make("default"), **{keyword: value})
