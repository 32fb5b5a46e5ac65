"""The files in examples/, run as their users run them."""

import functools
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest
import torch
from stable_baselines3 import PPO

import fisher_gym

EXAMPLES = Path(__file__).parents[2] / "examples"
ppo = runpy.run_path(str(EXAMPLES / "ppo.py"))


def test_ppo_learns_to_beat_the_rule_that_it_starts_from():
    env = gym.make("FisherMarket-v0", n_buyers=20)
    trained = functools.partial(ppo["Pricing"], agent=ppo["train"](3e5, 0, n_buyers=20))
    untrained = ppo["Pricing"](env, ppo["train"](0, 0, n_buyers=20))
    policies = {"trained": trained, "untrained": untrained, "pacing": "pacing"}
    table = fisher_gym.compare(policies, env=env, episodes=300).table.set_index("policy")
    assert table.shortfall["untrained"] == pytest.approx(table.shortfall["pacing"])
    assert table.shortfall["trained"] < 0.9 * table.shortfall["pacing"]


def test_ppo_leaves_out_the_steps_that_only_reset():
    envs = gym.make_vec("FisherMarketScaled-v0", ppo["ENVS"], n_buyers=ppo["ROLLOUT"])
    agent = ppo["Agent"](envs.observation_space.shape[1], envs.action_space.shape[1])
    state = torch.tensor(envs.reset(seed=0)[0]), torch.zeros(ppo["ENVS"]).bool()
    (first, *_), *state = ppo["collect"](agent, envs, *state)
    (second, *_), *_ = ppo["collect"](agent, envs, *state)  # opens with the reset
    assert (len(first), len(first) - len(second)) == (ppo["ROLLOUT"] * ppo["ENVS"], ppo["ENVS"])
    assert torch.equal(first[0], second[0])  # both begin at an episode's first observation


def test_ppo_looks_no_further_than_an_episodes_end():
    rewards, values = torch.tensor([[1.0], [2.0], [0.0]]), torch.tensor([[4.0], [3], [50], [60]])
    gains = ppo["advantages"](rewards, values, torch.tensor([[False], [True], [False]]))
    assert gains[:2, 0].tolist() == pytest.approx([-ppo["GAE_LAMBDA"], -1])


def test_rl_zoo_trains_with_our_hyperparameters(tmp_path, monkeypatch):
    from rl_zoo3.train import train

    arguments = (
        "train --algo ppo --env FisherMarketScaled-v0 --gym-packages fisher_gym --seed 0 -n 1024 "
        "--env-kwargs n_buyers:10 --eval-freq -1 --hyperparams n_envs:4 n_steps:128 --conf-file"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [*arguments.split(), str(EXAMPLES / "zoo.yml")])
    train()
    model = PPO.load("logs/ppo/FisherMarketScaled-v0_1/FisherMarketScaled-v0.zip")
    assert (model.gamma, model.num_timesteps) == (1, 1024)
    table = fisher_gym.compare([model, "pacing"], n_buyers=10).table.set_index("policy")
    assert table.shortfall["PPO"] < 1.2 * table.shortfall["pacing"]


def test_an_installed_packages_policy_is_found_by_name(tmp_path):
    offline = ["--no-index", "--no-build-isolation", "--target", tmp_path]
    install = [sys.executable, "-m", "pip", "install", *offline, EXAMPLES / "markup-policy"]
    subprocess.run(install, check=True, capture_output=True)
    command = (
        "compare --policy markup:slope=0 --policy markup:tuned --buyers 50 --episodes 100 --json"
    )
    printed = subprocess.run(
        [Path(sys.executable).with_name("fisher-gym"), *command.split()],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        check=True,
        stdout=subprocess.PIPE,
    )
    shortfall = {row["policy"]: row["shortfall"] for row in json.loads(printed.stdout)}
    r = gym.make("FisherMarket-v0", n_buyers=50).unwrapped.problem.setting("observation").r
    constant = fisher_gym.compare(
        [lambda observation: r], n_buyers=50, episodes=100
    ).table.shortfall.item()
    assert shortfall["markup:slope=0"] == pytest.approx(constant)
    assert shortfall["markup:tuned"] < 0.8 * constant


def test_the_family_learner_beats_the_rule_that_it_starts_from():
    example = runpy.run_path(str(EXAMPLES / "family_search.py"))
    rule = functools.partial(example["act"], gains=example["train"]("five-v1", 12, seed=0))
    policies = {"learned": fisher_gym.FamilyPolicy(rule), "pacing": "pacing"}
    standings = fisher_gym.suite(
        policies, family="five-v1", n_markets=6, episodes=4, split="validation"
    )
    assert standings.ratio("learned", "pacing").value < 0.9
