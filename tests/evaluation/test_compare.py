"""`compare`: what it accepts, what it tells policies, and its arithmetic."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from fisher_baselines import PacingPricing, StaticPricing
from fisher_gym import Policy, ScaledPolicy, compare, tune
from fisher_gym.evaluation.intervals import mean_interval, norm_interval, probability_interval

SMALL = {"n_buyers": 20, "episodes": 30}


def test_scores_follow_their_definitions():
    result = compare([lambda o: [0.5, 0.5], "pacing"], market="two-goods", **SMALL)
    env, firsts = gym.make("FisherMarket-v0", market="two-goods", n_buyers=20, split="test"), []
    for i in range(30):
        env.reset(seed=0, options={"episode": i})
        firsts.append(sum(env.step([0.5, 0.5])[4]["purchase"][0] > 0 for _ in range(20)))
    came = np.column_stack([firsts, 20 - np.array(firsts)])
    regret = (came * np.log(20 / came)).sum(axis=1) - 20 * np.log(2)
    overuse = np.maximum(2 * came - 20, 0)
    shortfall, row = regret + 2 * overuse.sum(axis=1), result.table.loc["<lambda>"]
    assert row.regret == pytest.approx(regret.mean())
    assert row.violation == pytest.approx(np.linalg.norm(overuse.mean(axis=0)))
    assert row.oversold == pytest.approx(overuse.any(axis=1).mean())
    interval = stats.ttest_1samp(shortfall, 0).confidence_interval()
    assert (row.shortfall_low, row.shortfall_high) == pytest.approx(interval)
    pacing = result.episodes.query("policy == 'pacing'")["shortfall"]
    paired = stats.ttest_rel(shortfall, pacing).confidence_interval()
    assert (row.behind_low, row.behind_high) == pytest.approx(paired)
    assert result.table["policy"].tolist() == ["pacing", "<lambda>"]


def test_every_form_of_one_policy_scores_alike():
    policy = PacingPricing(gym.make("FisherMarket-v0", n_buyers=20), k=3)
    forms = ["pacing:k=3", policy, functools.partial(PacingPricing, k=3)]
    table = compare([*forms, lambda o: policy.predict(o)[0], "pacing"], **SMALL).table
    assert table["shortfall"].round(6).value_counts().tolist() == [4, 1]
    assert "PacingPricing (2)" in table.index


def test_scaled_functions_and_sb3_models_act_as_in_their_own_env():
    from stable_baselines3 import PPO

    for env_id in ("FisherMarket-v0", "FisherMarketScaled-v0"):
        env = gym.make(env_id, n_buyers=20, split="test")
        model = PPO("MlpPolicy", env, seed=0, device="cpu")

        def act(observation, model=model):
            return model.predict(observation, deterministic=True)[0]

        observation, total = env.reset(seed=0)[0], 0
        for _ in range(20):
            observation, *_, info = env.step(act(observation))
            total += info["welfare"] - info["penalty"]
        function = ScaledPolicy(act) if "Scaled" in env_id else act
        returns = compare([model, function], n_buyers=20, episodes=1).episodes["return"]
        assert returns.tolist() == pytest.approx([total, total], rel=1e-5)
        with pytest.raises(ValueError, match="fits neither"):
            compare([model], market="two-goods")


@pytest.mark.parametrize(
    ("knows", "keys"),
    [
        ("observation", set()),
        ("distribution", set()),
        ("purchases", {"purchase", "prices"}),
        ("past buyers", {"purchase", "prices", "budget", "utilities"}),
    ],
)
def test_a_policy_is_told_only_what_it_knows(knows, keys):
    seen = set()

    class Spy(Policy):
        def price(self, observation, info):
            seen.update(info)
            assert (self.setting.distribution is not None) == (knows == "distribution")
            observation[:] = self.setting.c[:] = 0  # and it cannot change the market
            return np.ones((len(observation), 5))

    Spy.knows = knows
    returns = compare([Spy, lambda o: np.ones(5)], reveal_buyer=True, **SMALL).table["return"]
    assert seen == keys
    assert returns.nunique() == 1


def test_a_forecast_misleads_only_those_who_know_the_distribution():
    forecast = {"utilities": [[1, 0], [0, 1]], "probabilities": [0.8, 0.2]}
    env = gym.make("FisherMarket-v0", market="two-goods", forecast=forecast)
    assert StaticPricing(env).prices == pytest.approx([0.8, 0.2])
    right, wrong = (
        compare(["static", "pacing"], market="two-goods", forecast=f, **SMALL).table["shortfall"]
        for f in (None, forecast)
    )
    assert wrong["pacing"] == right["pacing"]
    assert wrong["static"] > 3 * right["static"]


def test_training_seeds_widen_the_interval():
    runs = ["pacing:k=1", "pacing:k=8", "pacing:k=90"]
    table = compare({"method": runs, **dict(zip("abc", runs, strict=True))}, **SMALL).table
    width = table["shortfall_high"] - table["shortfall_low"]
    assert table["shortfall"]["method"] == pytest.approx(table["shortfall"][list("abc")].mean())
    assert width["method"] > 2 * width[list("abc")].max()


def test_intervals_cover_the_truth_95_times_in_100():
    rng, hits = np.random.default_rng(0), np.zeros(3)
    for _ in range(1000):
        seeds = rng.normal(0, 1, (5, 1)) + rng.normal(0, 3, 40)
        vectors = rng.exponential([3, 4], (1, 100, 2))
        estimates = (
            mean_interval(seeds),
            norm_interval(vectors, np.ones(100)),
            probability_interval(rng.random((1, 200)) < 0.1),
        )
        hits += [e.low <= truth <= e.high for e, truth in zip(estimates, (0, 5, 0.1), strict=True)]
    assert hits / 1000 == pytest.approx([0.95] * 3, abs=0.025)


def test_episodes_do_not_depend_on_how_many_are_played():
    few, many = (compare(["resolve"], n_buyers=10, episodes=e).episodes for e in (1030, 2100))
    assert few.equals(many[:1030])


def test_the_result_shows_users_text_as_text_and_warns_of_a_low_penalty():
    result = compare({"<b>[red]x": "pacing"}, penalty=1, **SMALL)
    assert "<b>[red]x" in repr(result)
    assert "overselling can pay" in repr(result)
    assert "&lt;b&gt;[red]x" in result._repr_html_()


@pytest.mark.parametrize(
    ("policies", "keywords", "cause"),
    [
        (["pacng"], {}, "Did you mean 'pacing'"),
        (["pacing:q=1"], {}, "Unknown parameter of pacing 'q'"),
        (["pacing:k=-1"], {}, "k must be a number"),
        ([], {}, "empty"),
        ([3], {}, "not a policy"),
        ([lambda o: np.full(5, np.nan)], {}, "'<lambda>' failed.*nan"),
        ([lambda o: 1.0], {}, r"must have shape \(5,\)"),
        (None, {"buyers": 5}, "Did you mean 'n_buyers'"),
        (None, {"episodes": 0}, "episodes must be"),
        (None, {"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_names_the_cause(policies, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        compare(policies, **keywords)


def test_a_policy_made_for_another_market_is_refused():
    with pytest.raises(ValueError, match="another market"):
        compare([PacingPricing(gym.make("FisherMarket-v0", market="uniform"))])
    believer = StaticPricing(gym.make("FisherMarket-v0", market="two-goods"))
    for keywords in (
        {"market": {"utilities": [[1, 1], [0, 1]]}},
        {"forecast": {"utilities": [[1, 2]]}},
    ):
        with pytest.raises(ValueError, match="another market"):
            compare([believer], **{"market": "two-goods"} | keywords)


@pytest.mark.parametrize("env_id", ["FisherMarket-v0", "OnlineLP-v0"])
def test_a_class_gets_an_env_whose_changes_reach_nobody_else(env_id):
    class Meddler(Policy):
        knows = "distribution"
        parameters = {"markup": (0.5, 2)}  # noqa: RUF012

        def __init__(self, env, markup=1.0):
            super().__init__(env)
            assert env.reset(seed=0)[0] in env.observation_space
            problem = env.unwrapped.problem
            problem.constants.c[:] = env.action_space.high[:] = 0
            for part in (self.setting.distribution, problem.market, problem):
                vars(part).update(dict.fromkeys(vars(part)))

        def price(self, observation, info):
            return np.tile(self.setting.r, (len(observation), 1))

    env = gym.make(env_id, **{"n_buyers" if "Fisher" in env_id else "horizon": 10})
    others = {"resolve": "resolve", "flat": lambda o: np.ones(env.action_space.shape)}
    alone = compare(others, env=env, episodes=5).episodes
    tune(Meddler, env, episodes=2, effort=0.01)
    beside = compare(others | {"meddler": Meddler}, env=env, episodes=5).episodes
    assert alone.equals(beside[: len(alone)])


def test_a_class_is_not_handed_the_buyers_that_it_is_scored_on():
    def purchases(env):
        env.reset(seed=0)
        return [env.step(np.ones(5))[4]["purchase"].tolist() for _ in range(20)]

    class Peek(PacingPricing):
        def __init__(self, env):
            super().__init__(env)
            assert purchases(env) == purchases(gym.make("FisherMarket-v0", n_buyers=20))

    test = gym.make("FisherMarket-v0", n_buyers=20, split="test")
    compare([Peek], env=test, episodes=1)
    with pytest.raises(ValueError, match="Under replay, a policy cannot play its env"):
        compare([Peek], market={"utilities": np.eye(5)}, replay=True)
