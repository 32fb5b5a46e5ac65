"""Wrappers are applied or refused, and never dropped. The reference is the model's own loop."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

from fisher_agents import NativeVecEnv, train
from fisher_baselines import PacingPricing
from fisher_gym import Market, Scaled, ScaledPolicy, Wrapped, compare, tune
from fisher_gym.core.env import ProblemEnv

PLAIN, SCALED, N = "fisher_gym:FisherMarket-v0", "fisher_gym:FisherMarketScaled-v0", 8
TINY = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "policy_kwargs": {"ortho_init": False}}


def make(env_id=PLAIN, **keywords):
    return gym.make(env_id, n_buyers=N, **keywords)


def returns(policy, **keywords):
    return compare([policy], episodes=3, **keywords or {"n_buyers": N}).episodes["return"].tolist()


def own_returns(model, wrap, vec_wrap=lambda envs: envs):
    envs = vec_wrap(DummyVecEnv([lambda: wrap(make(split="test"))]))
    envs.training, totals = False, [0.0] * 3
    envs.seed(0)
    seen = envs.reset()
    for episode in range(3):
        done = False
        while not done:
            action = model.predict(seen, deterministic=True)[0]
            seen, _, (done,), (info,) = envs.step(action)
            totals[episode] += info["welfare"] - info["penalty"]
    return pytest.approx(totals, rel=1e-4)


def negated(env):
    env = Scaled(env)
    return wrappers.TransformObservation(env, np.negative, env.observation_space)


class Smoothed(gym.ActionWrapper):
    """An action wrapper with a memory, and the spaces of the env that it wraps."""

    def reset(self, **keywords):
        self.mean = 0
        return super().reset(**keywords)

    def action(self, action):
        self.mean = (self.mean + action) / 2
        return self.mean


WRAPS = {
    "same spaces": negated,
    "other bounds": lambda env: wrappers.RescaleObservation(Scaled(env, True, False), -1.0, 1.0),
    "frame stack": lambda env: wrappers.FrameStackObservation(Scaled(env), 3),
    "action memory": lambda env: Smoothed(Scaled(env)),
}


@pytest.mark.parametrize("name", WRAPS)
def test_a_model_is_scored_under_its_wrappers_or_refused(name):
    model = PPO("MlpPolicy", WRAPS[name](make()), seed=0, **TINY)
    with pytest.raises(ValueError, match=r"fisher_gym\.Wrapped"):
        returns(model)
    with pytest.raises(ValueError, match=r"which wrappers|all the model's wrappers"):
        returns(Wrapped(model, Scaled))
    assert returns(Wrapped(model, WRAPS[name])) == own_returns(model, WRAPS[name])


def test_vector_wrappers_keep_their_statistics_and_new_ones_are_refused(tmp_path):
    def stacked(envs):
        return VecFrameStack(envs, 2)

    def restored(envs):
        return VecNormalize.load(tmp_path / "statistics.pkl", stacked(envs))

    envs = VecNormalize(stacked(DummyVecEnv([lambda: make(SCALED)])))
    model = PPO("MlpPolicy", envs, seed=0, **TINY).learn(16)
    envs.save(tmp_path / "statistics.pkl")
    assert returns(Wrapped(model, Scaled, restored)) == own_returns(model, Scaled, restored)
    with pytest.raises(ValueError, match="VecNormalize is new"):
        returns(Wrapped(model, Scaled, lambda envs: VecNormalize(stacked(envs))))
    with pytest.raises(ValueError, match="all the model's wrappers"):
        returns(Wrapped(model, Scaled))
    with pytest.raises(ValueError, match="wrap the env that they are given"):
        returns(Wrapped(model, Scaled, lambda _: envs))
    with pytest.raises(ValueError, match="cut an episode short"):
        returns(Wrapped(model, lambda env: wrappers.TimeLimit(Scaled(env), 3), restored))


@pytest.mark.parametrize("env_id", ["OnlineLP", "ElectricityMarket", "BanditKnapsack"])
def test_wrapped_plays_the_other_problems_as_a_bare_model_does(env_id):
    model = PPO("MlpPolicy", gym.make(f"{env_id}Scaled-v0", horizon=20), seed=0, **TINY)
    keywords = {"env": f"{env_id}-v0", "horizon": 20}
    bare = returns(model, **keywords)
    assert returns(Wrapped(model, Scaled), **keywords) == pytest.approx(bare, rel=1e-4)


def test_lost_and_new_statistics_are_refused(tmp_path):
    def envs():
        return VecNormalize(make_vec_env(SCALED, env_kwargs={"n_buyers": N}))

    SAC("MlpPolicy", envs(), seed=0, buffer_size=50).learn(20).save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"VecNormalize\.load"):
        returns(SAC.load(tmp_path / "model.zip"))
    with pytest.raises(ValueError, match="took 20 steps, but its VecNormalize has seen 0"):
        returns(SAC.load(tmp_path / "model.zip", env=envs()))


@pytest.mark.parametrize(("algorithm", "options"), [(PPO, TINY), (SAC, {"buffer_size": 50})])
def test_wrapped_drops_no_statistics_of_a_live_or_loaded_model(algorithm, options, tmp_path):
    def restored(name):
        return lambda envs: VecNormalize.load(tmp_path / name, envs)

    envs = VecNormalize(make_vec_env(SCALED, env_kwargs={"n_buyers": N}))
    live = algorithm("MlpPolicy", envs, seed=0, **options).learn(8)
    envs.save(tmp_path / "early")
    live.learn(12, reset_num_timesteps=False).save(tmp_path / "model.zip")
    envs.save(tmp_path / "last")
    for model in (live, algorithm.load(tmp_path / "model.zip")):
        for vec_wrap in (None, restored("early")):
            with pytest.raises(ValueError, match="VecNormalize"):
                returns(Wrapped(model, Scaled, vec_wrap))
        expected = own_returns(model, Scaled, restored("last"))
        assert returns(Wrapped(model, Scaled, restored("last"))) == expected


class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


def test_wrappers_that_change_only_rewards_can_be_named():
    envs = VecNormalize(DummyVecEnv([lambda: Doubled(make(SCALED))]), norm_obs=False)
    model = PPO("MlpPolicy", envs, seed=0, **TINY).learn(8)
    with pytest.raises(ValueError, match=r"wrapped in Doubled,.*rewards_only"):
        returns(Wrapped(model, Scaled))
    assert returns(Wrapped(model, Scaled, rewards_only=[Doubled])) == own_returns(model, Scaled)


def transfer_notes(policy, **keywords):
    notes = compare([policy], episodes=2, **keywords).caveats()
    return " ".join(note for note in notes if "measures transfer" in note)


@pytest.mark.parametrize(
    "env", [lambda: make(SCALED), lambda: NativeVecEnv("FisherMarketScaled-v0")]
)
def test_a_model_away_from_its_own_market_is_marked_as_a_transfer(env):
    model = PPO("MlpPolicy", env(), **TINY)
    supply = Market.load("default").supply
    for policy in (model, Wrapped(model, Scaled)):
        assert not transfer_notes(policy, n_buyers=4)
        assert not transfer_notes(policy, n_buyers=4, capacity=4 * supply)
        assert "another capacity" in transfer_notes(policy, n_buyers=4, capacity=supply)
        assert "another market" in transfer_notes(policy, n_buyers=4, market="uniform")


def test_a_loaded_model_is_refused_for_its_bounds_but_not_for_its_horizon():
    plain, rescaled = (
        PPO("MlpPolicy", wrap(make()), **TINY).policy for wrap in (Monitor, WRAPS["other bounds"])
    )
    assert len(returns(plain, n_buyers=2 * N)) == 3
    with pytest.raises(ValueError, match="fits neither"):
        returns(rescaled)


@pytest.mark.filterwarnings("ignore:.*fork.*(deadlock|multithreaded)")
def test_wrappers_in_worker_processes_are_seen():
    workers = SubprocVecEnv([lambda: negated(make())], start_method="fork")
    with pytest.raises(ValueError, match="wrapped in TransformObservation"):
        returns(PPO("MlpPolicy", workers, **TINY))
    model = Wrapped(PPO("MlpPolicy", workers, **TINY), negated)
    assert "another market" in transfer_notes(model, n_buyers=N, market="uniform")
    workers.close()
    assert len(returns(model)) == 3


class Halved(ProblemEnv):
    def step(self, action):
        return super().step(action / 2)


class Named(ProblemEnv):
    title = "mine"


ACTING = {
    "TransformReward": lambda: wrappers.TransformReward(make(), np.sign),
    "TimeLimit": lambda: make(max_episode_steps=N - 1),
    "Smoothed": lambda: DummyVecEnv([make, lambda: Monitor(Smoothed(make()))]),
    "ClipAction": lambda: gym.make_vec(PLAIN, 2, "sync", wrappers=[wrappers.ClipAction]),
    "NormalizeReward": lambda: wrappers.vector.NormalizeReward(gym.make_vec(PLAIN, 2)),
    "VecNormalize": lambda: VecNormalize(NativeVecEnv()),
    "Halved": lambda: Scaled(Halved()),
    "differ": lambda: DummyVecEnv([make, lambda: make(penalty=9)]),
}


@pytest.mark.parametrize("name", ACTING)
def test_an_env_that_would_lose_its_wrappers_is_refused(name):
    env = ACTING[name]()
    for call in (compare, lambda env: tune("pacing", env), train):
        with pytest.raises(ValueError, match=name):
            call(env=env)


def test_wrappers_that_change_no_score_are_accepted():
    expected = returns("pacing")
    for env in (
        Monitor(wrappers.OrderEnforcing(make(SCALED, max_episode_steps=N))),
        wrappers.vector.RecordEpisodeStatistics(gym.make_vec(SCALED, 2, "sync", n_buyers=N)),
        VecMonitor(NativeVecEnv("FisherMarketScaled-v0", 2, n_buyers=N)),
        make_vec_env(PLAIN, 2, env_kwargs={"n_buyers": N}),
        Named(n_buyers=N),
    ):
        assert returns("pacing", env=env) == expected
    assert returns(PacingPricing(ACTING["TransformReward"]())) == expected


def test_a_function_beside_a_scaled_env_must_say_which_form_it_takes():
    def zero(features):
        return np.zeros(5)

    with pytest.raises(ValueError, match="ScaledPolicy"):
        returns(zero, env=make(SCALED))
    assert returns(ScaledPolicy(zero), env=make(SCALED)) == pytest.approx(returns("pacing"))


def test_train_keeps_the_switches_of_a_scaled_env():
    env = make(SCALED, shape_reward=False)
    agent = train(env=env, steps=1, baselines=[], validation_episodes=4, progress=False)
    assert [name for name, on in agent.record.transforms.items() if not on] == ["shape_reward"]
