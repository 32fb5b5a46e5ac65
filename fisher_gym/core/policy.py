"""The policy protocol."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, get_args

from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.predictor import Predictor
from fisher_gym.core.private import private_copy
from fisher_gym.core.problem import Info, Knows, Problem
from fisher_gym.core.registry import problem_under


class Policy(ABC):
    """A rule that sets prices for a batch of episodes at once.

    Args:
        env: An env of any kind, single or vector, whose market the policy will price. `compare`
            and `tune` hand a class a plain env of its own, which draws training buyers.

    Attributes:
        knows: What `setting` and `info` hold. Every policy gets the observation and the public
            constants; `"purchases"` adds the last step's prices and purchase, `"past buyers"`
            the last buyer as well, and `"distribution"` the law of the buyers. It does not
            limit the constructor's env.
        parameters: The constructor's keywords that `tune` searches, each with the positive range
            that it covers on a log scale.
        learned: Whether the policy was fitted to its env. `predict` then refuses an episode that
            starts from another state, where a formula would still hold.
        applies_to: The id of the only env that the policy fits, if there is one.
        setting: The constants that the policy is told.
    """

    knows: Knows = "observation"
    parameters: ClassVar[Mapping[str, tuple[float, float]]] = {}
    learned: ClassVar[bool] = False
    applies_to: ClassVar[str | None] = None
    setting: Any

    def __init__(self, env: Any) -> None:
        if self.knows not in get_args(Knows):
            mistake = unknown("value", self.knows, get_args(Knows))
            raise ValueError(f"{type(self).__name__}.knows: {mistake}")
        problem = private_copy(problem_under(env))
        if self.applies_to not in (None, problem.env_id):
            raise ValueError(
                f"{type(self).__name__} is a policy for {self.applies_to}, not {problem.env_id}."
            )
        self.setting = problem.setting(self.knows)
        self._predictor = Predictor(problem)

    def for_problem(self, problem: Problem) -> "Policy":
        """Return the policy to score on a problem, or refuse one that it was not made for."""
        if not self.setting.matches(problem.setting(self.knows)):
            raise ValueError(
                f"This {type(self).__name__} was made for another market or horizon. Pass the "
                "keywords of its env too, or pass its class, or a functools.partial of its class."
            )
        return self

    def start(self, episodes: int) -> None:  # noqa: B027
        """Begin a batch of episodes. A policy with a memory makes all of it afresh here."""

    @abstractmethod
    def price(self, observation: Floats, info: Info) -> Floats:
        """Return a row of prices for each row of `observation`.

        `info` holds what the policy knows of the last step, a row per episode. It is empty at
        the first step.
        """

    @property
    def floats_per_episode(self) -> int:
        """Roughly how many numbers the policy keeps per episode, if many. It bounds the batch."""
        return 0

    @property
    def floats_per_decision(self) -> int:
        """Roughly how many numbers a decision touches. It sets how many episodes tuning plays."""
        return self.floats_per_episode

    def caveats(self) -> list[str]:
        """Return what a reader of this policy's scores must know, each to follow its label."""
        return []

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        info: Info | None = None,
    ) -> tuple[Any, None]:
        """Return the action for one observation or a batch, as an SB3 model does.

        A new episode is recognised by the step count in its observation. A policy that knows
        purchases reads them from the fall in stock, or from `info`, the last that the env gave.
        """
        return self._predictor(self, observation, info), None
