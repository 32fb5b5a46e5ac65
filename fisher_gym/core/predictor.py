"""Runs a batched policy in a user's own loop, which hands it observations and nothing else."""

import copy
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, floats
from fisher_gym.core.columns import CLOCK
from fisher_gym.core.problem import Info, Problem

AnyPolicy = Any  # a `Policy`, whose module imports this one


@dataclass
class _Cohort:
    """Rows that began their episodes together, and the copy of the policy that follows them."""

    policy: AnyPolicy
    rows: Ints
    observation: Floats
    action: Floats


class Predictor:
    """The memory of one policy's `predict`."""

    def __init__(self, problem: Problem) -> None:
        self._n, self._size = problem.n, problem.observation_space.shape[0]
        self._action_space = problem.action_space
        self._action_shape = problem.action_shape
        self._of_purchases = problem.told.get("purchases", ())
        self._last = self._actions = np.empty((0, self._size))
        self._cohorts: dict[int, _Cohort] = {}
        self._cohort_of = np.empty(0, np.int64)

    def __call__(self, policy: AnyPolicy, given: Any, info: Info | None) -> Any:
        if policy.knows == "past buyers":
            raise ValueError(
                f"{type(policy).__name__} needs each buyer revealed, which predict() cannot pass. "
                "Use compare(), or call start() and price() with the info of an env that reveals."
            )
        observation = self._checked(given)
        if policy.learned and (first := observation[:, CLOCK] == 0).any():
            policy.setting.check_start(observation[first])
        if not np.array_equal(observation, self._last):  # asking twice is not a step
            self._advance(policy, observation, self._told(info, observation))
        actions = self._actions.reshape(-1, *self._action_shape).astype(self._action_space.dtype)
        return actions[0] if np.ndim(given) == 1 else actions

    def _checked(self, given: Any) -> Floats:
        observation = np.array(floats("The observation", given), ndmin=2)
        clock = observation[..., CLOCK:]
        if not (
            observation.shape[1:] == (self._size,)
            and np.isfinite(observation).all()
            and (clock == np.rint(clock).clip(0, self._n)).all()
        ):
            raise ValueError(
                f"predict() takes observations of the plain env: {self._size} finite numbers "
                f"each, the last a step count from 0 to {self._n}. It got {np.asarray(given)!r}."
            )
        return observation

    def _told(self, info: Info | None, observation: Floats) -> Info:
        """Return what an env's `info` tells a policy that knows purchases, with a row for each."""
        if not info:
            return {}
        if missing := set(self._of_purchases) - set(info):
            raise ValueError(f"info lacks {', '.join(sorted(missing))}. Pass the env's own.")
        rows = len(observation)
        return {key: floats(key, info[key]).reshape(rows, -1) for key in self._of_purchases}

    def _advance(self, policy: AnyPolicy, observation: Floats, told: Info) -> None:
        if len(observation) != len(self._last):
            self._last = np.full_like(observation, np.inf)
            self._actions = np.zeros((len(observation), *(self._action_shape or (1,))))
            self._cohort_of = np.zeros(len(observation), np.int64)
        steps = policy.setting.steps_taken(observation) - policy.setting.steps_taken(self._last)
        fresh = (steps < 0) | (observation[:, CLOCK] == 0)
        standing = (observation == self._last)[~fresh].all()  # as after a partial reset
        skipped = observation[fresh, CLOCK].any() or not (standing or (steps[~fresh] == 1).all())
        if policy.knows == "purchases":
            if not told:
                self._refuse_restock(policy, observation, ~fresh)
            if skipped:
                raise ValueError(
                    f"{type(policy).__name__} learns from each purchase, so predict() must see "
                    "every step of an episode, in order, from the first."
                )
        self._cohort_of[fresh] = new = max(self._cohorts, default=0) + 1
        self._cohorts = {k: v for k, v in self._cohorts.items() if k in self._cohort_of[v.rows]}
        for number, cohort in () if standing else self._cohorts.items():
            # A row that has left is held at its last observation, and its action is dropped.
            staying = self._cohort_of[cohort.rows] == number
            now = np.where(staying[:, None], observation[cohort.rows], cohort.observation)
            info: Info = {}
            if policy.knows == "purchases" and told:
                info = {key: values[cohort.rows] for key, values in told.items()}
            elif policy.knows == "purchases":
                info = policy.setting.infer_info(cohort.observation, cohort.action, now)
            cohort.observation, cohort.action = now, self._act(cohort.policy, now, info)
            self._actions[cohort.rows[staying]] = cohort.action[staying]
        if fresh.any():
            rows, follower = np.flatnonzero(fresh), copy.copy(policy)
            follower.start(len(rows))
            self._actions[rows] = action = self._act(follower, observation[rows], {})
            self._cohorts[new] = _Cohort(follower, rows, observation[rows], action)
        self._last = observation

    def _refuse_restock(self, policy: AnyPolicy, observation: Floats, rows: Bools) -> None:
        told = policy.setting.infer_info(self._last[rows], self._actions[rows], observation[rows])
        if "purchase" in told and (told["purchase"] < 0).any():
            raise ValueError(
                f"The stock rose in the middle of an episode. {type(policy).__name__} learns from "
                "each purchase, which predict() reads as the fall in stock. To restock, pass the "
                "info that gives each purchase to predict(), or call start() and then price()."
            )

    def _act(self, policy: AnyPolicy, observation: Floats, info: Info) -> Floats:
        action = np.array(policy.price(observation.copy(), info), float)
        action = action.reshape(len(observation), -1)
        if isinstance(self._action_space, gym.spaces.Box):
            inside = action.clip(self._action_space.low, self._action_space.high)
            return np.where(np.isfinite(action), inside, action)  # the env refuses the rest
        return action
