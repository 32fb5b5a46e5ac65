"""Tables of text for a terminal."""

from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from fisher_gym.core.formatting import printable


def text_table(columns: Iterable[tuple[str, Sequence[str]]], words: Collection[str] = ()) -> Table:
    """Return a table whose cells are never read as markup, or cut.

    Its first column, and those named in `words`, align left.
    """
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    names, cells = zip(*columns, strict=True)
    for name in names:
        left = name in words or not table.columns
        table.add_column(
            Text(printable(name)), justify="left" if left else "right", overflow="fold"
        )
    for row in zip(*cells, strict=True):
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
