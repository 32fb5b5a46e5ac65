"""Whatever was written or trained for the family env, on any one market."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_gym.core.arrays import Floats, floats
from fisher_gym.core.limits import MAX_GOODS, count
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info, Problem
from fisher_gym.core.registry import problem_under
from fisher_gym.family.features import FEATURES, Features, Observer, spaces
from fisher_gym.fisher.conditions.scaling import plain_states
from fisher_gym.fisher.plans import packed
from fisher_gym.fisher.problem import FisherProblem
from fisher_gym.fisher.scaling import scaled_prices
from fisher_gym.fisher.setting import FisherSetting


class _View:
    """A batch of one market's episodes, in the family env's observations and actions."""

    def __init__(self, setting: FisherSetting, goods: int, episodes: int) -> None:
        self._m, self._constants = setting.m, packed(setting)
        self._observer = Observer(self._constants, episodes, goods)
        self._observer.assign(slice(None), setting)
        self._schedule = setting.schedule if setting.conditions else None
        self._state = np.zeros((episodes, setting.m + 1))

    def observe(self, observation: Floats, info: Info) -> Features:
        """Take in a step, whose `info` is empty at the start, and return the features."""
        state, shape = floats("The observation", observation), (len(self._state), self._m)
        sale = [
            floats(key, info[key]) if info else np.ones(shape) for key in ("prices", "purchase")
        ]
        if state.shape != self._state.shape or any(part.shape != shape for part in sale):
            raise ValueError(
                f"start() began {len(self._state)} episodes, so price() needs that many rows of "
                f"observations, and of {self._m} prices and purchases."
            )
        self._state[:] = state
        self._observer.update(np.arange(len(state)), self._schedule, self._state, *sale)
        return self._observer.features.copy()

    def prices(self, actions: Any) -> Floats:
        """Return the prices that these actions stand for, at the last observation."""
        actions = floats("The action", actions)
        if actions.ndim != 2 or actions.shape[1] < self._m:
            raise ValueError(f"An action needs a number for each of {self._m} goods.")
        state = self._state
        if self._schedule:
            state = plain_states(self._constants, self._schedule, state)
        return scaled_prices(self._constants, actions[:, : self._m].copy(), state)


def _padded_size(goods: int | None, m: int) -> int:
    if goods is not None and m > count("goods", goods, MAX_GOODS):
        raise ValueError(
            f"This agent has a fixed shape, for at most {goods} goods, and the market has {m}."
        )
    return goods or m


class FamilyActor(Policy):
    """A policy that acts on the family env's features. A subclass gives `act`.

    Args:
        env: The env to price.
        goods: The number of goods to pad the features to, for an actor of fixed shape.
    """

    knows = "purchases"
    applies_to = FisherProblem.env_id
    setting: FisherSetting

    def __init__(self, env: Any, goods: int | None = None) -> None:
        super().__init__(env)
        self._goods = _padded_size(goods, self.setting.m)

    @abstractmethod
    def act(self, features: Features) -> Any:
        """Return a row of the family env's actions for each of a batch of its observations."""

    @property
    def floats_per_episode(self) -> int:
        return len(FEATURES) * self._goods

    def start(self, episodes: int) -> None:
        self._view = _View(self.setting, self._goods, episodes)

    def price(self, observation: Floats, info: Info) -> Floats:
        return self._view.prices(self.act(self._view.observe(observation, info)))


class FamilyPolicy:
    """Marks a function for `compare` and `suite` as written for `FisherMarketFamily-v0`.

    Args:
        function: Maps one observation of that env to one of its actions.
        goods: The number of goods to pad each observation to, if the function needs a fixed
            shape. By default it has a row for each of the market's goods.
    """

    def __init__(self, function: Callable[[Any], Any], goods: int | None = None) -> None:
        self.function, self.goods = function, goods and count("goods", goods, MAX_GOODS)
        self.__name__ = getattr(function, "__name__", "family policy")

    def for_problem(self, problem: Problem) -> Policy:
        """Return the policy that plays one problem."""
        return _Function(problem, self)


class _Function(FamilyActor):
    def __init__(self, env: Any, marked: FamilyPolicy) -> None:
        super().__init__(env, marked.goods)
        self._function = marked.function

    def act(self, features: Features) -> Any:
        return [self._function(observation) for observation in features]


class AsFamily(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives a plain `FisherMarket-v0` env the family env's observations and actions.

    It lets `Wrapped` score a family's model under its wrappers. Rewards stay the plain env's, so to
    train on one market, give the family env `family=[market]`.

    Args:
        env: A plain env.
        goods: The number of goods to pad to: the most in the model's family.
    """

    def __init__(self, env: gym.Env[Any, Any], goods: int | None = None) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, goods=goods)
        gym.Wrapper.__init__(self, env)
        problem = problem_under(env)
        if not isinstance(problem, FisherProblem) or env.action_space != problem.action_space:
            raise ValueError(f"AsFamily takes a plain {FisherProblem.env_id} env, not {env}.")
        setting: Any = problem.setting("purchases")
        goods = _padded_size(goods, setting.m)
        self._view = _View(setting, goods, episodes=1)
        self.observation_space, self.action_space = spaces(goods)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        """Start an episode."""
        observation, info = self.env.reset(seed=seed, options=options)
        return self._view.observe(observation[None], {})[0], info

    def step(self, action: Any) -> Any:
        """Post the prices that the action stands for."""
        observation, *outcome, info = self.env.step(self._view.prices([action])[0])
        sale = {key: info[key][None] for key in ("prices", "purchase")}
        return self._view.observe(observation[None], sale)[0], *outcome, info
