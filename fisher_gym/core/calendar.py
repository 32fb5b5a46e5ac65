"""The days on which a log's rows came, and the periods into which the calendar cuts them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats

Days = NDArray[np.datetime64]

# NumPy's unit, and how many of it make a period. Weeks start on Monday.
PERIODS = {"day": ("D", 1), "week": ("D", 7), "month": ("M", 1), "quarter": ("M", 3)}
PERIODS |= {"year": ("Y", 1)}
_ORIGIN = np.datetime64("2001-01-01")  # a Monday


class Dates(NamedTuple):
    """Each row's day, or the `fault` that keeps us from knowing it.

    Dates that nobody `asked` for were only noticed in a table. They are no part of its market, and
    their fault is raised only when a period needs them.
    """

    days: Days | None = None
    fault: str = ""
    asked: bool = False

    def saved(self) -> list[str] | None:
        """Return the dates that a market's file keeps."""
        return self.days.astype(str).tolist() if self.asked and self.days is not None else None


def period_lengths(days: Days, counts: Floats, period: str) -> list[int]:
    """Return how many came in each period in which any did. A row stands for `counts` of them."""
    rows = np.flatnonzero(counts)
    unit, size = PERIODS[period]
    kind = f"datetime64[{unit}]"
    numbers = (days[rows].astype(kind) - _ORIGIN.astype(kind)).astype(int) // size
    steps = np.diff(numbers)
    if (steps < 0).any():
        before, row = rows[(steps < 0).argmax() :][:2]
        raise ValueError(
            f"The dates are not in order: arrival {row + 1:,} is dated {days[row]}, but follows "
            f"one dated {days[before]}. Replay keeps the rows' order, so sort them by date, with "
            "the oldest first."
        )
    firsts = np.append(0, np.flatnonzero(steps) + 1)
    return np.add.reduceat(counts[rows], firsts).astype(int).tolist()
