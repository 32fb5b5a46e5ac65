"""The options that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from fisher_gym.cli.reading import Read, reading_options
from fisher_gym.core.assignments import assignments
from fisher_gym.core.registry import FISHER, problem_class

# The arguments that commands fill from options of their own.
_OPTION_OF = {
    "policies": "--policy",
    "horizons": "--buyers",
    "markets": "--market",
    "family": "--family",
    "n_markets": "--n-markets",
    "options": "--option",
    **{name: f"--{name}" for name in ("env", "episodes", "seed", "jobs", "out")},
    **{name: f"--{name}" for name in ("family", "algo", "steps", "minutes", "resume", "overwrite")},
}

Command = Callable[..., None]
_market = functools.partial(Option, rich_help_panel="Market", show_default=False)

Buyers = Annotated[
    str | None,
    _market(
        "--buyers",
        "--n-buyers",
        "--horizon",
        help="The length of an episode (default: the problem's own; 200 for a Fisher market, "
        "all rows under --replay, each market's own in suite). LOW-HIGH, as in 100-300, hides it.",
        metavar="N",
    ),
]


def several_markets(
    market: Annotated[list[str] | None, _market(help="A preset's name or a file.")] = None,
    penalty: Annotated[float | None, _market(help="The penalty multiplier (default 2).")] = None,
    capacity: Annotated[
        str | None, _market(help="Each good's stock, as in 3,5,2 or tea=3,jam=5.")
    ] = None,
    utility: Annotated[
        str | None, _market(help="linear, quasi-linear, cobb-douglas, leontief or ces.")
    ] = None,
    rho: Annotated[float | None, _market(help="The exponent of ces.")] = None,
    stock: Annotated[str | None, _market(help="soft (default) or hard.")] = None,
    whole_units: Annotated[bool, _market("--whole-units", help="Sell whole units only.")] = False,
    replay: Annotated[bool, _market("--replay", help="Serve the rows in their order.")] = False,
    forecast: Annotated[str | None, _market(help="The market that policies believe in.")] = None,
    ties: Annotated[str | None, _market(help="remaining (default), first or random.")] = None,
    price_period: Annotated[
        str | None,
        _market(
            help="How many buyers a price serves. With --replay and a table with dates: day, "
            "week, month, quarter or year.",
            metavar="N",
        ),
    ] = None,
    deliveries: Annotated[
        list[str] | None,
        _market(
            help="BUYERS:AMOUNTS, as in 100:3,5,2, for stock that arrives after so many buyers. "
            "Repeat it for more. Or a number of equal lots, of which the opening stock is one."
        ),
    ] = None,
    shelf_life: Annotated[int | None, _market(help="How many buyers a lot lasts for.")] = None,
    env: Annotated[str, _market(help="Another problem's id, such as OnlineLP-v0.")] = FISHER,
    more: Annotated[list[str] | None, _market("--set", help="Any env keyword: key=value.")] = None,
    read: Read = None,
) -> dict[str, Any]:
    """Return the env's id and keywords, from its options. A repeated `--market` gives `A,B`."""
    given = {
        "market": ",".join(market) if market else None,
        "penalty": penalty,
        "capacity": None if capacity is None else by_good("--capacity", [capacity]),
        "utility": utility,
        "rho": rho,
        "stock": stock,
        "whole_units": whole_units or None,
        "replay": replay or None,
        "forecast": forecast,
        "ties": ties,
        "price_period": None if price_period is None else _period(price_period),
        "deliveries": deliveries_of(deliveries) if deliveries else None,
        "shelf_life": shelf_life,
        "read": reading_options(read) or None,
    }
    return {"env": env, **env_keywords(env, given, more)}


def env_keywords(env: str, given: dict[str, Any], more: list[str] | None) -> dict[str, Any]:
    """Return the env's keywords, from the options that were given and from `--set`."""
    keywords = {key: value for key, value in given.items() if value is not None}
    return problem_class(env).with_market_fields(merged(keywords, assignments(more or [])))


