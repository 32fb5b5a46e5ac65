import numpy as np
import pytest

from fisher_agents import load, save, sb3_state
from fisher_agents.learner import learner_class
from fisher_agents.record import Record
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import make_problem, problem_class
from fisher_gym.evaluation.models import ModelPolicy
from fisher_gym.evaluation.rollout import Episodes, mean_return

ALGOS = ["ppo", "a2c", "sac", "td3"]


def learner(algo, env="FisherMarket-v0", scaled=True, seed=0):
    problem = make_problem(env, **{problem_class(env).horizon_keyword: 20})
    transforms = dict.fromkeys(("scale_action", "scale_observation", "shape_reward"), scaled)
    options = {"n_envs": 4, "net_arch": [8, 8], "learning_rate": 0.01}
    options |= {
        "ppo": {"n_steps": 8, "batch_size": 16, "network": "mlp"},
        "a2c": {"activation": "tanh"},
    }.get(algo, {"buffer_size": 100, "batch_size": 16})
    return learner_class(algo)(problem, transforms, np.random.SeedSequence(seed), options)


@pytest.mark.parametrize(
    ("algo", "env", "scaled"),
    [(algo, "FisherMarket-v0", scaled) for algo in ALGOS for scaled in (True, False)]
    + [("ppo", env, True) for env in PROBLEMS if env != "FisherMarket-v0"],
)
def test_a_saved_agent_gives_its_models_actions(tmp_path, algo, env, scaled):
    trained = learner(algo, env, scaled)
    first = trained.agent()
    trained.advance(0), trained.advance(0.5)
    problem, model, agent = trained.problem, trained.model, trained.agent()
    assert not np.array_equal(first.weights["2.weight"], agent.weights["2.weight"])
    agent.record = Record.of(problem, problem.market, algorithm=algo)
    save(agent, tmp_path)
    loaded, episodes = load(tmp_path), Episodes(0, "validation", 0, 4)

    seen = np.random.default_rng(0).normal(0, 3, (64, *model.observation_space.shape))
    expected = model.predict(seen, deterministic=True)[0]
    np.testing.assert_allclose(loaded.action(seen), expected, rtol=1e-4, atol=1e-5)
    theirs = mean_return(problem, ModelPolicy(problem, model), episodes)
    assert mean_return(problem, loaded, episodes) == pytest.approx(theirs, rel=1e-3)


@pytest.mark.parametrize("algo", ALGOS)
def test_a_restored_learner_takes_the_same_update(algo):
    """Any weight, optimiser moment or replayed step that the state missed would show here."""
    first, second = learner(algo), learner(algo, seed=1)
    first.advance(0), first.advance(0.1)
    second.restore(*first.state())
    for each in (first, second):
        each.model.set_random_seed(5)
        each._started = False
        each.advance(0.2)
    np.testing.assert_equal(first.state(), second.state())


@pytest.mark.parametrize("algo", ALGOS)
def test_training_starts_near_action_zero(algo):
    seen = np.random.default_rng(0).uniform(-1, 1, (50, 13))
    assert np.abs(learner(algo).agent().action(seen)).max() < 0.05


@pytest.mark.parametrize("algo", ["ppo", "td3"])
def test_sb3_still_reads_the_private_fields_that_are_written(algo):
    model = learner(algo).model
    names, env = set(vars(model)), model.env
    arrays, values = sb3_state.state(model)
    sb3_state.restore(model, arrays, values | {"updates": 1000})
    env.reset()
    sb3_state.start_from(model, env.step(np.zeros((4, 5)))[0])
    assert set(vars(model)) == names
    model.learn(32, log_interval=None, reset_num_timesteps=False)
    assert env.simulator.observation[:, -1].tolist() == [1 + 8] * 4
    assert model.logger.name_to_value["train/n_updates"] > 1000


def test_neighbouring_seeds_share_no_episode():
    keys = []
    for seed in (0, 1):
        each = learner("ppo", seed=seed)
        each.advance(0)
        simulator = each.model.env.simulator
        assert len(set(simulator.observation[:, -1])) == 4  # their clocks are spread out
        keys += simulator.keys.tolist()
    assert len(set(keys)) == 8
