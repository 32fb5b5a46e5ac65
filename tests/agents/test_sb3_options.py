import inspect

import numpy as np
import pytest
import torch
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.sac import sac

from fisher_agents import NativeVecEnv, make_model
from fisher_agents.learner import learner_class
from fisher_agents.models import CLASSES, actor_layers
from fisher_agents.sb3_options import CHECKS, NOT_IN_TRAIN, REFUSED
from fisher_gym.core.registry import make_problem
from fisher_gym.core.wrappers import SWITCHES

PROBLEM = make_problem(market="two-goods", n_buyers=10)
SMALL = {"n_envs": 2, "net_arch": [4]}
SIZES = {"ppo": {"n_steps": 8, "batch_size": 8}, "a2c": {}}
# For each keyword, a value that must change what two rounds of training learn.
CHANGES = {
    "learning_rate": 0.02, "n_steps": 4, "batch_size": 4, "n_epochs": 2, "gamma": 0.5,
    "gae_lambda": 0.9, "clip_range": 1e-6, "clip_range_vf": 1e-6, "normalize_advantage": False,
    "ent_coef": 0.5, "vf_coef": 0.0, "max_grad_norm": 1e-4, "target_kl": 1e-12,
    "use_rms_prop": True, "rms_prop_eps": 0.1, "buffer_size": 4, "learning_starts": 8, "tau": 0.9,
    "train_freq": [2, "step"], "gradient_steps": -1, "target_update_interval": 2,
    "target_entropy": 50.0, "policy_delay": 3, "target_policy_noise": 0.5,
    "target_noise_clip": 1e-3,
}  # fmt: skip
NEEDS = {
    "rms_prop_eps": {"use_rms_prop": True},
    "target_entropy": {"ent_coef": "auto"},
    "target_update_interval": {"gradient_steps": 2},
}
OBJECTS = {"action_noise"} | {
    f"{buffer}_buffer_{part}" for buffer in ("rollout", "replay") for part in ("class", "kwargs")
}


def learner(algo, **options):
    options = SMALL | SIZES.get(algo, {"batch_size": 8, "buffer_size": 64}) | options
    transforms = dict.fromkeys(SWITCHES, True)
    return learner_class(algo)(PROBLEM, transforms, np.random.SeedSequence(0), options)


def model(algo, **options):
    sizes = SIZES.get(algo, {"buffer_size": 64})
    return make_model(algo, NativeVecEnv(PROBLEM, 2), **sizes | options)


def keywords(algo):
    return set(inspect.signature(CLASSES[algo]).parameters)


def test_every_keyword_of_sb3_is_checked_or_refused_and_tested_here():
    every = set().union(*map(keywords, CLASSES))
    assert every == (set(CHECKS) - {"n_envs", "std", "actor_share"}) | set(REFUSED)
    assert every == set(CHANGES) | OBJECTS | set(NOT_IN_TRAIN) | set(REFUSED)


@pytest.mark.parametrize("algo", CLASSES)
def test_each_setting_changes_what_is_learned(algo):
    def learned(**options):
        run = learner(algo, **options)
        run.advance(0)
        return torch.cat([p.flatten() for p in run.model.policy.parameters()])

    usual = learned()
    assert usual.equal(learned())
    for name in keywords(algo) & set(CHANGES):
        needs = NEEDS.get(name, {})
        before = learned(**needs) if needs else usual
        assert not before.equal(learned(**needs, **{name: CHANGES[name]})), name


@pytest.mark.parametrize("algo", CLASSES)
def test_text_is_never_taken_for_a_value(algo):
    for name in keywords(algo) - {"env", "seed"}:
        with pytest.raises(ValueError, match=name):
            learner(algo, **{name: "no"})
        if name != "tensorboard_log":
            with pytest.raises(ValueError, match=name):
                model(algo, **{name: "no"})


