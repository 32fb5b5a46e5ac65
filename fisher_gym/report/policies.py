"""The sections about the policies themselves: what they know, their speed and their tuning."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from fisher_gym.core.formatting import spaced
from fisher_gym.report.document import Section, Table

_KNOWS = {
    "observation": "sees the observation and the public constants",
    "purchases": "is also told the outcome of each step",
    "past buyers": "is also shown each arrival after serving it",
    "distribution": "is given the law of the arrivals in advance",
}


class Speed(NamedTuple):
    """A policy on one problem: what it knows, and the time that its decisions took."""

    policy: str
    knows: str
    seeds: int
    seconds: float
    decisions: float


class Tuned(NamedTuple):
    """A tuned policy at one place: each run's values and effort, and its `gain` as text cells."""

    policy: str
    place: str
    values: list[dict[str, Any]]
    gain: dict[str, str]
    efforts: list[dict[str, Any]]


def speed_section(speeds: list[Speed]) -> Section:
    """Return what each policy knows, and its time per decision over all the problems."""
    totals = pd.DataFrame(speeds).groupby(["policy", "knows", "seeds"], sort=False).sum()
    times = (totals["seconds"] / totals["decisions"]).map(_duration)
    cells = times.reset_index(name="time per decision").astype(str)
    kinds = set(cells["knows"])
    legend = "; ".join(f"“{kind}” {meaning}" for kind, meaning in _KNOWS.items() if kind in kinds)
    text = [
        f"A policy is handed only what it knows: {legend}.",
        "The time is the policy's own, by the wall clock, shared over a batch of episodes.",
    ]
    return Section("Policies", text, [Table(cells, words=["knows"])])


def tuning_section(tunings: list[Tuned], by: str, places: bool) -> Section:
    """Return the chosen values and their gain, with a column of `places` if there are several."""
    cells = pd.DataFrame(
        {
            "policy": tuned.policy,
            "at": tuned.place,
            "chosen values": "; ".join(map(_assigned, tuned.values)),
            **tuned.gain,
            "effort": "; ".join(dict.fromkeys(map(_effort, tuned.efforts))),
        }
        for tuned in tunings
    )
    text = (
        f"Values are chosen on the validation stream. The {spaced(by)} by default and tuned, and "
        "the paired gain, are measured on this run's episodes. The effort is the number of "
        "candidates × the episodes of each × their length."
    )
    table = Table(cells if places else cells.drop(columns="at"), ["at", "chosen values", "effort"])
    return Section("Tuning", [text], [table])


def _assigned(values: Mapping[str, Any]) -> str:
    """Return parameters as `k=3, floor=False`. No value stands for a policy's own default."""
    return ", ".join(f"{k}={v}" for k, v in values.items() if v is not None) or "the defaults"


def _effort(effort: Mapping[str, Any]) -> str:
    return f"{effort['candidates']:,} × {effort['episodes']:,} × {effort['horizon']:,}"


def _duration(seconds: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    name, size = next((unit for unit in units if seconds >= unit[1]), units[-1])
    return f"{float(f'{seconds / size:.2g}'):g} {name}"