def merged(keywords: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords of the command's options, together with those of `--set`."""
    for key in extra:
        if key in _OPTION_OF:
            raise ValueError(f"--set takes the env's keywords. For {key}, use {_OPTION_OF[key]}.")
        if key in keywords:
            raise ValueError(f"{key} is given twice, once by --set. Give it one value.")
    return keywords | extra


def with_options(group: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command the options that `group` takes. Its first argument is what `group` returns."""
    shared = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*outer: Any, **values: Any) -> None:
            command(group(**{name: values.pop(name) for name in shared}), *outer, **values)

        _, *own = inspect.signature(command).parameters.values()
        signature = inspect.Signature([*own, *shared.values()])
        run.__signature__ = signature  # type: ignore[attr-defined]
        run.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
        return run

    return decorate


@functools.wraps(several_markets)
def _one_market(**values: Any) -> dict[str, Any]:
    if len(values["market"] or ()) > 1:
        raise ValueError("This command takes one --market. For several, use suite.")
    return several_markets(**values)


with_env_options = with_options(_one_market)


def horizon(keywords: dict[str, Any], buyers: str | None) -> dict[str, Any]:
    """Return `--buyers` as the keyword that the chosen problem calls it."""
    if buyers is None:
        return {}
    given = {problem_class(keywords["env"]).horizon_keyword: buyer_count(buyers)}
    merged(keywords, given)  # which refuses a horizon that --set gives too
    return given


def buyer_count(text: str, option: str = "--buyers") -> int | list[int]:
    """Return the number in text such as `200`, or the two ends of `100-300`."""
    found = re.fullmatch(r"(-?[\d_]+)(?:\s*(?:-|–|,|:|\.\.|to)\s*([1-9]\d*))?", text.strip("()[] "))
    if not found:
        raise ValueError(f"{option} takes a whole number, or a range as in 100-300, not {text!r}.")
    low, high = found.groups()
    if re.fullmatch(r"\d{1,2},\d{3}", text.strip()):  # as 1,500 is, while 100,300 is a range
        raise ValueError(
            f"{option} {text} may be one number or a range. Write {low}{high} or {low}-{high}."
        )
    return int(low) if high is None else [int(low), int(high)]


def _period(text: str) -> Any:
    """Return a length, a list of them as in `12,30,7`, or a word for the env to judge."""
    parts = [int(part) if part.strip().isdecimal() else part for part in text.split(",")]
    return parts if len(parts) > 1 else parts[0]


def deliveries_of(texts: list[str]) -> Any:
    """Return the keyword of `--deliveries`: a number of lots, JSON, or `BUYERS:AMOUNTS` pairs."""
    if len(texts) == 1 and (texts[0].isdecimal() or texts[0].startswith("[")):
        return assignments([f"deliveries={texts[0]}"])["deliveries"]
    pairs = [text.partition(":")[::2] for text in texts]
    for text, (t, amounts) in zip(texts, pairs, strict=True):
        if not (t.strip().isdecimal() and amounts):
            raise ValueError(f"--deliveries takes BUYERS:AMOUNTS, as in 100:3,5,2, not {text!r}.")
    return [[int(t), numbers("--deliveries", amounts)] for t, amounts in pairs]


def by_good(what: str, words: list[str], goods: tuple[str, ...] = ()) -> Any:
    """Return the dict in words such as `tea=2 jam=1` or `tea=2,jam=1`, or the list in `2,1,0`."""
    if not any("=" in word for word in words):
        return numbers(what, ",".join(word.strip(",") for word in words))
    amounts: dict[str, Any] = {}
    for word in words:
        is_one = word.rpartition("=")[0] in goods  # a name may hold a comma
        for pair in [word] if is_one else re.split(r"(?<=\d),\s*(?=.*=)", word):
            good, _, amount = pair.rpartition("=")
            if not good or "," in amount:
                raise ValueError(f"{what} takes pairs such as tea=2.5, not {pair!r}.")
            if good in amounts:
                raise ValueError(f"{what} names {good!r} twice. Give it one amount.")
            amounts[good] = numbers(what, amount)
    return amounts


def numbers(option: str, text: str) -> float | list[float]:
    """Return the number, or the list of them, in text such as `3,5,2`."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"{option} takes numbers, as in 3,5,2, not {text!r}.") from None
    return values if len(values) > 1 else values[0]
