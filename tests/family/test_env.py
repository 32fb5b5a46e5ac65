import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import fisher_gym
from fisher_gym import FamilyPolicy, Market

ID = "FisherMarketFamily-v0"
SAMPLED = Market.from_sampler(
    lambda rng, size: (np.ones(size), rng.random((size, 3)) + 0.1), mean_budget=1, max_budget=1
)
SHORT = [
    ("default", {"n_buyers": 5, "stock": "hard"}),
    ("two-goods", {"n_buyers": 3}),
    (Market.load("skewed-v1").replace(utility="leontief"), {"n_buyers": 4}),
    (SAMPLED, {"n_buyers": 7}),
]
CONDITIONED = [
    ("default", {"n_buyers": (4, 12), "price_period": 3}),
    ("two-goods", {"n_buyers": 9}),
    ("default", {"n_buyers": 12, "deliveries": 3, "shelf_life": 3}),
    (SHORT[2][0], {"n_buyers": 8, "price_period": [1, 3]}),
]
FAMILIES = {
    "five": {"family": "five-v1"},
    "mixed": {"family": "mixed-v1", "n_buyers": 9},
    "list": {"family": SHORT},
    "field": {"family": "field-v1", "n_buyers": (8, 12)},
    "conditioned": {"family": CONDITIONED},
}
families = pytest.mark.parametrize("keywords", FAMILIES.values(), ids=FAMILIES)


def rule(observation):
    return np.tanh(observation[..., 1:].mean(axis=-1))


