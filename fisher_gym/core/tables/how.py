"""What the user says about a table, and the one message that asks for the rest."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from fisher_gym.core.errors import check_keywords
from fisher_gym.core.formatting import printable
from fisher_gym.core.limits import flag

_Result = TypeVar("_Result")

LISTS = ("goods", "ignore", "missing", "names")
FLAGS = ("drop_empty", "dayfirst")
TABLE = ContextVar("table", default="")  # the name of the second table that is being read


@dataclass
class How:
    """The options of one reading, which docs/reference/market-files.md defines.

    A step that is in doubt calls `ask` and goes on with the likeliest answer, so that the user
    hears of every doubt at once.
    """

    buyer: str | None = None
    good: str | None = None
    value: str | None = None
    budget: str | None = None
    date: str | bool | None = None
    dayfirst: bool | None = None
    goods: list[str] | None = None
    ignore: list[str] | None = None
    missing: list[str] | None = None
    drop_empty: bool = False
    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None
    names: list[str] | None = None

    def __post_init__(self) -> None:
        flag("drop_empty", self.drop_empty)
        if self.dayfirst is not None:
            flag("dayfirst", self.dayfirst)
        for key in LISTS:
            if (given := getattr(self, key)) is not None:
                several = isinstance(given, Iterable) and not isinstance(given, str)
                setattr(self, key, [str(item) for item in (given if several else [given])])
        self.doubts: list[str] = []
        self.answers: dict[str, Any] = {}
        self.left_out: list[str] = []

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "How":
        """Return the options in a dict, and refuse any other key."""
        check_keywords(cls, options, "reading option")
        return cls(**options)

    def ask(self, doubt: str, **answers: Any) -> None:
        """Note a doubt, and take `answers` as given. They add to `ignore` and `missing`."""
        self.doubts.append(doubt)
        for key, answer in answers.items():
            if key in ("ignore", "missing"):
                answer = [*(getattr(self, key) or ()), *answer]
            setattr(self, key, answer)
            self.answers[key] = answer

    def settled(self, source: Any, read: Callable[[], _Result], needs: str = "") -> _Result:
        """Return what `read` does, or raise one error with every question and any fault."""
        fault = ""
        try:
            result = read()
        except ValueError as error:
            fault = str(error)
        if self.doubts:
            question = self.question("the DataFrame" if hasattr(source, "columns") else str(source))
            fault = f"{question}\nEven so, this is left to mend: {fault}" if fault else question
        if fault:
            raise ValueError(f"{fault}\n{needs}".rstrip())
        return result

    def question(self, source: str) -> str:
        """Return the doubts, and the options that settle them all."""
        doubts = "".join(f"\n- {doubt}" for doubt in self.doubts)
        return (
            f"Say how to read {source}.{doubts}\nIf that is right, add: {_flags(self.answers)}\n"
            f"In Python, in load() or an env's read=dict(): {_keywords(self.answers)}"
        )


@contextmanager
def second_table(name: str) -> Iterator[None]:
    """Make the advice in an error fit an env's second table, whose options go under its name."""
    token = TABLE.set(name)
    try:
        yield
    finally:
        TABLE.reset(token)


def option(**options: Any) -> str:
    """Return options as a user pastes them: `--read sheet=May (in Python, sheet='May')`."""
    keywords = f"read=dict({_keywords(options)})" if TABLE.get() else _keywords(options)
    return f"{_flags(options)} (in Python, {keywords})"


def _keywords(options: Mapping[str, Any]) -> str:
    keywords = ", ".join(f"{key}={value!r}" for key, value in options.items())
    return f"{TABLE.get()}=dict({keywords})" if TABLE.get() else keywords


def _flags(options: Mapping[str, Any]) -> str:
    flags, prefix = [], f"{TABLE.get()}." if TABLE.get() else ""
    for key, value in options.items():
        text = ",".join(map(_item, value)) if key in LISTS else str(value)
        flags.append(f"--read {prefix}{key}={shlex.quote(printable(text))}")
    return " ".join(flags)


def _item(text: str) -> str:
    """Return an item of a list, which the command line reads as a row of CSV."""
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
