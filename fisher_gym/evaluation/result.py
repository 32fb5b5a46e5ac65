"""What every result does: show itself as short tables, and save its report."""

import io
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from rich.console import Console, Group
from rich.text import Text

from fisher_gym.core.formatting import counted, pages, printable
from fisher_gym.core.problem import Problem
from fisher_gym.core.terminal import text_table
from fisher_gym.evaluation.record import run_record
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.report.document import Report, Section

_SCORES_ACROSS = 4
_MEANINGS = {
    "efficiency": "efficiency is the share of their ideal utility that buyers get",
    "waste": "waste is the share of stock that is unsold or expires",
    "unserved": "unserved is the share of buyers who leave with nothing",
    "envy": "envy is how far a buyer's bundle falls below the best that another got for the money",
}


class Result(ABC):
    """What `compare`, `scale` and `suite` return.

    Attributes:
        problem: The problem, or one that stands for several.
        played: The episodes.
        given: The policies as they were given, by label.
        everyday: The names of the everyday scores that it holds.
        metrics: The names of the user's own scores.
    """

    _function: ClassVar[str]
    problem: Problem
    played: Episodes
    given: dict[str, Any]
    everyday: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The scores and their intervals."""

    @property
    @abstractmethod
    def episodes(self) -> pd.DataFrame:
        """The scores of every episode."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """Return the rows that `--json` prints."""

    @abstractmethod
    def heading(self) -> str:
        """Return what was run, in a line."""

    @abstractmethod
    def summaries(self) -> list[pd.DataFrame]:
        """Return the short tables, as text cells."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Return how to read the tables."""

    @abstractmethod
    def caveats(self) -> list[str]:
        """Return what a reader must know to trust these figures. The notes end with it."""

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a report into a folder: a page, figures, tables and the record of the run.

        An earlier report there moves to a subfolder, and other files stay as they are.
        """
        from fisher_gym.report.writing import write_report  # which imports matplotlib

        names = [*self.given, *self.metrics, *self._names()]
        report = Report(self.heading(), self._sections(), self._files(), self._record(), names)
        write_report(report, folder)

    @abstractmethod
    def _sections(self) -> Iterator[Section]:
        """Yield the report's sections, of which the first with a table has the main one."""

    @abstractmethod
    def _keywords(self) -> dict[str, Any]:
        """Return the call's arguments, apart from the policies and the episodes."""

    def _record(self) -> dict[str, Any]:
        call = self._function, self.given, self.metrics, self._keywords()
        return run_record(*call, self.problem, self.played) | {"results": self.records()}

    def _extra_groups(self) -> list[Sequence[str]]:
        """Return the everyday scores and the metrics, in groups that fit a terminal's line."""
        kinds = (names for names in (self.everyday, self.metrics) if names)
        return [group for names in kinds for group in pages(names, _SCORES_ACROSS)]

    def _everyday_notes(self) -> list[str]:
        if not self.everyday:
            return []
        return ["; ".join(_MEANINGS[name] for name in self.everyday).capitalize() + "."]

    def _files(self) -> dict[str, Any]:
        return {"summary.csv": self.table, "episodes.csv": self.episodes}

    def _names(self) -> list[str]:
        """Return the user's names of markets and goods that figures may show."""
        return [self.problem.market.name, *self.problem.names]

    def _heading(self, subject: str, extent: str) -> str:
        played = self.played
        episodes = counted(len(played), "episode")
        return f"{subject}: {episodes} {extent}, seed {played.seed}, {played.split} stream"

    def __rich__(self) -> Group:
        first, *rest = (text_table(cells.items()) for cells in self.summaries())
        spaced = [part for table in rest for part in (Text(), table)]
        footer = [Text(printable(note), "dim") for note in self.notes()]
        return Group(Text(printable(self.heading()), "bold"), first, *spaced, *footer)

    def __repr__(self) -> str:
        """Return what Rich prints, as plain text that standard output can encode."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        out = io.TextIOWrapper(io.BytesIO(), encoding, errors="backslashreplace")
        Console(file=out, width=120, force_jupyter=False, color_system=None).print(self)
        out.seek(0)
        return "\n".join(line.rstrip() for line in out.read().splitlines())

    def _repr_html_(self) -> str:
        tables = "".join(cells.to_html(index=False, border=0) for cells in self.summaries())
        footer = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.notes())
        # MathJax must leave users' dollar signs alone.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self.heading())}</b></p>{tables}{footer}</div>"
        )


def stacked(frames: Mapping[Any, pd.DataFrame], name: str) -> pd.DataFrame:
    """Return the frames one under another, with their keys in a first column."""
    return pd.concat(frames, names=[name]).reset_index(level=0).reset_index(drop=True)


def in_json(name: str, value: float, *ends: float) -> dict[str, Any]:
    """Return an estimate as `name` and `name_ci`, with `None` in place of NaN."""
    first, *interval = (None if pd.isna(number) else number for number in (value, *ends))
    return {name: first, f"{name}_ci": interval}


def tabulated(records: list[dict[str, Any]]) -> pd.DataFrame:
    """Return records as a table by policy, with each `x_ci` as `x_low` and `x_high`."""
    rows = []
    for record in records:
        row: dict[str, Any] = {}
        for key, value in record.items():
            if (name := key.removesuffix("_ci")) != key:
                row[name] = np.nan if row[name] is None else row[name]
                row[f"{name}_low"], row[f"{name}_high"] = np.array(value, float)
            else:
                row[key] = value
        rows.append(row)
    return pd.DataFrame(rows, [record["policy"] for record in records])
