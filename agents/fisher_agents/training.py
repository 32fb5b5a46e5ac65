"""`train`: starts or resumes a run of any algorithm on any problem or family."""

import json
import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from fisher_agents.agent import Agent
from fisher_agents.checkpoint import CHECKPOINT, Budget, Checkpoint
from fisher_agents.folder import check_agent_is_the_runs, check_free, clear_logs, locked
from fisher_agents.resuming import resumed_task
from fisher_agents.run import Run
from fisher_agents.tasks import task_for
from fisher_agents.train_extra import train_extra
from fisher_agents.validation import SEED
from fisher_gym.core.env import SWITCHES
from fisher_gym.core.layers import switches
from fisher_gym.core.limits import MAX_EPISODES, count, flag, number
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.family.problem import FamilyProblem


def train(
    market: Any = None,
    algo: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    family: Any = None,
    resume: bool = False,
    overwrite: bool = False,
    minutes: float | None = None,
    env: Any = None,
    options: Mapping[str, Any] | None = None,
    validation_episodes: int | None = None,
    baselines: Sequence[Any] | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Agent:
    """Train an agent, and return the checkpoint that did best on validation buyers.

    Args:
        market: The env's `market`.
        algo: `"ppo"` (the default), `"a2c"`, `"sac"`, `"td3"` or `"es"`.
        steps: The env steps to take, rounded up to a whole round. With neither this nor `minutes`,
            a number that takes about three minutes or less.
        seed: Fixes the training buyers and the algorithm's randomness; 0 by default.
        out: The folder for the agent, its learning curve, its checkpoint and its TensorBoard log.
            With none, nothing is kept on disk.
        family: In place of a market, anything that `Family.load` takes. The agent then fits any
            market. `"ppo"` and `"es"` can train on one.
        resume: Go on from the checkpoint in `out`, if there is one. Arguments that are left out
            take that run's values. `steps` and `minutes` are totals, and may be raised.
        overwrite: Replace the run in `out`. A file that `train` did not write is never replaced.
        minutes: Stop after this long, if `steps` has not been reached.
        env: An env id, or an env whose keywords to use; `"FisherMarket-v0"` by default.
        options: Changes to the algorithm's settings, such as `{"learning_rate": 1e-3}`.
        validation_episodes: How many episodes choose the best checkpoint; by default at most
            1,000, or 32 on each of 32 problems of a family.
        baselines: The policies whose levels the curve shows; by default, those of `compare`
            that are quick on this market, or `pacing` and `guarded` on a family.
        progress: Show a progress bar, if standard error is a terminal.
        **keywords: The env's keywords, and `scale_action`, `scale_observation` or `shape_reward`
            to switch a transform off.
    """
    if flag("resume", resume) & flag("overwrite", overwrite):
        raise ValueError("Choose either to resume a run or to overwrite it, not both.")
    if resume and out is None:
        raise ValueError("To resume a run, give its folder as out.")
    budget = Budget(
        steps=None if steps is None else count("steps", steps, 1 << 60),
        minutes=None if minutes is None else number("minutes", minutes, 1e-6, 1e9),
    )
    if validation_episodes is not None:
        validation_episodes = count("validation_episodes", validation_episodes, MAX_EPISODES)
    asked = switches(env) | {
        name: flag(name, keywords.pop(name)) for name in SWITCHES if name in keywords
    }
    chosen = {
        "algo": None if algo is None else str(algo).lower(),
        "seed": None if seed is None else count("seed", seed, np.inf, least=0),
        "options": _in_json(options),
        "validation_episodes": validation_episodes,
    }
    given: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    if market is not None:
        keywords["market"] = market
    if family is not None:
        if market is not None or env not in (None, FISHER, FamilyProblem.env_id):
            raise ValueError("A family brings its own markets. Leave out market and env.")
        env, keywords["family"] = FamilyProblem.env_id, family

    with ExitStack() as stack, train_extra():
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        resuming = resume and (folder / CHECKPOINT).exists()
        check_free(folder, overwrite or resuming)
        if resuming:
            stack.enter_context(locked(folder))
            past = Checkpoint.read(folder / CHECKPOINT)
            check_agent_is_the_runs(folder, past)
            task, record = resumed_task(past, env, keywords, asked | given), past.record
        else:
            task = task_for(make_problem(FISHER if env is None else env, **keywords))
            record = task.record(
                asked,
                algorithm=given.get("algo", "ppo"),
                options=given.get("options", {}),
                seeds={"training": given.get("seed", 0), "validation": SEED},
            )
        episodes = record.validation.get("episodes", validation_episodes)
        learner, validation = task.prepare(record, episodes)
        levels = validation.baselines(baselines) if baselines or baselines is None else {}
        run = Run(record, task.problem.keywords(), learner, validation, folder)
        if resuming:
            run.restore(past)
        else:  # only now that every argument has proved good
            stack.enter_context(locked(folder))
            check_free(folder, overwrite)
            clear_logs(folder)
        agent = run.finish(budget, levels, progress)
    if agent.record and agent.record.steps == 0:
        logging.getLogger("fisher_gym").warning(
            "No checkpoint beat the untrained agent, so that is the one kept. Try more steps."
        )
    return agent.rebuilt(task.home)


def _in_json(options: Mapping[str, Any] | None) -> dict[str, Any] | None:
    try:
        return json.loads(json.dumps(dict(options), allow_nan=False)) if options else None
    except (TypeError, ValueError) as error:
        raise ValueError(f"options are saved, so they must be a dict in JSON: {error}.") from None
