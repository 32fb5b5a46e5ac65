"""A fair division, as `fisher-gym solve` shows it."""

import math
from functools import partial
from typing import Any

from fisher_gym.core.arrays import is_sparse
from fisher_gym.core.solution import Listing, Solution
from fisher_gym.fisher.division import TOLERANCE, Division, divide
from fisher_gym.fisher.market import Market

_BUYERS_SHOWN, _BUNDLE_SHOWN = 30, 4


def division_solution(market: Market, capacity: Any) -> Solution:
    """Return the prices, who gets what, and the checks of fairness."""
    if isinstance(capacity, list) and len(capacity) != len(market.goods):
        raise ValueError(
            f"--capacity has {len(capacity)} numbers, but there are {len(market.goods)} goods, "
            f"from {market.goods[0]!r} to {market.goods[-1]!r}. Give one for each, or one for all."
        )
    division = divide(market, capacity)
    summary = f"Welfare {division.welfare:.10g}, with a duality gap of {division.gap:.2g}."
    return Solution(_listings(division), summary, partial(_record, division), division.to_frame)


def _listings(division: Division) -> list[Listing]:
    goods = {
        "good": division.goods,
        "price": division.prices,
        "capacity": division.capacity,
        "handed out": division.counts @ division.allocation,
    }
    buyers: dict[str, Any] = {"buyer": division.buyers}
    if grouped := (division.counts != 1).any():
        buyers["count"] = division.counts
    buyers |= {"budget": division.budgets, "utility": division.utilities}
    shown = range(min(len(division.buyers), _BUYERS_SHOWN))
    buyers["each gets" if grouped else "gets"] = [_words(_bundle(division, row)) for row in shown]
    errors = vars(division.checks).values()
    checks = {
        "check": ["budgets spent", "goods cleared", "no envy per unit of budget"],
        "result": ["passed" if error <= TOLERANCE else "FAILED" for error in errors],
        "worst relative error": [f"{error:.1e}" for error in errors],
    }
    who = Listing(buyers, _BUYERS_SHOWN, "--out FILE.csv writes them all")
    return [Listing(goods), who, Listing(checks)]


def _record(division: Division) -> dict[str, Any]:
    def finite(number: float) -> float | None:
        return number if math.isfinite(number) else None

    checks = {name: finite(error) for name, error in vars(division.checks).items()}
    return {
        "goods": division.goods,
        "prices": division.prices.tolist(),
        "welfare": division.welfare,
        "gap": division.gap,
        "capacity": division.capacity.tolist(),
        "checks": checks | {"passed": division.checks.passed},
        "buyers": division.buyers,
        "counts": division.counts.tolist(),
        "utilities": [finite(worth) for worth in division.utilities.tolist()],
        "bundles": [_bundle(division, row) for row in range(len(division.buyers))],
    }


def _bundle(division: Division, row: int) -> dict[str, float]:
    x = division.allocation
    if is_sparse(x):
        own = slice(x.indptr[row], x.indptr[row + 1])
        goods = [division.goods[j] for j in x.indices[own].tolist()]
        return dict(zip(goods, x.data[own].tolist(), strict=True))
    amounts = x[row]
    return {division.goods[j]: float(amounts[j]) for j in amounts.nonzero()[0]}


def _words(bundle: dict[str, float]) -> str:
    largest = sorted(bundle, key=lambda good: -bundle[good])[:_BUNDLE_SHOWN]
    rest = [f"{len(bundle) - len(largest)} more"] if len(bundle) > len(largest) else []
    return ", ".join([f"{bundle[good]:.4g} of {good}" for good in largest] + rest) or "nothing"
