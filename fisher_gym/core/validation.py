"""Checks on a market's numbers and names, with errors that say which entry is wrong."""

import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, floats
from fisher_gym.core.limits import MAX_SPARSE_ROWS, check_table_size, count

Names = Sequence[str] | None

# Products and ratios of a few such numbers stay well inside float64.
SMALLEST, LARGEST = 1e-60, 1e60


class Axis(NamedTuple):
    """What an array has one entry for: the noun, how many (if that is known), and their names."""

    noun: str
    size: int | None = None
    names: Names = None

    def __str__(self) -> str:
        return self.noun if self.size is None else f"{self.noun} ({self.size:,})"


def checked(
    name: str, value: Any, *axes: Axis, least: float = 0, most: float = LARGEST, copy: bool = True
) -> Floats:
    """Return a list or a table of numbers from `least` to `most`, with these one or two axes."""
    if len(shape := getattr(value, "shape", ())) == 2:
        check_table_size(*shape)  # before the conversion allocates
    array = numbers(name, value)
    fits = (axis.size in (None, got) for axis, got in zip(axes, array.shape, strict=True))
    if array.ndim != len(axes) or not array.size or not all(fits):
        layout = "one number per {}" if len(axes) == 1 else "a row per {} and a column per {}"
        raise ValueError(f"{name} must hold {layout.format(*axes)}, not shape {array.shape}.")
    if array.ndim == 2:
        check_table_size(*array.shape)
    else:
        count("The number of rows", len(array), MAX_SPARSE_ROWS)
    if not (array.min() >= least and array.max() <= most):
        at = np.argwhere(~((array >= least) & (array <= most)))[0]
        raise _out_of_range(name, at.tolist(), array[*at], axes, least, most)
    return array.copy() if copy else array


def checked_sparse(name: str, value: Any, rows: Axis, columns: Axis) -> Any:
    """Return a sparse table of numbers that are not negative, as a canonical CSR array."""
    from fisher_gym.core.sparse_arrays import canonical

    matrix = canonical(name, value)
    if rows.size not in (None, matrix.shape[0]) or columns.size not in (None, matrix.shape[1]):
        raise ValueError(
            f"{name} must hold a row per {rows} and a column per {columns}, not shape "
            f"{matrix.shape}."
        )
    data = matrix.data
    if not (data.min(initial=0) >= 0 and data.max(initial=0) <= LARGEST):
        entry = np.argmin((data >= 0) & (data <= LARGEST))
        at = [int(matrix.indptr.searchsorted(entry, "right")) - 1, int(matrix.indices[entry])]
        raise _out_of_range(name, at, data[entry], (rows, columns), 0, LARGEST)
    return matrix


def _out_of_range(
    name: str, at: list[int], number: float, axes: Sequence[Axis], least: float, most: float
) -> ValueError:
    named = [f"{a.noun} {a.names[i]!r}" for a, i in zip(axes, at, strict=True) if a.names]
    whose = f" for {' and '.join(named)}" if named else ""
    remedy = f", or remove that {axes[-1].noun}" if least else ""
    return ValueError(
        f"{name}{at}{whose} is {_shown(number)}. Use a number from {least:g} to {most:g}{remedy}."
    )


def checked_columns(name: str, value: Any, rows: Axis, per: str, most: float = LARGEST) -> Floats:
    """Return a table with a column `per` resource or the like. A list is a single column."""
    table = numbers(name, value)
    return checked(name, table[:, None] if table.ndim == 1 else table, rows, Axis(per), most=most)


def checked_amounts(name: str, value: Any, size: int, per: str, names: Names = None) -> Floats:
    """Return `size` positive numbers, one `per` buyer or good. A single number stands for all."""
    amounts = numbers(name, by_label(name, value, names))
    amounts = amounts if amounts.ndim else np.full(size, amounts)
    return checked(name, amounts, Axis(per, size, names), least=SMALLEST)


