"""The Fisher policies under selling conditions, against closed forms, cvxpy and recomputations."""

from importlib.metadata import entry_points

import cvxpy as cp
import numpy as np
import pytest
from scipy import optimize, special, stats

from fisher_baselines import (
    DualGradient,
    EmpiricalPricing,
    GuardedPricing,
    InferredPricing,
    MirrorDescent,
    OptimalPricing,
    PacingPricing,
    PrimalPricing,
    ResolvePricing,
)
from fisher_baselines.conditions.marginal_cost import pace
from fisher_baselines.conditions.timeline import Timeline
from fisher_baselines.inferred import _one_by_one
from fisher_baselines.market_summary import budget_levels
from fisher_gym import Market
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.rollout import Episodes, mean_return, play, rollout
from fisher_gym.fisher.equilibrium import equilibrium_prices

FORMULAS = {
    entry.name: entry.load()
    for entry in entry_points(group="fisher_gym.policies")
    if "." not in entry.name and entry.module.startswith("fisher_baselines")
}
del FORMULAS["optimal"]
DEFAULT = Market.load("default")
ONE_GOOD = {"utilities": [[1.0]], "budgets": [3.0]}
# Goods come and go, and for a while nothing is on offer.
STAGGERED = {
    "capacity": [90, 0, 70, 0, 1],
    "deliveries": [[5, [0, 60, 0, 40, 0]], [18, [90, 60, 70, 0, 200]]],
    "shelf_life": 9,
}
HELD = {"n_buyers": (9, 24), "price_period": [2, 5]}
CASES = {
    "period": {"price_period": 5},
    "one price": {"price_period": 24},
    "unknown n": {"n_buyers": (1, 24)},
    "deliveries": {"deliveries": 3},
    "shelf life": {"shelf_life": 10},
    "all": HELD | STAGGERED,
    "hard and whole": HELD | STAGGERED | {"stock": "hard", "whole_units": True},
    "quasi-linear": HELD | STAGGERED | {"market": DEFAULT.replace(utility="quasi-linear")},
    "continuous": HELD | {"market": "uniform", "deliveries": 2},
    "CES": HELD | {"market": DEFAULT.replace(utility="ces", rho=0.5), "stock": "hard"},
    "Leontief": HELD | {"market": DEFAULT.replace(utility="leontief")},
}


def first_price(policy, *observation):
    policy.start(1)
    return policy.price(np.array([observation], float), {})[0]


def guarded_price(stock, served, **keywords):
    problem = make_problem(market=ONE_GOOD, **keywords)
    return first_price(GuardedPricing(problem), stock, served).item()


@pytest.mark.parametrize("case", CASES)
def test_every_formula_plays_to_the_end_with_positive_prices(case):
    problem = make_problem(**{"n_buyers": 24} | CASES[case])
    for name, cls in FORMULAS.items():
        # The simulator looks only at the prices of episodes that are still running.
        def price(self, observation, info, cls=cls, name=name):
            prices = cls.price(self, observation, info)
            assert np.isfinite(prices).all(), name
            assert (prices > 0).all(), name
            return prices

        checked = type(cls.__name__, (cls,), {"price": price})(problem)
        outcome = rollout(problem, checked, Episodes(0, "test", 0, 5))
        assert np.isfinite(outcome.totals["reward"]).all(), name


@pytest.mark.parametrize("case", ["period", "unknown n", "deliveries", "shelf life"])
def test_optimal_refuses_conditions(case):
    with pytest.raises(ValueError, match="selling conditions"):
        OptimalPricing(make_problem(market="two-goods", **{"n_buyers": 24} | CASES[case]))


@pytest.mark.parametrize("keywords", [{}, HELD | STAGGERED])
def test_a_step_may_hold_any_number_of_buyers_and_pass_the_last(keywords):
    problem = make_problem(**{"n_buyers": 24} | keywords)
    for name, cls in FORMULAS.items():
        if cls.knows != "past buyers":
            policy, s, info = cls(problem), problem.constants, {}
            policy.start(1)
            for served in (0, 1, 8, 23, 24, 31, 500):
                prices = policy.price(np.append(s.opening / (1 + served), served)[None], info)
                assert (np.isfinite(prices) & (prices > 0)).all(), name
                info = {"prices": prices.clip(s.low, s.high), "purchase": 3 * s.d[None]}


