"""`fisher-gym compare`."""

from typing import Any

from fisher_gym.cli import options
from fisher_gym.cli.output import deliver


@options.with_env_options
def compare(
    keywords: dict[str, Any],
    buyers: options.Buyers = None,
    policy: options.Policies = None,
    episodes: options.EpisodeCount = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Score pricing policies on the same buyers."""
    from fisher_gym.evaluation import comparison

    keywords |= options.horizon(keywords, buyers)
    keywords = {"episodes": episodes, "seed": seed, "jobs": jobs} | keywords
    deliver(lambda: comparison.compare(policy or None, **keywords), out, as_json)
