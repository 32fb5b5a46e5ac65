"""Whatever was written or trained for the family env, as a policy on any one market."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, floats
from fisher_gym.core.limits import MAX_GOODS, count
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info, Problem
from fisher_gym.family.features import Features, Observer
from fisher_gym.fisher.plans import packed
from fisher_gym.fisher.problem import FisherProblem
from fisher_gym.fisher.scaling import scaled_prices
from fisher_gym.fisher.setting import FisherSetting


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
        self._goods = self.setting.m if goods is None else goods
        if self.setting.m > self._goods:
            raise ValueError(
                f"This agent has a fixed shape, for at most {goods} goods, and the market has "
                f"{self.setting.m}."
            )
        self._constants = packed([self.setting])

    @abstractmethod
    def act(self, features: Features) -> Any:
        """Return a row of the family env's actions for each of a batch of its observations."""

    def start(self, episodes: int) -> None:
        self._observer = Observer(self._constants, episodes, self._goods)

    def price(self, observation: Floats, info: Info) -> Floats:
        state, shape = floats("The observation", observation), (len(observation), self.setting.m)
        sale = [
            floats(key, info[key]) if info else np.ones(shape) for key in ("prices", "purchase")
        ]
        fitting = state.shape == (len(self._observer.features), self.setting.m + 1)
        if not fitting or any(part.shape != shape for part in sale):
            raise ValueError(
                f"start() began {len(self._observer.features)} episodes, so price() needs that "
                f"many rows of observations, and of {self.setting.m} prices and purchases."
            )
        self._observer.update(np.arange(len(state)), state, *sale)
        actions = floats("The action", self.act(self._observer.features.copy()))
        if actions.ndim != 2 or actions.shape[1] < self.setting.m:
            raise ValueError(f"An action needs a number for each of {self.setting.m} goods.")
        return scaled_prices(self._constants, actions[:, : self.setting.m].copy(), state)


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
