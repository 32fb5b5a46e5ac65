"""The JSON beside an agent's weights: what it was trained on, and how."""

import contextlib
import json
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from fisher_gym.core.problem import Problem

FORMAT = 1


def _versions() -> dict[str, str]:
    found = {}
    for name in ("fisher-gym", "gymnasium", "numpy", "stable-baselines3", "torch", "cma"):
        with contextlib.suppress(PackageNotFoundError):  # the last three are optional
            found[name] = version(name)
    return found


class Record(BaseModel):
    """How an agent was trained.

    Attributes:
        env: The id of the plain env.
        keywords: The env's keywords, `market` among them.
        transforms: Which of `scale_action`, `scale_observation` and `shape_reward` were on.
        algorithm: The name that `train` took.
        options: The algorithm's settings that differed from its defaults.
        steps: The env steps that had been taken when these weights were reached.
        seeds: The `training` seed, and that of the `validation` buyers.
        validation: The `score`'s name, its `value` for these weights, and the `episodes`.
        effort: The whole run's `steps`, `seconds` and `cpu_seconds`.
        versions: The packages that trained it.
    """

    model_config = ConfigDict(strict=True)

    env: str
    keywords: dict[str, Any]
    transforms: dict[str, bool] = {}
    algorithm: str
    options: dict[str, Any] = {}
    steps: int = 0
    seeds: dict[str, int] = {}
    validation: dict[str, Any] = {}
    effort: dict[str, int | float] = {}
    versions: dict[str, str] = Field(default_factory=_versions)

    def trained_on(self, problem: Problem) -> bool:
        """Return whether the agent's market is this problem's, or is its forecast."""
        keywords, own = problem.keywords(), self.keywords.get("market")
        markets = (keywords.get("market"), keywords.get("forecast"))
        return any(same_market(problem, own, market) for market in markets if market is not None)


def same_market(problem: Problem, first: Any, second: Any) -> bool:
    """Return whether two recorded `market` keywords hold the same numbers, whatever their names."""
    return _nameless(first) == _nameless(second) or (
        _nameless(_spelled_out(problem, first)) == _nameless(_spelled_out(problem, second))
    )


def _nameless(market: Any) -> Any:
    market = json.loads(json.dumps(market))
    names = dict.fromkeys(("name", "buyers", "suppliers", "arms"))
    return market | names if isinstance(market, dict) else market


def _spelled_out(problem: Problem, market: Any) -> Any:
    """Return a preset's name as the problem records the market itself."""
    cls: Any = type(problem)
    if isinstance(market, str):
        with contextlib.suppress(ValueError, OSError):  # a market that is code has only its repr
            return cls(market=cls(market=market).market).keywords()["market"]
    return market
