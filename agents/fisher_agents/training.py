"""`train`: starts or resumes a run of any algorithm on any problem."""

import json
import logging
import os
import reprlib
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from fisher_agents.agent import Agent
from fisher_agents.checkpoint import Budget, Checkpoint
from fisher_agents.folder import CHECKPOINT, check_agent_is_the_runs, check_free, clear_logs, locked
from fisher_agents.learner import learner_class
from fisher_agents.record import Record, fingerprint, without_tables
from fisher_agents.run import Run
from fisher_agents.storage import recorded_problem
from fisher_agents.train_extra import train_extra
from fisher_agents.validation import SEED, Validation
from fisher_gym.core.layers import switches
from fisher_gym.core.limits import MAX_EPISODES, count, flag, number
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.core.wrappers import SWITCHES
from fisher_gym.evaluation.policies import contestants
from fisher_gym.evaluation.search import unseen

MAX_HORIZON = 100_000
_BASELINE_WORK = 500_000_000  # the most numbers that a default baseline may touch: a few seconds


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
        overwrite: Replace the run in `out`. A file that `train` did not write is never replaced.
        minutes: Stop after this long, if `steps` has not been reached.
        env: An env id, or an env whose keywords to use; `"FisherMarket-v0"` by default.
        options: Changes to the algorithm's settings, such as `{"learning_rate": 1e-3}`.
        validation_episodes: How many episodes choose the best checkpoint; at most 1,000 by default.
        baselines: The policies whose levels the curve shows; by default, those of `compare`
            that are quick on this market.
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
        check_free(folder, overwrite or resuming)
        if resuming:
            stack.enter_context(locked(folder))
            past = Checkpoint.read(folder / CHECKPOINT)
            check_agent_is_the_runs(folder, past)
            problem, record = _same_run(past, env, keywords, given), past.record
        else:
            problem = make_problem(FISHER if env is None else env, **keywords)
            record = _first_record(problem, given)
        count(f"For training, {problem.horizon_keyword}", problem.n, MAX_HORIZON)
        drawn = _drawn(problem, record)
        cls = learner_class(record.algorithm)
        learner = cls(drawn, record.transforms, record.next_seeds(), record.options)
        validation = Validation(drawn, record.validation.get("episodes", validation_episodes))
        levels = _baselines(baselines, validation)
        run = Run(record, problem.keywords(), learner, validation, folder)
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
    return agent.rebuilt(problem)


def _drawn(problem: Problem, record: Record) -> Problem:
    """Return the problem that training buyers come from: the forecast's, if there is one."""
    if problem.forecast and record.fingerprint == problem.market.fingerprint():
        # A run of format 1 began on the market's own buyers, and goes on with them.
        keywords = problem.keywords() | {"market": problem.market, "forecast": None}
        problem = make_problem(problem.env_id, **keywords)
    return unseen(problem)


def _baselines(given: Sequence[Any] | None, validation: Validation) -> dict[str, Policy]:
    """Return the policies whose levels the curve shows. Of the defaults, slow ones are left out."""
    if given is not None and not given:
        return {}
    found = {entry.label: entry.runs[0] for entry in contestants(given, validation.problem)}
    if given is not None:
        return found
    most = _BASELINE_WORK / (validation.problem.n * len(validation.episodes))
    return {label: policy for label, policy in found.items() if policy.floats_per_decision <= most}


def _in_json(options: Mapping[str, Any] | None) -> dict[str, Any] | None:
    try:
        return json.loads(json.dumps(dict(options), allow_nan=False)) if options else None
    except (TypeError, ValueError) as error:
        raise ValueError(f"options are saved, so they must be a dict in JSON: {error}.") from None


def _first_record(problem: Problem, given: dict[str, Any]) -> Record:
    return Record.of(
        problem,
        problem.forecast or problem.market,
        transforms={name: given.get(name, True) for name in SWITCHES},
        algorithm=given.get("algo", "ppo"),
        options=given.get("options", {}),
        seeds={"training": given.get("seed", 0), "validation": SEED},
    )


def _same_run(
    past: Checkpoint, env: Any, keywords: dict[str, Any], given: dict[str, Any]
) -> Problem:
    """Return a resumed run's problem, if no argument contradicts its record."""
    record = past.record
    if env is None or env == record.env:
        problem = recorded_problem(record.env, past.keywords | keywords)
        names = list(keywords)
    else:
        problem = make_problem(env, **keywords)
        names = list(record.keywords)
    now = json.loads(json.dumps(without_tables(problem.keywords())))
    if fingerprint(problem, problem.market) == record.fingerprint and not problem.forecast:
        now["market"] = record.keywords["market"]  # a preset may be given by name or in full
    differing = ["env"] if problem.env_id != record.env else []
    differing += [name for name in names if now.get(name) != record.keywords.get(name)]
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
