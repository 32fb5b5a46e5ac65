"""A batch with a market in each row plays every row as that market plays alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fisher_baselines import DualGradient, GuardedPricing, PacingPricing
from fisher_gym import Market
from fisher_gym.fisher.problem import FisherProblem
from fisher_gym.fisher.side_by_side import SideBySide

DEFAULT = Market.load("default")
KINDS = [
    {"market": "default", "ties": "random"},
    {"market": "two-goods", "penalty": 5},
    {"market": "uniform", "stock": "hard"},
    {"market": "scarce-v1", "whole_units": True},
    {"market": DEFAULT.replace(utility="ces", rho=0.5)},
    {"market": DEFAULT.replace(utility="ces", rho=-2), "stock": "hard"},
    {"market": Market.load("short-v1").replace(utility="leontief")},
    {"market": Market.load("pair-v1").replace(utility="cobb-douglas")},
]
rows = st.lists(st.tuples(st.sampled_from(KINDS), st.integers(1, 12)), min_size=2, max_size=5)


def played(problem, episodes, act):
    """Return each step's observations, features, prices, rewards and shaped rewards."""
    simulator, scaling = problem.simulator(len(episodes), "test"), problem.scaling()
    everyone = np.arange(len(episodes))
    simulator.seed(everyone, [3] * len(episodes))
    simulator.reset(everyone, np.array(episodes))
    steps, info = [], {}
    while not simulator.done.all():
        simulator.step(act(scaling, simulator.observation.copy(), info))
        info, reward = problem.info(simulator.frame), simulator.frame[:, 0]
        shaped = scaling.factor * (reward + scaling.bonus(simulator))
        seen = simulator.observation.copy()
        steps.append((seen, scaling.observe(seen), info["prices"], reward, shaped))
    return steps, problem.optimum(simulator.keys)


def acting(how, problem, episodes):
    if how is None:
        return lambda scaling, seen, info: scaling.act(np.sin(seen[:, :-1]), seen)
    policy = how(problem)
    policy.start(episodes)
    return lambda scaling, seen, info: policy.price(seen, info)


@pytest.mark.parametrize("how", [None, PacingPricing, DualGradient])
@settings(max_examples=15)
@given(rows)
def test_each_row_plays_as_it_would_alone(how, kinds):
    problems = [FisherProblem(n_buyers=n, **kind) for kind, n in kinds]
    batch, size = SideBySide(problems), len(problems)
    together, optima = played(batch, range(size), acting(how, batch, size))
    width = batch.action_shape[0]
    for i, problem in enumerate(problems):
        m = problem.constants.m
        alone, optimum = played(problem, [i], acting(how, problem, 1))
        assert optima[i] == optimum[0]
        own = np.r_[:m, -1], np.r_[:m, width : width + m, -3:0], np.r_[:m], (), ()
        for ours, theirs in zip(together[: problem.n], alone, strict=True):
            for a, b, columns in zip(ours, theirs, own, strict=True):
                np.testing.assert_allclose(a[i][columns], b[0], rtol=1e-12)
        assert not any(reward[i] for *_, reward, _ in together[problem.n :])
        assert not together[-1][0][i, m:-1].any()


def test_a_policy_that_needs_one_market_refuses():
    with pytest.raises(ValueError, match="on one market"):
        GuardedPricing(SideBySide([FisherProblem(), FisherProblem("two-goods")]))
