"""Steps under selling conditions, recomputed with explicit lots."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from fisher.sales import ID, Shop, buyers_of, dearest, lots_of, sales
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import fisher_gym

rules = st.fixed_dictionaries(
    {
        "stock": st.sampled_from(["soft", "soft", "hard"]),
        "whole_units": st.booleans(),
        "ties": st.sampled_from(["remaining", "first", "random"]),
        "reveal_buyer": st.booleans(),
    }
)


def lengths(price_period):
    listed = np.atleast_1d(price_period).tolist()
    return itertools.chain(listed, itertools.repeat(listed[-1]))


@settings(max_examples=200)
@given(sales(), rules, st.integers(0, 99))
def test_every_step_follows_the_definition(sale, rules, seed):
    sale |= rules
    env, buyers, rng = gym.make(ID, **sale), buyers_of(sale, seed), np.random.default_rng(seed)
    observation, _ = env.reset(seed=seed)
    s, (fewest, most) = env.unwrapped.problem.constants, sale["n_buyers"]
    shop, ended = Shop(sale, env.unwrapped.simulator.keys[0], 2 / s.lam), False
    if len(shop.lots) == 1 and sale["shelf_life"] is None:
        shop.fair_share = shop.total / ((fewest + most) / 2) / s.mean_budget
    assert observation.tolist() == [*sale["capacity"], 0]
    for length in lengths(sale["price_period"]):
        action, first = 2.0 ** rng.integers(-2, 3, s.m), shop.t
        observation, reward, ended, truncated, info = env.step(action)
        p, last = action.clip(s.low, s.high), int(observation[-1])
        assert first < last <= first + length
        assert fewest <= last <= most if ended else last == first + length < most
        visits = []
        for t in range(first, last):
            visits.append(shop.serve(*buyers[t], p))
            if t + 1 < last or not ended:
                shop.next_buyer()
        x, welfare, beyond = map(sum, zip(*visits, strict=True))
        expected = {
            "purchase": x,
            "prices": p,
            "welfare": welfare,
            "penalty": s.lam @ beyond,
            "overuse": shop.overuse,
            "cost": sum(beyond / shop.total) * (fewest + most) / 2,
        }
        for key, value in expected.items():
            assert info[key] == pytest.approx(value, abs=1e-9), key
        assert reward == pytest.approx(welfare - s.lam @ beyond, abs=1e-9)
        assert observation[:-1] == pytest.approx(shop.stock(), abs=1e-9)
        assert observation in env.observation_space
        assert not truncated
        if sale["reveal_buyer"]:
            shown = np.column_stack([info["budget"], info["utilities"].reshape(-1, s.m)])
            assert shown[: last - first].tolist() == [[w, *u] for w, u in buyers[first:last]]
            assert not shown[last - first :].any()
        if ended:
            break


@given(sales(), st.sampled_from([0.5, 2, 7]))
def test_the_penalty_rate_is_a_multiple_of_the_dearest_price(sale, penalty):
    market = {key: sale["market"][key] for key in ("utilities", "budgets")}
    sale |= {"market": market, "replay": False, "penalty": penalty}
    w = market["budgets"]
    expected = dearest(lots_of(sale), lambda x: max((x.closes - x.opens) * np.mean(w), *w))
    assert gym.make(ID, **sale).unwrapped.problem.constants.lam == pytest.approx(penalty * expected)


@pytest.mark.parametrize("market", ["default", "uniform"])
def test_the_number_of_buyers_is_uniform_and_says_nothing_of_them(market):
    keywords = {"n_buyers": (3, 8), "price_period": 8, "reveal_buyer": True}
    envs = gym.make_vec(ID, 6000, market=fisher_gym.Market.load(market), **keywords)
    envs.reset(seed=0)
    observation, *_, info = envs.step(np.ones((6000, 5)))
    came = observation[:, -1]
    numbers, counts = np.unique(came, return_counts=True)
    assert numbers.tolist() == [3, 4, 5, 6, 7, 8]
    assert stats.chisquare(counts).pvalue > 1e-3
    sure_to_come = np.column_stack([info["budget"][:, :3], info["utilities"][:, :15]])
    for column in [*sure_to_come.T, np.roll(came, 1)]:
        table = stats.contingency.crosstab(came, column.round()).count
        assert stats.chi2_contingency(table).pvalue > 1e-4
