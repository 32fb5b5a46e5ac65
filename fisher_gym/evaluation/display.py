"""Results as short tables, for a terminal or a notebook."""

import io
import sys
from abc import ABC, abstractmethod
from html import escape

import pandas as pd
from rich.console import Console, Group
from rich.text import Text

from fisher_gym.core.formatting import printable
from fisher_gym.core.terminal import text_table


class Displayed(ABC):
    """A result that shows itself as a heading, tables of text cells and notes."""

    @abstractmethod
    def heading(self) -> str:
        """Return what was run, in a line."""

    @abstractmethod
    def summaries(self) -> list[pd.DataFrame]:
        """Return the short tables, as text cells."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Return how to read the tables."""

    def __rich__(self) -> Group:
        first, *rest = (text_table(cells.items()) for cells in self.summaries())
        spaced = [part for table in rest for part in (Text(), table)]
        footer = [Text(printable(note), "dim") for note in self.notes()]
        return Group(Text(printable(self.heading()), "bold"), first, *spaced, *footer)

    def __repr__(self) -> str:
        return text(self)

    def _repr_html_(self) -> str:
        tables = "".join(cells.to_html(index=False, border=0) for cells in self.summaries())
        footer = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.notes())
        # MathJax must leave users' dollar signs alone.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self.heading())}</b></p>{tables}{footer}</div>"
        )


def text(shown: object) -> str:
    """Return what Rich prints, as plain text that standard output can encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    out = io.TextIOWrapper(io.BytesIO(), encoding, errors="backslashreplace")
    Console(file=out, width=120, force_jupyter=False, color_system=None).print(shown)
    out.seek(0)
    return "\n".join(line.rstrip() for line in out.read().splitlines())