@pytest.mark.parametrize(
    ("stock", "served", "keywords", "buyers_per_unit"),
    [
        (40, 0, {"price_period": 7}, 60 / 40),
        (5, 56, {"price_period": 7}, 4 / 5),
        (30, 10, {"n_buyers": (40, 80)}, 50 / 30),
        (12, 60, {"n_buyers": (40, 80)}, 10.5 / 12),
        (50, 0, {"shelf_life": 20, "price_period": 3}, 20 / 50),
        (40, 0, {"capacity": 40, "deliveries": [[30, 20]], "shelf_life": 30}, 30 / 40),
        (50, 0, {"capacity": 50, "deliveries": [[30, 10]], "price_period": 4}, 60 / 60),
        (20, 0, {"capacity": 20, "deliveries": [[5, 40]], "price_period": 10}, 60 / 60),
    ],
)
def test_guarded_spreads_one_good_evenly_over_equal_buyers(
    stock, served, keywords, buyers_per_unit
):
    price = guarded_price(stock, served, **{"n_buyers": 60} | keywords)
    assert price == pytest.approx(3 * buyers_per_unit, rel=0.01)


def test_guarded_allows_for_a_period_that_may_be_cut_short():
    # Of 1 to 20 buyers, the first ten pay `p`, and the others share what they leave.
    counts = np.arange(1, 21)
    now, later = np.minimum(counts, 10).mean(), np.maximum(counts - 10, 0).mean()
    best = optimize.minimize_scalar(
        lambda p: now * np.log(p) - later * np.log(20 - 10 * 3 / p), bounds=(1.501, 9)
    )
    price = guarded_price(20, 0, n_buyers=(1, 20), price_period=10, capacity=20)
    assert price == pytest.approx(best.x, rel=0.01)


def test_guarded_is_a_newsvendor_when_one_price_serves_all():
    # Each of two goods has its own buyers, so the money spent on one is binomial.
    problem = make_problem(market="two-goods", n_buyers=40, price_period=40)
    s, money = problem.constants, np.arange(41)

    def loss(p):
        overuse = np.maximum(money / p - s.c[0], 0)
        return stats.binom.pmf(money, 40, 0.5) @ (money * np.log(p) + s.lam[0] * overuse)

    best = optimize.minimize_scalar(loss, bounds=(0.1, 2))
    price = first_price(GuardedPricing(problem), *s.c, 0)[0]
    assert price == pytest.approx(best.x, rel=0.04)
    hindsight = stats.binom.pmf(money, 40, 0.5) @ special.xlogy(money, money / s.c[0])
    assert loss(price) - hindsight < 1.05 * (best.fun - hindsight)


@pytest.mark.parametrize("seed", range(6))
def test_the_pace_is_that_of_the_best_plan_for_the_lots(seed):
    rng, n = np.random.default_rng(seed), 24
    times, amounts = [0, *sorted(rng.choice(np.arange(2, n), 4, False))], rng.uniform(1, 9, 5)
    life = int(rng.integers(6, 20))
    later = [[int(t), amount] for t, amount in zip(times[1:], amounts[1:], strict=True)]
    lots = {"capacity": amounts[0], "deliveries": later, "shelf_life": life}
    s = make_problem(market=ONE_GOOD, n_buyers=n, **lots).constants

    age = np.arange(1, n)[:, None] - times  # the first buyer has gone, and took nothing
    is_open = ((age >= 0) & (age < life)).astype(float)
    is_open = is_open[is_open.any(axis=1)]
    x = cp.Variable(is_open.shape, nonneg=True)
    shares = cp.sum(cp.multiply(is_open, x), axis=1)
    cp.Problem(cp.Maximize(cp.sum(cp.log(shares))), [cp.sum(x, axis=0) <= amounts]).solve()

    ahead = Timeline(s, 1).ahead(0)
    buyers = np.cumsum(ahead.buyers) - 1
    assert pace(ahead, 0, amounts[0], buyers, buyers) == pytest.approx(shares.value[0], rel=2e-3)
    outlook = s.average_supply(np.array([[amounts[0], 1]])).item()
    assert outlook == pytest.approx(shares.value[0], rel=2e-3)


