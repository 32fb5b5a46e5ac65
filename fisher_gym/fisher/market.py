"""A market: its goods, their supply, and where its buyers come from."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.read_only import ReadOnly
from fisher_gym.core.sources import source_fields
from fisher_gym.fisher.arrivals import Arrivals, Finite, Independent, Replay, Sampled, Sampler
from fisher_gym.fisher.labels import with_labels
from fisher_gym.fisher.utility import exponent
from fisher_gym.fisher.validation import (
    checked_amounts,
    checked_counts,
    checked_probabilities,
    checked_utilities,
)


class Market(ReadOnly):
    """Goods and the buyers who come for them.

    Args:
        utilities: A row per buyer type and a column per good. A DataFrame is read as a table.
        budgets: Each type's budget, or one for all; 1 by default.
        supply: Each good's supply per buyer, or one for all.
        probabilities: Each type's chance to be the next buyer; equal by default. With several
            rows, the mix moves linearly through them over the episode.
        counts: In place of `probabilities`, how many buyers each row stands for.
        goods: The goods' names.
        buyers: The rows' names.
        utility: `"linear"`, `"cobb-douglas"`, `"leontief"` or `"ces"`.
        rho: The exponent of `"ces"`.
        name: What tables and reports call the market.
    """

    arrivals: Arrivals
    counts: Floats | None = None
    buyers: tuple[str, ...] | None = None
    _probabilities: Floats | None = None

    def __init__(
        self,
        *,
        utilities: Any,
        budgets: Any = None,
        supply: Any = 1.0,
        probabilities: Any = None,
        counts: Any = None,
        goods: Sequence[str] | None = None,
        buyers: Sequence[str] | None = None,
        utility: str = "linear",
        rho: float | None = None,
        name: str = "custom",
    ) -> None:
        given = with_labels(
            {"utilities": utilities, "budgets": budgets, "supply": supply, "counts": counts}
            | {"probabilities": probabilities, "buyers": _names("buyers", buyers)}
            | {"goods": _names("goods", goods)}
        )
        self.buyers, goods = (_names(key, given.get(key)) for key in ("buyers", "goods"))
        supply, probabilities, counts = map(given.get, ("supply", "probabilities", "counts"))
        u = checked_utilities(given.get("utilities"), self.buyers, goods)
        if self.buyers is not None and len(self.buyers) != len(u):
            raise ValueError(f"There are {len(self.buyers)} buyers' names for {len(u)} rows.")
        w = checked_amounts("budgets", given.get("budgets", 1.0), len(u), "buyer", self.buyers)
        if counts is not None:
            if probabilities is not None:
                raise ValueError("Give either probabilities or counts, not both.")
            self.counts = checked_counts(counts, len(u))
            mixes = self.counts[None]
        elif probabilities is not None:
            mixes = checked_probabilities(probabilities, len(u), self.buyers)
            self._probabilities = mixes.copy()
        else:
            mixes = np.ones((1, len(u)))
        self._describe(Finite(np.column_stack([w, u]), mixes), supply, goods, utility, rho, name)

    def _describe(
        self,
        arrivals: Arrivals,
        supply: Any = 1.0,
        goods: Sequence[str] | None = None,
        utility: str = "linear",
        rho: float | None = None,
        name: str = "custom",
    ) -> Self:
        names = _names("goods", goods)
        self.goods = tuple(f"good {j}" for j in range(arrivals.m)) if names is None else names
        if len(self.goods) != arrivals.m:
            raise ValueError(f"There are {len(self.goods)} goods' names for {arrivals.m} goods.")
        if twice := [good for good, times in Counter(self.goods).items() if times > 1]:
            raise ValueError(f"Two goods are named {twice[0]!r}. Give each its own name.")
        self.supply = checked_amounts("supply", supply, arrivals.m, "good", names).copy()
        self.exponent = exponent(utility, rho)
        self.arrivals, self.utility, self.rho, self.name = arrivals, utility, rho, name
        return self

    @classmethod
    def from_distributions(
        cls,
        *,
        utilities: Sequence[Any],
        budgets: Any = 1.0,
        max_budget: float | None = None,
        **description: Any,
    ) -> Self:
        """Return a market whose budgets and utilities are drawn independently.

        Args:
            utilities: For each good, a frozen SciPy distribution, a number, or a list of equally
                likely numbers.
            budgets: One of the same.
            max_budget: The cap on budgets, which an unbounded distribution needs.
            **description: `supply`, `goods`, `utility`, `rho` and `name`, as for `Market`.
        """
        if not isinstance(utilities, Sequence | np.ndarray):
            raise ValueError("utilities must list a distribution per good, as in [dist] * 5.")
        arrivals = Independent(budgets, utilities, max_budget)
        return cls.__new__(cls)._describe(arrivals, **description)

    @classmethod
    def from_sampler(
        cls, sampler: Sampler, *, mean_budget: float, max_budget: float, **description: Any
    ) -> Self:
        """Return a market whose buyers come from your own function.

        Args:
            sampler: `sampler(rng, size)` returns `size` budgets and `size` rows of utilities,
                with all its randomness from `rng`, a NumPy generator.
            mean_budget: The mean of the budgets, once capped.
            max_budget: The cap on budgets.
            **description: `supply`, `goods`, `utility`, `rho` and `name`, as for `Market`.
        """
        return cls.__new__(cls)._describe(Sampled(sampler, mean_budget, max_budget), **description)

    @classmethod
    def load(cls, source: Any) -> "Market":
        """Return the market of a preset's name, a file, a DataFrame or a plain dict."""
        from fisher_gym.fisher.presets import PRESETS

        if isinstance(source, Market):
            return source
        if isinstance(source, str) and source in PRESETS:
            return PRESETS[source]()
        from fisher_gym.fisher.market_file import checked_fields, read_fields, table_fields

        return cls(**source_fields(source, PRESETS, checked_fields, table_fields, read_fields))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the market to a JSON or TOML file, which `load` reads back exactly.

        It replaces a market's file, and any other file only with `overwrite`.
        """
        from fisher_gym.fisher.market_file import write_fields

        write_fields(self.to_dict(), path, overwrite)

    def to_dict(self) -> dict[str, Any]:
        """Return the plain dict of a market with finitely many types."""
        q = self._probabilities
        fields = {
            "name": self.name,
            "utility": self.utility,
            "rho": self.rho,
            "goods": self.goods,
            "supply": self.supply,
            "buyers": self.buyers,
            "budgets": self.budgets,
            "probabilities": q if q is None or len(q) > 1 else q[0],
            "counts": self.counts,
            "utilities": self.utilities,
        }
        return {key: np.asarray(v, object).tolist() for key, v in fields.items() if v is not None}

    def fingerprint(self) -> str:
        """Return a short text that differs between markets, by their numbers and not by name."""
        buyers = self.arrivals.buyers(np.zeros(1, np.uint64), 0, 64, 64)
        numbers = np.array([*buyers.flat, *self.supply, self.arrivals.max_budget, self.exponent])
        digest = hashlib.sha256(numbers.astype(np.float32).tobytes()).hexdigest()[:12]
        return f"<{len(self.goods)} goods with buyers from code, {digest}>"

    def replace(self, **changes: Any) -> "Market":
        """Return the same buyers with another `supply`, `goods`, `utility`, `rho` or `name`."""
        kept: dict[str, Any] = {"supply": self.supply, "goods": self.goods, "name": self.name}
        if "utility" not in changes:
            kept |= {"utility": self.utility, "rho": self.rho}
        other = self.__new__(type(self))
        other.__dict__.update(self.__dict__)
        return other._describe(self.arrivals, **kept | changes)

    def replayed(self) -> Replay:
        """Return the rows as arrivals in their recorded order."""
        table = self._finite().table
        counts = np.ones(len(table)) if self.counts is None else self.counts
        if self._probabilities is not None or (counts % 1).any() or counts.max() > 2**40:
            raise ValueError(
                f"Replay serves recorded buyers, but market {self.name!r} weights its rows. "
                "Give it a row per buyer, or whole counts, and no probabilities."
            )
        return Replay(table, counts.astype(np.int64))

    @property
    def finite(self) -> bool:
        """Whether there are finitely many buyer types."""
        return isinstance(self.arrivals, Finite)

    @property
    def budgets(self) -> Floats:
        """Each type's budget."""
        return self._finite().table[:, 0]

    @property
    def utilities(self) -> Floats:
        """Each type's utilities."""
        return self._finite().table[:, 1:]

    @property
    def probabilities(self) -> Floats:
        """Each type's chance to be the next buyer, averaged over the episode."""
        return self._finite().q

    def _finite(self) -> Finite:
        if not isinstance(self.arrivals, Finite):
            raise ValueError(
                f"Market {self.name!r} has continuous buyers, so it has no table of types to "
                "read, save, solve or replay."
            )
        return self.arrivals

    def __repr__(self) -> str:
        buyers = f"{len(self.budgets):,} types" if self.finite else "continuous buyers"
        return f"<Market {self.name!r}: {len(self.goods)} goods, {buyers}, {self.utility}>"


def _names(kind: str, names: Any) -> tuple[str, ...] | None:
    if isinstance(names, str) or not (names is None or hasattr(names, "__iter__")):
        raise ValueError(f"{kind} must be a list of names, not {names!r}.")
    return None if names is None else tuple(map(str, names))
