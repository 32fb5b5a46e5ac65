"""What Gymnasium and SB3 require, of every registered problem."""

import copy
import functools
import json
import pickle
import pydoc
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from fisher_gym import Scaled
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import problem_class

PLAIN = list(PROBLEMS)
ALL = PLAIN + [name.replace("-v", "Scaled-v") for name in PLAIN]


def short(env_id, steps=12):
    return {problem_class(env_id.replace("Scaled", "")).horizon_keyword: steps}


def arrays(*results):
    for result in results:
        for item in result.values() if isinstance(result, dict) else [result]:
            if isinstance(item, np.ndarray):
                yield item


def assert_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        if isinstance(a, dict):
            assert a.keys() == b.keys()
            assert_same(a.values(), [b[key] for key in a])
        else:
            np.testing.assert_array_equal(a, b, strict=True)


@pytest.mark.parametrize("env_id", ALL)
def test_both_checkers_pass(env_id):
    from stable_baselines3.common.env_checker import check_env as check_sb3

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*different from the unwrapped version")
        if env_id in PLAIN:  # advice on action spaces, which the scaled env follows
            warnings.filterwarnings("ignore", ".*(symmetric and normalized|dtype float64)")
        check_env(gym.make(env_id, **short(env_id)), skip_render_check=True)
        check_sb3(gym.make(env_id, **short(env_id)))


@pytest.mark.parametrize("env_id", ALL)
def test_vector_env_equals_sync_over_several_episodes(env_id):
    native = gym.make_vec(env_id, 3, **short(env_id))
    sync = gym.make_vec(env_id, 3, vectorization_mode="sync", **short(env_id))
    assert not isinstance(native.unwrapped, gym.vector.SyncVectorEnv)
    assert native.metadata["autoreset_mode"] == gym.vector.AutoresetMode.NEXT_STEP
    assert_same(native.reset(seed=5), sync.reset(seed=5))
    native.action_space.seed(0)
    ended = 0
    for t in range(70):
        if t in (5, 30):  # takes the rows out of lockstep
            seed, mask = ([9, None, 2**63] if t == 5 else None), np.array([True, False, t == 5])
            resets = (env.reset(seed=seed, options={"reset_mask": mask}) for env in (native, sync))
            assert_same(*resets)
        action = native.action_space.sample()
        step = native.step(action)
        assert_same(step, sync.step(action))
        assert step[0] in native.observation_space
        ended += step[2].sum()
    assert ended >= 12


@pytest.mark.parametrize("env_id", ALL)
def test_results_are_fresh_and_have_the_same_keys(env_id):
    for env in (gym.make(env_id, **short(env_id)), gym.make_vec(env_id, 2, **short(env_id))):
        env.action_space.seed(0)
        calls = [env.reset(seed=0), *(env.step(env.action_space.sample()) for _ in range(2))]
        calls.append(env.reset(seed=0))
        for i, call in enumerate(calls):
            assert call[-1].keys() == calls[0][-1].keys()
            for earlier in calls[:i]:
                assert not any(
                    np.shares_memory(a, b) for a in arrays(*call) for b in arrays(*earlier)
                )


@pytest.mark.parametrize("env_id", ALL)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_episode_goes_on_alike(env_id, clone):
    env = gym.make(env_id, **short(env_id, 50))
    env.reset(seed=3)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(4)]
    env.step(actions[0])
    twin = clone(env)
    ahead = [env.step(action) for action in actions]
    assert data_equivalence(tuple(ahead), tuple(twin.step(action) for action in actions), True)
    assert data_equivalence(env.reset(), twin.reset(), exact=True)


@pytest.mark.parametrize("env_id", ALL)
def test_a_bad_action_is_refused_and_changes_nothing(env_id):
    env, twin = (gym.make(env_id, **short(env_id)) for _ in range(2))
    env.action_space.seed(0)
    good = env.action_space.sample()
    with pytest.raises(gym.error.ResetNeeded, match="reset"):
        env.step(good)
    env.reset(seed=1), twin.reset(seed=1)
    for bad in (good + np.nan, good + np.inf, good - np.inf, np.zeros((3, 7)), "dear", None):
        with pytest.raises(ValueError, match=r"action|arm"):
            env.step(bad)
    while not (step := env.step(good))[2]:
        assert data_equivalence(step, twin.step(good), exact=True)
    assert [type(item) for item in step[1:4]] == [float, bool, bool]
    with pytest.raises(gym.error.ResetNeeded, match="has ended"):
        env.step(good)
    env.close(), env.close()


@pytest.mark.parametrize("env_id", PLAIN)
def test_observations_stay_in_bounds_under_extreme_actions(env_id):
    env = gym.make(env_id, **short(env_id, 40))
    space = env.action_space
    for action in (space.low, space.high) if space.shape else (0, space.n - 1):
        observation, ended = env.reset(seed=0)[0], False
        while not ended:
            observation, reward, ended, truncated, _ = env.step(action)
            assert observation in env.observation_space
            assert np.isfinite(reward)
            assert not truncated


