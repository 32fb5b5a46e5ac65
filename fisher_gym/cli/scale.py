"""`fisher-gym scale`."""

from typing import Annotated, Any

from typer import Option

from fisher_gym.cli import options
from fisher_gym.cli.output import deliver

Horizons = Annotated[
    list[str] | None,
    Option(
        "--buyers",
        "--horizon",
        help="The lengths of an episode (default 250,1000,4000).",
        metavar="N,N,…",
    ),
]


@options.with_env_options
def scale(
    keywords: dict[str, Any],
    buyers: Horizons = None,
    policy: options.Policies = None,
    episodes: options.EpisodeCount = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Score policies against the number of buyers, with fitted log-log slopes."""
    from fisher_gym.evaluation import growth

    text = ",".join(buyers or ["250,1000,4000"])
    try:
        horizons = [int(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(
            f"--buyers takes whole numbers, as in 250,1000,4000, not {text!r}."
        ) from None
    keywords = {"episodes": episodes, "seed": seed, "jobs": jobs} | keywords
    deliver(lambda: growth.scale(policy or None, horizons, **keywords), out, as_json)
