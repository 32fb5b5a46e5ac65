"""A family: a law over problems."""

import functools
import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Ints
from fisher_gym.core.errors import check_keywords, unknown
from fisher_gym.core.limits import MAX_GOODS, count
from fisher_gym.core.streams import split_number
from fisher_gym.family import field, five, mixed
from fisher_gym.family.mixed import Drawn
from fisher_gym.family.subsets import Subsets
from fisher_gym.fisher.conditions.keywords import is_list
from fisher_gym.fisher.market import Market
from fisher_gym.fisher.plans import Plan
from fisher_gym.fisher.problem import FisherProblem
from fisher_gym.fisher.setting import DEFAULT_BUYERS

PROBLEMS_PER_SPLIT = 1 << 52
_SAMPLED = 200  # problems of a function, from which its most goods are read
_CONDITIONS = {"price_period", "deliveries", "shelf_life"}


class Family:
    """A law over problems, each a market with its env keywords. `load` and `from_table` make one.

    Attributes:
        name: What tables and reports call the family.
        most_goods: The most goods that a problem has.
        size: The number of problems, if they are a list.
        test_only: Whether the family is kept for testing, so that `train` refuses it.
        joint_plan: Plans many problems at once, if their shapes are fixed.
    """

    def __init__(
        self,
        draw: Callable[[str, int], Drawn],
        name: str,
        most_goods: int,
        size: int | None = None,
        test_only: bool = False,
        joint_plan: Callable[[str, Ints], Plan] | None = None,
    ) -> None:
        self._draw, self.name, self.size = draw, name, size
        self.most_goods = count("most_goods", most_goods, MAX_GOODS)
        self.test_only, self.joint_plan = test_only, joint_plan

    @classmethod
    def load(cls, source: Any, most_goods: int | None = None) -> "Family":
        """Return the family of a name, a list of markets, a function or a table's path.

        Args:
            source: A list holds markets in any form, or `(market, keywords)` pairs. A function
                takes a NumPy generator and returns one of those.
            most_goods: For a function, the most goods that it can return. By default it is the
                most among its first 200 training problems.
        """
        if isinstance(source, Family):
            return source
        if isinstance(source, str) and source in _NAMED:
            return _NAMED[source]
        if isinstance(source, str | os.PathLike):
            if not Path(source).suffix and not Path(source).exists():
                raise ValueError(
                    f"{unknown('family', str(source), _NAMED)} Or give a table's path."
                )
            return cls.from_table(source)
        if isinstance(source, Mapping) and "table" in source:
            return cls.from_table(**source)
        if callable(source):
            draw = functools.partial(_called, source)
            if most_goods is None:
                most_goods = max(len(draw("train", i)[0].goods) for i in range(_SAMPLED))
            return cls(draw, getattr(source, "__name__", "function"), most_goods)
        if not isinstance(source, Sequence) or not source:
            raise ValueError(
                f"A family is one of {', '.join(_NAMED)}, a list of one or more markets, or a "
                "function that returns a market. For a table, use Family.from_table."
            )
        problems = [_with_keywords(entry) for entry in source]
        most_goods = max(len(market.goods) for market, _ in problems)
        return cls(functools.partial(_listed, problems), "list", most_goods, len(problems))

    @classmethod
    def from_table(
        cls, table: Any, goods: Any = (2, 32), n_buyers: Any = (20, 2000), **how: Any
    ) -> "Family":
        """Return the family of random subsets of a table's goods. Its splits share no buyer.

        Args:
            table: A market with a table of buyers, in any form. A fifth of its rows go to the
                test split, a fifth to validation and the rest to training.
            goods: The least and the most goods in a problem, or one number.
            n_buyers: The same for the length of an episode.
            **how: How to read the table, as for `Market.load`.
        """
        subsets = Subsets(Market.load(table, **how), goods, n_buyers)
        return cls(subsets, subsets.market.name, max(subsets.goods))

    def problem(self, number: int, split: str = "train") -> Drawn:
        """Return a problem's market and keywords, as `compare(market=market, **keywords)` takes.

        It is a pure function of the family, the split and the number. A list starts again after
        its last market, and has the same markets in every split.
        """
        split_number(split)
        number = count("The problem's number", number, PROBLEMS_PER_SPLIT, least=0)
        market, keywords = self._draw(split, number)
        if len(market.goods) > self.most_goods:
            raise ValueError(
                f"Problem {number} of {self.name!r} has {len(market.goods)} goods, but the family "
                f"was taken to have at most {self.most_goods}. Give the true number, as in "
                "Family.load(function, most_goods=...)."
            )
        return market, dict(keywords)

    def recorded(self) -> Any:
        """Return what `load` takes to make the family again, in JSON's types, unless it is code."""
        if self._named:
            return self.name
        if isinstance(draw := self._draw, Subsets):
            sizes = {"goods": list(draw.goods), "n_buyers": list(draw.n_buyers)}
            return {"table": draw.market.recorded(), **sizes}
        if self.size is None:
            return self.fingerprint()
        recorded = [_recorded(*self.problem(i)) for i in range(self.size)]
        return [[keywords.pop("market"), keywords] for keywords in recorded]

    def fingerprint(self) -> str:
        """Return a short text that tells families apart, and holds none of their numbers."""
        if self._named:
            return self.name
        problems = [self.problem(i) for i in range(self.size or 8)]
        marks = [_marks(*problem) for problem in problems]
        return f"<family {hashlib.sha256(json.dumps(marks).encode()).hexdigest()[:16]}>"

    @property
    def _named(self) -> bool:
        return self.name in _NAMED and self._draw is _NAMED[self.name]._draw

    def __repr__(self) -> str:
        return f"<Family {self.name!r}: up to {self.most_goods} goods>"


def _with_keywords(entry: Any) -> Drawn:
    """Return a market, or a `(market, keywords)` pair, as a pair that has `n_buyers`."""
    paired = isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[1], Mapping)
    market, keywords = (entry[0], dict(entry[1])) if paired else (entry, {})
    check_keywords(FisherProblem, keywords, "keyword")
    if keywords.get("replay") or keywords.get("reveal_buyer"):
        raise ValueError("A family draws its buyers and hides them: no replay or reveal_buyer.")
    market = Market.load(market, **keywords.pop("read", {}))
    return market, {"n_buyers": DEFAULT_BUYERS} | keywords


def _called(function: Callable[[np.random.Generator], Any], split: str, number: int) -> Drawn:
    return _with_keywords(function(np.random.default_rng([split_number(split), number])))


def _listed(problems: list[Drawn], split: str, number: int) -> Drawn:
    return problems[number % len(problems)]


def _recorded(market: Market, keywords: dict[str, Any]) -> dict[str, Any]:
    everything = FisherProblem(market, **keywords).keywords()
    opening = ["capacity"] if "deliveries" in keywords else []  # a number of lots sets it too
    return {key: everything[key] for key in ("market", *keywords, *opening) if key in everything}


def _marks(market: Market, keywords: dict[str, Any]) -> list[Any]:
    if set(keywords) & _CONDITIONS or is_list(keywords["n_buyers"]):
        return [market.fingerprint(), FisherProblem(market, **keywords).conditions]
    return [market.fingerprint(), keywords["n_buyers"]]


_NAMED = {
    "five-v1": Family(five.five, "five-v1", five.GOODS, joint_plan=five.five_plan),
    "mixed-v1": Family(mixed.mixed, "mixed-v1", 32),
    "field-v1": Family(field.field, "field-v1", 32),
    "shifted-v1": Family(mixed.shifted, "shifted-v1", 100, test_only=True),
}
