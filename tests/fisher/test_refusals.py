"""Markets that could only give a wrong score, or run out of memory, are refused at once."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fisher_gym


def test_first_rows_that_are_far_richer_than_the_table_are_refused():
    market = {"utilities": np.ones((200, 2)), "budgets": np.r_[np.full(10, 50.0), np.ones(190)]}
    with pytest.raises(ValueError, match=r"bring 50 each, against 3.45.*head\(10\)"):
        gym.make("FisherMarket-v0", market=market, replay=True, n_buyers=10)
    for keywords in ({"n_buyers": 10, "stock": "hard"}, {"n_buyers": 150}):
        assert gym.make("FisherMarket-v0", market=market, replay=True, **keywords).reset()


@given(
    st.lists(st.tuples(st.sampled_from([1, 3, 50]), st.integers(1, 30)), min_size=1, max_size=4),
    st.floats(0.01, 1),
    st.floats(0.1, 100),
)
def test_no_replay_that_runs_lets_an_overseller_beat_hindsight(rows, share, price):
    budgets, counts = zip(*rows, strict=True)
    market = {"utilities": [[1]] * len(rows), "budgets": budgets, "counts": counts}
    n = max(int(share * sum(counts)), 1)
    w = np.repeat(budgets, counts)[:n]
    if w.sum() > 2 * max(n * np.average(budgets, weights=counts), max(budgets)) * (1 - 1e-9):
        return
    env = gym.make("FisherMarket-v0", market=market, replay=True, n_buyers=n)
    env.reset()
    total = sum(env.step([price])[1] for _ in range(n))
    assert total <= w @ np.log(n * w / w.sum()) + 1e-9


def test_continuous_buyers_past_the_solvers_limit_are_refused_before_tuning():
    with pytest.raises(ValueError, match="n_buyers times goods is 500,000,000, above the limit"):
        fisher_gym.compare(["pacing:tuned"], market="uniform", n_buyers=10**8, episodes=1)


def test_replace_says_what_it_can_change():
    with pytest.raises(ValueError, match="cannot change 'utilities'"):
        fisher_gym.Market.load("default").replace(utilities=[[1]])
