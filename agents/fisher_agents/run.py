"""A training run, which owns all its state: advance, validate, keep the best, checkpoint."""

import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress, TextColumn

from fisher_agents import curve, storage
from fisher_agents.agent import Agent, architecture_class
from fisher_agents.checkpoint import CHECKPOINT, Budget, Checkpoint, Effort, Point
from fisher_agents.folder import BOARD, PICTURE, TABLE
from fisher_agents.learner import Learner
from fisher_agents.record import Record
from fisher_agents.validation import Levels, Validation

_PATIENCE = 20  # the most seconds between checkpoints


class Run:
    """Spends a budget on a learner, and keeps a folder up to date.

    Args:
        record: What is trained, and how. The run adds the results to a copy.
        keywords: What a resumed run needs in order to make the env again.
        learner: The algorithm, untrained.
        validation: What chooses the best agent.
        folder: Where the agent, its curve and the checkpoint go.
    """

    def __init__(
        self,
        record: Record,
        keywords: dict[str, Any],
        learner: Learner,
        validation: Validation,
        folder: Path,
    ) -> None:
        self._record, self._keywords, self._folder = record, keywords, folder
        self._learner, self._validation = learner, validation
        self._budget, self._effort = Budget(steps=learner.default_steps), Effort()
        self._curve: list[Point] = []
        self._best = learner.agent()

    def restore(self, past: Checkpoint) -> None:
        """Go on from a checkpoint."""
        self._learner.restore(past.arrays, past.values)
        self._budget, self._curve = past.budget, list(past.curve)
        self._effort = Effort(**past.record.effort)  # type: ignore[arg-type]
        cls = architecture_class(past.architecture)
        self._best = cls(self._validation.problem, past.weights, past.config)

    def finish(self, budget: Budget, baselines: Levels, progress: bool) -> Agent:
        """Train to the end, draw the curve against the baselines, and return the best agent.

        A budget with no limit stands for the run's own: the checkpoint's, or the learner's default.
        """
        if budget != Budget():
            self._budget = budget
        console, levels = Console(stderr=True), {}
        bar = Progress(
            *Progress.get_default_columns(),
            TextColumn("{task.fields[status]}"),
            console=console,
            transient=True,
            disable=not (progress and console.file.isatty()),
        )
        first_new_step = self._effort.steps + 1 if self._curve else 0
        with closing(curve.Board(self._folder / BOARD, first_new_step)) as board:
            try:
                with bar:
                    self._train(board, bar)
                    task = bar.add_task("Baselines", status="")
                    for label, score in bar.track(baselines.items(), task_id=task):
                        levels[label] = score()
            finally:
                if self._curve:  # after Ctrl-C too
                    self._draw(levels)
            for step in (0, self._effort.steps):
                board.log(step, {f"baselines/{label}": level for label, level in levels.items()})
        return self._best

    def _train(self, board: curve.Board, bar: Progress) -> None:
        task, before = bar.add_task("Training", total=1, status=""), self._effort
        wall, cpu = time.perf_counter(), time.process_time()
        if not self._curve:
            self._validate(board)
        self._checkpoint()
        if (self._folder / PICTURE).exists():  # it may show the run that this one replaces
            self._draw({})
        checkpointed = self._effort
        while (start := self._budget.share(self._effort)) < 1:
            self._effort = Effort(
                self._effort.steps + int(self._learner.advance(start)),
                round(before.seconds + time.perf_counter() - wall, 3),
                round(before.cpu_seconds + time.process_time() - cpu, 3),
            )
            end = self._budget.share(self._effort)
            # Spaced by progress, not by the clock, so that a seed fixes the saved agent.
            due = int(end * self._learner.validations) > int(start * self._learner.validations)
            if due:
                self._validate(board)
            if due or self._effort.seconds > checkpointed.seconds + _PATIENCE:
                self._checkpoint()
                checkpointed = self._effort
            best = f"best {self._validation.score} {self._lowest().score:.4g}"
            bar.update(task, completed=end, status=f"{self._effort.steps:,} steps, {best}")

    def _validate(self, board: curve.Board) -> None:
        agent = self._learner.agent()
        point = Point(self._effort, self._validation(agent))
        self._curve.append(point)
        if self._lowest() is point:
            self._best = agent
        scalars = {f"validation/{self._validation.score}": point.score}
        board.log(point.effort.steps, scalars | self._learner.diagnostics())

    def _lowest(self) -> Point:
        return min(self._curve, key=lambda point: point.score)

    def _record_so_far(self) -> Record:
        lowest, validation = self._lowest(), self._validation
        results = {
            "steps": lowest.effort.steps,
            "validation": {
                "score": validation.score,
                "episodes": validation.episodes,
                "value": lowest.score,
            },
            "effort": self._effort._asdict(),
        }
        return self._record.model_copy(update=results)

    def _checkpoint(self) -> None:
        best, folder = self._best, self._folder
        best.record = self._record_so_far()
        arrays, values = self._learner.state()
        Checkpoint(
            record=best.record,
            architecture=best.architecture,
            config=best.config,
            weights=best.weights,
            keywords=self._keywords,
            budget=self._budget,
            curve=self._curve,
            arrays=arrays,
            values=values,
            replaces=storage.named_weights(folder),
        ).write(folder / CHECKPOINT)  # first, since the rest can be written again from it
        storage.write_agent(best, folder)
        curve.write_table(self._validation.score, self._curve, folder / TABLE)

    def _draw(self, levels: Mapping[str, float]) -> None:
        curve.write_picture(self._record_so_far(), self._curve, levels, self._folder / PICTURE)
