import json
import pickle

import gymnasium as gym
import numpy as np
import pytest

import fisher_gym
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import FISHER, make_problem

SMALL = {"n_buyers": 12, "episodes": 6}
SPENT = {"paid": lambda trace: trace["spent"].sum()}


def test_a_trace_has_a_row_per_buyer_within_price_periods():
    market = {"goods": ["budget", "米"], "utilities": [[2, 1], [0, 3]], "budgets": [1, 4]}
    keywords = {"market": market, "n_buyers": (9, 14), "price_period": 4}
    keywords |= {"capacity": [9, 0], "deliveries": [[6, [0, 9]]]}

    def policy(observation):
        return [1 + observation[-1], 2]

    trace = fisher_gym.compare({"p": policy}, episodes=3, seed=5, **keywords).trace("p", 2)
    env = gym.make(FISHER, split="test", reveal_buyer=True, **keywords)
    observation, _ = env.reset(seed=5, options={"episode": 2})
    for _, rows in trace.groupby("period"):
        observation, reward, over, _, info = env.step(policy(observation))
        assert rows["reward"].sum() == pytest.approx(reward)
        np.testing.assert_allclose(rows["purchase"].sum(), info["purchase"])
        np.testing.assert_array_equal(rows["budget"], info["budget"][: len(rows)])
        np.testing.assert_array_equal(
            rows["utilities"], info["utilities"].reshape(4, 2)[: len(rows)]
        )
        assert (rows["prices", "budget"] == info["prices"][0]).all()
    assert over
    assert len(trace) == observation[-1]
    np.testing.assert_array_equal(trace["stock"].iloc[-1], observation[:-1])
    assert trace["prices", "米"].isna().tolist() == [t < 6 for t in trace.index]
    np.testing.assert_allclose(
        trace["utility"], (trace["utilities"] * trace["purchase"]).sum(axis=1)
    )
    assert "budget" not in trace.drop(columns="budget")


def test_a_metric_is_scored_like_any_other_on_each_seed_and_worker():
    def spoils(trace):
        trace["reward"] = 0.0
        return True

    metrics = {"spoils": spoils, "total": lambda trace: trace["reward"].sum()}
    policies = {"a": ["pacing", "static"], "b": "dual-gradient"}
    result = fisher_gym.compare(policies, metrics=metrics, **SMALL)
    for end in ("", "_low", "_high"):
        np.testing.assert_allclose(result.table["total" + end], result.table["return" + end])
    assert result.difference("a", "b", "total") == pytest.approx(
        result.difference("a", "b", "return")
    )
    again = result.trace("a", 4, run=1)["reward"].sum()
    assert again == result.episodes.query("policy == 'a' and run == 1")["total"].iloc[4]
    assert pickle.loads(pickle.dumps(result)).records() == result.records()
    shared = fisher_gym.compare(policies, metrics=metrics, jobs=2, **SMALL)
    assert shared.episodes.equals(result.episodes)


@pytest.mark.parametrize("env", [env for env in PROBLEMS if env != FISHER])
def test_other_problems_have_a_row_per_step(env):
    policy, metrics = make_problem(env).default_policies[0], {"sum": lambda t: t["reward"].sum()}
    result = fisher_gym.compare([policy], env=env, episodes=2, metrics=metrics)
    trace = result.trace(policy, 1)
    assert trace["observation"].iloc[:, -1].tolist() == list(range(1, len(trace) + 1))
    assert result.episodes["sum"][1] == pytest.approx(trace["reward"].sum())
    assert set(make_problem(env).fields) < set(trace.columns.get_level_values(0))


def test_nan_leaves_an_episode_out_and_says_so():
    def first(trace):
        return trace["spent"][0] if trace["budget"][0] > 2 else np.nan

    metrics = {"first": first, "never": lambda trace: np.nan}
    result = fisher_gym.compare(["pacing", "static"], metrics=metrics, n_buyers=5, episodes=20)
    values = result.episodes.query("policy == 'pacing'")["first"]
    assert 0 < values.isna().sum() < 20
    assert result.table.at["pacing", "first"] == pytest.approx(values.mean())
    assert f"'first' is NaN in {values.isna().sum()} of" in " ".join(result.caveats())
    assert json.loads(json.dumps(result.records(), allow_nan=False))[0]["never"] is None
    assert "n/a" in repr(result)
    assert next(s for s in result._sections() if s.title == "Your own scores").figures


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ([len], "dict from a name"),
        ({3: len}, "must be text"),
        ({"x": "<Python code>"}, "must be a function"),
        *(({name: len}, "cannot be named") for name in ("envy", "cost", "rank", "run", "x_ci")),
        ({"x": len, "x_low": len}, "cannot be named 'x_low'"),
        ({"x": lambda trace: trace["nosuch"]}, "'x' failed on episode 0 of policy 'pacing'. KeyE"),
        ({"x": lambda trace: trace["budget"]}, "one number, but it returned a Series"),
        ({"x": lambda trace: "3"}, "one number"),
        ({"x": lambda trace: None}, "one number"),
        ({"x": lambda trace: np.inf}, "returned inf"),
    ],
)
def test_a_bad_metric_is_named(metrics, message):
    with pytest.raises(ValueError, match=message):
        fisher_gym.compare(["pacing"], metrics=metrics, **SMALL)


def test_what_cannot_be_traced_is_refused():
    result = fisher_gym.compare(["pacing"], **SMALL)
    for asked, message in [
        (("pacin",), "Unknown"),
        (("pacing", 6), "episode"),
        (("pacing", 0, 1), "run"),
    ]:
        with pytest.raises(ValueError, match=message):
            result.trace(*asked)
    with pytest.raises(ValueError, match="shorter episodes"):
        fisher_gym.compare(["pacing"], n_buyers=10**7, metrics=SPENT)
    with pytest.raises(ValueError, match="takes no metrics"):
        fisher_gym.suite(["pacing"], family="five-v1", metrics=SPENT)


def test_scale_and_suite_take_metrics():
    run = {"policies": ["pacing"], "episodes": 3, "metrics": {"came": len}}
    assert fisher_gym.scale(horizons=[5, 9], **run).table["came"].tolist() == [5, 9]
    standings = fisher_gym.suite(markets={"default": 4, "two-goods": 6}, **run)
    assert standings.table["came"].tolist() == [4, 6]
    assert standings._record()["python_code"] == ["metrics['came']"]
