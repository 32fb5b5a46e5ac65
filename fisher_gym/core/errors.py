"""Errors about names that the package does not know."""

import difflib
import inspect
from collections.abc import Callable, Iterable
from typing import Any


class UnknownKeywordError(TypeError, ValueError):
    """A keyword that the callee does not take."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """Return a message that names the nearest choice and lists them all."""
    choices = list(choices)
    close = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices) or 'none'}."


def check_keywords(function: Callable[..., Any], keywords: Iterable[str], kind: str) -> None:
    """Refuse a keyword that `function` does not take."""
    known = [name for name in inspect.signature(function).parameters if name != "env"]
    for name in keywords:
        if name not in known:
            raise UnknownKeywordError(unknown(kind, name, known))
