"""The options that several commands share."""

import functools
import inspect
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
    int | None,
    _market(
        "--buyers",
        "--horizon",
        help="The length of an episode (default: the problem's own; 200 for a Fisher market, "
        "all rows under --replay, each market's own in suite).",
    ),
]


def several_markets(
    market: Annotated[list[str] | None, _market(help="A preset's name or a file.")] = None,
    penalty: Annotated[float | None, _market(help="The penalty multiplier (default 2).")] = None,
    capacity: Annotated[str | None, _market(help="Each good's total, as in 3,5,2.")] = None,
    utility: Annotated[
        str | None, _market(help="linear, quasi-linear, cobb-douglas, leontief or ces.")
    ] = None,
    rho: Annotated[float | None, _market(help="The exponent of ces.")] = None,
    stock: Annotated[str | None, _market(help="soft (default) or hard.")] = None,
    whole_units: Annotated[bool, _market("--whole-units", help="Sell whole units only.")] = False,
    replay: Annotated[bool, _market("--replay", help="Serve the rows in their order.")] = False,
    forecast: Annotated[str | None, _market(help="The market that policies believe in.")] = None,
    ties: Annotated[str | None, _market(help="remaining (default), first or random.")] = None,
    env: Annotated[str, _market(help="Another problem's id, such as OnlineLP-v0.")] = FISHER,
    more: Annotated[list[str] | None, _market("--set", help="Any env keyword: key=value.")] = None,
    read: Read = None,
) -> dict[str, Any]:
    """Return the env's id and keywords, from its options. A repeated `--market` gives `A,B`."""
    given = {
        "market": ",".join(market) if market else None,
        "penalty": penalty,
        "capacity": None if capacity is None else numbers("--capacity", capacity),
        "utility": utility,
        "rho": rho,
        "stock": stock,
        "whole_units": whole_units or None,
        "replay": replay or None,
        "forecast": forecast,
        "ties": ties,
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


def horizon(keywords: dict[str, Any], buyers: int | None) -> dict[str, int]:
    """Return `--buyers` as the keyword that the chosen problem calls it."""
    if buyers is None:
        return {}
    given = {problem_class(keywords["env"]).horizon_keyword: buyers}
    merged(keywords, given)  # which refuses a horizon that --set gives too
    return given


def numbers(option: str, text: str) -> float | list[float]:
    """Return the number, or the list of them, in text such as `3,5,2`."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"{option} takes numbers, as in 3,5,2, not {text!r}.") from None
    return values if len(values) > 1 else values[0]
