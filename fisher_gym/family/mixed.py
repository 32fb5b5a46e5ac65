"""`mixed-v1` and `shifted-v1`. They are frozen: any change to a draw needs a new name."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.family.stream import Stream, rounded
from fisher_gym.fisher.market import Market

Drawn = tuple[Market, dict[str, Any]]
Tastes = Callable[[Stream, int, int], Floats]


def mixed(split: str, number: int) -> Drawn:
    """Return a market of 2 to 32 goods, with 20 to 2,000 buyers."""
    draw = Stream("mixed-v1", split, number)
    return _problem(draw, f"mixed-v1 {split} {number}", *_usual_size(draw), _usual_tastes)


def shifted(split: str, number: int) -> Drawn:
    """Return a market with more goods, more buyers or other tastes than `mixed` has, in turn."""
    draw, name = Stream("shifted-v1", split, number), f"shifted-v1 {split} {number}"
    if number % 3 == 0:
        return _problem(draw, name, draw.size(33, 100), draw.size(100, 600), _usual_tastes)
    if number % 3 == 1:
        return _problem(draw, name, draw.size(2, 8), draw.size(2500, 6000), _usual_tastes)
    return _problem(draw, name, *_usual_size(draw), _other_tastes)


def _usual_size(draw: Stream) -> tuple[int, int]:
    """Return the goods and the buyers. Problems that are costly to play are drawn less often."""
    while True:
        m, n = draw.size(2, 32), draw.size(20, 2000)
        if draw.happens(6000 / (m * n)):
            return m, n


def _problem(draw: Stream, name: str, m: int, n: int, tastes: Tastes) -> Drawn:
    u, w, q, supply = _types(draw, m, tastes)
    if draw.happens(0.15):
        u, w, q = _with_large_budgets(draw, u, w, q)
    if draw.happens(0.12):
        q = _drifting(draw, u, q)
    utility, rho = "linear", None
    if draw.happens(0.2):
        utility = draw.one_of(["ces"] * 8 + ["cobb-douglas"] * 7 + ["leontief"] * 5)
        rho = draw.one_of([-2, -0.5, 0.3, 0.5, 0.8]) if utility == "ces" else None
    market = Market(
        utilities=rounded(u),
        budgets=rounded(w),
        probabilities=rounded(q / q.sum(axis=-1, keepdims=True)),
        supply=rounded(supply),
        utility=utility,
        rho=rho,
        name=name,
    )
    keywords: dict[str, Any] = {"n_buyers": n}
    if draw.happens(0.06):
        keywords["penalty"] = round(float(draw.log_uniform(2, 20)), 1)
    if draw.happens(0.06):
        keywords["stock"] = "hard"
    return market, keywords


def _types(draw: Stream, m: int, tastes: Tastes) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the types' utilities, budgets and probabilities, and the supply."""
    goods_alike = draw.happens(0.25)
    types = draw.size(2, 300) if draw.happens(0.6) else 200
    types = max(types // m, 1) if goods_alike else max(types, m // 2)
    u, w = tastes(draw, types, m), _budgets(draw, types)
    evenness = draw.one_of([1, 5, None])  # of a Dirichlet law
    q = np.ones(types) if evenness is None else draw.exponential((evenness, types)).sum(axis=0)
    q /= q.sum()
    if goods_alike:
        u = np.concatenate([np.roll(u, shift, axis=1) for shift in range(m)])
        return u, np.tile(w, m), np.tile(q, m) / m, np.ones(m)
    appeal, supply = (draw.lognormal(draw.sometimes(0.6, 1.2), (m,)) for _ in range(2))
    return u * appeal, w, q, supply


def _usual_tastes(draw: Stream, types: int, m: int) -> Floats:
    spread, shape = draw.log_uniform(0.08, 1.5), (types, m)
    match draw.one_of(["uniform", "lognormal", "ratings", "factors"]):
        case "uniform":
            u = draw.uniform(draw.one_of([0.01, draw.uniform(0, 0.9)]), 1, shape)
        case "lognormal":
            u = draw.lognormal(spread, shape)
        case "ratings":
            u = 1.0 + draw.below(draw.one_of([3, 5, 10]), shape)
        case _:
            rank = 1 + int(draw.below(3))
            shared = draw.normal((types, rank)) @ draw.normal((rank, m)) / np.sqrt(rank)
            u = np.exp(spread * (shared + 0.3 * draw.normal(shape)))
    if draw.happens(0.45):  # each type wants a few goods, the popular ones more often
        more = draw.one_of([0, draw.log_uniform(0.5, m / 2 + 0.5)]) * draw.exponential((types, 1))
        rarity = draw.sometimes(0.6, 1.5) * np.log1p(np.arange(m))
        ranks = (np.log(draw.exponential(shape)) + rarity).argsort().argsort()
        u = np.where(ranks <= more, u, 0.0)
    return u


def _other_tastes(draw: Stream, types: int, m: int) -> Floats:
    shape = (types, m)
    match draw.one_of(["places", "quality", "groups", "heavy"]):
        case "places":  # goods and buyers lie on a line, and value falls with distance
            distance = np.abs(draw.uniform(shape=(types, 1)) - draw.uniform(shape=(m,)))
            return np.exp(-draw.log_uniform(1, 20) * distance)
        case "quality":  # all rank the goods alike, and differ in how much they care
            return np.exp(draw.uniform(0, 3, (types, 1)) * draw.uniform(shape=(m,)))
        case "groups":  # a buyer takes any good of one group, and no other
            groups = draw.below(max(m // 3, 2), (m,))
            return (groups == groups[draw.below(m, (types, 1))]).astype(float)
        case _:
            return draw.uniform(shape=shape) ** -draw.uniform(0.7, 1.5)


def _budgets(draw: Stream, types: int) -> Floats:
    match draw.one_of(["equal", "equal", "levels", "levels", "lognormal", "pareto"]):
        case "equal":
            return np.ones(types)
        case "levels":
            levels = draw.lognormal(0.8, (2 + int(draw.below(4)),))
            return levels[draw.below(len(levels), (types,))]
        case "lognormal":
            return draw.lognormal(draw.uniform(0.1, 1.2), (types,))
        case _:
            return draw.uniform(shape=(types,)) ** (-1 / draw.uniform(1.3, 4))


def _with_large_budgets(
    draw: Stream, u: Floats, w: Floats, q: Floats
) -> tuple[Floats, Floats, Floats]:
    """Add rare buyers with a large budget and the tastes of a few types, or of many."""
    m = u.shape[1]
    rich = draw.order(len(u))[: draw.one_of([1, 3, m, 2 * m])]
    chance = draw.log_uniform(0.002, 0.05)
    large = (q @ w) * min(draw.log_uniform(6, 200), 1.5 / chance)
    q = np.append(q * (1 - chance), np.full(len(rich), chance / len(rich)))
    return np.concatenate([u, u[rich]]), np.append(w, np.full(len(rich), large)), q


def _drifting(draw: Stream, u: Floats, q: Floats) -> Floats:
    """Return two or three mixes, each of which favours the types with some taste."""
    direction = draw.normal((u.shape[1], draw.one_of([2, 3])))
    taste = u / u.sum(axis=1, keepdims=True) @ direction
    return q * np.exp(draw.uniform(0.3, 1.5) * (taste / (taste.std(axis=0) + 0.01)).clip(-3, 3)).T
