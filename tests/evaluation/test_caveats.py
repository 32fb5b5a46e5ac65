"""A result says what was run, and how far its figures can be trusted."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fisher_gym import Market, compare, scale, suite, tune
from fisher_gym.cli.main import app
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.evaluation.scores import Scores

SMALL = {"n_buyers": 10, "episodes": 3}


@pytest.mark.parametrize("events", [0.3, 1, 2, 5, 20, 100])
@pytest.mark.parametrize("shape", [0.5, 1, 20])
def test_the_violations_interval_covers_rare_overselling(events, shape):
    rng, n, covered = np.random.default_rng(0), 200, []
    for _ in range(300):
        overuse = (rng.random((n, 1)) < events / n) * rng.gamma(shape, 1 / shape, (n, 1))
        scores = Scores((1, n), unseen=2.0)
        scores.add(0, Episodes(0, "test", 0, n), {"x": overuse})
        _, low, high = scores.estimate("x")
        covered.append(low <= events / n <= high)
    assert np.mean(covered) > 0.9


def test_no_overselling_seen_is_zero_only_under_hard_stock():
    size = {"market": "two-goods", "n_buyers": 10, "episodes": 30}
    soft = compare(["static:markup=3"], **size)
    # A unit budget buys 2 at the reference price, at a rate of at most ln(40) in 30.
    assert soft.records()[0]["violation_ci"] == pytest.approx([0, 2 * np.log(40) / 30])
    assert "none seen in 30" in repr(soft)
    hard = compare(["static"], stock="hard", **size)
    assert hard.records()[0]["violation_ci"] == pytest.approx([0, 0], abs=1e-12)
    assert "none seen" not in repr(hard)


@pytest.mark.parametrize(
    ("keywords", "start"),
    [
        ({}, "default:"),
        ({"ties": "first", "stock": "hard"}, "default (ties=first, stock=hard):"),
        ({"capacity": 7, "penalty": 3}, "default (capacity=7, penalty=3):"),
        ({"forecast": "default"}, "default (forecast=default):"),
        (
            {"market": Market(utilities=[[1, 2]], utility="ces", rho=0.5)},
            "custom (utility=ces, rho=0.5):",
        ),
        ({"market": Market(utilities=[[1, 2]] * 10), "replay": True}, "custom (replay=True):"),
    ],
)
def test_a_heading_shows_what_is_not_default(keywords, start):
    assert compare(["pacing"], **SMALL, **keywords).heading().startswith(start)


def test_every_kind_of_result_shows_its_keywords():
    run = {"episodes": 2, "ties": "random"}
    assert "(ties=random)" in scale(["pacing"], [5, 10], **run).heading()
    assert "(ties=random)" in suite(["pacing"], ["short-v1"], **run).heading()
    run = {"env": "OnlineLP-v0", "horizon": 5, "episodes": 2}
    assert compare(["dual-gradient"], **run).heading().startswith("default:")
    assert "(capacity=2)" in compare(["dual-gradient"], capacity=2, **run).heading()


def test_a_policy_is_never_scored_on_its_tuning_buyers():
    name = "pacing:tuned,effort=0.01"
    for seed, other in ((0, 1), (1, 0)):
        (row,) = compare([name], split="validation", seed=seed, **SMALL).records()
        assert (row["tuning"]["split"], row["tuning"]["seed"]) == ("validation", other)
    (row,) = suite([name], ["short-v1"], split="validation", episodes=2).records()
    assert row["tuning"]["seed"] == 1
    with pytest.raises(ValueError, match="tuned on these very buyers"):
        compare([tune(name, n_buyers=10)], split="validation", **SMALL)


def test_a_note_gives_the_suites_horizon():
    assert "whales-v1 with 1,000 buyers" in repr(compare(["pacing"], market="whales-v1", **SMALL))
    assert not compare(["pacing"], market="short-v1", n_buyers=30, episodes=2).caveats()


@pytest.mark.parametrize(
    "line",
    [
        "compare --buyers 300",
        "scale --buyers 10 --buyers 300",
        "suite --market pair-v1 --market short-v1 --buyers 300 --policy static",
    ],
)
def test_a_shortened_search_is_noted_everywhere(line, tmp_path, monkeypatch):
    monkeypatch.setattr("fisher_gym.evaluation.sweeps._WORK", 0)  # no frontier
    more = f" --policy pacing:tuned,effort=0.01 --episodes 2 --out {tmp_path}"
    shown = CliRunner().invoke(app, (line + more).split(), catch_exceptions=False).stdout
    page, latex = ((tmp_path / name).read_text("utf-8") for name in ("report.html", "table.tex"))
    for text in (shown, page, latex):
        assert "buyers, not 300, and may be far from its best" in " ".join(text.split())
    if line.startswith("scale"):
        assert len(pd.read_csv(tmp_path / "slopes.csv")) == 3
    if line.startswith("suite"):
        assert "each of 2 markets" in shown
        assert "Paired differences" in page


def test_the_suites_mean_counts_its_own_markets():
    run = suite(["pacing"], ["pair-v1", "short-v1"], episodes=20, penalty=0)
    assert len(run.scored_markets) == 1
    assert "mean score over 1 market " in repr(run)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare --policy pacing:k=1,k=50", "k is given twice"),
        ("compare --penalty 1 --set penalty=3", "penalty is given twice"),
        ("compare --market default --market uniform", "takes one --market"),
        ("compare --jobs 0", "jobs must be a number of workers"),
        ("suite --market pair-v1 --policy pacing:k=-1 --policy static", "k must be a number"),
    ],
)
def test_a_slip_is_an_error(line, message):
    with pytest.raises(ValueError, match=message):
        CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_a_bare_price_that_is_exact_shows_no_rounding():
    market = Market(utilities=[[3.0]], budgets=[0.7])  # so 0.7 is the best price
    result = compare([lambda observation: 0.7], market=market, n_buyers=37, episodes=3)
    assert result.scores["<lambda>"].values["regret"].any()
    assert result.summaries()[0]["regret"].item() == "0"


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "utf-8"])
def test_a_result_prints_in_any_encoding(encoding, monkeypatch):
    out = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr("sys.stdout", out)
    print(suite({"米": "pacing"}, ["short-v1"], episodes=3), flush=True)
    shown = out.buffer.getvalue().decode(encoding)
    assert ("米" if encoding == "utf-8" else r"\u7c73") in shown
    assert r"\u2500" not in shown  # the table's rule
