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
    check_last_rows,
    check_statistics,
    check_wrappers,
    same_observations,
    transfer_caveats,
)
from fisher_gym.family.features import Features, spaces
from fisher_gym.family.policy import FamilyActor


def model_policy(problem: Problem, model: Any) -> Policy:
    """Return the policy of a model, whichever of our envs it was trained on."""
    by_good = len(model.observation_space.shape or ()) == 2
    if by_good and problem.env_id == FamilyActor.applies_to:
        return FamilyModelPolicy(problem, model)
    return ModelPolicy(problem, model)


class _Network:
    """A model's deterministic actor and its `VecNormalize`, once no other wrapper shows."""

    def __init__(self, model: Any) -> None:
        self.is_sb3 = hasattr(model, "get_vec_normalize_env")
        self._actor, self.normaliser = model, None
        if self.is_sb3:
            self.normaliser = model.get_vec_normalize_env()
            normalises = self.normaliser is not None and self.normaliser.norm_obs
            check_wrappers(model, applied=Counter(["VecNormalize"] if normalises else []))
            check_statistics(model, self.normaliser)
            # The network alone: a model holds its env, whose processes cannot be sent to a worker.
            self._actor = model.policy

    def predict(self, seen: Any, memory: Any) -> tuple[Floats, Any]:
        """Return a batch's actions, and a recurrent model's memory, which starts as `None`."""
        if self.normaliser is not None:
            seen = self.normaliser.normalize_obs(seen)
        first = np.full(len(seen), memory is None)
        actions, memory = self._actor.predict(seen, memory, first, deterministic=True)
        return actions.astype(float), memory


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
        self._network = network = _Network(model)
        if network.is_sb3 and network.normaliser is None:
            check_last_observations(model, problem, self._features)
        self._caveats = transfer_caveats(model, problem) if network.is_sb3 else []

    def caveats(self) -> list[str]:
        return self._caveats

    def start(self, episodes: int) -> None:
        self._memory = None

    def price(self, observation: Floats, info: Info) -> Floats:
        seen = self._scaling.observe(observation) if self._features else observation
        actions, self._memory = self._network.predict(seen, self._memory)
        return self._scaling.act(actions, observation) if self._scaled else actions


class FamilyModelPolicy(FamilyActor):
    """A model of the family env. Its goods are padded, unless its policy takes `any_goods`."""

    def __init__(self, problem: Problem, model: Any) -> None:
        seen, acts = model.observation_space, model.action_space
        goods = seen.shape[0]
        if (seen, acts) != spaces(goods):
            raise ValueError(
                f"The model sees {seen} and acts in {acts}, which fits none of the plain, scaled "
                f"and family envs. {SAY_WRAPPERS}"
            )
        any_goods = getattr(getattr(model, "policy", model), "any_goods", False)
        super().__init__(problem, None if any_goods else goods)
        self._network = network = _Network(model)
        if network.is_sb3 and network.normaliser is None:
            check_last_rows(model)

    def start(self, episodes: int) -> None:
        super().start(episodes)
        self._memory = None

    def act(self, features: Features) -> Floats:
        actions, self._memory = self._network.predict(features, self._memory)
        return actions
