import functools
import time
import tracemalloc

import joblib
import numba
import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor

import fisher_gym


@pytest.fixture(scope="module", autouse=True)
def _end_workers():
    yield
    get_reusable_executor().shutdown()


def run(jobs):
    policies = {"a": "resolve", "b": "dual-gradient", "c": ["pacing", lambda o: np.full(5, 0.2)]}
    return fisher_gym.compare(policies, n_buyers=8, episodes=2100, jobs=jobs)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_results_do_not_depend_on_jobs(backend):
    alone = run(None)
    with joblib.parallel_config(backend):
        spread = run(2)
    pd.testing.assert_frame_equal(spread.episodes, alone.episodes, check_exact=True)
    tables = (result.table.drop(columns="seconds_per_decision") for result in (spread, alone))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_a_worker_may_write_into_its_policy():
    scratch = np.zeros(200_000)  # large enough for joblib to share it read-only, if allowed to

    def write(scratch, observation):
        scratch[:5] = 0.2
        return scratch[:5]

    policy = functools.partial(write, scratch)
    spread, alone = (fisher_gym.compare([policy], episodes=2, jobs=jobs) for jobs in (2, 1))
    assert spread.episodes.equals(alone.episodes)


def test_memory_is_flat_in_the_horizon_and_small_per_episode():
    def peak(**keywords):
        tracemalloc.start()
        fisher_gym.compare(["static"], **keywords)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(episodes=1)
    assert peak(episodes=1, n_buyers=10_000) - peak(episodes=1, n_buyers=100) < 50 * 10_000
    assert peak(episodes=20_000, n_buyers=10) < 400 * 20_000


def test_compiling_is_not_decision_time():
    fresh = numba.njit(lambda observation: observation[0] * 0 + 0.2)
    spent = []

    def policy(observation):
        before = time.perf_counter()
        prices = [fresh(observation)] * 5
        spent.append(time.perf_counter() - before)
        return prices

    result = fisher_gym.compare([policy], episodes=1, n_buyers=2)
    assert result.scores["policy"].seconds < sum(spent) / 2