@pytest.mark.parametrize(
    ("algo", "options", "message"),
    [
        ("ppo", {"net_arch": {"actor": [8]}}, "keys pi and vf"),
        ("sac", {"net_arch": {"pi": [8], "vf": [8]}}, "keys pi and qf"),
        ("ppo", {"net_arch": [8, 0]}, "layer's size"),
        ("ppo", {"actor_share": 0.5}, "Unknown option"),
        ("ppo", {"gamma": 1.5}, "from 0 to 1"),
        ("ppo", {"ent_coef": "auto"}, "Only sac"),
        ("ppo", {"seed": 1}, "argument of its own"),
        ("ppo", {"verbose": 1}, "train cannot take"),
        ("ppo", {"stats_window_size": 5}, "train cannot take"),
        ("a2c", {"rms_prop_eps": 0.1}, "use_rms_prop"),
        ("sac", {"target_entropy": -1}, "ent_coef=auto"),
        ("sac", {"target_update_interval": 4}, "multiple of it"),
        ("sac", {"optimize_memory_usage": True}, "train cannot take"),
        ("td3", {"train_freq": [1, "episode"]}, "n_envs=1"),
        ("td3", {"std": 0.1, "action_noise": None}, "one or the other"),
    ],
)
def test_train_refuses_what_it_would_not_honour(algo, options, message):
    with pytest.raises(ValueError, match=message):
        learner(algo, **options)


@pytest.mark.parametrize("algo", ["sac", "td3"])
def test_the_actor_steps_at_its_share_of_the_rate(algo):
    """Adam's first step moves a weight by the learning rate."""
    options = {"learning_rate": 0.01, "actor_share": 0.25, "batch_size": 8, "n_steps": 1}
    trained = model(algo, **options).learn(2)
    assert trained._n_updates == 1
    assert actor_layers(trained)[-1].bias.abs().max().item() == pytest.approx(0.0025, rel=1e-2)


def test_the_target_moves_once_in_each_interval(monkeypatch):
    taus = []
    monkeypatch.setattr(sac, "polyak_update", lambda _, __, tau: taus.append(tau))
    run = learner("sac", gradient_steps=-1, target_update_interval=2, tau=0.5)
    assert run.advance(0) == run.model._n_updates == 2 * taus.count(0.5)


@pytest.mark.parametrize("algo", CLASSES)
def test_the_optimiser_has_sb3s_own_settings(algo):
    for options in [{"use_rms_prop": on} for on in (False, True)] if algo == "a2c" else [{}]:
        ours = model(algo, **options).policy
        small = SIZES.get(algo, {"buffer_size": 64})
        theirs = CLASSES[algo]("MlpPolicy", NativeVecEnv(PROBLEM, 2), **small, **options).policy
        ours, theirs = (getattr(policy, "actor", policy).optimizer for policy in (ours, theirs))
        assert type(ours) is type(theirs)
        assert ours.defaults | {"lr": 0, "fused": 0} == theirs.defaults | {"lr": 0, "fused": 0}


def test_make_model_passes_objects_on(tmp_path):
    noise = NormalActionNoise(np.zeros(2), np.ones(2))
    for algo in ("sac", "td3"):
        assert model(algo, action_noise=noise).action_noise is noise
    replay = {"replay_buffer_class": type("Mine", (ReplayBuffer,), {})}
    replay |= {"replay_buffer_kwargs": {"handle_timeout_termination": False}}
    buffer = model("td3", optimize_memory_usage=True, **replay).replay_buffer
    assert (type(buffer).__name__, buffer.optimize_memory_usage) == ("Mine", True)

    ppo = model(
        "ppo",
        learning_rate=lambda left: left / 8,
        net_arch={"pi": [3], "vf": [5]},
        rollout_buffer_class=type("Mine", (RolloutBuffer,), {}),
        stats_window_size=7,
        tensorboard_log=str(tmp_path),
    ).learn(16)
    assert (ppo.lr_schedule(0.5), ppo.ep_info_buffer.maxlen) == (1 / 16, 7)
    assert [layer.out_features for layer in actor_layers(ppo)] == [3, 2]
    assert type(ppo.rollout_buffer).__name__ == "Mine"
    assert list(tmp_path.rglob("events.*"))
    with pytest.raises(ValueError, match="n_envs is the env's own"):
        model("ppo", n_envs=4)
