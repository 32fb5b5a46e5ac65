"""The steps from a log, in any of its forms, to a market's fields and the report on them."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from fisher_gym.core.instance import Fields
from fisher_gym.core.limits import flag, number
from fisher_gym.core.streams import seed_word
from fisher_gym.core.validation import LARGEST, SMALLEST, checked_amounts
from fisher_gym.fisher.fitting.arrays import log_of
from fisher_gym.fisher.fitting.budgets import Assumptions
from fisher_gym.fisher.fitting.buyers import fitted_types, held_out
from fisher_gym.fisher.fitting.log import Log
from fisher_gym.fisher.fitting.reading import read_log
from fisher_gym.fisher.fitting.report import FitReport, report
from fisher_gym.fisher.utility import Utility

_SQLITE = b"SQLite format 3\0"


def given_log(prices: Any, purchases: Any, buyers: Any, stock: Any, how: Fields) -> Log:
    """Return the log of `Market.fit`'s arguments: one table, or prices and purchases apart."""
    whole_log = isinstance(prices, str | os.PathLike)
    if purchases is not None and not whole_log:
        if unfit := how.keys() - {"goods"}:
            raise ValueError(f"{min(unfit)} is no keyword for prices and purchases given apart.")
        return log_of(prices, purchases, buyers, stock, how.get("goods"))
    if purchases is not None or stock is not None or not (whole_log or hasattr(prices, "columns")):
        raise ValueError(
            "Give prices and purchases as two arrays or DataFrames, or else a whole log alone, as "
            "a path or a DataFrame."
        )
    if whole_log and not Path(prices).exists():
        raise FileNotFoundError(f"There is no log at {Path(prices).absolute()}. Check the path.")
    if whole_log and _is_database(Path(prices)):
        raise ValueError(
            f"{prices} is a database. If it is a sale, fit what fisher-gym sale log --out writes "
            "(in Python, what its log() returns)."
        )
    return read_log(prices, buyers, how)


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def assumptions(utility: Utility, whole_units: bool, budget: float | None) -> Assumptions:
    """Return what the user says of the buyers, if it fits together."""
    if flag("whole_units", whole_units) and not utility.linear:
        raise ValueError("Whole units apply only to linear and quasi-linear buyers.")
    if budget is not None and not utility.keeps_money:
        raise ValueError("budget applies only to quasi-linear buyers, since others spend theirs.")
    if budget is not None:
        budget = number("budget", budget, SMALLEST, LARGEST)
    return Assumptions(utility, bool(whole_units), budget)


def fit(log: Log, assumed: Assumptions, supply: Any, seed: int) -> tuple[Fields, FitReport]:
    """Return the fields of the market that fits the log, and the report."""
    supply = checked_amounts("supply", supply, len(log.goods), "good", log.goods)
    _check_enough(log, assumed)
    fitting, testing = np.random.default_rng(seed_word(seed)).spawn(2)
    w, u, q = fitted_types(log, assumed, fitting)
    test = held_out(log, assumed, testing)
    fields = {"utilities": u, "budgets": w, "probabilities": q, "goods": log.goods}
    return fields | {"supply": supply}, report(log, assumed, supply, test)


def _check_enough(log: Log, assumed: Assumptions) -> None:
    totals = log.buyers > 1
    if assumed.utility.keeps_money and totals.any() and assumed.budget is None:
        raise ValueError(
            "A total does not show how much money quasi-linear buyers kept. Give what one buyer "
            "brings on average, with --budget (in Python, budget=)."
        )
    if assumed.budget is not None and not totals.any():
        raise ValueError("budget applies only to totals, since a single buyer's purchase shows it.")
    if assumed.budget is not None and log.paid[totals].sum() > assumed.budget * (
        buyers := log.buyers[totals].sum()
    ):
        mean = log.paid[totals].sum() / buyers
        raise ValueError(f"budget is {assumed.budget:g}, but buyers spent {mean:.4g} on average.")
    if assumed.whole_units and not log.whole:
        raise ValueError("The log has purchases that are not whole. Fit it without whole units.")
    if log.known.sum() > 1 and log.offered.sum(axis=1).max() == 1:
        raise ValueError(
            "No record has a price for more than one good, so the log shows no choice between "
            "goods. Give the price of every good that was on offer, whether or not it was bought."
        )
