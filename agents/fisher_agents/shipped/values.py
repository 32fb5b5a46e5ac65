"""Fits an endgame's value networks by backward induction on the known market."""

import itertools
from typing import Any

import numpy as np
import torch

from fisher_agents.agent import Agent
from fisher_agents.record import Record
from fisher_agents.shipped.endgame import LAYERS, EndgameAgent
from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import STOCK
from fisher_gym.core.limits import count
from fisher_gym.core.registry import problem_under
from fisher_gym.evaluation.rollout import Episodes, play

_UNITS, _BATCH = 48, 256


def fit_endgame(
    env: Any, agent: Agent, seed: int, buyers: int = 32, states: int = 8192, updates: int = 800
) -> EndgameAgent:
    """Return an agent of the stock form with values for its last `buyers`.

    Each value network takes `updates` steps on `states` stocks, near those that `agent` meets in
    training episodes. The agent's weights hold the market's types, which it needs in order to act.
    """
    problem: Any = problem_under(env)
    rules = problem.constants.rules
    if (
        not problem.market.finite
        or not problem.constants.utility_function.linear
        or problem.constants.utility_function.keeps_money
        or rules.hard
        or rules.whole
    ):
        raise ValueError("An endgame needs finitely many linear types, and soft, divisible stock.")
    if agent.architecture != "stock":
        raise ValueError(
            "An endgame goes on an agent from train(algo='es', options={'form': 'stock'})."
        )
    buyers, states = count("buyers", buyers, problem.n - 1), count("states", states, 1 << 20)
    rng, m, types = np.random.default_rng(seed), problem.constants.m, problem.arrivals.types(0)
    weights = agent.weights | {"moves": _moves(m, rng)}
    weights["types"] = np.column_stack([types.probabilities, types.budgets, types.utilities])
    sizes = [3 * m + 1, *[_UNITS] * (LAYERS - 1), 1]
    layers = []
    for i, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
        weights[f"value.{i}.weight"] = np.zeros((buyers, inputs, outputs), np.float32)
        weights[f"value.{i}.bias"] = np.zeros((buyers, outputs), np.float32)
        start = rng.normal(0, inputs**-0.5, (inputs, outputs)), rng.normal(0, 0.3, outputs)
        layers.append([torch.tensor(a, dtype=torch.float32, requires_grad=True) for a in start])
    endgame = EndgameAgent(problem, weights, {})
    endgame.record = Record.of(
        problem,
        problem.market,
        algorithm="es, then fitted value iteration",
        seeds={"training": seed},
    )
    met = _stocks_met(problem, agent, Episodes(seed, "train", 0, states), buyers)
    agent.start(states)
    for T in range(1, buyers):  # with no buyer left the value is 0, as a network of zeros gives
        stock = _near(met[T], met[T + 1], rng)
        observation = np.column_stack([stock, np.full(states, problem.n - T)])
        _, target = endgame.improve(stock, T, agent.price(observation, {}))
        x, known = endgame.inputs(stock, T)
        residual = target - known
        _regress(layers, x, residual - residual.mean(), updates * (3 if T == 1 else 1), rng)
        for i, (weight, bias) in enumerate(layers):
            weights[f"value.{i}.weight"][T] = weight.detach().numpy()
            weights[f"value.{i}.bias"][T] = bias.detach().numpy()
    return endgame


def _moves(m: int, rng: np.random.Generator, size: int = 1024) -> Floats:
    """Steps of random sets of goods, ever smaller. Goods that move together keep their ties."""
    largest = np.geomspace(1.5, 0.01, size)[:, None]
    moves = np.zeros((size, m))
    for chance in (1.0, 0.4):
        goods = rng.random((size, m)).argsort(axis=1) < rng.integers(1, m + 1, (size, 1)) ** 2 / m
        step = largest * rng.uniform(-1, 1, (size, 1)) ** 3
        moves += goods * step * (rng.random((size, 1)) < chance)
    moves[0] = 0
    return moves.astype(np.float32)


def _stocks_met(problem: Any, agent: Agent, episodes: Episodes, buyers: int) -> dict[int, Floats]:
    """Return each episode's stock, by the number of buyers left."""
    lefts = range(problem.n - 1, -1, -1)
    steps = zip(lefts, play(problem, agent, episodes), strict=True)
    return {T: sim.observation[:, STOCK].clip(min=0) for T, (sim, _) in steps if buyers >= T}


def _near(met: Floats, before: Floats, rng: np.random.Generator) -> Floats:
    """Return stocks that the search may ask about: those met, and those that other sales leave."""
    size, m = met.shape
    sold = np.eye(m)[rng.integers(m, size=size)] * (before - met).max() * rng.random((size, 1))
    stock = np.where(rng.random((size, 1)) < 0.5, met, np.maximum(before - sold, 0))
    return stock * rng.lognormal(0, 0.15 * rng.random((size, 1)), (size, m))


def _regress(layers: Any, x: Any, y: Floats, updates: int, rng: np.random.Generator) -> None:
    inputs, targets = torch.tensor(np.ascontiguousarray(x)), torch.tensor(y, dtype=torch.float32)
    adam = torch.optim.Adam([p for layer in layers for p in layer], betas=(0.9, 0.99), fused=True)
    for i, rows in enumerate(torch.tensor(rng.integers(len(y), size=(updates, _BATCH)))):
        h = inputs[rows]
        for k, (weight, bias) in enumerate(layers):
            h = torch.addmm(bias, h.tanh() if k else h, weight)
        adam.param_groups[0]["lr"] = 0.01 * min(i / 30, 1 - i / updates)
        adam.zero_grad()
        torch.nn.functional.huber_loss(h[:, 0], targets[rows], delta=0.2).backward()
        adam.step()
