"""What an online allocation problem gives the envs, the evaluation loop and the reports."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import gymnasium as gym
import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.core.columns import CLOCK
from fisher_gym.core.formatting import counted
from fisher_gym.core.jumps import Jumps
from fisher_gym.core.recorder import Recorder, Tracer
from fisher_gym.core.scaling import Scaling
from fisher_gym.core.simulator import Simulator
from fisher_gym.core.solution import Solution

Knows = Literal["observation", "purchases", "past buyers", "distribution"]
Info = Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Setting:
    """What a policy is told before an episode starts. Each problem adds its own constants."""

    n: int

    def matches(self, other: "Setting") -> bool:
        """Return whether a policy made for this setting can act in the other."""
        return type(self) is type(other) and self.n == other.n

    def check_start(self, observation: Floats) -> None:
        """Refuse first observations that show the env to be another than this setting's."""

    def steps_taken(self, observation: Floats) -> Floats:
        """Return how many steps led to each observation."""
        return observation[:, CLOCK]

    def infer_info(self, before: Floats, action: Floats, after: Floats) -> Info:
        """Return what a policy that knows purchases is told of a step, from observations alone."""
        return {}


class PenaltyRate(NamedTuple):
    """A problem whose `shortfall` is `regret + multiplier · unit · cost`, and the usual one."""

    multiplier: float
    unit: float
    default: float


