"""`fisher-gym scale`."""

from typing import Annotated, Any

from typer import Option

from fisher_gym.cli import options
from fisher_gym.cli.output import deliver

Horizons = Annotated[
    str, Option("--buyers", "--horizon", help="The lengths of an episode.", metavar="N,N,…")
]


@options.with_env_options
def scale(
    keywords: dict[str, Any],
    buyers: Horizons = "250,1000,4000",
    policy: options.Policies = None,
    episodes: options.EpisodeCount = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Score policies against the number of buyers, with fitted log-log slopes."""
    from fisher_gym.evaluation import growth

    try:
        horizons = [int(part) for part in buyers.split(",")]
    except ValueError:
        raise ValueError(
            f"--buyers takes whole numbers, as in 250,1000,4000, not {buyers!r}."
        ) from None
    keywords = {"episodes": episodes, "seed": seed, "jobs": jobs} | keywords
    deliver(lambda: growth.scale(policy or None, horizons, **keywords), out, as_json)
