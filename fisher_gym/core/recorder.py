"""What follows a batch of episodes as it is played, to keep more than the sums of its steps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from fisher_gym.core.arrays import Floats


class Recorder(ABC):
    """Follows one batch at a time, whose rows all start together.

    Attributes:
        floats_per_episode: About how many numbers it holds for each row, which limits a batch.
    """

    floats_per_episode: int

    @abstractmethod
    def start(self, simulator: Any) -> None:
        """Begin to follow a simulator that has just been reset."""

    def after_step(self) -> None:  # noqa: B027
        """Take in the step that the simulator has just made."""

    @abstractmethod
    def result(self) -> Mapping[str, Floats]:
        """Return arrays with a row per episode, once all have ended."""


class Tracer(Recorder):
    """A recorder whose arrays have an entry for each of `n` arrivals on their second axis.

    Attributes:
        labels: The names along the third axis, for the arrays that have one.
    """

    labels: Mapping[str, Sequence[Any]]
