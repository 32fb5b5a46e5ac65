"""`FisherMarketFamily-v0` as a problem, which the envs of every interface play."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from fisher_gym.core.arrays import Ints
from fisher_gym.core.json_keywords import json_keywords
from fisher_gym.core.limits import MAX_CELLS, count
from fisher_gym.core.problem import Problem
from fisher_gym.family.family import Family
from fisher_gym.family.features import spaces
from fisher_gym.family.mixed import Drawn
from fisher_gym.family.simulator import FamilySimulator
from fisher_gym.fisher.columns import info_fields
from fisher_gym.fisher.plans import Plan
from fisher_gym.fisher.problem import FisherProblem
from fisher_gym.fisher.queue import LONGEST_RUN

_SAMPLE = 64
_FOR_LINEAR = {"whole_units", "deliveries", "shelf_life"}


class FamilyProblem(Problem):
    """`FisherMarket-v0` with a new market and horizon in every episode, drawn from a family.

    Write `G` for the most goods in the family. A market with fewer is padded at the end.

    Actions:
        `G` numbers from −1 to 1. Action `a` posts `pacing`'s price times `5ᵃ`. Padding is ignored.

    Observations:
        A float32 row of scale-free features for each of `G` goods. Column 0 is 1 for a good, and a
        row of padding is all 0. They show only the public constants and conditions, the stock, and
        past prices and purchases. Under `price_period`, they count a period's buyers as one.

    Rewards:
        Those of `FisherMarketScaled-v0`: the plain reward with less noise and the same best
        policy, in mean budgets. They read the hidden buyer, so they serve training only.

    Start and end:
        The split, the seed and the episode's number fix the problem and its buyers. An episode
        terminates after that problem's last buyer, and is never truncated.

    Info:
        That of `FisherMarket-v0`, in the market's own units, with `G` entries for the goods.

    Version:
        v0 is the first. Any change to the dynamics, rewards or features gets a new one.

    Args:
        family: A name, a `Family`, a list of markets, or a function from a generator to a market.
        n_buyers: If given, this replaces every problem's own. So do the rest. A `(low, high)` pair
            makes it uniform on that range, and hidden.
        penalty: The multiplier in the penalty rate.
        ties: The tie rule.
        stock: `"soft"` or `"hard"`.
        whole_units: Linear buyers take whole units only.
        price_period: How many buyers a price serves. A step then sums their rewards and purchases.
        deliveries: As for `FisherMarket-v0`. A number of equal lots suits a market of any size.
        shelf_life: How many buyers a lot serves before it expires.
    """

    env_id = "FisherMarketFamily-v0"
    horizon_keyword = "n_buyers"

    def __init__(
        self,
        family: Any = "mixed-v1",
        n_buyers: int | tuple[int, int] | None = None,
        penalty: float | None = None,
        ties: str | None = None,
        stock: str | None = None,
        whole_units: bool | None = None,
        price_period: Any = None,
        deliveries: Any = None,
        shelf_life: int | None = None,
    ) -> None:
        self.market = self.family = Family.load(family)
        given = {"n_buyers": n_buyers, "penalty": penalty, "ties": ties, "stock": stock}
        given |= {"whole_units": whole_units, "price_period": price_period}
        given |= {"deliveries": deliveries, "shelf_life": shelf_life}
        self._changes: dict[str, Any] = {
            key: value for key, value in given.items() if value is not None
        }
        self._listed: dict[int, Plan] = {}
        # A bad keyword is refused now. Some suit only linear buyers, so they take a sample.
        for number in range(_SAMPLE if _FOR_LINEAR & set(self._changes) else 1):
            self.member(number, "train")
        goods = self.family.most_goods
        self.fields = info_fields(goods, reveal_buyer=False)
        self.observation_space, self.action_space = spaces(goods)

    def drawn(self, number: int, split: str) -> Drawn:
        """Return a problem's market and keywords, with this env's in place of its own."""
        market, keywords = self.family.problem(number, split)
        return market, keywords | self._changes

    def member(self, number: int, split: str) -> FisherProblem:
        """Return one of the family's problems, under this env's keywords."""
        market, keywords = self.drawn(number, split)
        return FisherProblem(market, **keywords)

    def simulator(self, batch: int, split: str) -> FamilySimulator:
        batch = count("num_envs", batch, MAX_CELLS // (LONGEST_RUN * (1 + self.family.most_goods)))
        return FamilySimulator(self, self._plans, batch, split)

    def _plans(self, split: str, numbers: Ints) -> Iterator[tuple[Ints, Plan]]:
        """Yield places among `numbers`, with the plan that they play."""
        family = self.family
        if family.joint_plan and not self._changes:
            yield np.arange(len(numbers)), family.joint_plan(split, numbers)
        elif family.size:
            for number in np.unique(numbers % family.size).tolist():
                if number not in self._listed:
                    self._listed[number] = self.member(number, split).plan()
                yield np.flatnonzero(numbers % family.size == number), self._listed[number]
        else:
            for place, number in enumerate(numbers.tolist()):
                yield np.array([place]), self.member(number, split).plan()

    def keywords(self) -> dict[str, Any]:
        return {"family": self.family.recorded(), **json_keywords(self._changes)}

    def scaling(self) -> NoReturn:
        raise ValueError(f"{self.env_id} is shaped for neural agents already.")

    def _needs_one_market(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise ValueError(
            f"{self.env_id} has a new market in every episode. To score policies on a family, use "
            "suite(policies, family=...). To make one, give it a FisherMarket-v0 env."
        )

    setting = optimum = scores = paths = check_scorable = _needs_one_market
