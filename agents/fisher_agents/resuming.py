"""Makes a checkpoint's task again, and refuses arguments that contradict it."""

import json
import reprlib
from typing import Any

from fisher_agents.checkpoint import Checkpoint
from fisher_agents.storage import recorded_problem
from fisher_agents.tasks import Task, task_for
from fisher_gym.core.registry import make_problem


def resumed_task(
    past: Checkpoint, env: Any, keywords: dict[str, Any], given: dict[str, Any]
) -> Task:
    """Return a run's task, given the `env`, its `keywords` and the other arguments of `train`."""
    record = past.record
    if env is None or env == record.env:
        problem, names = recorded_problem(record.env, past.keywords | keywords), list(keywords)
    else:
        problem, names = make_problem(env, **keywords), list(record.keywords)
    task = task_for(problem)
    before = {"env": record.env} | record.keywords | record.transforms
    before |= {
        "algo": record.algorithm,
        "seed": record.seeds["training"],
        "options": record.options,
        "validation_episodes": record.validation["episodes"],
    }
    if "options" in given:  # those that are left out take the run's values
        given = given | {"options": record.options | given["options"]}
    now = {"env": problem.env_id}
    if problem.env_id == record.env:
        made = json.loads(json.dumps(task.keywords_beside(record)))
        now |= {name: made.get(name) for name in names} | given
    for name, value in now.items():
        if value != before.get(name):
            raise ValueError(
                f"The run to resume had another {name}: {reprlib.repr(before.get(name))}. "
                "Leave that argument out, or train in another folder."
            )
    return task
