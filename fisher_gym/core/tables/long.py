"""Long tables, which have a row per buyer and good: how to know one, and its triples."""

import itertools
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.limits import check_table_size
from fisher_gym.core.tables.cells import Cells, Column, quoted
from fisher_gym.core.tables.headings import BUYER, GOOD, VALUE
from fisher_gym.core.tables.how import How, option
from fisher_gym.core.tables.table import Table


@dataclass(frozen=True)
class Triples:
    """Buyer `i[k]` has the value `values[k]` for good `j[k]`. No pair comes twice."""

    buyers: Table  # their names, and their budgets and weights if there are any
    goods: list[str]
    i: Ints
    j: Ints
    values: Floats

    def dense(self) -> Table:
        """Return the wide table, in which a pair that is left out is 0."""
        own, m = self.buyers, len(self.goods)
        check_table_size(len(own.values), m)
        values = np.zeros((len(own.values), m + len(own.roles)))
        values[self.i, self.j], values[:, m:] = self.values, own.values
        unplaced = pa.chunked_array([pa.nulls(len(values))])
        columns = [Column(name, unplaced) for name in [*self.goods, *own.columns]]
        return Table(own.rows, values, [None] * m + own.roles, replace(own.origin, columns=columns))


def find_long(cells: Cells, free: list[Column], how: How) -> str:
    """Put a long table's three columns in `how`. If wide is only likelier, return that doubt."""
    told = how.good is not None or how.value is not None
    if not told and how.goods and all(map(cells.find, how.goods)):
        return ""
    roles = {key: getattr(how, key) or key for key in ("buyer", "good", "value")}
    buyer, good, value = map(cells.find, roles.values())
    if len({buyer, good, value} - {None}) == 3:
        vars(how).update(roles)
        return ""
    plain = [c for c in free if c.name and not c.describes_rows]
    keys = [c for c in plain if c is not value and not c.headed(VALUE) and c.filled.all()]
    keys = [c for k, c in enumerate(keys) if _is_label(c) or (k < 3 and c.is_whole)]
    numbers = [c for c in plain if not _is_label(c) and c.smallest < 1e8]  # or else times
    for b, g in itertools.product(_likeliest(buyer, keys, BUYER), _likeliest(good, keys, GOOD)):
        rest = [c for c in ([value] if value and how.value else numbers) if c not in (b, g)]
        backwards = cells.columns.index(b) > cells.columns.index(g) and not (
            _is_label(b) or _is_label(g) or told
        )
        if b is g or backwards or not rest or (g.headed(BUYER) and not good):
            continue
        rest.sort(key=lambda column: not column.headed(VALUE))
        found = {"buyer": b.name, "good": g.name, "value": rest[0].name}
        verdict = _verdict(b, g, rest, told, headless="names" in how.answers)
        if verdict == "possible":
            return f" If it has a row per buyer and good, add {option(**found)} instead."
        if verdict == "likely":
            wide = option(goods=[column.name for column in numbers if column is not buyer])
            values = " or ".join(quoted(column.name) for column in rest)
            how.ask(
                f"It seems to be long: a row has a buyer in {quoted(b.name)}, a good in "
                f"{quoted(g.name)} and a value in {values}. If it is wide, add {wide} instead.",
                **found,
            )
            if len(rest) > 1 and rest[0].headed(VALUE) == rest[1].headed(VALUE):
                how.answers["value"] = "HEADING"  # nothing favours one, so the user must choose
        if verdict:
            vars(how).update(found)
            return ""
    if told:
        raise ValueError(f"{cells.source}: a long table needs a buyer, a good and a value column.")
    return ""


def _is_label(column: Column) -> bool:
    return column.is_id or column.headed(f"{BUYER}|{GOOD}") or column.is_words


def _likeliest(given: Column | None, keys: list[Column], pattern: str) -> list[Column]:
    headed = [given] if given else [column for column in keys if column.headed(pattern)]
    return sorted(headed or keys, key=lambda column: not column.repeats)[:3]