def test_guarded_covers_a_herd_that_is_torn_between_goods():
    # Smooth choices share these buyers out, but at a held price they all take one good.
    market = {"utilities": [[1, 1.01, 0.99, 1.02]]}
    problem = make_problem(market=market, n_buyers=30, price_period=10)
    totals = rollout(problem, GuardedPricing(problem), Episodes(0, "test", 0, 1)).totals
    assert totals["penalty"].item() < 0.5


def test_fine_levels_are_near_each_large_budget():
    w = np.sort(np.random.default_rng(0).pareto(1.5, 500) + 1)
    starts, means, _ = budget_levels(w, w, fine=True)
    ratio = w / np.repeat(means, np.diff([*starts, len(w)]))
    assert ratio[w > w.mean()].max() < 1.3


@pytest.mark.parametrize(
    "keywords", [{"price_period": 10}, {"deliveries": 3, "shelf_life": 50, "price_period": 4}]
)
def test_the_aware_policies_beat_pacing(keywords):
    problem = make_problem(n_buyers=100, **keywords)
    episodes = Episodes(0, "validation", 0, 32)
    optimum = problem.optimum(episodes.keys).mean()

    def shortfall(policy):
        return optimum - mean_return(problem, policy, episodes)

    pacing = min(shortfall(PacingPricing(problem, k)) for k in (8, 16, 32))
    assert shortfall(GuardedPricing(problem)) < 0.75 * pacing
    assert shortfall(EmpiricalPricing(problem)) < 0.9 * pacing
    assert shortfall(InferredPricing(problem)) < pacing


def test_resolve_clears_each_window_with_a_margin():
    problem = make_problem(market=ONE_GOOD, n_buyers=60, capacity=10, deliveries=[[20, 50]])
    assert first_price(ResolvePricing(problem), 10, 0) == pytest.approx(3 * (20 + 1) / 10)


@pytest.mark.parametrize("cls", [DualGradient, MirrorDescent])
def test_a_gradient_step_weighs_a_total_against_its_buyers_supply(cls):
    problem = make_problem(price_period=10)
    policy, s = cls(problem), problem.constants
    before = first_price(policy, *s.c, 0)
    x = s.d * [7, 7, 9, 5, 7]  # of seven buyers, as a live sale may record
    after = policy.price(np.append(s.c - x, 7)[None], {"purchase": x[None], "prices": before[None]})
    assert np.sign((after[0] / before - 1).round(12)).tolist() == [0, 0, 1, -1, 0]


def test_primal_solves_on_every_buyer_of_a_period():
    problem = make_problem(market="uniform", price_period=30)
    steps = play(problem, PrimalPricing(problem), Episodes(0, "test", 0, 1))
    simulator, _ = next(steps)
    info = simulator.problem.info(simulator.frame.copy())
    w, u = info["budget"][0], info["utilities"].reshape(30, -1)
    next(steps)
    prices = simulator.problem.info(simulator.frame)["prices"][0]
    assert prices == pytest.approx(equilibrium_prices(u, w, 30 * problem.constants.d, 1.0))


@pytest.mark.parametrize("buyers", [2, 10, 64, 65, 1000])
def test_a_total_is_read_as_choices_that_add_up_to_it(buyers):
    spent = buyers * np.array([[0.6, 0.0, 0.3, 0.1], [0.01, 0.01, 0.01, 0.97], [0, 0, 0, 0]])
    purchases = np.array(list(_one_by_one(spent, buyers)))
    assert ((purchases > 0).sum(axis=2) <= 1).all()
    assert purchases.sum(axis=0) == pytest.approx(spent, abs=buyers / len(purchases))


def test_inferred_does_not_take_a_good_that_was_not_offered_for_an_unwanted_one():
    lots = {"capacity": [60, 0], "deliveries": [[40, [40, 100]]]}
    problem = make_problem(market={"utilities": [[1, 2], [2, 1]]}, n_buyers=100, **lots)
    steps = play(problem, InferredPricing(problem), Episodes(0, "test", 0, 1))
    prices = [simulator.frame[0, problem.columns["prices"]].copy() for simulator, _ in steps]
    assert prices[40][1] > 0.25  # half of 60 buyers' money would clear it at 0.3
