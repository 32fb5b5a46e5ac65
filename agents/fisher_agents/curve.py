"""A run's learning curve: as a table, as a picture and in TensorBoard."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from fisher_agents.checkpoint import Effort, Point
from fisher_agents.files import write_bytes
from fisher_agents.folder import LOG_SUFFIX
from fisher_agents.record import Record
from fisher_gym.core.files import staged


def write_table(score: str, points: Sequence[Point], path: Path) -> None:
    """Write a row per validation."""
    rows = [(*Effort._fields, score), *((*point.effort, point.score) for point in points)]
    write_bytes(path, "".join(",".join(map(str, row)) + "\n" for row in rows).encode())


def write_picture(
    record: Record, points: Sequence[Point], levels: Mapping[str, float], path: Path
) -> None:
    """Draw the validation score against steps, with a line at each baseline's level."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, LogFormatter

    best = record.validation
    scores = [point.score for point in points]
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([point.effort.steps for point in points], scores, "k.-", label=record.algorithm)
    axes.plot(record.steps, best["value"], "r*", ms=12, label=f"saved: {best['value']:.4g}")
    for i, (label, level) in enumerate(sorted(levels.items(), key=lambda item: item[1])):
        axes.axhline(level, color=f"C{i}", ls="--", lw=1, label=f"{label}: {level:.4g}")
    if min(*scores, *levels.values(), best["value"]) > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(LogFormatter())
        axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(
        xlabel="env steps", ylabel=f"{best['score']}, {best['episodes']:,} validation episodes"
    )
    for text in figure.legend(loc="outside right upper", frameon=False).get_texts():
        text.set_parse_math(False)
    with staged(path) as scratch:
        figure.savefig(scratch, dpi=110)


class Board:
    """A TensorBoard log, written without torch so that any algorithm can keep one."""

    def __init__(self, folder: Path, first_step: int) -> None:
        from tensorboard.compat.proto import event_pb2
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        self._event = event_pb2.Event
        self._writer = EventFileWriter(str(folder), filename_suffix=LOG_SUFFIX)
        # A restart tells TensorBoard to drop what a killed run logged after its last checkpoint.
        restart = {"status": event_pb2.SessionLog.START}
        self._writer.add_event(self._event(step=first_step, session_log=restart))

    def log(self, step: int, scalars: Mapping[str, float]) -> None:
        """Record numbers by tag."""
        summary = {"value": [{"tag": tag, "simple_value": v} for tag, v in scalars.items()]}
        self._writer.add_event(self._event(wall_time=time.time(), step=step, summary=summary))
        self._writer.flush()

    def close(self) -> None:
        """Finish the file."""
        self._writer.close()
