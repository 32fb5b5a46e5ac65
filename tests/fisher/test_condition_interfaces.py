"""Selling conditions give the same episodes through every interface, and bad ones are refused."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import fisher_gym
from fisher_baselines import DualGradient, PacingPricing
from fisher_gym.evaluation.search import shortened
from fisher_gym.fisher.problem import FisherProblem

GOODS = [f"good {j}" for j in range(5)]
LOTS = {"capacity": [30, 0, 20, 9, 40], "deliveries": [[4, [50, 40, 0, 30, 9]], [9, 25]]}
CONDITIONS = {
    "period": {"n_buyers": 14, "price_period": 4},
    "listed periods": {"n_buyers": 14, "price_period": [1, 5, 2]},
    "unknown": {"n_buyers": (3, 14)},
    "deliveries": {"n_buyers": 14, **LOTS},
    "shelf life": {"n_buyers": 14, "shelf_life": 9},
    "all": {"n_buyers": (6, 14), "price_period": 3, "shelf_life": 4, **LOTS},
}
each_condition = pytest.mark.parametrize("keywords", CONDITIONS.values(), ids=CONDITIONS)


def episode(env, act, seed=0):
    observation, info = env.reset(seed=seed)
    steps, ended = [], False
    while not ended:
        observation, reward, ended, _, info = env.step(act(observation, info))
        steps.append((observation, reward, info))
    return steps


@each_condition
@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
def test_the_scaled_env_passes_the_checker(keywords):
    env = gym.make("FisherMarketScaled-v0", **keywords)
    check_env(env, skip_render_check=True)


@each_condition
@pytest.mark.parametrize("env_id", ["FisherMarket-v0", "FisherMarketScaled-v0"])
@pytest.mark.parametrize(("market", "rows"), [("default", 3), ("default", 9), ("uniform", 9)])
def test_the_native_vector_env_equals_single_envs(keywords, env_id, market, rows):
    native, singles = (
        gym.make_vec(env_id, rows, mode, market=market, reveal_buyer=True, **keywords)
        for mode in ("vector_entry_point", "sync")
    )
    np.testing.assert_array_equal(native.reset(seed=5)[0], singles.reset(seed=5)[0])
    rng = np.random.default_rng(0)
    for _ in range(35):
        actions = rng.uniform(0.03, 0.3, (rows, 5)).astype(native.action_space.dtype)
        (*ours, info), (*theirs, their_info) = native.step(actions), singles.step(actions)
        for mine, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(mine, other)
        for key in their_info:
            np.testing.assert_array_equal(info[key], their_info[key])
        assert native.observation_space.contains(ours[0])


@each_condition
def test_the_sb3_vector_env_equals_single_envs(keywords):
    from stable_baselines3.common.vec_env import DummyVecEnv

    from fisher_agents import NativeVecEnv

    native = NativeVecEnv("FisherMarketScaled-v0", 3, **keywords)
    singles = DummyVecEnv([lambda: gym.make("FisherMarketScaled-v0", **keywords)] * 3)
    native.seed(2), singles.seed(2)
    np.testing.assert_array_equal(native.reset(), singles.reset())
    for actions in np.random.default_rng(0).uniform(-1, 1, (35, 3, 5)).astype(np.float32):
        for mine, other in zip(native.step(actions)[:3], singles.step(actions)[:3], strict=True):
            np.testing.assert_array_equal(mine, other)


@each_condition
@pytest.mark.parametrize("stock", ["soft", "hard"])
def test_shaping_adds_a_term_that_no_policy_can_change(keywords, stock):
    env = gym.make("FisherMarketScaled-v0", stock=stock, **keywords)
    mean_budget, rng, added = (
        env.unwrapped.problem.constants.mean_budget,
        np.random.default_rng(1),
        [],
    )
    for _ in range(3):
        steps = episode(env, lambda *_: rng.uniform(-1, 1, 5).astype(np.float32))
        plain = sum(info["welfare"] - info["penalty"] for *_, info in steps)
        added.append(mean_budget * sum(reward for _, reward, _ in steps) - plain)
    assert added == pytest.approx([added[0]] * 3, abs=1e-8)


@each_condition
def test_the_action_zero_is_pacing(keywords):
    plain, scaled = (gym.make(f"FisherMarket{kind}-v0", **keywords) for kind in ("", "Scaled"))
    policy = PacingPricing(plain)
    paced = episode(plain, lambda observation, _: policy.predict(observation)[0])
    zeros = episode(scaled, lambda *_: np.zeros(5, np.float32))
    np.testing.assert_allclose(*([s[-1]["prices"] for s in steps] for steps in (paced, zeros)))


@each_condition
def test_compare_scores_the_episode_that_predict_plays(keywords):
    env = gym.make("FisherMarket-v0", split="test", **keywords)
    policy = DualGradient(env)
    steps = episode(env, lambda observation, info: policy.predict(observation, info=info)[0])
    result = fisher_gym.compare(["dual-gradient"], episodes=2, progress=False, **keywords)
    first = result.episodes.iloc[0]
    assert first["return"] == pytest.approx(sum(reward for _, reward, _ in steps))
    assert first["episode_violation"] == pytest.approx(np.linalg.norm(steps[-1][-1]["overuse"]))


def test_predict_reads_a_period_from_the_stock_but_not_a_delivery():
    env = gym.make("FisherMarket-v0", **CONDITIONS["listed periods"])
    policy = DualGradient(env)
    told = episode(env, lambda observation, info: policy.predict(observation, info=info)[0])
    read = episode(env, lambda observation, _: policy.predict(observation)[0])
    np.testing.assert_allclose(told[-1][0], read[-1][0])
    env = gym.make("FisherMarket-v0", **CONDITIONS["deliveries"])
    with pytest.raises(ValueError, match="info=info"):
        DualGradient(env).predict(env.reset()[0])


def test_an_episode_is_copied_and_pickled_whole():
    env = gym.make("FisherMarketScaled-v0", **CONDITIONS["all"])
    env.reset(seed=3)
    action = np.full(5, -0.5, np.float32)
    env.step(action)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env
    first, *others = (twin.step(action)[:2] for twin in twins)
    for other in others:
        np.testing.assert_equal(first, other)


def test_a_bad_price_changes_nothing():
    env = gym.make("FisherMarket-v0", **CONDITIONS["all"]).unwrapped
    start, _ = env.reset(seed=0)
    with pytest.raises(ValueError, match="finite"):
        env.step([1, 1, np.nan, 1, 1])
    np.testing.assert_array_equal(env.simulator.observation[0], start)


def test_rendering_shows_each_period_once_and_nothing_of_the_last_episode():
    env = gym.make("FisherMarket-v0", n_buyers=(2, 14), price_period=4, render_mode="ansi")
    for seed in range(8):
        steps = episode(env, lambda *_: np.full(5, 0.2), seed)
        clocks, _ = env.unwrapped._viewer._history.paths(0)
        assert sorted(set(clocks)) == [0, *(observation[-1] for observation, *_ in steps)]
        assert f"{clocks[-1]:.0f} of 2 to 14 buyers" in env.render()


@each_condition
def test_the_recorded_keywords_make_the_same_problem(keywords):
    problem = FisherProblem(**keywords)
    again = FisherProblem(**json.loads(json.dumps(problem.keywords())))
    assert again.constants.matches(problem.constants)
    assert not again.constants.matches(FisherProblem(n_buyers=14).constants)


def test_the_papers_conditions_are_no_conditions():
    plain = FisherProblem(n_buyers=(200, 200), price_period=[1, 1], deliveries=1)
    assert plain.conditions is None
    assert plain.constants.matches(FisherProblem().constants)


def test_a_number_of_deliveries_splits_the_usual_stock_evenly():
    conditions = FisherProblem("two-goods", n_buyers=(100, 300), deliveries=3).conditions
    assert conditions.times == (0, 67, 133)
    np.testing.assert_allclose(conditions.amounts, np.full((3, 2), 200 / 3))


@settings(max_examples=20)
@given(st.sampled_from(list(CONDITIONS.values())), st.integers(1, 13))
def test_a_shortened_sale_keeps_its_stock_per_possible_buyer(keywords, n):
    problem = FisherProblem(**keywords)
    short = shortened(problem, n)
    assert short.n == n
    np.testing.assert_allclose(short.constants.c / n, problem.constants.c / problem.n)


def test_scale_keeps_a_range_and_equal_lots_in_proportion():
    keywords = {"n_buyers": (1, 2), "deliveries": 2, "price_period": 3, "progress": False}
    growth = fisher_gym.scale(["pacing"], (20, 40), episodes=4, **keywords)
    sales = [result.problem.conditions for result in growth.comparisons.values()]
    assert [(c.fewest, c.most, c.times) for c in sales] == [(10, 20, (0, 8)), (20, 40, (0, 15))]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"price_period": 0}, "price_period must be a whole number"),
        ({"price_period": 2.5}, "price_period must be a whole number"),
        ({"price_period": []}, "lengths in price_period"),
        ({"price_period": [3, 0]}, "Each length in price_period"),
        ({"n_buyers": (300, 100)}, "lower end first"),
        ({"n_buyers": (0, 100)}, "n_buyers must be a whole number of at least 1"),
        ({"n_buyers": (1, 2, 3)}, r"\(low, high\) pair"),
        ({"shelf_life": 0}, "shelf_life must be a whole number"),
        ({"deliveries": [100, 5]}, "list of .buyers served, amounts. pairs"),
        ({"deliveries": "weekly"}, "list of .buyers served, amounts. pairs"),
        ({"deliveries": 201}, "deliveries is 201, above the limit of 200"),
        ({"deliveries": [[200, 5]]}, "arrives after 200 buyers, but at most 200 come"),
        ({"deliveries": [[-1, 5]]}, r"time of deliveries\[0\]"),
        ({"deliveries": [[9, [1, 2]]]}, "one number per good"),
        ({"deliveries": [[9, [1, 2, -3, 4, 5]]]}, "good 'good 2' is negative"),
        ({"deliveries": [[9, {"pears": 1}]]}, "pears"),
        ({"deliveries": [[9, {"good 0": 1}]], "capacity": 0}, "'good 1' is in neither"),
        ({"deliveries": [[9, 1]] * 2001}, "above the limit of 2,000"),
        ({"market": {"utilities": [[1, 2]], "utility": "leontief"}, "shelf_life": 5}, "linear"),
        ({"n_buyers": 10**8, "price_period": 10**8, "reveal_buyer": True}, "For revealing buyers"),
    ],
)
def test_bad_conditions_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make("FisherMarket-v0", **keywords)


def test_scale_takes_ranges_of_one_proportion():
    growth = fisher_gym.scale(["pacing"], [(10, 30), (3, 10)], episodes=4, progress=False)
    for ends in [(3, 10), (10, 30)]:
        alone = fisher_gym.compare(["pacing"], n_buyers=ends, episodes=4, progress=False)
        assert growth.comparisons[ends[1]].episodes.equals(alone.episodes)
    assert "hidden range, as in 10 to 30 buyers" in growth.heading()
    with pytest.raises(ValueError, match=r"use \(5, 15\) in place of \(9, 15\)"):
        fisher_gym.scale(["pacing"], [(9, 15), (10, 30)])
    with pytest.raises(ValueError, match="all as ranges"):
        fisher_gym.scale(["pacing"], [15, (10, 30)])


def test_a_table_of_deliveries_is_refused_with_a_way_that_works():
    table = pd.DataFrame({"good 3": [7, 1], "good 0": [2, 5]}, index=[4, 9])
    with pytest.raises(ValueError, match=r'table.to_dict\("index"\)'):
        FisherProblem(deliveries=table)
    conditions = FisherProblem(deliveries=table.to_dict("index")).conditions
    assert conditions.times == (0, 4, 9)
    assert conditions.amounts[1:] == ((2, 0, 0, 7, 0), (5, 0, 0, 1, 0))


@pytest.mark.parametrize(
    "keywords",
    [
        {"deliveries": [[0, 40]]},
        {"deliveries": {np.int64(0): np.arange(5) * 9, 4: pd.Series([5, 0, 3, 2, 1])}},
        {"deliveries": [(0, {"good 2": 50}), (3, pd.Series(range(5), GOODS[::-1]))]},
        {"price_period": pd.Series([2, 7], ["may", "june"])},
    ],
)
def test_the_record_of_scale_repeats_conditions_in_any_form(keywords):
    growth = fisher_gym.scale(["pacing"], (8, 16), episodes=3, progress=False, **keywords)
    arguments = json.loads(json.dumps(growth._record()["arguments"]))
    assert fisher_gym.scale(**arguments, progress=False).episodes.equals(growth.episodes)


def test_the_heading_of_a_suite_names_a_hidden_range():
    run = {"markets": ["pair-v1", "short-v1"], "episodes": 2, "progress": False}
    assert "of 5 to 9 buyers" in fisher_gym.suite(["pacing"], n_buyers=(5, 9), **run).heading()


def test_a_familys_recorded_deliveries_keep_their_labels():
    import pandas as pd

    amounts = pd.Series({"good 1": 7.0, "good 0": 2.0})
    env = gym.make("FisherMarketFamily-v0", family=["two-goods"], deliveries={5: amounts})
    deliveries = json.loads(json.dumps(env.unwrapped.problem.keywords()))["deliveries"]
    assert FisherProblem("two-goods", deliveries=deliveries).conditions.amounts[1] == (2, 7)
