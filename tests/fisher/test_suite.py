"""The suite is frozen: a failure here means that a changed market needs a new version."""

import hashlib

import gymnasium as gym
import numpy as np
import pytest

from fisher_gym import Market
from fisher_gym.fisher.suite import SUITE

FROZEN = {  # goods, horizon, fingerprint
    "pair-v1": (2, 100, "53ff5e566fda"),
    "short-v1": (3, 30, "dfaf487e0b22"),
    "smooth-v1": (4, 150, "ce26812ebc3c"),
    "whales-v1": (4, 1000, "86507b0de3de"),
    "long-v1": (5, 2000, "55928f1a329b"),
    "skewed-v1": (6, 200, "87c1f1097f7c"),
    "scarce-v1": (8, 400, "1461a10ee29f"),
    "crowd-v1": (10, 300, "6e490a31f12d"),
    "niche-v1": (20, 600, "32d6dfdb2103"),
    "wide-v1": (50, 500, "88d5780a8914"),
}


def fingerprint(name):
    """Digest the supply, the table and the first buyers, all of which are exact in any build."""
    market = Market.load(name)
    arrays = [market.supply, market.arrivals.buyers(np.ones(1, np.uint64), 0, 50, 50).round(9)]
    if market.finite:
        arrays += [market.budgets, market.utilities, market.probabilities.round(12)]
    return hashlib.sha256(repr([array.tolist() for array in arrays]).encode()).hexdigest()[:12]


def test_the_suite_has_not_changed():
    found = {
        name: (len(Market.load(name).goods), n, fingerprint(name)) for name, n in SUITE.items()
    }
    assert found == FROZEN


@pytest.mark.parametrize("name", SUITE)
def test_a_member_is_a_preset_with_the_usual_horizon_and_no_idle_good(name):
    problem = gym.make("FisherMarket-v0", market=name).unwrapped.problem
    assert (problem.keywords()["market"], problem.market.name, problem.n) == (name, name, 200)
    assert (problem.expected_prices > 0).all()


def test_whales_are_rare_and_bring_half_of_the_money():
    market = Market.load("whales-v1")
    odds, whale = market.probabilities, market.budgets == 200
    assert odds[whale].sum() == pytest.approx(1 / 200)
    assert 200 * odds[whale].sum() / (odds @ market.budgets) == pytest.approx(0.5, abs=0.01)
