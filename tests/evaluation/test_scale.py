import json
import math

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import fisher_gym
from fisher_gym.cli.main import app
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.evaluation.scores import Scores
from fisher_gym.evaluation.slopes import fitted_slope


def scores(values):
    """Return scores named x from an array of episodes, with or without a column per good."""
    made = Scores((1, len(values)))
    made.add(0, Episodes(0, "test", 0, len(values)), {"x": np.asarray(values, float)})
    return made


def test_static_pricing_has_the_binomial_violation_and_its_slope():
    horizons = (20, 80, 320)
    result = fisher_gym.scale(["static"], horizons, market="two-goods", episodes=4000)
    # A good's price is 1/2, so each of its k buyers takes 2 of its n units.
    exact = [
        math.sqrt(2) * stats.binom(n, 0.5).expect(lambda k, n=n: np.maximum(2 * k - n, 0))
        for n in horizons
    ]
    assert (result.table["violation_low"] < exact).all()
    assert (result.table["violation_high"] > exact).all()
    slope = result.slope("static", "violation")
    assert slope.low < np.polyfit(np.log(horizons), np.log(exact), 1)[0] < slope.high
    assert slope.high - slope.low < 0.05
    measured = np.polyfit(np.log(horizons), np.log(result.table["violation"]), 1)[0]
    assert slope.value == pytest.approx(measured)
    last = result.table["violation"].to_numpy()[1:]
    tail = result.slope("static", "violation", horizons=[80, 320]).value
    assert tail == pytest.approx(math.log(last[1] / last[0], 4))


@pytest.mark.parametrize("goods", [(), (3,)])
def test_intervals_cover_95_percent_when_horizons_share_their_start(goods):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(600):
        # Gamma sums: the mean is n, and the two horizons are correlated at 0.9.
        short = rng.gamma(4, size=(300, *goods))
        long = short + rng.gamma(1, size=short.shape)
        slope = fitted_slope({4: scores(short), 5: scores(long)}, "x")
        covered += slope.low < 1 < slope.high
    assert 0.925 < covered / 600 < 0.975


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([-1, -2, -3], "negative at 1,000"),
        ([0, 0, 0], "zero at 1,000"),
        ([1e-13, 1e-13, 1e-13], "zero at 1,000"),
        ([-5, 1, 6], "not clearly above zero at 1,000"),
    ],
)
def test_a_score_with_no_log_gets_a_reason_and_no_slope(values, reason):
    slope = fitted_slope({10: scores([5, 5.1, 5.2]), 1000: scores(values)}, "x", rounding=1e-11)
    assert slope.reason == reason
    assert np.isnan(slope[:3]).all()


def test_one_episode_gives_a_slope_with_no_interval():
    slope = fitted_slope({10: scores([3]), 1000: scores([30])}, "x")
    assert slope.value == pytest.approx(0.5)
    assert math.isnan(slope.low)


def test_json_has_a_row_per_policy_and_horizon_that_equals_compare():
    command = "scale --buyers 60,20 --episodes 9 --seed 3 --policy pacing:k=2 --policy static"
    rows = json.loads(CliRunner().invoke(app, [*command.split(), "--json"]).stdout)
    pairs = [(row["policy"], row["n_buyers"]) for row in rows]
    assert pairs == [("pacing:k=2", 20), ("pacing:k=2", 60), ("static", 20), ("static", 60)]
    alone = fisher_gym.compare(["pacing:k=2"], n_buyers=60, episodes=9, seed=3).records()[0]
    for name in ("return", "regret", "violation", "shortfall"):
        assert (rows[1][name], rows[1][f"{name}_ci"]) == (alone[name], alone[f"{name}_ci"])
    assert rows[0]["shortfall_slope"] == pytest.approx(
        math.log(rows[1]["shortfall"] / rows[0]["shortfall"], 3)
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"horizons": [100, 100]}, "two different horizons"),
        ({"horizons": 100}, "two different horizons"),
        ({"horizons": [0, 10]}, "whole number"),
        ({"horizons": [10.5, 20]}, "whole number"),
        ({"n_buyers": 5}, "as horizons"),
    ],
)
def test_bad_horizons_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        fisher_gym.scale(**keywords)
