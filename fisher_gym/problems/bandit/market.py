"""The arms of a bandit and their presets."""

from typing import Any

from fisher_gym.core.instance import Fields
from fisher_gym.core.limits import count, flag
from fisher_gym.core.validation import Axis, checked_amounts, checked_columns, distinct_names
from fisher_gym.problems.resources import ResourceMarket

MAX_ARMS, MAX_COLUMNS = 2_000, 100


def _default() -> Fields:
    """The arm with the best reward is the first to run the stock down."""
    return {
        "rewards": [0.9, 0.7, 0.6, 0.5, 0.3, 0.2],
        "consumption": [[0.9, 0.8], [0.5, 0.1], [0.1, 0.6], [0.6, 0.6], [0.4, 0.3], [0.1, 0.5]],
        "supply": [0.25, 0.25],
        "shuffle": True,
    }


def _separated() -> Fields:
    """Gaps so wide that the optimal arms can be proved so within a few thousand pulls."""
    rewards, consumption = [1.0, 0.4, 0.05], [0.9, 0.05, 0.9]
    return {"rewards": rewards, "consumption": consumption, "supply": 0.55, "shuffle": True}


def _parties() -> Fields:
    """The arms that give the most in all give the third party almost nothing."""
    return _default() | {
        "rewards": [
            [0.9, 0.8, 0.1],
            [0.9, 0.2, 0.0],
            [0.2, 0.9, 0.0],
            [0.3, 0.3, 0.3],
            [0.0, 0.1, 0.7],
            [0.1, 0.0, 0.4],
        ],
        "weights": [2.0, 1.0, 1.0],
    }


class Arms(ResourceMarket):
    """Each arm's chance of paying each party a unit, and of using a unit of each resource."""

    presets = {"default": _default, "separated": _separated, "parties": _parties}  # noqa: RUF012
    table_reader = "fisher_gym.problems.bandit.tables:arm_fields"
    row_names = "arms"

    def __init__(
        self,
        rewards: Any,
        consumption: Any,
        supply: Any = None,
        weights: Any = 1.0,
        shuffle: bool = False,
        arms: Any = None,
        parties: Any = None,
        resources: Any = None,
        name: str = "arms",
    ) -> None:
        self.name, self.shuffle = str(name), flag("shuffle", shuffle)
        self.rewards = checked_columns("rewards", rewards, Axis("arm"), "party", most=1)
        size, p = self.rewards.shape
        self.consumption = checked_columns(
            "consumption", consumption, Axis("arm", size), "resource", 1
        )
        m = self.consumption.shape[1]
        count("The number of arms", size, MAX_ARMS)
        count("The number of parties and resources", p + m, MAX_COLUMNS)
        self.arms = distinct_names("arm", arms, size)
        self.parties = distinct_names("party", parties, p)
        self.resources = distinct_names("resource", resources, m)
        self.weights = checked_amounts("weights", weights, p, "party", self.parties)
        self.supply = self.amounts("supply", supply)
        if not self.rewards.any():
            raise ValueError("Every reward is 0. Give some arm a positive one.")