@pytest.mark.parametrize("env_id", ALL)
def test_the_spec_round_trips_and_unknown_keywords_are_errors(env_id):
    env = gym.make(env_id, **short(env_id))
    again = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert again.observation_space == env.observation_space
    assert env.spec.max_episode_steps is None
    keywords = json.loads(json.dumps(env.unwrapped.problem.keywords()))
    assert gym.make(env_id, **keywords).observation_space == env.observation_space
    for make in (gym.make, gym.make_vec):
        with pytest.raises(TypeError, match=r"'markt'. Did you mean 'market'"):
            make(env_id, markt="default")


def test_the_module_prefix_needs_no_import_and_stepping_loads_nothing_heavy():
    code = """if True:
        import sys, gymnasium as gym
        import fisher_agents, fisher_baselines, fisher_gym
        assert "numba" not in sys.modules
        env = gym.make("fisher_gym:FisherMarket-v0")
        env.reset(), env.step([1.0] * 5)
        print(sorted({"pandas", "cvxpy", "matplotlib", "torch", "pydantic"} & set(sys.modules)))
    """
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"


def episode(env, **how):
    env.action_space.seed(0)
    results = [env.reset(**how), env.step(env.action_space.sample())]
    while not np.any(results[-1][2]):
        results.append(env.step(env.action_space.sample()))
    return tuple(results)


@pytest.mark.parametrize("env_id", ALL)
def test_specs_make_the_same_env_again_with_a_switch_off(env_id):
    keywords = short(env_id) | ({} if env_id in PLAIN else {"shape_reward": False})
    single, vector = gym.make(env_id, **keywords), gym.make_vec(env_id, 2, **keywords)
    stored = gym.envs.registration.EnvSpec.from_json(single.spec.to_json())
    assert data_equivalence(episode(gym.make(stored), seed=1), episode(single, seed=1), True)
    for again in (gym.make_vec(stored, 2), gym.make_vec(vector.spec)):
        assert data_equivalence(episode(again, seed=1), episode(vector, seed=1), True)


def test_a_spec_that_lists_the_scaling_is_scaled_once():
    env = gym.make("FisherMarketScaled-v0", n_buyers=12)
    listed = copy.deepcopy(env.spec)
    listed.additional_wrappers = Scaled(gym.make("FisherMarket-v0")).spec.additional_wrappers
    assert data_equivalence(episode(gym.make(listed), seed=1), episode(env, seed=1), True)


@pytest.mark.parametrize("env_id", ALL)
def test_np_random_seed_replays_an_unseeded_env(env_id):
    for make in (gym.make, functools.partial(gym.make_vec, num_envs=3)):
        env, twin = (make(env_id, **short(env_id)) for _ in range(2))
        first = episode(env)
        assert data_equivalence(first, episode(twin, seed=env.np_random_seed), True)
        twin.reset(seed=9)
        env.np_random, twin.np_random = np.random.default_rng(4), np.random.default_rng(4)
        assert data_equivalence(episode(env), episode(twin), True)


def test_np_random_seed_replays_rows_that_were_seeded_apart():
    env, twin = (gym.make_vec("FisherMarket-v0", 3, n_buyers=12) for _ in range(2))
    first = episode(env, seed=[7, None, 2**70])
    assert data_equivalence(first, episode(twin, seed=env.np_random_seed), True)
    env.reset(seed=1)
    env.reset(seed=10, options={"reset_mask": np.array([False, True, False])})
    assert env.np_random_seed == (1, 11, 3)


@pytest.mark.parametrize("env_id", ALL)
def test_an_option_that_names_a_keyword_is_refused_and_others_pass(env_id):
    from fisher_agents import NativeVecEnv

    def reset_sb3(options):
        envs.set_options(options)
        return envs.reset()

    envs = NativeVecEnv(env_id, 2)
    for reset in (gym.make(env_id).reset, gym.make_vec(env_id, 2).reset, reset_sb3):
        for name in ("market", "split", "shape_reward", *short(env_id)):
            with pytest.raises(ValueError, match=f"cannot change '{name}'"):
                reset(options={name: 1})
        reset(options={"for_a_wrapper": 1})


@pytest.mark.parametrize("env_id", [*PLAIN, "FisherMarketFamily-v0"])
def test_help_is_the_envs_specification(env_id):
    for env in (gym.make(env_id), gym.make_vec(env_id, 2)):
        text = pydoc.render_doc(env.unwrapped)
        for part in ("Actions", "Observations", "Rewards", "Start and end", "Info", "Args"):
            assert f"{part}:" in text
