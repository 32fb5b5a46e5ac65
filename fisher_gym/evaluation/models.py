"""A Stable-Baselines3 model as a policy, unless it shows signs of wrappers that are not ours."""

from collections import Counter
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info, Problem
from fisher_gym.evaluation.model_traces import (
    SAY_WRAPPERS,
    check_last_observations,
    check_statistics,
    check_wrappers,
    same_observations,
    transfer_caveats,
)


class ModelPolicy(Policy):
    """A model of the plain or scaled env, acting deterministically through its `VecNormalize`."""

    def __init__(self, problem: Problem, model: Any) -> None:
        super().__init__(problem)
        self._scaling = scaling = problem.scaling()
        seen, acts = model.observation_space, model.action_space
        self._features = not same_observations(seen, problem.observation_space)
        self._scaled = acts != problem.action_space
        if problem.action_space == scaling.action_space:  # only the observations can tell
            self._scaled = self._features
        if (self._features and seen != scaling.observation_space) or (
            self._scaled and acts != scaling.action_space
        ):
            raise ValueError(
                f"The model sees {seen} and acts in {acts}, which fits neither the plain nor the "
                f"scaled env of this market. Is it another market's? If not: {SAY_WRAPPERS}"
            )
        self._model, self._normaliser = model, None
        self._caveats: list[str] = []
        if hasattr(model, "get_vec_normalize_env"):
            self._normaliser = model.get_vec_normalize_env()
            normalises = self._normaliser is not None and self._normaliser.norm_obs
            check_wrappers(model, applied=Counter(["VecNormalize"] if normalises else []))
            check_statistics(model, self._normaliser)
            if self._normaliser is None:
                check_last_observations(model, problem, self._features)
            self._caveats = transfer_caveats(model, problem)
            # The network alone: a model holds its env, whose processes cannot be sent to a worker.
            self._model = model.policy

    def caveats(self) -> list[str]:
        return self._caveats

    def start(self, episodes: int) -> None:
        self._memory = None

    def price(self, observation: Floats, info: Info) -> Floats:
        seen = self._scaling.observe(observation) if self._features else observation
        if self._normaliser is not None:
            seen = self._normaliser.normalize_obs(seen)
        first = np.full(len(seen), self._memory is None)
        actions, self._memory = self._model.predict(seen, self._memory, first, deterministic=True)
        actions = actions.astype(float)
        return self._scaling.act(actions, observation) if self._scaled else actions
