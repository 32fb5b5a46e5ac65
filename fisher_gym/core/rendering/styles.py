"""The look of every figure, and users' text in it. Importing this imports matplotlib."""

import functools
import logging
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fisher_gym.core.arrays import Floats
from fisher_gym.core.formatting import printable

# Okabe and Ito's colours, which colour-blind readers tell apart, and three more.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222"]
COLOURS += ["#882255", "#999933", "#8c8c8c"]
_FONT = "DejaVu Sans"
_MOST_POINTS = 20_000  # in a panel: the time to draw it grows with their number
_STYLE = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.labelsize": "medium",
    "font.size": 8.5,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 5,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,
}


def style(texts: Iterable[str]) -> AbstractContextManager[None]:
    """Return the context to make and save figures in, with fonts for the letters of `texts`."""
    found = {_family(letter) for letter in set("".join(map(printable, texts)))}
    families = [_FONT, *sorted(found - {_FONT, ""})]
    return matplotlib.style.context(["default", {**_STYLE, "font.family": families}])


def lettering(text: str, most: int = 36) -> str:
    """Return users' text for a figure: its middle cut if it is long, and every letter visible."""
    text = printable(text)
    if len(text) > most:
        text = f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"
    return "".join(letter if _family(letter) else ascii(letter)[1:-1] for letter in text)


def curves(steps: Floats, values: Floats, n: int) -> list[Floats]:
    """Return each column against `steps`, of `n` in all, thinned if the columns are many."""
    stride = max(min(n, 500) * values.shape[1] // _MOST_POINTS, 1)
    kept = np.r_[0 : len(steps) - 1 : stride, max(len(steps) - 1, 0) : len(steps)]
    return list(np.stack(np.broadcast_arrays(steps[kept], values[kept].T), axis=2))


def bundle(width: int) -> LineCollection:
    """Return empty lines for a series with this many columns."""
    if width <= len(COLOURS):
        return LineCollection([], colors=COLOURS[:width], linewidths=0.9)
    return LineCollection([], colors=mpl.colormaps["viridis"](np.linspace(0, 0.9, width)), lw=0.5)


class Beyond:
    """Triangles at the top and the bottom of a panel, where a good's price leaves it.

    Attributes:
        marks: The triangles that point up, and those that point down.
    """

    def __init__(self, axes: Axes) -> None:
        self._axes, edge = axes, axes.get_xaxis_transform()
        self.marks = [
            axes.scatter([], [], 12, marker=shape, lw=0, transform=edge, clip_on=False, zorder=3)
            for shape in "^v"
        ]

    def show(self, steps: Floats, prices: Floats) -> None:
        """Mark the start of each stretch that lies outside the panel's limits."""
        low, high = self._axes.get_ylim()
        colours = np.asarray(bundle(prices.shape[1]).get_colors())
        for marks, outside, edge in zip(
            self.marks, (prices > high, prices < low), (1, 0), strict=True
        ):
            when, good = np.nonzero(np.diff(outside.astype(int), axis=0, prepend=0) > 0)
            marks.set_offsets(np.column_stack([steps[when], np.full(len(when), edge)]))
            marks.set_facecolor(colours[good].tolist())


def mark_deliveries(axes: Axes, times: Sequence[int]) -> None:
    """Draw a dotted line across a panel at each of these times."""
    if times:
        across = axes.get_xaxis_transform()
        lines = LineCollection([[(t, 0), (t, 1)] for t in times], transform=across)
        lines.set(color="#777777", linestyle=":", linewidth=0.8, zorder=1.5)
        axes.add_collection(lines, autolim=False)


def name_legend(figure: Figure, names: Sequence[str], series: Iterable[Floats]) -> None:
    """Name the colours of `bundle` under a figure, if they are few enough to tell apart."""
    if 1 < len(names) <= len(COLOURS) and any(y.shape[1] == len(names) for y in series):
        legend(figure, [Line2D([], [], color=c) for c in COLOURS[: len(names)]], names)


def legend(figure: Figure, handles: Sequence[Any], names: Iterable[str]) -> int:
    """Put a legend under a figure, in as many columns as fit, and return its number of rows."""
    labels = [lettering(name) for name in names]
    widest = max(len(label) + sum(ord(c) > 0x2E7F for c in label) for label in labels)
    columns = max(int(figure.get_figwidth() / (0.55 + 0.072 * widest)), 1)
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    return -(-len(labels) // columns)


def plain_ticks(axis: Axis, most: int = 7) -> None:
    """Label an axis as `10,000` and `0.01`, or as `10k` where there is room for few ticks."""
    axis.set_major_formatter(lambda x, _: _tick(x, short=most <= 3))
    axis.set_minor_formatter(ticker.NullFormatter())
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log":
        decades = np.log10(high / low)
        subs = (1, 2, 5) if 3 * decades <= most else (1,)
        rough = ticker.MaxNLocator(most, steps=[1, 2, 5, 10])
        axis.set_major_locator(rough if decades < 0.8 else ticker.LogLocator(subs=subs))
    if axis.get_scale() != "linear":
        ticks = [x for x in axis.get_majorticklocs() if low <= x <= high]
        every = max(-(-len(ticks) // (most + 1)), 1)
        axis.set_ticks(ticks[ticks.index(0) % every if 0 in ticks else 0 :: every])


def _tick(x: float, short: bool) -> str:
    units = [(1e9, "G"), (1e6, "M"), (1e3, "k")] if short else []
    size, letter = next((unit for unit in units if abs(x) >= unit[0]), (1, ""))
    return f"{round(x / size, 12):z,.8g}{letter}".replace("-", "−")


@functools.cache
def _family(letter: str) -> str:
    """Return an installed font that has a letter, or nothing."""
    for name, path in _fonts():
        if font_manager.get_font(path).get_char_index(ord(letter)):
            return name
    _ask_for_font()
    return ""


@functools.cache
def _ask_for_font() -> None:
    logging.getLogger(__name__).warning(
        "No font has some letters of a name, so figures show their codes. Install one, such as "
        "Noto, and delete matplotlib's font list in %s.",
        mpl.get_cachedir(),
    )


@functools.cache
def _fonts() -> list[tuple[str, str]]:
    upright = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        # Last Resort has a box for every letter, and TeX's fonts have their own encodings.
        if (font.style, font.weight) == ("normal", 400)
        and not font.name.startswith(("Last Resort", "cm", "STIXNon", "STIXSize"))
    }
    return sorted(upright.items(), key=lambda font: (font[0] != _FONT, "Sans" not in font[0], font))
