"""Kernels share a batch among threads, which no result and none of the user's code may notice."""

import threading

import joblib
import numpy as np
import pandas as pd
import pytest

import fisher_gym
from fisher_baselines import ResolvePricing
from fisher_gym.core import threads
from fisher_gym.core.threads import RowThreads


@pytest.fixture
def started(monkeypatch):
    """Make every kernel worth three threads, and return a list of the pools that were started."""
    pools, pool = [], threads.ThreadPoolExecutor
    monkeypatch.setattr(threads, "_SECONDS_PER_THREAD", 1e-9)
    monkeypatch.setattr(threads, "cores", lambda: 3)
    monkeypatch.setattr(threads, "ThreadPoolExecutor", lambda n: pools.append(n) or pool(n))
    return pools


@pytest.mark.parametrize("rows", [1, 2, 7, 100])
def test_the_pieces_cover_each_row_once(rows, started):
    sharing = RowThreads()
    for _ in range(2):
        pieces = sharing.run(lambda piece: np.arange(rows)[piece], rows)
        assert np.concatenate(pieces).tolist() == list(range(rows))
    assert started == ([min(rows, 3)] if rows > 1 else [])


@pytest.mark.parametrize(("seconds", "shared"), [(0.0, False), (0.5, True)])
def test_only_a_slow_kernel_is_shared(seconds, shared, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)
    monkeypatch.setattr(threads, "_timed", lambda call, piece: (call(piece), seconds))
    sharing = RowThreads()
    sharing.run(lambda piece: None, 10)
    (ran_on, *_) = sharing.run(lambda piece: threading.current_thread(), 10)
    assert (ran_on is not threading.current_thread()) == shared


@pytest.mark.parametrize(
    ("policy", "keywords"),
    [
        *[
            (name, {"n_buyers": 10})
            for name in ("adaptive", "resolve", "primal", "guarded", "empirical")
        ],
        ("optimal", {"market": "two-goods", "n_buyers": 10}),
        ("resolve", {"env": "OnlineLP-v0", "horizon": 10}),
    ],
)
def test_results_do_not_depend_on_the_cores(policy, keywords, started, monkeypatch):
    shared = fisher_gym.compare([policy], episodes=37, **keywords)
    pools = len(started)
    monkeypatch.setattr(threads, "cores", lambda: 1)
    alone = fisher_gym.compare([policy], episodes=37, **keywords)
    assert 0 < pools == len(started)
    pd.testing.assert_frame_equal(shared.episodes, alone.episodes, check_exact=True)


def test_a_users_code_stays_on_the_calling_thread(started):
    seen = set()

    def sampler(rng, size):
        seen.add(threading.current_thread())
        return np.ones(size), rng.random((size, 2))

    class Mine(ResolvePricing):
        def price(self, observation, info):
            seen.add(threading.current_thread())
            return super().price(observation, info)

    market = fisher_gym.Market.from_sampler(sampler, mean_budget=1, max_budget=1)
    fisher_gym.compare([Mine], market=market, n_buyers=5, episodes=8)
    assert started
    assert seen == {threading.current_thread()}


def test_workers_start_no_threads_of_their_own(started):
    with joblib.parallel_config("threading"):
        fisher_gym.compare(["resolve", "guarded"], n_buyers=5, episodes=8, jobs=2)
    assert not started


def test_numbas_variable_limits_the_cores(monkeypatch):
    monkeypatch.setattr(threads.config, "NUMBA_NUM_THREADS", 1)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    assert threads.cores.__wrapped__() == 1
