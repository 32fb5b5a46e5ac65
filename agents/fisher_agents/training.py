"""`train`: starts or resumes a run of any algorithm on any problem."""

import json
import logging
import os
import reprlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fisher_agents.agent import Agent
from fisher_agents.checkpoint import Run
from fisher_agents.extra import train_extra
from fisher_agents.learner import learner_class
from fisher_agents.loop import BOARD, CHECKPOINT, PICTURE, TABLE, TRAINING, Loop
from fisher_agents.record import Record, same_market
from fisher_agents.storage import MANIFEST, load, recorded_problem
from fisher_agents.validation import SEED, Validation
from fisher_gym.core.layers import switches
from fisher_gym.core.limits import MAX_EPISODES, count, flag, number
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.core.wrappers import SWITCHES
from fisher_gym.evaluation.contestants import contestants
from fisher_gym.evaluation.search import unseen

MAX_HORIZON = 100_000


def train(
    market: Any = None,
    algo: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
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
        resume: Go on from the checkpoint in `out`, if there is one. Arguments that are left out
            take that run's values. `steps` and `minutes` are totals, and may be raised.
        overwrite: Replace the run in `out`.
        minutes: Stop after this long, if `steps` has not been reached.
        env: An env id, or an env whose keywords to use; `"FisherMarket-v0"` by default.
        options: Changes to the algorithm's settings, such as `{"learning_rate": 1e-3}`.
        validation_episodes: How many episodes choose the best checkpoint; at most 1,000 by default.
        baselines: The policies whose levels the curve shows; by default, those of `compare`.
        progress: Show a progress bar, if standard error is a terminal.
        **keywords: The env's keywords, and `scale_action`, `scale_observation` or `shape_reward`
            to switch a transform off.
    """
    if flag("resume", resume) & flag("overwrite", overwrite):
        raise ValueError("Choose either to resume a run or to overwrite it, not both.")
    if resume and out is None:
        raise ValueError("To resume a run, give its folder as out.")
    budget = {
        "steps": None if steps is None else count("steps", steps, 1 << 60),
        "minutes": None if minutes is None else number("minutes", minutes, 1e-6, 1e9),
    }
    if validation_episodes is not None:
        validation_episodes = count("validation_episodes", validation_episodes, MAX_EPISODES)
    asked = {name: flag(name, keywords.pop(name)) for name in SWITCHES if name in keywords}
    chosen = {
        "algo": None if algo is None else str(algo).lower(),
        "seed": None if seed is None else count("seed", seed, np.inf, least=0),
        "options": _in_json(options),
        "validation_episodes": validation_episodes,
    }
    given: dict[str, Any] = (
        switches(env) | asked | {k: v for k, v in chosen.items() if v is not None}
    )
    keywords |= {} if market is None else {"market": market}

    with ExitStack() as stack, train_extra():
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        resuming = resume and (folder / CHECKPOINT).exists()
        if resuming:
            stack.enter_context(_locked(folder))
            run = Run.read(folder / CHECKPOINT)
            problem = _same_run(run.record, env, keywords, given)
        else:
            _check_free(folder, overwrite)
            problem = make_problem(FISHER if env is None else env, **keywords)
            run = Run(_first_record(problem, given))
        record = run.record
        count(f"For training, {problem.horizon_keyword}", problem.n, MAX_HORIZON)
        seeds = np.random.SeedSequence(record.seeds["training"], spawn_key=[run.spent["steps"]])
        drawn = unseen(problem)
        learner = learner_class(record.algorithm)(drawn, record.transforms, seeds, record.options)
        field = [] if baselines is not None and not baselines else contestants(baselines, drawn)
        validation = Validation(drawn, record.validation.get("episodes", validation_episodes))
        record.validation |= {"score": problem.rank_by, "episodes": len(validation.episodes)}
        if any(budget.values()) or not resuming:
            run.budget = (
                budget if any(budget.values()) else budget | {"steps": learner.default_steps}
            )
        if resuming:
            learner.restore(run.arrays, run.values)
        else:  # only now that every argument has proved good
            stack.enter_context(_locked(folder))
            _check_free(folder, overwrite)
            if (folder / BOARD).exists():
                shutil.rmtree(folder / BOARD)
            (folder / PICTURE).unlink(missing_ok=True)
        levels = {entry.label: entry.runs[0] for entry in field}
        Loop(run, learner, validation, folder).finish(levels, progress)
        if record.steps == 0:
            logging.getLogger("fisher_gym").warning(
                "No checkpoint beat the untrained agent, so that is the one kept. Try more steps."
            )
        return load(folder, problem)


def _in_json(options: Mapping[str, Any] | None) -> dict[str, Any] | None:
    try:
        return json.loads(json.dumps(dict(options), allow_nan=False)) if options else None
    except (TypeError, ValueError) as error:
        raise ValueError(f"options are saved, so they must be a dict in JSON: {error}.") from None


def _first_record(problem: Problem, given: dict[str, Any]) -> Record:
    return Record(
        env=problem.env_id,
        keywords=problem.keywords(),
        transforms={name: given.get(name, True) for name in SWITCHES},
        algorithm=given.get("algo", "ppo"),
        options=given.get("options", {}),
        seeds={"training": given.get("seed", 0), "validation": SEED},
    )


def _same_run(record: Record, env: Any, keywords: dict[str, Any], given: dict[str, Any]) -> Problem:
    """Return a resumed run's problem, if no argument contradicts its record."""
    if env is None or env == record.env:
        problem = recorded_problem(record, **keywords)
        names = list(keywords)
    else:
        problem = make_problem(env, **keywords)
        names = list(record.keywords)
    now = json.loads(json.dumps(problem.keywords()))
    differing = ["env"] if problem.env_id != record.env else []
    differing += [k for k in names if not same_market(problem, now.get(k), record.keywords.get(k))]
    before = record.transforms | {
        "algo": record.algorithm,
        "seed": record.seeds["training"],
        "options": record.options,
        "validation_episodes": record.validation["episodes"],
    }
    differing += [name for name, value in given.items() if value != before[name]]
    if differing:
        was = ({"env": record.env} | record.keywords | before).get(differing[0])
        raise ValueError(
            f"The run to resume had another {differing[0]}: {reprlib.repr(was)}. "
            "Leave that argument out, or train in another folder."
        )
    return problem


def _check_free(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Give a folder for the agent.")
    taken = [n for n in (MANIFEST, CHECKPOINT, TABLE, PICTURE) if (folder / n).exists()]
    if taken and not overwrite:
        go_on = "--resume to go on, " if CHECKPOINT in taken else ""
        raise FileExistsError(
            f"{folder} already holds {taken[0]}. Choose another folder, or pass {go_on}"
            "--overwrite to replace it."
        )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        held = FileLock(folder / TRAINING / "lock").acquire(blocking=False)
    except Timeout:
        raise FileExistsError(f"Another process is training in {folder}. Stop it first.") from None
    with held:
        yield