@families
def test_both_checkers_pass(keywords):
    from stable_baselines3.common.env_checker import check_env as check_sb3

    check_env(gym.make(ID, **keywords), skip_render_check=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*unconventional shape")  # a row per good
        check_sb3(gym.make(ID, **keywords))


@families
def test_the_vector_envs_equal_single_ones_over_several_episodes(keywords):
    from stable_baselines3.common.vec_env import DummyVecEnv

    from fisher_agents import NativeVecEnv

    steps = 410 if keywords["family"] == "five-v1" else 40
    native, sync = (gym.make_vec(ID, 3, how, **keywords) for how in ("vector_entry_point", "sync"))
    seen = native.reset(seed=4)[0]
    np.testing.assert_array_equal(seen, sync.reset(seed=4)[0], strict=True)
    for t in range(steps):
        ours, theirs = native.step(rule(seen)), sync.step(rule(seen))
        np.testing.assert_equal(ours, theirs)
        seen = ours[0]
        if t == 2:
            mask = np.array([False, True, False])
            seen, again = (env.reset(options={"reset_mask": mask})[0] for env in (native, sync))
            np.testing.assert_array_equal(seen, again)

    envs = NativeVecEnv(ID, 3, **keywords), DummyVecEnv([lambda: gym.make(ID, **keywords)] * 3)
    assert [env.seed(4) for env in envs]
    seen, _ = (env.reset() for env in envs)
    for _ in range(steps):
        ours, theirs = (env.step(rule(seen)) for env in envs)
        np.testing.assert_equal(ours[:3], theirs[:3])
        seen = ours[0]


@pytest.mark.parametrize(
    "family", ["five-v1", "mixed-v1", SHORT, "field-v1", CONDITIONED], ids=FAMILIES
)
def test_an_episode_is_the_scaled_envs_and_shows_only_what_purchases_show(family):
    """The features are recomputed by a policy that is handed prices and purchases alone."""
    env, markets = gym.make(ID, family=family, split="validation"), set()
    for episode in range(6):
        seen, _ = env.reset(seed=1, options={"episode": episode})
        market, keywords = env.unwrapped.current_problem()
        markets.add((market.name, str(keywords)))
        plain, scaled = (
            gym.make(name, market=market, split="validation", **keywords)
            for name in ("FisherMarket-v0", "FisherMarketScaled-v0")
        )
        scaled.reset(seed=1, options={"episode": episode})
        state, _ = plain.reset(seed=1, options={"episode": episode})
        shown, m, told = [], len(market.goods), {}
        spy = FamilyPolicy(lambda features, shown=shown: shown.append(features) or rule(features))
        policy = spy.for_problem(plain.unwrapped.problem)
        policy.start(1)
        ended = False
        while not ended:
            prices = policy.price(state[None], told)[0]
            np.testing.assert_allclose(seen[:m], shown[-1], atol=1e-5)
            assert (seen[:m, 0] == 1).all()
            assert not seen[m:].any()
            action = np.append(rule(shown[-1]), [np.nan] * (len(seen) - m))
            seen, reward, ended, _, info = env.step(action)
            assert reward == pytest.approx(scaled.step(action[:m])[1], rel=1e-7, abs=1e-7)
            state, _, over, _, own = plain.step(prices)
            told = {key: own[key][None] for key in ("prices", "purchase")}
            np.testing.assert_allclose(info["purchase"][:m], own["purchase"], rtol=1e-9)
            assert ended == over
    assert len(markets) > 2


def test_buyers_who_choose_alike_look_alike():
    """Two markets differ in tastes and in their equilibrium, but not in what anyone buys."""
    shown = []
    for u in ([[1e6, 1]], [[1e9, 0]]):
        env = gym.make(ID, family=[{"utilities": u}], n_buyers=10)
        shown.append([env.reset(seed=0)[0], *(env.step(np.zeros(2))[0] for _ in range(10))])
    np.testing.assert_array_equal(*shown)


def test_the_features_do_not_show_how_many_buyers_will_come():
    """Every buyer is the same, so two episodes differ only in when they end."""
    family = [({"utilities": [[1, 2]]}, {"n_buyers": (5, 30), "deliveries": 2, "price_period": 2})]
    env, episodes = gym.make(ID, family=family), []
    for episode in range(5):
        shown, ended = [env.reset(seed=0, options={"episode": episode})[0]], False
        while not ended:
            seen, _, ended, *_ = env.step(np.zeros(2))
            shown.append(seen)
        episodes.append(shown[:-1])
    assert len({len(shown) for shown in episodes}) > 2
    for shown in episodes:
        np.testing.assert_array_equal(shown, max(episodes, key=len)[: len(shown)])


def test_a_plain_row_is_as_it_would_be_without_its_conditioned_neighbours():
    plain, held = ("default", {"n_buyers": 9}), ("default", {"n_buyers": 27, "price_period": 3})
    envs = [gym.make_vec(ID, 8, family=family) for family in ([plain, plain], [plain, held])]
    seen = [env.reset(seed=0)[0] for env in envs]
    same = envs[1].unwrapped.simulator.numbers % 2 == 0
    assert 0 < same.sum() < 8
    for _ in range(9):
        steps = [env.step(rule(own)) for env, own in zip(envs, seen, strict=True)]
        seen, rewards = [step[0] for step in steps], [step[1] for step in steps]
        np.testing.assert_array_equal(seen[0][same], seen[1][same])
        np.testing.assert_array_equal(rewards[0][same], rewards[1][same])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_episode_goes_on_alike(clone):
    env = gym.make_vec(ID, 2, n_buyers=4)
    action = rule(env.reset(seed=0)[0])
    env.step(action)
    twin = clone(env)
    for _ in range(12):
        np.testing.assert_equal(env.step(action), twin.step(action))


def test_a_bad_action_changes_nothing():
    env, twin = (gym.make(ID, family="five-v1") for _ in range(2))
    assert env.reset(seed=0) and twin.reset(seed=0)  # noqa: PT018
    with pytest.raises(ValueError, match="finite"):
        env.step(np.full(5, np.nan))
    np.testing.assert_equal(env.step(np.zeros(5)), twin.step(np.zeros(5)))


@pytest.mark.parametrize(
    "keywords", [{"n_buyers": 4}, {"n_buyers": (6, 9), "price_period": 3, "deliveries": 2}]
)
def test_it_draws_each_episode_in_its_own_market(keywords):
    env = gym.make(ID, family=["two-goods"], render_mode="ansi", **keywords)
    plain = gym.make("FisherMarketScaled-v0", market="two-goods", render_mode="ansi", **keywords)
    for each in (env, plain):
        each.reset(seed=0)
        each.step(np.zeros(2))
    assert env.render() == plain.render()


def test_a_function_that_posts_action_0_is_pacing_on_any_market():
    zero = FamilyPolicy(lambda features: np.zeros(len(features)))
    result = fisher_gym.compare({"zero": zero, "pacing": "pacing"}, market="niche-v1", episodes=4)
    assert result.difference("zero", "pacing").value == pytest.approx(0, abs=1e-8)
    with pytest.raises(ValueError, match="at most 5 goods, and the market has 20"):
        fisher_gym.compare([FamilyPolicy(rule, goods=5)], market="niche-v1")
    with pytest.raises(ValueError, match=r"suite\(policies, family="):
        fisher_gym.compare(["pacing"], env=ID)


def test_the_envs_keywords_hold_for_every_problem_or_are_refused_at_once():
    env = gym.make(ID, family="five-v1", n_buyers=20, stock="hard")
    env.reset(seed=0)
    assert env.unwrapped.current_problem()[1] == {"n_buyers": 20, "stock": "hard"}
    with pytest.raises(ValueError, match="whole_units needs linear buyers"):
        gym.make(ID, family="mixed-v1", whole_units=True)
    with pytest.raises(ValueError, match="deliveries and shelf_life need linear"):
        gym.make(ID, family="mixed-v1", deliveries=3)


def test_a_mask_chooses_the_problems_to_score():
    result = fisher_gym.suite(["pacing"], family="five-v1", n_markets=4, n_buyers=9, episodes=3)
    mask = result.problems.index >= 2
    assert result.score("pacing", mask) == result.score("pacing", [2, 3])
    assert result.score("pacing", mask) != result.score("pacing", [0, 1])
