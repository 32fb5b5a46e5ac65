"""`--read key=value`, which says how to read a table."""

import csv
import logging
from typing import Annotated, Any

from typer import Option

from fisher_gym.core.errors import check_keywords, unknown
from fisher_gym.core.tables.how import FLAGS, LISTS, How

Read = Annotated[
    list[str] | None,
    Option(
        "--read",
        metavar="KEY=VALUE",
        help="How to read a table: buyer, good, value, budget, date, dayfirst, goods, ignore, "
        "missing, drop_empty, encoding, separator, sheet or names. Repeat it for more. For a "
        "second table, put forecast. or demand. before the key.",
        rich_help_panel="Market",
        show_default=False,
    ),
]
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class EachReadingOnce(logging.Filter):
    """Says once how a table was read, though a command such as `scale` loads it several times."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        again = str(record.msg).startswith("Read ") and record.msg in self._said
        self._said.add(record.msg)
        return not again


def reading_options(words: list[str] | None) -> dict[str, Any]:
    """Return the env keyword `read`. A list is a row of CSV, and a repeated list adds up."""
    read: dict[str, Any] = {}
    for word in words or ():
        name, equals, text = word.partition("=")
        table, _, key = name.strip().replace("-", "_").rpartition(".")
        check_keywords(How, [key], "reading option")
        if table not in ("", "forecast", "demand"):
            raise ValueError(unknown("table", table, ("forecast", "demand")))
        how = read.setdefault(table, {}) if table else read
        if not equals and key not in FLAGS:
            raise ValueError(f"--read takes key=value, as in --read ignore=date, not {word!r}.")
        if key in LISTS:
            items = next(csv.reader([text.replace("\n", "\\n")], skipinitialspace=True))
            how[key] = how.get(key, []) + items
        elif key in how:
            raise ValueError(f"--read gives {key} twice. Give it one value.")
        elif key in FLAGS:
            how[key] = _TRUTHS.get(text.lower() or "true", text)
        else:
            how[key] = "\t" if key == "separator" and text in (r"\t", "tab") else text
    return read