def checked_weights(probabilities: Any, counts: Any, rows: Axis) -> tuple[Any, Any]:
    """Return one or more mixes of the rows, each of which sums to 1, and the rows' counts.

    At most one of the two may be given. What is not given stays `None`.
    """
    if probabilities is not None and counts is not None:
        raise ValueError("Give either probabilities or counts, not both.")
    if counts is not None:
        counts = checked("counts", counts, rows)
        if not counts.any():
            raise ValueError(f"counts must hold how often each {rows.noun} comes, not all 0.")
    if probabilities is None:
        return None, counts
    mixes = numbers("probabilities", probabilities)
    axes = (Axis("mix"), rows) if mixes.ndim > 1 else (rows,)
    mixes = np.atleast_2d(checked("probabilities", np.atleast_1d(mixes), *axes))
    for row, total in enumerate(mixes.sum(axis=1)):
        if abs(total - 1) > 1e-6:
            where = f" in row {row}" if len(mixes) > 1 else ""
            raise ValueError(
                f"The probabilities{where} sum to {total:.9g}, not 1. Divide them by their sum; "
                "in a table, a column named 'count' does that."
            )
    return mixes, None


def numbers(name: str, value: Any) -> Floats:
    """Return numbers in any form as an array, unless text or a gap hides among them."""
    _check_plain(name, value)
    return floats(name, value)


def _check_plain(place: str, value: Any) -> None:
    """Refuse what NumPy would silently turn into a number, and rows of unequal length."""
    if isinstance(value, str | bool | Mapping | None):
        check_listed(place, value)
        raise ValueError(f"{place} is {reprlib.repr(value)}. It must be a number.")
    if not isinstance(value, list | tuple):
        return
    kinds = set(map(type, value))
    if kinds <= {int, float} or kinds == {bool}:
        return
    for i, entry in enumerate(value):
        _check_plain(f"{place}[{i}]", entry)
        if kinds == {list} and len(entry) != len(value[0]):
            raise ValueError(
                f"{place}[{i}] has {len(entry)} numbers, but {place}[0] has {len(value[0])}. Give "
                "rows of equal length."
            )
        if isinstance(entry, list) and type(value[0]) in (int, float):
            raise ValueError(f"{place}[{i}] is {reprlib.repr(entry)}. It must be a number.")


def check_listed(name: str, value: Any) -> None:
    """Refuse numbers that `--set` left as text, for want of brackets."""
    if isinstance(value, str) and "," in value and re.fullmatch(r"[-+\d.eE, ]+", value):
        raise ValueError(
            f"{name} is the text {value!r}. Write a list in brackets, as in --set "
            f"'{name}=[{value}]', and decimals with a point."
        )


def listed_names(noun: str, names: Any, size: int | None = None) -> tuple[str, ...] | None:
    """Return the names as text, `size` of them if that is given, or `None` for none."""
    if names is None:
        return None
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [None]
    if not {list, dict, type(None)}.isdisjoint(map(type, listed)):
        raise ValueError(f"The {noun} names are {reprlib.repr(names)}. Give a list of names.")
    if size not in (None, len(listed)):
        raise ValueError(f"Give {size:,} {noun} names, not {len(listed):,}.")
    return tuple(map(_text, listed))


def distinct_names(noun: str, names: Any, size: int) -> tuple[str, ...]:
    """Return `size` names that differ: the given ones, or `noun 0`, `noun 1` and so on."""
    found = listed_names(noun, names, size) or tuple(f"{noun} {j}" for j in range(size))
    if len(set(found)) < size:
        twice = Counter(found).most_common(1)[0][0]
        raise ValueError(f"The {noun} name {twice!r} is a duplicate. Give each its own name.")
    return found


def by_label(name: str, value: Any, names: Iterable[Any] | None) -> Any:
    """Return a dict or a Series as a list in the order of `names`, and anything else as it is."""
    series = hasattr(value, "iloc") and value.ndim == 1
    if not isinstance(value, Mapping) and not (series and names is not None):
        return value
    labels, wanted = (
        list(map(_text, value.keys())),
        list(map(_text, () if names is None else names)),
    )
    if labels == wanted:
        return value if series else list(value.values())
    if len(set(labels)) == len(labels) == len(wanted) and set(labels) == set(wanted):
        found = dict(zip(labels, value.tolist() if series else value.values(), strict=True))
        return [found[label] for label in wanted]
    if series and labels == list(map(str, range(len(labels)))):
        return value  # pandas' default index is no label
    stray = sorted(set(labels) ^ set(wanted))[:3] or "that repeat"
    raise ValueError(
        f"The labels of {name} do not match the market's names: see {stray}. Use the same names, "
        "or give a list in the market's order."
    )


def _text(name: Any) -> str:
    return unicodedata.normalize("NFC", str(name))


def _shown(number: float) -> str:
    if np.isnan(number):
        return "missing (NaN)"
    return f"negative ({number:g})" if number < 0 else f"{number:g}"
