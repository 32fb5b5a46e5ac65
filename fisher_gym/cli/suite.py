"""`fisher-gym suite`."""

import functools
from typing import Any

from fisher_gym.cli import options
from fisher_gym.cli.output import deliver


@functools.partial(options.with_env_options, many_markets=True)
def suite(
    keywords: dict[str, Any],
    buyers: options.Buyers = None,
    policy: options.Policies = None,
    episodes: options.EpisodeCount = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Score policies on the ten frozen markets, or on those in --market A,B."""
    from fisher_gym.evaluation.suite import suite

    names = keywords.pop("market", None)
    if not isinstance(names, str | None):
        raise ValueError("The suite's markets are frozen, so --utility and --rho do not apply.")
    markets = None if names is None else [name.strip() for name in names.split(",")]
    keywords |= options.horizon(keywords, buyers)
    keywords = {"episodes": episodes, "seed": seed, "jobs": jobs} | keywords
    deliver(lambda: suite(policy or None, markets, **keywords), out, as_json)
