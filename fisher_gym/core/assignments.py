"""Keywords written as text, as in a policy's name or after `--set`."""

import json
from collections.abc import Iterable
from typing import Any


def assignments(texts: Iterable[str]) -> dict[str, Any]:
    """Return the keywords in texts such as `k=3` or `floor=false`."""
    values = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise ValueError(f"Expected key=value, as in k=3, not {text!r}.")
        if key in values:
            raise ValueError(f"{key} is given twice. Give it one value.")
        try:
            values[key] = json.loads(value.lower())
        except ValueError:
            values[key] = value
    return values
