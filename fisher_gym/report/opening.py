"""The first words of a comparison's report, for a reader who has to choose a policy."""

from collections.abc import Iterable

import pandas as pd

from fisher_gym.core.formatting import spaced
from fisher_gym.core.problem import Problem
from fisher_gym.report.document import Section

# From the least that a policy must be told to the most.
_NEEDS = {
    "observation": "It needs to see only the stock and the number of {noun}s so far.",
    "purchases": "It needs to be told what is taken at its prices, but not who the {noun}s are.",
    "past buyers": "It must be told each {noun}'s budget and values after serving them.",
    "distribution": "It must be told in advance what budgets and values {noun}s tend to have.",
}


def opening(table: pd.DataFrame, problem: Problem, oversold_units: float) -> Section:
    """Return a few plain sentences, given the ranked table and the best policy's mean overuse."""
    choice = _choice(table, problem)
    if not problem.everyday:
        return Section("In short", [choice])
    best, noun = table.iloc[0], problem.step_noun
    text = [
        f"{choice} {_NEEDS[best['knows']].format(noun=noun)}",
        f"{_delivered(best, problem)} {_overselling(best, problem, oversold_units)}",
        _told_less(table, problem),
        " ".join([*problem.circumstances(), *problem.notes()]),
    ]
    return Section("In short", [paragraph for paragraph in text if paragraph])


def _choice(table: pd.DataFrame, problem: Problem) -> str:
    best, others = f"“{table.index[0]}”", table.iloc[1:]
    if len(table) == 1:
        return f"Only {best} was run, so there is nothing to choose between."
    lowest = f"{best} has the lowest {spaced(problem.rank_by)}"
    most = f"{best} did best" if problem.everyday else lowest
    among = f"Of these {len(table):,} policies"
    if problem.deterministic:
        level = others.index[others["behind"] == 0]
        same = f", level with {_listed(level)}" if len(level) else ""
        return f"{among}, {most} on this one recorded order{same}. Another order may differ."
    if others["behind_low"].isna().any():
        return f"{among}, {most}, but the run has too few episodes to tell whether that is luck."
    if len(tied := others.index[others["behind_low"] <= 0]):
        return (
            f"{among}, {most}, but this run cannot tell it from {_listed(tied)}. Choose whichever "
            f"is easiest to run, or else {best}."
        )
    return f"Choose {best}. {among}, it did best, by more than chance explains."


def _delivered(row: pd.Series, problem: Problem) -> str:
    noun = problem.step_noun
    if "efficiency" in problem.everyday:
        gain = (
            f"It delivers {_share(row['efficiency'])} of the ideal, which is what a seller who "
            f"knew every {noun} in advance could give them."
        )
    else:
        gain = (
            f"It takes in {_amount(row['revenue'])} on average. These {noun}s may keep their "
            "money, so there is no share of the ideal to report."
        )
    left, without = "No stock is left over", f"no {noun} leaves with nothing"
    if row["waste"]:
        left = f"On average {_share(row['waste'])} of a good's stock is left over"
    if row["unserved"]:
        without = f"{_share(row['unserved'])} of {noun}s leave with nothing"
    return f"{gain} {left}, and {without}."


def _overselling(row: pd.Series, problem: Problem, units: float) -> str:
    if problem.one_overuse() == 0:
        return "Nothing is oversold, since a good's sales stop when it runs out."
    if not row["oversold"]:
        return "It never sold more than was in stock in this run."
    amount = f"{_amount(units / row['oversold'])} units"
    if row["episodes"] * row["runs"] == 1:
        return f"It sold {amount} more than was in stock, and its score is charged for that."
    return (
        f"In {_share(row['oversold'])} of the simulated sales it sold more than was in stock, by "
        f"{amount} on average, and its score is charged for that."
    )


def _told_less(table: pd.DataFrame, problem: Problem) -> str:
    """Name the best policy that needs no budgets or values, if the very best needs them."""
    modest = table[table["knows"].isin(["observation", "purchases"])]
    if modest.empty or modest.index[0] == table.index[0]:
        return ""
    row, noun = modest.iloc[0], problem.step_noun
    shares = f"leaves {_share(row['waste'])} of the stock over"
    if "efficiency" in problem.everyday:
        shares = f"delivers {_share(row['efficiency'])} of the ideal and {shares}"
    return (
        f"If you do not know the {noun}s' budgets and values, “{row['policy']}” did best of the "
        f"policies that need neither. It {shares}."
    )


def _listed(labels: Iterable[str]) -> str:
    names = [f"“{label}”" for label in labels]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def _share(share: float) -> str:
    """Return a percentage that says 0% or 100% only if it is."""
    if 0 < share < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1 - 1e-9:
        return "over 99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def _amount(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 10 else f"{amount:.2g}"
