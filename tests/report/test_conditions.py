"""What a report says and draws: its opening words, and a sale under selling conditions."""

import json

import gymnasium as gym
import numpy as np
import pytest
from bs4 import BeautifulSoup

import fisher_gym
from fisher_gym.core.rendering.prices import usual_range
from fisher_gym.evaluation.rollout import first_episode

LOTS = {"capacity": [60, 40, 0, 30, 70], "deliveries": [[12, [50, 0, 80, 20, 90]]]}
SALE = {**LOTS, "n_buyers": (18, 24), "price_period": 5, "shelf_life": 15}


def opening(policies, **keywords):
    result = fisher_gym.compare(policies, **{"n_buyers": 30, "episodes": 40} | keywords)
    return result.table, " ".join(next(result._sections()).text)


def test_the_opening_names_the_best_and_what_it_must_be_told():
    table, text = opening(["pacing", "guarded"])
    best, other = table.loc["guarded"], table.loc["pacing"]
    assert text.startswith("Choose “guarded”.")
    assert "must be told in advance" in text
    for share in (best["efficiency"], best["waste"], other["efficiency"]):
        assert f" {round(100 * share, 1):g}% of" in text
    assert "“pacing” did best of the policies that need neither" in text


@pytest.mark.parametrize(
    ("policies", "keywords", "said"),
    [
        (["pacing", "pacing"], {}, "cannot tell it from “pacing (2)”"),
        (["pacing", "static"], {"episodes": 1}, "too few episodes"),
        (
            ["pacing", "pacing"],
            {"market": {"utilities": [[1, 2]] * 30}, "replay": True},
            "level with",
        ),
        (["static"], {"stock": "hard"}, "Nothing is oversold"),
        (["static:markup=0.5"], {}, "In 100% of the simulated sales it sold more"),
        (["pacing"], {"shelf_life": 15}, "50% of buyers leave with nothing"),
        (["pacing"], {"market": {"utilities": [[1, 2]], "utility": "quasi-linear"}}, "takes in"),
    ],
)
def test_the_opening_owns_up(policies, keywords, said):
    _, text = opening(policies, **keywords)
    assert said in text
    assert not text.startswith("Choose")


@pytest.mark.parametrize(
    ("name", "policy", "keywords"),
    [
        ("efficiency", "pacing", {"market": {"utilities": [[1, 2]], "utility": "quasi-linear"}}),
        ("waste", "dual-gradient", {"env": "OnlineLP-v0"}),
    ],
)
def test_the_opening_takes_no_metric_for_an_everyday_score(name, policy, keywords):
    def said(metrics):
        result = fisher_gym.compare([policy], episodes=2, metrics=metrics, **keywords)
        return next(result._sections()).text

    assert said({name: len}) == said(None)


def test_a_report_describes_the_conditions_and_keeps_a_metrics_name_as_text(tmp_path):
    name = r"<b>$\nosuch$ 5%_"
    result = fisher_gym.compare(["pacing"], episodes=5, metrics={name: len}, **SALE)
    result.save(tmp_path)
    page = BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")
    for said in ("18 to 24 buyers", "held for 5 buyers", "expires 15 buyers", "dotted line", name):
        assert said in page.text
    assert not page("b")
    assert "Across penalty rates" not in page.text
    latex = (tmp_path / "table.tex").read_text()
    assert "efficiency & waste & unserved & envy" in latex
    assert r"\textless{}b\textgreater{}\$\textbackslash{}nosuch\$ 5\%\_" in latex
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["python_code"] == [f"metrics[{name!r}]"]
    assert "figures/metrics.pdf" in record["files"]
    again = fisher_gym.compare(**record["arguments"] | {"metrics": {name: len}})
    assert again.episodes.equals(result.episodes)
    assert result.scores["pacing"].decisions == np.ceil(result.episodes[name] / 5).sum()


@pytest.mark.parametrize("keywords", [{"deliveries": 3}, {"price_period": 15, "n_buyers": (6, 12)}])
def test_scale_and_suite_repeat_under_conditions(keywords):
    run = {"policies": ["pacing"], "episodes": 3, **keywords}
    for result in (
        fisher_gym.scale(horizons=[9, 30], **run),
        fisher_gym.suite(markets={"default": 9, "two-goods": 30}, **run),
    ):
        record = json.loads(json.dumps(result._record()))
        again = getattr(fisher_gym, record["function"])(**record["arguments"])
        assert again.episodes.equals(result.episodes)


def test_drawn_prices_are_those_that_each_buyer_met():
    result = fisher_gym.compare(["pacing"], episodes=1, **SALE)
    times, series = first_episode(
        result.problem, result.contestants[0].runs[0], result.played
    ).paths(0)
    met = result.trace("pacing")["prices"].to_numpy()
    assert np.isnan(met).any()
    for t, prices in enumerate(met):
        after = np.searchsorted(times, t + 0.5)
        np.testing.assert_array_equal(series["price"][[after - 1, after]], [prices, prices])


def test_an_env_shows_no_price_for_a_good_that_is_not_on_offer():
    frames = {}
    for mode in ("ansi", "rgb_array"):
        env = gym.make("FisherMarket-v0", render_mode=mode, **SALE)
        env.reset(seed=0), env.render(), env.step(np.ones(5))
        frames[mode] = env.render()
    assert frames["rgb_array"].shape == (480, 640, 3)
    lines = frames["ansi"].split("price\n")[1].splitlines()[:5]
    assert [line.split()[-3] for line in lines] == ["1", "1", "-", "1", "1"]


def test_a_spike_is_left_out_of_the_price_axis_and_a_trend_is_not():
    prices = np.column_stack([np.linspace(1, 2, 100), np.full(100, np.nan), np.full(100, 3.0)])
    assert usual_range(prices) == (1, 3)
    prices[-40:, 2] = 40
    assert usual_range(prices) == (1, 3)
    assert usual_range(np.linspace(1, 50, 100)[:, None]) == (1, 50)
