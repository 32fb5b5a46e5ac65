"""`fisher-gym train`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fisher_gym.cli import options
from fisher_gym.core.registry import FISHER


@options.with_env_options
def train(
    keywords: dict[str, Any],
    out: Annotated[Path, Option(help="The folder for the agent, its curve and its logs.")],
    buyers: options.Buyers = None,
    family: Annotated[
        str | None, Option(help="Train for any market: mixed-v1, five-v1 or a table.")
    ] = None,
    algo: Annotated[str | None, Option(help="ppo (default), a2c, sac, td3 or es.")] = None,
    steps: Annotated[int | None, Option(help="Env steps (default: 3 minutes or less).")] = None,
    minutes: Annotated[float | None, Option(help="Stop after this long.")] = None,
    seed: Annotated[int | None, Option(help="Fixes the whole run (default 0).")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the folder's agent.")] = False,
    option: Annotated[list[str] | None, Option(help="An algorithm's setting: key=value.")] = None,
) -> None:
    """Train an agent, and save the checkpoint that does best on validation buyers."""
    import fisher_agents
    from fisher_gym.core.assignments import assignments

    keywords |= options.horizon(keywords, buyers)
    if keywords["env"] == FISHER:  # the default, which a resumed run of another problem overrules
        del keywords["env"]
    try:
        agent = fisher_agents.train(
            algo=algo,
            steps=steps,
            seed=seed,
            out=out,
            family=family,
            resume=resume,
            overwrite=overwrite,
            minutes=minutes,
            options=assignments(option or []),
            **keywords,
        )
    except KeyboardInterrupt:
        print(
            f"Stopped. To go on from the last checkpoint in {out}, add --resume.", file=sys.stderr
        )
        sys.exit(130)
    record: Any = agent.record
    best, effort = record.validation, record.effort
    print(
        f"Trained {record.algorithm} for {effort['steps']:,} steps in {effort['seconds']:.0f} s.\n"
        f"Best {best['score']}: {best['value']:.4g} on {best['episodes']:,} validation episodes, "
        f"after {record.steps:,} steps.\n"
        f"The agent and its learning curve are in {out}. Score it on test buyers by passing that "
        "folder to fisher-gym compare as --policy."
    )
