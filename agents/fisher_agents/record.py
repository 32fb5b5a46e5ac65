"""The JSON beside an agent's weights: what it was trained on, and how."""

import contextlib
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from fisher_agents.public_problem import public_constants
from fisher_gym.core.fingerprint import table_fingerprint
from fisher_gym.core.instance import Instance
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER
from fisher_gym.family.problem import FamilyProblem

FORMAT = 2


def _versions() -> dict[str, str]:
    found = {}
    for name in ("fisher-gym", "gymnasium", "numpy", "stable-baselines3", "torch", "cma"):
        with contextlib.suppress(PackageNotFoundError):  # the last three are optional
            found[name] = version(name)
    return found


class Record(BaseModel):
    """How an agent was trained. It holds no table, so it can be shared.

    Attributes:
        env: The id of the plain env, or of the family env.
        keywords: The env's keywords, with a fingerprint in place of each table or family.
        fingerprint: That of the market whose buyers the agent was trained on.
        constants: The env's public constants, which let the agent act without its market.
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
    fingerprint: str = ""
    constants: dict[str, Any] = {}
    transforms: dict[str, bool] = {}
    algorithm: str
    options: dict[str, Any] = {}
    steps: int = 0
    seeds: dict[str, int] = {}
    validation: dict[str, Any] = {}
    effort: dict[str, int | float] = {}
    versions: dict[str, str] = Field(default_factory=_versions)

    @classmethod
    def of(cls, problem: Problem, market: Any, **fields: Any) -> Self:
        """Return the record of an agent for `problem` that is trained on `market`'s buyers."""
        return cls(
            env=problem.env_id,
            keywords=without_tables(problem.keywords()),
            fingerprint=fingerprint(problem, market),
            constants=public_constants(problem),
            **fields,
        )

    @property
    def across_markets(self) -> bool:
        """Whether the agent was trained on a family, and so fits any market."""
        return self.env == FamilyProblem.env_id

    @property
    def acts_in(self) -> str:
        """The id of the env that the agent is a policy for."""
        return FISHER if self.across_markets else self.env

    def next_seeds(self) -> np.random.SeedSequence:
        """Return the source of randomness for training on from here."""
        spent = int(self.effort.get("steps", 0))
        return np.random.SeedSequence(self.seeds["training"], spawn_key=[spent])

    def trained_on(self, problem: Problem) -> bool:
        """Return whether the agent's market is this problem's, or is its forecast."""
        markets = (problem.market, problem.forecast)
        return self.fingerprint in [fingerprint(problem, one) for one in markets if one is not None]

    def same_supply(self, problem: Problem) -> bool:
        """Return whether the problem has the stock per step that the agent was trained with."""
        stock = getattr(problem.setting("observation"), "c", None)
        trained = self.constants.get("c", self.keywords.get("capacity"))
        if stock is None:
            return True
        if trained is not None:
            horizon = np.max(self.keywords[problem.horizon_keyword])  # which may be a range
            scaled = np.multiply(trained, problem.n / horizon)
            if np.allclose(stock, scaled, rtol=1e-9, atol=0):
                return True
        # The market's own supply can be rounded to whole units, differently at each horizon.
        given = (self.keywords.get("capacity"), self.keywords.get("forecast"))
        own = given == (None, None) and problem.keywords().get("capacity") is None
        return own and fingerprint(problem, problem.market) == self.fingerprint


def fingerprint(problem: Problem, market: Any) -> str:
    """Return the fingerprint of a problem's market or, if it is no `Instance`, its keyword."""
    if isinstance(market, Instance):
        return market.fingerprint()
    return str(without_tables(problem.keywords()).get("market"))


def without_tables(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return an env's recorded keywords, with a fingerprint in place of each market's table."""
    return {k: table_fingerprint(v) if isinstance(v, dict) else v for k, v in keywords.items()}
