"""How far a fitted market can be trusted."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.formatting import counted, printable
from fisher_gym.core.tables.cells import listed
from fisher_gym.fisher.fitting.budgets import Assumptions, lookers
from fisher_gym.fisher.fitting.buyers import HeldOut
from fisher_gym.fisher.fitting.log import Log

_FEW_BUYERS = 30  # a share is then known to about a fifth of itself
_STILL = 0.02  # a standard deviation of log prices
_FAR = 2.0  # a factor between a good's shares of the supply and of the sales
_SLIP = 20.0  # times the median spending, which a misplaced decimal point exceeds
_WEIGHTY = 0.05  # of all spending
_NO_ERROR = 1e-12
_GOODS_SHOWN = 40


@dataclass(frozen=True, eq=False, repr=False)
class FitReport:
    """What `Market.fit` learned from a log, and what it could not. Print it to read it.

    Attributes:
        records: How many records had buyers, and something on offer.
        buyers: How many buyers they stand for.
        held_out: How many of them were predicted by a fit to the rest.
        error: The squared error in the goods' shares of those records' spending.
        baseline_error: The same, for each good's mean share whatever the prices.
        margin: The half-width of a 95% interval for the difference between the two errors.
        goods: By good, its `buyers`, its `share` of spending, its usual `price`, the `spread` of
            its log price against the others', and any `doubt`.
        notes: Signs that the log has a slip, or does not suit the assumptions or the supply.
    """

    records: int
    buyers: float
    held_out: int
    error: float
    baseline_error: float
    margin: float
    goods: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def doubts(self) -> dict[str, str]:
        """The goods that the log says too little about, each with the reason."""
        return {str(good): doubt for good, doubt in self.goods["doubt"].items() if doubt}

    def __repr__(self) -> str:
        size = f"{counted(self.records, 'record')} of {counted(round(self.buyers), 'buyer')}"
        about = [f"Fitted to {size}.", self._prediction(), *self.notes]
        doubts = f"The log says too little about {counted(len(self.doubts), 'good')}."
        enough = f"{'Otherwise the' if self.notes else 'The'} log says enough about every good."
        about.append(doubts if self.doubts else enough)
        return "\n".join(textwrap.fill(text, 100) for text in about) + f"\n\n{self._table()}"

    def _prediction(self) -> str:
        if not self.held_out:
            return "The log is too short to hold records out, so the fit is untested."
        gain, margin = self.baseline_error - self.error, max(self.margin, _NO_ERROR)
        verdict = "better than" if gain > 0 else "worse than"
        if abs(gain) <= margin:
            verdict = "neither clearly better nor worse than"
        return (
            f"It predicts {counted(self.held_out, 'held-out record')} {verdict} mean shares that "
            f"ignore prices. The squared error in shares of spending is {self.error:.3g} against "
            f"{self.baseline_error:.3g}, and the 95% margin of the difference is {self.margin:.2g}."
        )

    def _table(self) -> str:
        goods = self.goods
        if len(goods) > _GOODS_SHOWN:
            goods = goods.sort_values("doubt", key=lambda doubt: doubt == "", kind="stable")
        shown = goods.head(_GOODS_SHOWN).rename(index=printable).rename_axis(None)
        formats = {"buyers": "{:,.0f}", "share": "{:.1%}", "price": "{:.4g}", "spread": "{:.1%}"}
        table = shown.to_string(formatters={k: f.format for k, f in formats.items()}, na_rep="")
        hidden = len(goods) - len(shown)
        return f"{table}\nand {hidden:,} more, in fit_report.goods" if hidden else table


def report(log: Log, assumed: Assumptions, supply: Floats, test: HeldOut) -> FitReport:
    """Return the report on a fit to this log."""
    goods = _goods(log, assumed)
    return FitReport(
        records=len(log.buyers),
        buyers=float(log.buyers.sum()),
        held_out=test.records,
        error=test.error,
        baseline_error=test.baseline_error,
        margin=test.margin,
        goods=goods,
        notes=(*_slip(log), *_notes(log, assumed), *_far_from_supply(log, assumed, supply, goods)),
    )


def _goods(log: Log, assumed: Assumptions) -> pd.DataFrame:
    bought, per_money = log.spent > 0, log.buyers / np.where(log.paid > 0, log.paid, 1)
    buyers = np.maximum(log.spent * per_money[:, None], 1).sum(axis=0, where=bought)
    spread, utility = _spread(log, assumed.utility.keeps_money), assumed.utility
    has_rival = utility.keeps_money or log.known.sum() > 1
    reasons = {
        "never on offer": ~log.known,
        "never bought": buyers == 0,
        f"fewer than {_FEW_BUYERS} buyers": buyers < _FEW_BUYERS,
        "usually ran out": log.ran_out.sum(axis=0) > bought.sum(axis=0) / 2,
        "its price hardly moved": (spread < _STILL) & (utility.linear and has_rival),
    }
    columns = {
        "buyers": buyers,
        "share": log.spent.sum(axis=0) / log.paid.sum(),
        "price": np.where(log.known, log.usual_prices, np.nan),
        "spread": np.where(log.known, spread, np.nan),
        "doubt": np.select(list(reasons.values()), list(reasons), ""),
    }
    return pd.DataFrame(columns, pd.Index(log.goods, name="good"))


def _spread(log: Log, against_money: bool) -> Floats:
    """Return the standard deviation of each log price, less the middle one of its record."""
    y = np.log(log.prices / log.usual_prices)
    if not against_money:  # a buyer who spends the whole budget answers only to relative prices
        rising, last = np.sort(y, axis=1), log.offered.sum(axis=1, keepdims=True) - 1
        y -= sum(np.take_along_axis(rising, k, 1) for k in (last // 2, (last + 1) // 2)) / 2
    times = np.maximum(log.offered.sum(axis=0), 1)
    y -= y.sum(axis=0, where=log.offered) / times
    return np.asarray(np.sqrt(np.square(y, out=y).sum(axis=0, where=log.offered) / times))


def _slip(log: Log) -> list[str]:
    """Point at a record so large that it alone shapes the market, as a typing error can."""
    each = log.paid / log.buyers
    row = each.argmax()
    times, share = each[row] / np.median(each[each > 0]), log.paid[row] / log.paid.sum()
    if times < _SLIP or share < _WEIGHTY:
        return []
    j = log.spent[row].argmax()
    return [
        f"One record holds {share:.0%} of all spending, at {times:,.0f} times the usual for a "
        f"buyer. It took {log.spent[row, j] / log.prices[row, j]:g} of {listed([log.goods[j]])} at "
        f"{log.prices[row, j]:g}. If that is a slip, correct it and fit again."
    ]


def _far_from_supply(
    log: Log, assumed: Assumptions, supply: Floats, goods: pd.DataFrame
) -> list[str]:
    """Name the goods whose supply would clear only far from the logged prices."""
    if not assumed.utility.linear:  # other bundles reveal their utilities at any prices
        return []
    sold = np.sum(log.spent / log.prices, axis=0, where=log.offered) / log.buyers.sum()
    ratio = sold / supply
    if not assumed.utility.keeps_money:  # scaling all prices scales all purchases, and no choice
        worth = log.usual_prices * log.known
        ratio *= (worth @ supply) / (worth @ sold)
    far = ((ratio > _FAR) | (ratio < 1 / _FAR)) & (goods["buyers"] >= _FEW_BUYERS)
    if not far.any():
        return []
    return [
        f"The log's sales of {listed(list(goods.index[far]), 5)} are far out of proportion to the "
        "supply, so the prices that would clear it are partly a guess. Check the supply, and fit "
        "again after selling at the new prices."
    ]


def _notes(log: Log, assumed: Assumptions) -> list[str]:
    utility, notes = assumed.utility, []
    goods_taken = np.count_nonzero(log.spent, axis=1)[(log.buyers == 1) & (log.paid > 0)]
    several = np.count_nonzero(goods_taken > 1) > len(goods_taken) / 2
    if utility.linear and several and not assumed.whole_units:
        notes.append(
            "Most buyers took several goods, where a linear buyer takes one. If the records are "
            "totals, give their number of buyers. If not, try the utility cobb-douglas."
        )
    if utility.linear and log.whole and not assumed.whole_units:
        notes.append("Every purchase is a whole number. If it must be, fit with whole units.")
    looking = log.buyers @ lookers(log) / log.buyers.sum()
    if looking and not utility.keeps_money and not assumed.whole_units:
        notes.append(
            f"{looking:.1%} of buyers bought nothing, and are taken to have no money. If prices "
            "put them off, fit with the utility quasi-linear."
        )
    return notes