def _verdict(b: Column, g: Column, rest: list[Column], told: bool, headless: bool) -> str:
    """Say if a long table has its buyers in `b` and goods in `g`: sure, likely, possible or "".

    `rest` are the columns that may hold its values. `told` says that the user calls it long.
    """
    (buyers, i), (goods, j) = b.labels, g.labels
    named = sum(column.headed(VALUE) for column in rest) == 1
    labelled = _is_label(b) and _is_label(g)
    oriented = b.headed(BUYER) or g.headed(GOOD) or len(buyers) >= len(goods)
    accepted = "sure" if oriented and len(rest) == 1 and not headless else "likely"
    if told or (labelled and named and (b.repeats or (g.is_id and g.repeats) or g.headed(GOOD))):
        return accepted
    if not b.repeats or len(goods) == 1:
        return ""
    if labelled and len(rest) == 1:
        return accepted if g.repeats else "likely"
    # In a wide table, two rows agree in both columns about as often as chance would have it.
    by_chance = _ties(i) * _ties(j) / _ties(np.zeros_like(i))
    unique = g.repeats and _ties(i.astype(int) * len(goods) + j) <= by_chance / 10
    grouped = (i[1:] >= i[:-1]).all() or _is_label(b) or _is_label(g)
    hinted = len(i) == len(buyers) * len(goods) or headless or (named and grouped)
    if unique and (by_chance >= 5 or (hinted and len(rest) == 1)):
        if _is_label(b) and len(rest) > 1 and not named:
            return "possible"  # a log of arrivals, by season for instance
        return accepted if _is_label(g) or (_is_label(b) and named) else "likely"
    if _is_label(b) and named and len(rest) < 3:
        return "likely"
    return "possible" if unique and len(rest) < 3 and (_is_label(b) or _is_label(g)) else ""


def _ties(codes: Ints) -> float:
    """Return the number of pairs of rows that have the same code."""
    sizes = np.unique(codes, return_counts=True)[1].astype(float)
    return float(sizes @ (sizes - 1)) / 2


def triples(cells: Cells, buyer: Column, good: Column, numbers: Table) -> Triples:
    """Return a long table's triples. `numbers` holds the value, and any budget and weight."""
    (buyers, i), (goods, j) = _names(cells, buyer), _names(cells, good)
    pairs = np.ravel_multi_index((i, j), (len(buyers), len(goods)))
    pairs.sort()
    if len(repeated := pairs[1:][pairs[1:] == pairs[:-1]]):
        one, other = np.flatnonzero(
            (i == repeated[0] // len(goods)) & (j == repeated[0] % len(goods))
        )[:2]
        pair = f"{quoted(buyers[i[one]])} for {quoted(goods[j[one]])}"
        raise ValueError(
            f"{cells.place(other)}: the value of {pair} is a duplicate of {cells.unit} "
            f"{cells.lines[one]}. Keep one row for each pair."
        )
    per_buyer = [k for k, role in enumerate(numbers.roles) if role]
    own = np.zeros((len(buyers), len(per_buyer)))
    for shared, k in zip(own.T, per_buyer, strict=True):
        given, x = numbers.origin.columns[k].filled, numbers.values[:, k]
        shared[i[given][::-1]] = x[given][::-1]  # so that the buyer's first number stands
        rule = "It differs from this buyer's first. Give it once, or the same on every row."
        numbers.require(~given | (x == shared[i]), rule, k)
    seen = np.maximum.accumulate(i)  # buyers are numbered as they appear
    first = np.concatenate([[True], seen[1:] > seen[:-1]])
    origin = replace(cells, columns=[numbers.origin.columns[k] for k in per_buyer]).rows(first)
    table = Table(buyers, own, [numbers.roles[k] for k in per_buyer], origin)
    return Triples(table, goods, i, j, numbers.values[:, numbers.roles.index(None)])


def _names(cells: Cells, column: Column) -> tuple[list[str], Ints]:
    """Return a long table's buyers or goods, unless a slip of the hand would split one in two."""
    names, index = column.labels
    seen: dict[str, str] = {}
    for k, name in enumerate(names):
        earlier = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if earlier != name or not name:
            fault = f"{name!r} may be another spelling of {earlier!r}" if name else "it is empty"
            place = cells.place(int((index == k).argmax()), column)
            raise ValueError(f"{place}: {fault}. Give each one name, unlike any other's.")
    return names, index
