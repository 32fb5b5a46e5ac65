"""The training loop: advance, validate, keep the best, checkpoint."""

import math
import pkgutil
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, TextColumn

from fisher_agents import curve, storage
from fisher_agents.agent import ARCHITECTURES, Agent
from fisher_agents.checkpoint import Run
from fisher_agents.folder import BOARD, CHECKPOINT, PICTURE, TABLE
from fisher_agents.learner import Learner
from fisher_agents.validation import Validation
from fisher_gym.core.policy import Policy

_VALIDATIONS = 30  # spaced by progress, not by the clock, so that a seed fixes the saved agent
_PATIENCE = 20  # the most seconds between checkpoints


class Loop:
    """Spends what is left of a run's budget, and keeps its folder up to date."""

    def __init__(self, run: Run, learner: Learner, validation: Validation, folder: Path) -> None:
        self.run, self.learner, self.validation, self.folder = run, learner, validation, folder
        self._score = validation.problem.rank_by
        self._checkpointed = run.spent["seconds"]

    def finish(self, baselines: Mapping[str, Policy], progress: bool) -> Agent:
        """Train to the end, draw the curve against the baselines, and return the best agent."""
        run, console, levels = self.run, Console(stderr=True), {}
        bar = Progress(
            *Progress.get_default_columns(),
            TextColumn("{task.fields[status]}"),
            console=console,
            transient=True,
            disable=not (progress and console.file.isatty()),
        )
        first = run.spent["steps"] + bool(run.curve)
        with closing(curve.Board(self.folder / BOARD, first)) as board:
            try:
                with bar:
                    self._train(board, bar)
                    task = bar.add_task("Baselines", status="")
                    for label, policy in bar.track(baselines.items(), task_id=task):
                        levels[label] = self.validation(policy)
            finally:
                if run.curve:  # after Ctrl-C too
                    curve.write_picture(run, levels, self.folder / PICTURE)
            for step in (0, run.spent["steps"]):
                board.log(step, {f"baselines/{label}": level for label, level in levels.items()})
        return self._publish()

    def _train(self, board: curve.Board, bar: Progress) -> None:
        run, spent = self.run, self.run.spent
        task = bar.add_task("Training", total=1, status="")
        began = time.perf_counter() - spent["seconds"], time.process_time() - spent["cpu_seconds"]
        if not run.curve:
            self._validate(board)
        self._checkpoint()
        while (before := run.progress) < 1:
            spent["steps"] += int(self.learner.advance(before))
            spent["seconds"] = round(time.perf_counter() - began[0], 3)
            spent["cpu_seconds"] = round(time.process_time() - began[1], 3)
            due = int(run.progress * _VALIDATIONS) > int(before * _VALIDATIONS)
            if due:
                self._validate(board)
            if due or spent["seconds"] > self._checkpointed + _PATIENCE:
                self._checkpoint()
            best = f"best {self._score} {run.record.validation['value']:.4g}"
            bar.update(task, completed=run.progress, status=f"{spent['steps']:,} steps, {best}")

    def _validate(self, board: curve.Board) -> None:
        run, agent = self.run, self.learner.agent()
        value, steps = self.validation(agent), run.spent["steps"]
        if value < run.record.validation.get("value", math.inf):
            run.weights = agent.weights
            run.best = {"architecture": agent.architecture, "config": agent.config}
            run.record.steps, run.record.validation["value"] = steps, value
        run.curve.append(run.spent | {self._score: value})
        board.log(steps, {f"validation/{self._score}": value, **self.learner.diagnostics()})

    def _checkpoint(self) -> None:
        run = self.run
        run.arrays, run.values = self.learner.state()
        run.record.effort = dict(run.spent)
        run.write(self.folder / CHECKPOINT)  # first, since the rest can be written again from it
        self._publish()
        curve.write_table(run, self.folder / TABLE)
        self._checkpointed = run.spent["seconds"]

    def _publish(self) -> Agent:
        run = self.run
        cls = pkgutil.resolve_name(ARCHITECTURES[run.best["architecture"]])
        agent = cls(self.validation.problem, run.weights, run.best["config"])
        agent.record = run.record
        storage.write_agent(agent, self.folder)
        return agent
