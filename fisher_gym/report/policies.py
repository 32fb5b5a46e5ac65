"""The sections about the policies themselves: what they know, their speed and their tuning."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fisher_gym.core.formatting import spaced
from fisher_gym.evaluation.result import Comparison
from fisher_gym.report.document import Section, Table
from fisher_gym.report.legend import Lineup

_KNOWS = {
    "observation": "sees the observation and the public constants",
    "purchases": "is also told the outcome of each step",
    "past buyers": "is also shown each arrival after serving it",
    "distribution": "is given the law of the arrivals in advance",
}


def policy_sections(parts: Mapping[str, Comparison], lineup: Lineup) -> Iterator[Section]:
    """Yield the sections. `parts` has the comparison at each horizon or market, by name."""
    rows = []
    for label in lineup.labels:
        ran = [result for result in parts.values() if label in result.scores]
        if ran:
            seconds = sum(result.scores[label].seconds for result in ran)
            decisions = sum(result.scores[label].decisions for result in ran)
            row = ran[0].table.loc[label]
            rows.append((label, row["knows"], str(row["runs"]), _duration(seconds / decisions)))
    kinds = {row[1] for row in rows}
    legend = "; ".join(f"“{kind}” {meaning}" for kind, meaning in _KNOWS.items() if kind in kinds)
    cells = pd.DataFrame(rows, columns=["policy", "knows", "seeds", "time per decision"])
    text = [
        f"A policy is handed only what it knows: {legend}.",
        "The time is the policy's own, by the wall clock, shared over a batch of episodes.",
    ]
    yield Section("Policies", text, [Table(cells, words=(0, 1))])
    yield from _tuning(parts, lineup)


def _tuning(parts: Mapping[str, Comparison], lineup: Lineup) -> Iterator[Section]:
    rows = []
    for label in lineup.labels:
        for place, result in parts.items():
            details = next((c.details for c in result.contestants if c.label == label), {})
            if "tuning" not in details:
                continue
            several = isinstance(details["tuning"], list)
            values, efforts = (
                details[k] if several else [details[k]] for k in ("parameters", "tuning")
            )
            rows.append(
                {
                    "policy": label,
                    "at": place,
                    "chosen values": "; ".join(map(assigned, values)),
                    **_gain(result, label, lineup),
                    "effort": "; ".join(dict.fromkeys(map(_effort, efforts))),
                }
            )
    if rows:
        cells = pd.DataFrame(rows).fillna("").drop(columns=["at"] * (len(parts) == 1))
        words = [j for j, name in enumerate(cells) if name not in ("default", "tuned", "gain")]
        by = spaced(result.problem.rank_by)
        text = (
            f"Values are chosen on the validation stream. The {by} by default and tuned, and the "
            "paired gain, are measured on this run's episodes. The effort is the number of "
            "candidates × the episodes of each × their length."
        )
        yield Section("Tuning", [text], [Table(cells, words)])


def _gain(result: Comparison, label: str, lineup: Lineup) -> dict[str, str]:
    """Return a tuned row beside its default, which is played now if the run left it out."""
    by = result.problem.rank_by
    cells = {"default": "", "tuned": result.scores[label].cell(by), "gain": ""}
    if label in lineup.families:
        group = next(group for group in lineup.groups if label in group)
        if group[0] not in lineup.tuned and group[0] in result.scores:
            default = result.scores[group[0]]
        else:
            policy = lineup.families[label].make(result.problem)
            default = result.scorer.score(policy)
        gain = default.mean(default.values[by], result.scores[label].values[by])
        cells |= {"default": default.cell(by), "gain": default.text(gain)}
    return cells


def assigned(values: Mapping[str, Any]) -> str:
    """Return parameters as `k=3, floor=False`. No value stands for a policy's own default."""
    return ", ".join(f"{k}={v}" for k, v in values.items() if v is not None) or "the defaults"


def _effort(effort: Mapping[str, Any]) -> str:
    return f"{effort['candidates']:,} × {effort['episodes']:,} × {effort['horizon']:,}"


def _duration(seconds: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    name, size = next((unit for unit in units if seconds >= unit[1]), units[-1])
    return f"{float(f'{seconds / size:.2g}'):g} {name}"
