import json

import numpy as np
import pytest
from typer.testing import CliRunner

import fisher_gym
from fisher_gym.cli.main import app
from fisher_gym.fisher.suite import SUITE

TWO = ["pair-v1", "short-v1"]


def two_prices(observation):
    return [1.0, 0.5]


@pytest.fixture(scope="module")
def result():
    policies = {
        "pacing": "pacing",
        "two prices": two_prices,
        "seeds": {name: [f"pacing:k={k}" for k in (1, 2, 9)] for name in TWO},
    }
    return fisher_gym.suite(policies, TWO, episodes=40, seed=2)


def test_the_command_runs_every_market_at_its_own_horizon():
    output = (
        CliRunner().invoke(app, ["suite", "--episodes", "2", "--policy", "pacing", "--json"]).stdout
    )
    assert {row["market"]: row["n_buyers"] for row in json.loads(output)} == SUITE


def test_scores_are_relative_to_static_on_the_same_buyers(result):
    expected = []
    for name in TWO:
        alone = fisher_gym.compare(
            ["static", "pacing"], market=name, n_buyers=SUITE[name], episodes=40, seed=2
        ).table["shortfall"]
        assert result.comparisons[name].table.loc["pacing", "shortfall"] == alone["pacing"]
        expected.append(1 - alone["pacing"] / alone["static"])
    matrices = result.score_matrix()
    assert {label: m.shape for label, m in matrices.items()} == {"pacing": (10, 2), "seeds": (3, 2)}
    assert matrices["pacing"].mean(axis=0) == pytest.approx(expected)
    assert result.overall.loc["pacing", "score"] == pytest.approx(np.mean(expected))


def test_the_interval_of_the_mean_score_matches_a_bootstrap():
    run = fisher_gym.suite(["static", "pacing"], TWO, episodes=1000)
    assert run.score("static") == (0, 0, 0)
    draws = np.random.default_rng(0).integers(1000, size=(2000, 1000))
    means = [
        [
            c.scores[label].values["shortfall"][0][draws].mean(axis=1)
            for label in ("pacing", "static")
        ]
        for c in run.comparisons.values()
    ]
    spread = np.mean([1 - ours / theirs for ours, theirs in means], axis=0).std()
    score = run.score("pacing")
    assert score.high - score.value == pytest.approx(1.96 * spread, rel=0.06)


def test_the_overall_paired_difference_matches_a_bootstrap():
    run = fisher_gym.suite(["pacing", "pacing:k=9", "static"], TWO, episodes=1000)
    draws = np.random.default_rng(0).integers(1000, size=(2000, 1000))
    gaps = []
    for part in run.comparisons.values():
        ours, theirs, static = (
            s.values["shortfall"][0][draws].mean(axis=1) for s in part.scores.values()
        )
        gaps.append((theirs - ours) / static)
    value, _, high = run.difference("pacing", "pacing:k=9")
    assert value == pytest.approx(run.score("pacing").value - run.score("pacing:k=9").value)
    assert high - value == pytest.approx(1.96 * np.mean(gaps, axis=0).std(), rel=0.06)
    assert run.overall["behind"].tolist()[:2] == pytest.approx([0, abs(value)])


def test_a_policy_that_does_not_fit_is_shown_with_the_reason(result):
    rows = {row["market"]: row for row in result.records() if row["policy"] == "two prices"}
    assert rows["pair-v1"]["skipped"] is None
    assert "must have shape (3,)" in rows["short-v1"]["skipped"]
    assert "shortfall" not in rows["short-v1"]
    assert "two prices is n/a on short-v1" in repr(result)
    assert np.isnan(result.overall.loc["two prices", "score"])
    assert result.score_matrix(["pair-v1"])["two prices"].shape == (10, 1)


def test_a_changed_suite_says_so():
    run = fisher_gym.suite(["pacing"], TWO, episodes=3, penalty=0)
    assert "not the frozen suite: it sets its own markets or horizons, penalty" in repr(run)


@pytest.mark.parametrize(
    ("policies", "keywords", "message"),
    [
        (["static", "pacnig"], {}, "Did you mean 'pacing'"),
        (["static", "pacing:q=1"], {}, "Unknown parameter"),
        (["static", "pacing:k=-1"], {}, "fits no market"),
        ([], {}, "policies is empty"),
        ({"a": {"pair-v1": ["static"], "short-v1": ["static"] * 2}}, {}, "same number"),
        (None, {"markets": ["pair"]}, "Did you mean 'pair-v1'"),
        (None, {"market": "default"}, "sets the market itself"),
    ],
)
def test_mistakes_are_errors_and_not_skips(policies, keywords, message):
    with pytest.raises(ValueError, match=message):
        fisher_gym.suite(policies, **{"markets": TWO, "episodes": 2} | keywords)


def test_a_suite_of_market_objects_is_named_and_saved(tmp_path):
    one, other = (fisher_gym.Market(utilities=[[1, 0], [0, u]]) for u in (1, 2))
    policies = {"each": {one: "pacing", other: "static"}}
    result = fisher_gym.suite(policies, {one: 5, other: 8}, episodes=4)
    assert result.markets == {"custom": 5, "custom (2)": 8}
    assert not result.skipped
    result.save(tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["python_code"] == ["markets"]
