"""The ways in which sellers head the columns of a good's price, purchase and stock."""

import re

from fisher_gym.core.tables.cells import Column, folded, quoted
from fisher_gym.core.tables.how import option
from fisher_gym.fisher.purchase_log import PRICE, PURCHASE, STOCK

# "Sales" is not among them, since it means money as often as units.
WORDS = {
    PRICE: "(?:unit[ _]?)?prices?(?:[ _]per[ _]unit)?",
    PURCHASE: "(?:units?|quantity|qty)(?:[ _]?sold)?|purchases?|purchased|sold|bought|taken",
    STOCK: "(?:opening[ _]?)?stock|on[ _]?hand",
}

Goods = dict[str, dict[str, Column]]  # by good and role

_EXPORTED = "{role} (?P<good>.+)"
_FIRST = r"(?i:{words})(?:[ _.:-]+(?:of )?|(?=[A-Z]))(?:\((?P<inner>.+)\)|(?P<good>.+))"
_LAST = r"(?P<good>.+?)(?:[ _.:-]+|(?<=[a-z])(?=[A-Z]))\(?(?i:{words})\)?(?: ?[(\[].*[)\]])?"
# A good's own name may hold a word such as "stock", so one style is tried on all headings at once.
_STYLES = ([_EXPORTED], [_FIRST], [_LAST], [_LAST, _FIRST])


def goods_by_heading(columns: list[Column]) -> Goods:
    """Return each good's columns, in the style of heading that explains the most."""
    return max((_goods(columns, style) for style in _STYLES), key=_pairs)


def has_pair(goods: Goods) -> bool:
    """Tell whether some good has both a price and a purchase."""
    return _pairs(goods)[0] > 0


def has_log_headings(columns: list[Column]) -> bool:
    """Tell whether these are the columns of a wide log."""
    priced = any(PRICE in column.name.casefold() for column in columns)  # quicker than the styles
    return priced and has_pair(goods_by_heading(columns))


def _goods(columns: list[Column], style: list[str]) -> Goods:
    """Return the columns whose headings are in this style."""
    patterns = [
        (role, re.compile(form.format(role=role, words=words), re.DOTALL))
        for form in style
        for role, words in WORDS.items()
    ]
    goods: Goods = {}
    spelling: dict[str, str] = {}
    others = {}
    for column in columns:
        matches = ((role, pattern.fullmatch(column.name)) for role, pattern in patterns)
        if not (first := next(((role, found) for role, found in matches if found), None)):
            others[folded(column.name)] = column
            continue
        role, name = first[0], (first[1]["good"] or first[1]["inner"]).strip()
        roles = goods.setdefault(spelling.setdefault(folded(name), name), {})
        if roles.setdefault(role, column) is not column:
            raise ValueError(
                f"Both {quoted(roles[role].name)} and {quoted(column.name)} seem to hold the "
                f"{role} of {quoted(name)}. Leave one out, with {option(ignore=[column.name])}."
            )
    for name, roles in goods.items():  # beside 'tea price', a plain 'tea' is the purchase
        if PRICE in roles and folded(name) in others:
            roles.setdefault(PURCHASE, others[folded(name)])
    return goods


def _pairs(goods: Goods) -> tuple[int, int]:
    """Count the goods with both a price and a purchase, and then all the columns in use."""
    whole = sum(PRICE in roles and PURCHASE in roles for roles in goods.values())
    return whole, sum(map(len, goods.values()))
