"""A run's folder: its files, which of them training may replace, and its lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import safetensors

from fisher_agents.checkpoint import CHECKPOINT, Checkpoint
from fisher_agents.files import packed
from fisher_agents.storage import MANIFEST, named_weights, read_weights

TABLE, PICTURE = "curve.csv", "curve.png"
BOARD, LOCK = "training/tensorboard", "training/lock"
LOG_SUFFIX = ".fisher-gym"  # tells our TensorBoard logs from the user's


def check_free(folder: Path, replace: bool) -> None:
    """Refuse a folder where a run would replace a user's file, or, unasked, an earlier run."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Give a folder for the agent.")
    if foreign := _foreign(folder):
        raise FileExistsError(
            f"{folder / foreign[0]} was not written by train, which would replace it. Move it, or "
            "choose another folder."
        )
    taken = [name for name in (MANIFEST, CHECKPOINT, TABLE, PICTURE) if (folder / name).exists()]
    if taken and not replace:
        go_on = "--resume to go on, " if CHECKPOINT in taken else ""
        raise FileExistsError(
            f"{folder} already holds {taken[0]}. Choose another folder, or pass {go_on}"
            "--overwrite to replace it."
        )


def _foreign(folder: Path) -> list[str]:
    """Return the files that have the name of one of ours, and are not."""
    table, lock = folder / TABLE, folder / LOCK
    has_table = table.is_file() and table.read_bytes().startswith(b"steps,seconds,cpu_seconds,")
    has_checkpoint = _is_checkpoint(folder / CHECKPOINT)
    # A damaged file cannot be recognised, so the rest of its run vouches for it.
    ours = {
        MANIFEST: named_weights(folder) is not None or has_checkpoint,
        CHECKPOINT: has_checkpoint or has_table,
        TABLE: has_table,
        PICTURE: has_checkpoint or has_table,
        LOCK: lock.is_file() and lock.stat().st_size == 0,
    }
    return [name for name, own in ours.items() if (folder / name).exists() and not own]


def _is_checkpoint(path: Path) -> bool:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return {"json", "checksum"} <= set(file.keys())
    except (OSError, safetensors.SafetensorError):
        return False


def check_agent_is_the_runs(folder: Path, past: Checkpoint) -> None:
    """Refuse to resume where someone has saved another agent in place of the run's own."""
    name = named_weights(folder)
    if name is None or name == past.replaces:  # the run was killed before it saved its agent
        return
    try:
        weights = read_weights(folder / name)
    except ValueError:  # resuming mends a damaged agent
        return
    if packed(weights) != packed(past.weights):
        raise FileExistsError(
            f"The agent in {folder} is not the one that its run saved, and resuming would replace "
            f"it. Move {MANIFEST} and {name} to another folder first."
        )


def clear_logs(folder: Path) -> None:
    """Delete an earlier run's logs. Its other files are replaced as training goes."""
    for path in (folder / BOARD).glob(f"events.out.tfevents.*{LOG_SUFFIX}"):
        path.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise FileExistsError(f"Another process is training in {folder}. Stop it first.") from None
    with held:
        yield
