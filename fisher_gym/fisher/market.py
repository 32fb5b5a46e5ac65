"""A market: its goods, their supply, and where its buyers come from."""

import copy
import hashlib
import reprlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fisher_gym.core import tables
from fisher_gym.core.arrays import Floats, is_sparse
from fisher_gym.core.calendar import Dates, period_lengths
from fisher_gym.core.errors import UnknownKeywordError
from fisher_gym.core.formatting import counted
from fisher_gym.core.instance import Fields, Instance
from fisher_gym.core.limits import check_table_size
from fisher_gym.core.tables.how import second_table
from fisher_gym.core.validation import (
    Axis,
    checked_amounts,
    checked_weights,
    distinct_names,
    listed_names,
)
from fisher_gym.fisher.arrivals import Arrivals, Finite, Independent, Replay, Sampled, Sampler
from fisher_gym.fisher.arrivals.marginals import Uniform
from fisher_gym.fisher.columns import BUDGET, UTILITIES
from fisher_gym.fisher.presets import PRESETS
from fisher_gym.fisher.utility import named_utility
from fisher_gym.fisher.valuations import checked_utilities, with_labels

if TYPE_CHECKING:
    from fisher_gym.fisher.fitting.report import FitReport


class Market(Instance):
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
        arrival_dates: Each row's date, for a replay whose prices follow the calendar.
        utility: `"linear"`, `"quasi-linear"`, `"cobb-douglas"`, `"leontief"` or `"ces"`.
        rho: The exponent of `"ces"`.
        name: What tables and reports call the market.
    """

    presets = PRESETS
    table_reader = "fisher_gym.fisher.market_table:table_fields"
    row_names = "buyers"
    arrivals: Arrivals
    counts: Floats | None = None
    buyers: tuple[str, ...] | None = None
    fit_report: "FitReport | None" = None
    _probabilities: Floats | None = None
    _dates = Dates()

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
        arrival_dates: Any = None,
        utility: str = "linear",
        rho: float | None = None,
        name: str = "custom",
    ) -> None:
        given = with_labels(
            {"utilities": utilities, "budgets": budgets, "supply": supply, "counts": counts}
            | {"probabilities": probabilities, "buyers": listed_names("buyer", buyers)}
            | {"goods": listed_names("good", goods), "arrival_dates": arrival_dates}
        )
        self.buyers, goods = listed_names("buyer", given.get("buyers")), given.get("goods")
        u = checked_utilities(given.get("utilities"), self.buyers, goods)
        w = checked_amounts("budgets", given.get("budgets", 1.0), u.shape[0], "buyer", self.buyers)
        rows = Axis("buyer", len(w), self.buyers)
        q, self.counts = checked_weights(given.get("probabilities"), given.get("counts"), rows)
        self._probabilities = q
        if (dates := given.get("arrival_dates")) is not None:
            self._dates = dates if isinstance(dates, Dates) else tables.listed_dates(dates, len(w))
        mixes = self._row_counts(len(w))[None] if q is None else q
        self._describe(self._arrivals(w, u, mixes), given.get("supply"), goods, utility, rho, name)

    def _arrivals(self, w: Floats, u: Any, mixes: Floats) -> Arrivals:
        check_table_size(*u.shape)
        return Finite(np.column_stack([w, u.toarray() if is_sparse(u) else u]), mixes)

    def _describe(
        self,
        arrivals: Arrivals,
        supply: Any = 1.0,
        goods: Sequence[str] | None = None,
        utility: str = "linear",
        rho: float | None = None,
        name: str = "custom",
    ) -> Self:
        self.goods = distinct_names("good", goods, arrivals.m)
        names = None if goods is None else self.goods
        self.supply = checked_amounts("supply", supply, arrivals.m, "good", names)
        self.utility_function = named_utility(utility, rho)
        self.arrivals, self.utility, self.rho, self.name = arrivals, utility, rho, str(name)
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
    def fit(
        cls,
        prices: Any,
        purchases: Any = None,
        supply: Any = 1.0,
        buyers: Any = None,
        *,
        stock: Any = None,
        utility: str = "linear",
        rho: float | None = None,
        whole_units: bool = False,
        budget: float | None = None,
        seed: int = 0,
        name: str = "fitted",
        **how: Any,
    ) -> Self:
        """Return a market whose buyers behave as those in a log did.

        Its `fit_report` says how well it predicts held-out records, and which goods are in doubt.

        Args:
            prices: A row per record and a column per good, with NaN for a good that was not on
                offer; or one price per good. Without `purchases`, the whole log, as a file or a
                DataFrame.
            purchases: What was taken, laid out alike. DataFrames are matched by their labels.
            supply: Each good's supply per buyer, or one for all. It plays no part in the fit.
            buyers: How many buyers each record stands for, or one number for all. It is 1 by
                default, unless a whole log has a column for it, which this may name.
            stock: What was on hand before each record, laid out like `prices`.
            utility: The buyers' utility function, as for `Market`.
            rho: The exponent of `"ces"`.
            whole_units: Whether buyers could take whole units only.
            budget: The mean budget of quasi-linear buyers, which their totals do not show.
            seed: The seed of the tastes that are drawn, and of the records that are held out.
            name: What tables and reports call the market.
            **how: How to read a whole log, as for `load`. For arrays, `goods` names the columns.
        """
        from fisher_gym.fisher.fitting.fit import assumptions, fit, given_log  # it needs pandas

        assumed = assumptions(named_utility(utility, rho), whole_units, budget)
        fields, report = fit(
            given_log(prices, purchases, buyers, stock, how), assumed, supply, seed
        )
        market = cls(**fields, utility=utility, rho=rho, name=name)
        market.fit_report = report
        return market

    @classmethod
    def _with_options(cls, source: Any, how: Fields) -> tuple[Any, Fields]:
        if is_sparse(source):
            source = {"utilities": source}
        if how and isinstance(source, Mapping) and is_sparse(source.get("utilities")):
            from fisher_gym.fisher.matrix_file import array_fields

            return array_fields(source, how), {}
        return source, how

    @classmethod
    def _of(cls, fields: Fields) -> Self:
        utilities = fields.get("utilities")
        if isinstance(utilities, list) and utilities and isinstance(utilities[0], Uniform):
            return cls.from_distributions(**fields)  # a continuous preset
        return super()._of(fields)

    def _contents(self, stored: Fields) -> str:
        goods = f"{counted(len(self.goods), 'good')} {reprlib.repr(self.goods)}"
        return f"{counted(len(self.budgets), 'buyer')}, {goods}, {self.utility} utilities"

    def _fields(self) -> Fields:
        q = self._probabilities
        return {
            "name": self.name,
            "utility": self.utility,
            "rho": self.rho,
            "goods": self.goods,
            "supply": self.supply,
            "buyers": self.buyers,
            "arrival_dates": self._dates.saved(),
            "budgets": self.budgets,
            "probabilities": q if q is None or len(q) > 1 else q[0],
            "counts": self.counts,
            "utilities": self.utilities,
        }

    def recorded(self) -> str | Fields:
        """Return what results keep of the market. For buyers from code, that is a fingerprint."""
        if self._dates.asked:
            return self.anonymous().recorded()
        return super().recorded() if self.preset or self.finite else self.fingerprint()

    def anonymous(self) -> Self:
        """Return the same market without its buyers' names and dates."""
        other = copy.copy(super().anonymous())
        vars(other).pop("_dates", None)
        return other

    def fingerprint(self) -> str:
        """Return a short text that differs between markets, by their numbers and not by name."""
        if self.finite:
            return super().fingerprint()
        buyers = self.arrivals.buyers(np.zeros(1, np.uint64), 0, 64, 64)
        utility = self.utility_function
        supply = utility.with_money(self.supply, np.inf)
        numbers = np.array([*buyers.flat, *supply, self.arrivals.max_budget, utility.rho])
        digest = hashlib.sha256(numbers.astype(np.float32).tobytes()).hexdigest()[:12]
        return f"<{len(self.goods)} goods with buyers from code, {digest}>"

    def replace(self, **changes: Any) -> "Market":
        """Return the same buyers with another `supply`, `goods`, `utility`, `rho` or `name`."""
        if fixed := changes.keys() - {"supply", "goods", "utility", "rho", "name"}:
            raise UnknownKeywordError(
                f"replace cannot change {min(fixed)!r}. It keeps the buyers, and takes supply, "
                "goods, utility, rho and name. For other buyers, make a new Market."
            )
        kept: dict[str, Any] = {"supply": self.supply, "goods": self.goods, "name": self.name}
        if "utility" not in changes:
            kept |= {"utility": self.utility, "rho": self.rho}
        return copy.copy(self)._describe(self.arrivals, **kept | changes)

    def replayed(self) -> Replay:
        """Return the rows as arrivals in their recorded order."""
        table = self._finite().table
        counts = self._row_counts(len(table))
        if self._probabilities is not None or (counts % 1).any() or counts.max() > 2**40:
            raise ValueError(
                f"Replay serves recorded buyers, but market {self.name!r} weights its rows. "
                "Give it a row per buyer, or whole counts, and no probabilities."
            )
        return Replay(table, counts)

    def buyers_by(self, period: str) -> list[int]:
        """Return how many of the recorded buyers came in each day, week, month, quarter or year."""
        if (days := self._dates.days) is None:
            raise ValueError(
                self._dates.fault
                or f"Market {self.name!r} has no dates. Give a table with a column of them, or "
                f"list each {period}'s number of buyers as the price_period."
            )
        return period_lengths(days, self._row_counts(len(days)), period)

    @property
    def finite(self) -> bool:
        """Whether there are finitely many buyer types."""
        return isinstance(self.arrivals, Finite)

    @property
    def budgets(self) -> Floats:
        """Each type's budget."""
        return self._finite().table[:, BUDGET]

    @property
    def utilities(self) -> Floats:
        """Each type's utilities."""
        return self._finite().table[:, UTILITIES]

    @property
    def probabilities(self) -> Floats:
        """Each type's chance to be the next buyer, averaged over the episode."""
        return self._finite().q

    def _row_counts(self, rows: int) -> Floats:
        return np.ones(rows) if self.counts is None else self.counts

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


def load_markets(
    market: Any, forecast: Any, read: Mapping[str, Any] | None, dated: bool = False
) -> tuple[Market, Market | None]:
    """Return an env's market and its forecast, if it has one, by the options in `read`."""
    how = dict(read or {})
    if dated and Market.is_table(market):
        how.setdefault("date", True)  # which has the reader find the column
    own = {} if forecast is None else how.pop("forecast", {})
    loaded = Market.load(market, **how)
    if forecast is None:
        return loaded, None
    with second_table("forecast"):
        return loaded, Market.load(forecast, **(how | own if Market.is_table(forecast) else own))
