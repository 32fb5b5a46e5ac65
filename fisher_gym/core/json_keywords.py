"""An env's keywords in JSON's types, with the meaning that they were given with."""

from collections.abc import Mapping
from typing import Any


def json_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return keywords that hold numbers as a saved run holds them."""
    keywords = dict(given)
    if isinstance(given.get("deliveries"), Mapping):  # JSON would turn its times into text
        keywords["deliveries"] = list(given["deliveries"].items())
    if _is_series(given.get("price_period")):  # whose labels mean nothing
        keywords["price_period"] = given["price_period"].tolist()
    return _plain(keywords)


def _plain(value: Any) -> Any:
    """Return nested numbers in Python's own types, with any labels that they have."""
    if _is_series(value) and list(value.index) == list(range(len(value))):
        value = value.to_numpy()
    if isinstance(value, Mapping) or _is_series(value):
        return {str(label): _plain(entry) for label, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return _plain(value.tolist()) if hasattr(value, "tolist") else value


def _is_series(value: Any) -> bool:
    return hasattr(value, "iloc") and value.ndim == 1  # without the wait to import pandas
