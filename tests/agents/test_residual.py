import gymnasium as gym
import numpy as np
import pytest

from fisher_agents import load, save, train
from fisher_agents.residual import ResidualAgent
from fisher_agents.residual_learner import ppo_learner
from fisher_gym import compare
from fisher_gym.core.env import SWITCHES
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.rollout import Episodes, rollout

PANTRY = {"utilities": [[2.125, 1], [1, 3.375], [1, 1]], "budgets": [1, 2, 1.5]}
TINY = {"n_envs": 8, "n_steps": 8, "batch_size": 32, "net_arch": [4, 3], "learning_rate": 0.02}
BRIEF = {"steps": 128, "options": TINY, "validation_episodes": 4, "baselines": []}
EPISODES = Episodes(0, "validation", 0, 6)


@pytest.fixture(autouse=True)
def no_picture(monkeypatch):
    monkeypatch.setattr("fisher_agents.curve.write_picture", lambda *_: None)


def learner(seed=0, **keywords):
    problem = make_problem(**{"market": PANTRY, "n_buyers": 12} | keywords)
    return ppo_learner(problem, dict.fromkeys(SWITCHES, True), np.random.SeedSequence(seed), TINY)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"stock": "hard"},
        {"market": {"utilities": [[1, 0], [2, 0]]}},
        {"n_buyers": 1},
        {"n_buyers": (8, 14), "price_period": 3, "deliveries": 2, "shelf_life": 7},
    ],
)
def test_the_untrained_agent_is_guarded_and_training_moves_it(keywords):
    each = learner(**keywords)
    first = each.agent()
    each.advance(0)
    keywords = {"market": PANTRY, "n_buyers": 12, "episodes": 6} | keywords
    returns = compare({"first": first, "guarded": "guarded"}, **keywords).table["return"]
    assert returns["first"] == returns["guarded"]
    assert each.agent().weights["gains.bias"].any()


def test_the_agent_plays_as_its_model_does_in_the_training_env():
    each = learner(penalty=3)
    each.advance(0), each.advance(0.5)
    env, agent = each.model.env, each.agent()
    seen = env.reset()
    agent.start(env.num_envs)
    for _ in range(12):
        expected = agent.price(env.simulator.observation.copy(), {})
        seen, *_ = env.step(each.model.predict(seen, deterministic=True)[0])
        posted = each.problem.info(env.simulator.frame)["prices"]
        space = each.problem.action_space
        np.testing.assert_allclose(posted, expected.clip(space.low, space.high), rtol=1e-4)


def test_a_restored_learner_takes_the_same_update():
    first, second = learner(), learner(seed=1)
    first.advance(0)
    second.restore(*first.state())
    for each in (first, second):
        each.model.set_random_seed(5)
        each._started = False
        each.advance(0.2)
    np.testing.assert_equal(first.state(), second.state())


def test_ppo_learns_to_beat_guarded():
    keywords = {"market": {"utilities": np.eye(4) + 1}, "n_buyers": 16}
    options = {"n_envs": 512, "n_steps": 4}
    agent = train(steps=100_000, options=options, validation_episodes=200, baselines=[], **keywords)
    scores = compare({"ppo": agent, "guarded": "guarded"}, episodes=500, **keywords).table
    assert scores["shortfall"]["ppo"] < 0.97 * scores["shortfall"]["guarded"]
    assert scores["knows"]["ppo"] == "distribution"


def test_the_shared_files_hold_no_buyer_and_ask_for_the_market(tmp_path):
    run, shared = tmp_path / "run", tmp_path / "shared"
    train(PANTRY, n_buyers=10, out=run, **BRIEF | {"steps": 64})
    agent = train(out=run, resume=True, **BRIEF)
    save(load(run), shared)
    for path in shared.iterdir():
        assert b"3.375" not in path.read_bytes()
    assert {name.split(".")[0] for name in agent.weights} == {"own", "pooled", "gains"}
    env = gym.make("FisherMarket-v0", market=PANTRY, n_buyers=10)
    for loaded in (load(run), load(shared, env)):
        np.testing.assert_equal(loaded.predict([10, 10, 0]), agent.predict([10, 10, 0]))
    with pytest.raises(ValueError, match=r"load\(folder, env\)"):
        load(shared).predict([10, 10, 0])
    returns = compare([load(shared), agent], market=PANTRY, n_buyers=30, episodes=2).table["return"]
    assert returns.nunique() == 1


def test_a_presets_agent_needs_no_env_and_transfers_to_other_goods(tmp_path):
    agent = train("two-goods", n_buyers=10, **BRIEF)
    save(agent, tmp_path)
    np.testing.assert_equal(load(tmp_path).predict([10, 10, 0]), agent.predict([10, 10, 0]))
    with pytest.raises(ValueError, match="another market"):
        compare([tmp_path], n_buyers=10, episodes=2)
    moved = compare([load(tmp_path, transfer=True)], n_buyers=10, episodes=2)
    assert "measures transfer" in " ".join(moved.caveats())


def test_fixed_weights_price_as_they_did():
    """If this fails, the features, the actions or `guarded` have changed every saved agent."""
    problem, ramp = make_problem(market=PANTRY, n_buyers=12), np.linspace(-0.1, 0.2, 8)
    weights = {"own.0.weight": ramp[None], "own.0.bias": np.ones(1)}
    weights |= {"gains.weight": ramp[::-1, None], "gains.bias": ramp / 2}
    agent = ResidualAgent(problem, weights, {"activation": "tanh"})
    total = rollout(problem, agent, EPISODES).totals["reward"].sum()
    assert total == pytest.approx(133.9432, rel=1e-4)


@pytest.mark.parametrize(("buyers", "trained"), [(42, 42), (43, 43), (44, 43), (5000, 43)])
def test_long_episodes_are_trained_on_their_late_stretch(buyers, trained):
    each = learner(n_buyers=buyers, capacity=[buyers, 2 * buyers])
    played = each.model.env.problem.constants
    assert (played.n, each.agent().setting.n) == (trained, buyers)
    np.testing.assert_allclose(played.d, [1, 2])


@pytest.mark.parametrize(
    ("changes", "architecture"),
    [({"shape_reward": False}, "residual"), ({"scale_action": False}, "mlp")],
)
def test_the_switches_choose_the_network(changes, architecture):
    assert train(PANTRY, n_buyers=5, **BRIEF | changes).architecture == architecture


@pytest.mark.parametrize(
    ("network", "changes", "message"),
    [("share", {}, "Did you mean 'shared'"), ("shared", {"env": "OnlineLP-v0"}, "a Fisher market")],
)
def test_a_network_that_cannot_be_used_is_refused(network, changes, message):
    with pytest.raises(ValueError, match=message):
        train(options={"network": network}, **changes)
