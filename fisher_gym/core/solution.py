"""A problem's offline solution, as `fisher-gym solve` shows it."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Listing(NamedTuple):
    """Columns of names or numbers, of which a terminal shows the first `most` rows."""

    columns: dict[str, Any]
    most: int = 60
    hint: str = "--json lists them all"


class Solution(NamedTuple):
    """What a terminal shows, and what makes the JSON and, if there is one, the CSV's DataFrame."""

    listings: list[Listing]
    summary: str
    record: Callable[[], dict[str, Any]]
    frame: Callable[[], Any] | None = None