class Problem(ABC):
    """One configured problem. Its constructor takes the env's keywords, `market` among them.

    Attributes:
        env_id: The id of the plain env.
        horizon_keyword: The keyword that sets `n`.
        step_noun: What `n` counts.
        default_policies: What `compare` runs when it is given none.
        rank_by: The score that ranks policies. Lower is better.
        reported: The scores that a short table shows.
        everyday: The shares that `scores` adds, given the totals of an `everyday_recorder`.
        told: The `info` keys that a policy is handed, by what it knows.
        setting_class: The class of its setting, if `scaling_class` can be made from that alone.
            A saved agent then holds the setting, and acts without its market.
        suite: The frozen presets that `suite` runs, each with its horizon.
        glossary: What a report says of the scores, and `paths_legend` of an episode's paths.
        market_fields: The market's fields that commands take beside the env's keywords.
        replay: Whether arrivals come in their recorded order, by the keyword of that name.
        market: The instance, with a `name`.
        forecast: The instance that policies believe in, if it is not the `market`.
        n: The most arrivals in an episode.
        names: The name of each resource.
        fields: The `info` keys in the frame's order, each with its width (`None` for a number).
        revealed: The `fields` that `revealing` adds.
    """

    env_id: ClassVar[str]
    horizon_keyword: ClassVar[str] = "horizon"
    step_noun: ClassVar[str] = "step"
    default_policies: tuple[str, ...]
    rank_by: ClassVar[str] = "regret"
    reported: tuple[str, ...] = ("return", "regret")
    everyday: tuple[str, ...] = ()
    told: ClassVar[Mapping[Knows, tuple[str, ...]]] = {}
    setting_class: ClassVar[type[Setting] | None] = None
    scaling_class: ClassVar[type[Scaling]]
    suite: ClassVar[Mapping[str, int]] = {}
    glossary: str = ""
    paths_legend: ClassVar[str] = ""
    market_fields: ClassVar[tuple[str, ...]] = ()

    replay: bool = False
    market: Any
    forecast: Any = None
    n: int
    names: tuple[str, ...]
    fields: dict[str, int | None]
    revealed: Mapping[str, int | None] = {}
    observation_space: gym.spaces.Box
    action_space: gym.Space[Any]

    @abstractmethod
    def simulator(self, batch: int, split: str) -> Simulator:
        """Return a simulator of `batch` episodes, none of them started."""

    @abstractmethod
    def setting(self, knows: Knows) -> Setting:
        """Return what a policy that knows this much is told in advance."""

    @abstractmethod
    def scaling(self) -> Scaling:
        """Return the transforms that shape this problem for neural agents."""

    @abstractmethod
    def optimum(self, keys: Keys) -> Floats:
        """Return the offline benchmark of the episodes with these keys."""

    @abstractmethod
    def scores(self, totals: Info, observation: Floats, optimum: Floats) -> dict[str, Any]:
        """Return each episode's scores from its summed `reward` and `info` and last observation.

        A score with a column per resource is reported as the norm of its mean over episodes, and
        a boolean one as a probability.
        """

    def tallies(self, frame: Floats) -> Info:
        """Return a step's amounts that `scores` needs summed, beside those in its `info`."""
        return {}

    def everyday_recorder(self) -> Recorder | None:
        """Return a new recorder of the totals behind the `everyday` scores, if there are any."""
        return None

    def tracer(self) -> Tracer | None:
        """Return a new recorder of each arrival, if a trace is to show more than each step."""
        return None

    @abstractmethod
    def paths(self, observations: Floats, infos: Info) -> dict[str, Floats]:
        """Return the series to draw of one episode, by title, each with a row per step."""

    def points(self, clock: Floats, series: dict[str, Floats]) -> tuple[Floats, dict[str, Floats]]:
        """Return the points to join, given `paths` at the end of some steps. NaN leaves a gap."""
        return clock, series

    def delivery_times(self) -> Sequence[int]:
        """Return when more stock arrives, which pictures mark."""
        return ()

    def circumstances(self) -> list[str]:
        """Return plain sentences on the conditions of the sale, for the opening of a report."""
        return []

    @abstractmethod
    def keywords(self) -> dict[str, Any]:
        """Return the keywords that make this problem again, in JSON's types."""

    @classmethod
    def with_market_fields(cls, keywords: dict[str, Any]) -> dict[str, Any]:
        """Return a command's keywords, with any `market_fields` put into the market."""
        return keywords

    @classmethod
    def solve(cls, keywords: dict[str, Any]) -> Solution:
        """Return the offline solution that `fisher-gym solve` prints for these keywords."""
        raise ValueError(f"{cls.env_id} has no offline program to print. Use compare.")

    def shown_keywords(self) -> dict[str, Any]:
        """Return the settings that a result's heading shows, where they are not the defaults."""
        return self.keywords()

    def horizon_text(self) -> str:
        """Return the length of an episode, in words such as "200 buyers"."""
        return counted(self.n, self.step_noun)

    @classmethod
    def at_horizon(cls, keywords: dict[str, Any], n: int) -> dict[str, Any]:
        """Return the keywords that `scale` was given, for one of its horizons."""
        if cls.horizon_keyword in keywords:
            raise ValueError(
                f"scale sets {cls.horizon_keyword} itself. Give the values as horizons."
            )
        return keywords | {cls.horizon_keyword: n}

    def shortened_keywords(self, n: int) -> dict[str, Any]:
        """Return the keywords to change for `n` steps, with the same supply per step."""
        changes: dict[str, Any] = {self.horizon_keyword: n}
        if (capacity := self.keywords().get("capacity")) is not None:
            changes["capacity"] = np.multiply(capacity, n / self.n)
        return changes

    def unseen_keywords(self) -> dict[str, Any]:
        """Return the keywords to change for tuning and training, which must not see the test."""
        return {"replay": False} if self.replay else {}

    @property
    def only_hindsight(self) -> bool:
        """Whether the only arrivals to tune on are the very rows that are scored."""
        return self.replay

    def penalty_rate(self) -> PenaltyRate | None:
        """Return how overuse is charged, if a report can vary that."""
        return None

    def jumps(self) -> Jumps | None:
        """Return how far single arrivals move a score, if a market can make a few of them large."""
        return None

    def one_overuse(self) -> float:
        """Return the most that one arrival is taken to oversell: 0 if none can, NaN if unknown."""
        return np.nan

    def check_scorable(self) -> None:  # noqa: B027
        """Refuse episodes whose `optimum` is out of reach, before any work is spent on them."""

    def notes(self) -> list[str]:
        """Return what a reader must know to trust a comparison on this problem."""
        return []

    def revealing(self) -> "Problem":
        """Return this problem with the `info` that a policy that knows past buyers needs."""
        other = copy.copy(self)
        other.fields = {**self.fields, **self.revealed}
        vars(other).pop("columns", None)
        return other

    @property
    def most_steps(self) -> int:
        """The most actions that an episode takes. It is less than `n` if one serves several."""
        return self.n

    @property
    def deterministic(self) -> bool:
        """Whether every episode brings the same arrivals."""
        return False

    @cached_property
    def columns(self) -> dict[str, int | slice]:
        """Where each `info` key lies in a frame, whose first column is the reward."""
        columns: dict[str, int | slice] = {}
        start = 1
        for name, width in self.fields.items():
            columns[name] = start if width is None else slice(start, start + width)
            start += width or 1
        return columns

    @property
    def frame_width(self) -> int:
        """The number of columns in a frame."""
        return 1 + sum(width or 1 for width in self.fields.values())

    @property
    def action_shape(self) -> tuple[int, ...]:
        """The shape of one action: empty for a discrete choice."""
        return self.action_space.shape or ()

    def info(self, frame: Floats) -> dict[str, Floats]:
        """Return views of a batch's frame, by `info` key."""
        return {name: frame[:, column] for name, column in self.columns.items()}


def box(low: Any, high: Any) -> gym.spaces.Box:
    """Return a float64 box."""
    return gym.spaces.Box(np.asarray(low, float), np.asarray(high, float), dtype=np.float64)
