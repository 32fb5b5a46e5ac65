"""A suite on a family: its ratios, their intervals, its refusals and its report."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fisher_gym import Family, Market, compare, suite
from fisher_gym.cli.main import app
from fisher_gym.evaluation.ratios import geometric_ratio

PAIR = Market(utilities=[[1, 2], [2, 1]], budgets=[1, 3], buyers=["Annabel", "Bo"])
TRIO = Market(utilities=[[1, 2, 3], [3, 1, 1]], budgets=5)
LISTED = [
    (PAIR, {"n_buyers": 10}),
    (TRIO, {"n_buyers": 20, "penalty": 3}),
    (PAIR, {"n_buyers": 15}),
]
SEEDS = ["pacing:k=1", "pacing:k=9"]


def two_prices(observation):
    return [1.0, 0.9]


@pytest.fixture(scope="module")
def result():
    return suite({"seeds": SEEDS, "static": "static", "two": two_prices}, family=LISTED, seed=3)


def test_ratios_and_scores_follow_from_plain_comparisons(result):
    expected = []
    for market, keywords in LISTED:
        names, epsilon = [*SEEDS, "static", "guarded"], 0.1 * market.budgets.mean()
        run = compare(names, market=market, episodes=32, seed=3, **keywords)
        terms = run.table["shortfall"] + epsilon
        expected.append([np.sqrt(terms[SEEDS].prod()), terms["static"]] / terms["guarded"])
    assert result.ratios[["seeds", "static"]].to_numpy() == pytest.approx(np.array(expected))
    seeds, static = np.prod(expected, axis=0) ** (1 / 3)
    assert result.overall.loc[["seeds", "static"], "score"].tolist() == pytest.approx(
        [seeds, static]
    )
    assert result.ratio("static", "seeds").value == pytest.approx(static / seeds)
    by_goods = result.by("goods").set_index(["policy", "least"])["score"]
    assert by_goods["static", 3] == pytest.approx(expected[1][1])
    assert by_goods["static", 2] == pytest.approx(np.sqrt(expected[0][1] * expected[2][1]))


@pytest.mark.parametrize(
    ("problems", "spread", "seeds", "shared"),
    [(200, 0.5, 1, 0), (200, 0, 1, 0), (200, 0.02, 1, 0.5), (200, 0.2, 3, 0.2), (20, 0.5, 3, 0)],
)
def test_the_interval_covers_problems_buyers_and_seeds(problems, spread, seeds, shared):
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        # Each factor leaves the mean log ratio at 0. That of the problems is skewed.
        market = np.exp(spread * (rng.exponential(size=(problems, 1)) - 1))
        training = np.exp(rng.normal(0, 0.05 if seeds > 1 else 0, (seeds, 1, 1)))
        luck = rng.exponential(size=(2, problems, 32)) * rng.lognormal(0, shared, (2, 1, 32))
        _, low, high = geometric_ratio(training * market * luck[0], luck[1:])
        covered.append(low <= 1 <= high)
    assert 0.91 <= np.mean(covered) <= 0.995


def test_a_policy_that_misses_a_problem_has_no_score_and_says_why(result):
    assert result.ranking[-1] == "two"
    assert np.isnan(result.overall.loc["two", "score"])
    assert "does not apply on 1 of 3 problems. On problem 1: The action has" in result.caveats()[0]
    assert result.score("two", [0, 2]).value == pytest.approx(result.ratios["two"].prod() ** 0.5)
    with pytest.raises(ValueError, match="no ratio on problem 1"):
        result.ratio("static", "two")


def test_a_penalty_at_which_overselling_pays_is_noted():
    run = suite(["static:markup=2"], family=LISTED[:1], penalty=1.9, episodes=4)
    assert run.heading().startswith("list (penalty=1.9)")
    assert "overselling can pay" in run.caveats()[0]
    assert run.records()[0]["score_ci"] == [None, None]  # one problem shows no spread


def test_a_pickled_result_holds_no_buyers_names(result):
    assert b"Annabel" not in pickle.dumps(result)


def test_a_split_has_its_own_problems_and_tuning_other_buyers():
    def drawn(rng):
        return Market(utilities=rng.uniform(1, 2, (3, 2))), {"n_buyers": int(rng.integers(5, 30))}

    family, name = Family.load(drawn, most_goods=2), "pacing:tuned,effort=0.2"
    run = suite([name], family=family, n_markets=3, split="validation", episodes=4)
    lengths = [family.problem(i, "validation")[1]["n_buyers"] for i in range(3)]
    assert run.problems["n_buyers"].tolist() == lengths
    assert {(effort["seed"], effort["episodes"]) for effort in run.table["tuning"]} == {(1, 25)}
    assert run.overall.loc[name, "knows"] == "distribution"
    assert "knows the distribution" in run.caveats()[0]
    assert run._record()["python_code"] == ["family"]


def test_a_method_can_have_a_policy_for_each_problem(result):
    run = suite({"each": {0: "static", 1: "guarded", 2: "static"}}, family=LISTED, seed=3)
    assert run.ratios["each"].tolist() == [
        result.ratios["static"][0],
        1,
        result.ratios["static"][2],
    ]


def test_results_do_not_depend_on_jobs(result):
    with joblib.parallel_config("threading"):
        spread = suite(result.given, family=LISTED, seed=3, jobs=2)
    assert spread.records() == result.records()
    pd.testing.assert_frame_equal(spread.episodes, result.episodes, check_exact=True)


@pytest.mark.parametrize(
    ("policies", "keywords", "message"),
    [
        (["static:markup=0.5"], {"penalty": 0}, "problem 0 of list: static:markup=0.5 has a short"),
        (["static", "pacing:k=-1"], {}, "fits no problem of the family. k must be"),
        (["pacnig"], {}, "Did you mean 'pacing'"),
        ([], {}, "empty"),
        (["static"], {"n_markets": 4}, "n_markets is 4, above the limit of 3"),
        (["static"], {"markets": ["pair-v1"]}, "takes no markets"),
        (["static"], {"family": None, "n_markets": 4}, "Give family too"),
        (["static"], {"family": "mixed"}, "Did you mean 'mixed-v1'"),
    ],
)
def test_mistakes_are_named(policies, keywords, message):
    with pytest.raises(ValueError, match=message):
        suite(policies, **{"family": LISTED, "episodes": 2} | keywords)


def test_the_command_writes_a_report_that_repeats(tmp_path):
    line = "suite --family five-v1 --n-markets 3 --buyers 10 --policy pacing --policy static --json"
    run = CliRunner().invoke(app, [*line.split(), "--out", str(tmp_path)], catch_exceptions=False)
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["results"] == json.loads(run.stdout) == suite(**record["arguments"]).records()
    latex = (tmp_path / "table.tex").read_text("utf-8")
    for text in (f"{record['results'][0]['score']:.3f}", "median", "by goods", "by buyers"):
        assert text in latex
    assert {"figures/ratios.pdf", "figures/sizes.png"} <= set(record["files"])


def test_a_list_is_recorded_whole(result):
    arguments = json.loads(json.dumps(result._record()["arguments"]))
    arguments["policies"]["two"] = two_prices
    assert suite(**arguments).records() == result.records()
