"""Who comes: the streams, and each source of buyers."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fisher_gym import Market, compare, solve_equilibrium

ID = "FisherMarket-v0"


def correlated(rng, size):
    taste = rng.random((size, 1))
    return rng.uniform(1, 3, size), np.hstack([taste + 0.1, 1.1 - taste])


MARKETS = {
    "finite": "default",
    "independent": "uniform",
    "sampled": Market.from_sampler(correlated, mean_budget=2, max_budget=3),
    "drifting": {"utilities": [[1, 0], [0, 1]], "probabilities": [[1, 0], [0, 1]]},
}


def episode(env, price=1.0, **reset):
    """Return the buyers of one episode, with the steps first."""
    env.reset(**reset)
    infos = [env.step(np.full(env.action_space.shape, price))[4] for _ in range(env.problem.n)]
    budgets, utilities = (
        np.array([info[key] for info in infos]) for key in ("budget", "utilities")
    )
    return np.concatenate([budgets[..., None], utilities], axis=-1)


def single(**keywords):
    return gym.make(ID, reveal_buyer=True, **keywords)


@pytest.mark.parametrize("market", MARKETS.values(), ids=MARKETS)
def test_buyers_depend_on_the_seed_alone(market):
    keywords = {"market": market, "n_buyers": 300}
    env, envs = single(**keywords), gym.make_vec(ID, 1500, reveal_buyer=True, **keywords)
    first, second = episode(env, seed=12), episode(env)
    assert (episode(envs, price=0.01, seed=10)[:, 2] == first).all()
    assert (episode(envs)[:, 2] == second).all()
    assert (episode(env, seed=12, options={"episode": 1, "not ours": 0}) == second).all()
    others = [second, episode(env, seed=13), episode(env, seed=12 + 2**64)]
    others += [episode(single(split=name, **keywords), seed=12) for name in ("validation", "test")]
    assert len({buyers.tobytes() for buyers in [first, *others]}) == 6


@pytest.mark.parametrize("market", MARKETS.values(), ids=MARKETS)
@pytest.mark.parametrize("n", [6, 300])
def test_compare_meets_the_test_stream_and_finds_its_optimum(market, n):
    row = compare([lambda o: np.ones(len(o) - 1)], market=market, n_buyers=n, episodes=3, seed=4)
    env = single(market=market, n_buyers=n, split="test")
    buyers = episode(env, seed=4, options={"episode": 2})
    w, u, c = buyers[:, 0], buyers[:, 1:], n * env.market.supply
    assert row.episodes["welfare"][2] == pytest.approx(w @ np.log(w * u.max(axis=1)))
    best = solve_equilibrium(u, w, c, method="cvxpy").welfare
    assert row.episodes["optimum"][2] == pytest.approx(best, abs=1e-6 * w.sum())


@given(st.lists(st.integers(0, 30), min_size=1, max_size=12).filter(any))
def test_types_come_with_their_probabilities(counts):
    market = Market(utilities=np.arange(1.0, len(counts) + 1)[:, None], counts=counts)
    came = episode(gym.make_vec(ID, 500, market=market, n_buyers=40, reveal_buyer=True), seed=0)
    shares = np.bincount(came[..., 1].astype(int).ravel() - 1, minlength=len(counts)) / 20_000
    assert shares == pytest.approx(np.divide(counts, sum(counts)), abs=0.015)
    assert not shares[np.equal(counts, 0)].any()


def test_draws_are_independent_across_steps_envs_and_goods():
    came = episode(gym.make_vec(ID, 300, market="uniform", reveal_buyer=True), seed=0)
    u = came[..., 1:]
    assert stats.kstest(u.ravel(), stats.uniform(5, 5).cdf).pvalue > 0.01
    assert stats.chisquare(np.unique(came[..., 0], return_counts=True)[1]).pvalue > 0.01
    for axis in range(3):
        assert abs(np.corrcoef(u.ravel(), np.roll(u, 1, axis).ravel())[0, 1]) < 0.006


def test_the_mix_drifts_linearly_through_its_rows():
    market = Market(utilities=[[1, 0], [0, 1]], probabilities=[[1, 0], [0, 1], [0.5, 0.5]])
    came = episode(gym.make_vec(ID, 4000, market=market, n_buyers=5, reveal_buyer=True), seed=0)
    assert came[..., 1].mean(axis=1) == pytest.approx([1, 0.5, 0, 0.25, 0.5], abs=0.025)
    assert market.probabilities == pytest.approx([0.375, 0.625])


def test_replay_serves_the_rows_in_order():
    market = Market(utilities=[[1, 2], [3, 4], [5, 6]], budgets=[7, 8, 9], counts=[1, 0, 2])
    env = single(market=market, replay=True)
    assert episode(env, seed=3).tolist() == [[7, 1, 2], [9, 5, 6], [9, 5, 6]]
    with pytest.raises(ValueError, match="only 3 are recorded"):
        single(market=market, replay=True, n_buyers=4)
    for unfit, cause in (("default", "weights its rows"), ("uniform", "continuous")):
        with pytest.raises(ValueError, match=cause):
            single(market=unfit, replay=True)


def test_scipy_distributions_are_capped_and_keep_their_mean():
    utilities = [stats.beta(2, 5), stats.bernoulli(0.3), 0.2]
    market = Market.from_distributions(budgets=stats.expon(), max_budget=2, utilities=utilities)
    envs = gym.make_vec(ID, 100, market=market, reveal_buyer=True)
    came, mean = episode(envs, seed=0), 1 - np.exp(-2)
    assert came[..., 0].max() == 2
    assert came.mean(axis=(0, 1)) == pytest.approx([mean, 2 / 7, 0.3, 0.2], abs=0.015)
    assert envs.problem.constants.r == pytest.approx([mean / 3] * 3, rel=1e-8)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"utilities": [1], "budgets": stats.expon()}, "Pass max_budget"),
        ({"utilities": [stats.norm()]}, "non-negative"),
        ({"utilities": [stats.expon]}, "frozen"),
        ({"utilities": stats.expon()}, "per good"),
        ({"utilities": [stats.poisson(1)] * 2}, "want nothing"),
        ({"utilities": [1], "budgets": [0, 1]}, "can be 0"),
    ],
)
def test_bad_distributions_are_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        Market.from_distributions(**keywords)


@pytest.mark.parametrize(
    ("sampler", "cause"),
    [
        (lambda rng, size: rng.random(size), "must return budgets"),
        (lambda rng, size: (2, -rng.random((size, 2))), "negative"),
        (lambda rng, size: (2, rng.random((3, 2))), "shape"),
        (lambda rng, size: (1, rng.random((size, 2))), "average 1"),
        (lambda rng, size: (2, np.random.default_rng().random((size, 2))), "randomness from rng"),
    ],
)
def test_bad_samplers_are_refused(sampler, cause):
    with pytest.raises(ValueError, match=cause):
        Market.from_sampler(sampler, mean_budget=2, max_budget=3)


def test_a_declared_mean_that_is_a_few_percent_off_is_refused():
    def sampler(rng, size):
        return rng.lognormal(0, 1, size), rng.random((size, 2))

    assert Market.from_sampler(sampler, mean_budget=1.596, max_budget=10).arrivals.m == 2
    with pytest.raises(ValueError, match="true mean"):
        Market.from_sampler(sampler, mean_budget=np.exp(0.5), max_budget=10)  # the uncapped mean


def test_a_rare_taste_is_kept_among_the_types():
    def rare(rng, size):
        return 1, np.eye(2)[(rng.random(size) < 3e-4).astype(int)]

    for market in (
        Market.from_sampler(rare, mean_budget=1, max_budget=1),
        Market.from_distributions(utilities=[1, stats.bernoulli(3e-4)]),
    ):
        types = market.arrivals.types(256)
        assert types.weights[types.utilities[:, 1] > 0].sum() == pytest.approx(3e-4, rel=0.5)
        assert (len(types.budgets), types.weights.sum()) == pytest.approx((257, 1))
