"""`fisher-gym compare`, `scale` and `suite`: the commands that score policies."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fisher_gym
from fisher_gym.cli import options
from fisher_gym.core.formatting import printable
from fisher_gym.report.folder import check_destination

Policies = Annotated[
    list[str] | None,
    Option(
        help="NAME, NAME:tuned, NAME:tuned,effort=10, NAME:key=value,… or a saved agent's folder. "
        "Repeat it for more.",
        show_default=False,
    ),
]
Horizons = Annotated[
    list[str] | None,
    Option(
        "--buyers",
        "--horizon",
        help="The lengths of an episode (default 250,1000,4000). Ranges of one proportion, as in "
        "50-150,100-300, hide them.",
        metavar="N,N,…",
    ),
]


@dataclass
class Run:
    """The options that the three commands share."""

    policy: Policies = None
    episodes: Annotated[
        int | None, Option(help="Episodes per policy (default 1,000; 32 on a family).")
    ] = None
    seed: Annotated[int, Option(help="Fixes the buyers.")] = 0
    split: Annotated[str, Option(help="test, or validation to choose among methods.")] = "test"
    jobs: Annotated[int | None, Option(help="Worker processes; -1 is one per core.")] = None
    out: Annotated[Path | None, Option(help="A folder for the report, figures and tables.")] = None
    as_json: Annotated[bool, Option("--json", help="Print JSON alone.")] = False

    def deliver(self, function: Callable[..., Any], keywords: dict[str, Any]) -> None:
        """Run once the destination is known to be good. Print first, in case the report fails."""
        from rich.console import Console

        if self.out:
            check_destination(self.out)
        run = {"episodes": self.episodes, "seed": self.seed, "split": self.split, "jobs": self.jobs}
        result = function(self.policy or None, **run | keywords)
        if self.as_json:
            print(json.dumps(result.records(), indent=2, allow_nan=False))
            for note in result.caveats():
                Console(stderr=True, markup=False).print(printable(note))
        else:
            Console(width=None if Console().is_terminal else 120).print(result)
        if self.out:
            result.save(self.out)


@options.with_env_options
@options.with_options(Run)
def compare(run: Run, keywords: dict[str, Any], buyers: options.Buyers = None) -> None:
    """Score pricing policies on the same buyers."""
    run.deliver(fisher_gym.compare, keywords | options.horizon(keywords, buyers))


@options.with_env_options
@options.with_options(Run)
def scale(run: Run, keywords: dict[str, Any], buyers: Horizons = None) -> None:
    """Score policies against the number of buyers, with fitted log-log slopes."""
    text = ",".join(buyers or ["250,1000,4000"])
    try:
        horizons = [options.buyer_count(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(
            f"--buyers takes whole numbers, as in 250,1000,4000, not {text!r}. Ranges, as in "
            "50-150,100-300, hide the number."
        ) from None
    run.deliver(fisher_gym.scale, keywords | {"horizons": horizons})


@options.with_options(options.several_markets)
@options.with_options(Run)
def suite(
    run: Run,
    keywords: dict[str, Any],
    buyers: options.Buyers = None,
    family: Annotated[str | None, Option(help="A family, such as mixed-v1, or a table.")] = None,
    n_markets: Annotated[int | None, Option(help="The family's problems (default 200).")] = None,
) -> None:
    """Score policies on the ten frozen markets, on those in --market A,B, or on a --family."""
    names = keywords.pop("market", None)
    if not isinstance(names, str | None):
        raise ValueError(
            "The suite's markets are frozen, and a family's keep their own utility, so --utility "
            "and --rho do not apply. For a table, give --family a JSON or TOML market that has it."
        )
    markets = None if names is None else [name.strip() for name in names.split(",")]
    keywords |= options.horizon(keywords, buyers)
    run.deliver(
        fisher_gym.suite, keywords | {"markets": markets, "family": family, "n_markets": n_markets}
    )
