"""A report's folder: written whole or not at all, and never at the cost of another file."""

import itertools
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

FORMAT = "fisher-gym run"
RECORD = "run.json"
_NAMES = (RECORD, "report.html", "table.tex", "summary.csv", "episodes.csv")
_NAMES_OF_SOME = ("scores.json", "slopes.csv")
_FIGURES = "ranking|regret-violation|penalties|paths|growth|markets|overall|ratios|sizes"
_FIGURES += "|envy-waste|metrics"
_FIGURE = rf"({_FIGURES})(-\d+)?\.(pdf|png)"

_log = logging.getLogger(__name__)


def check_destination(path: str | os.PathLike[str]) -> Path:
    """Return the folder, if a report can be written there, once any killed save is finished."""
    folder = Path(path).expanduser()
    nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
    if not nearest.is_dir():
        raise ValueError(f"{nearest} is a file, but a report needs a folder. Name another.")
    try:
        tempfile.TemporaryDirectory(dir=nearest, prefix=".staged-").cleanup()
    except OSError as error:
        raise ValueError(f"Cannot write in {nearest}: {error.strerror}. Name another.") from None
    _recover(folder)
    strangers = [file for file in listing(folder) if file not in _earlier(folder)]
    if (folder / "figures").is_file():
        strangers.append(Path("figures"))
    if taken := [file.as_posix() for file in strangers]:
        raise ValueError(
            f"{folder} holds {', '.join(taken)}, which no report wrote and this one would replace. "
            "Name another folder."
        )
    return folder


@contextmanager
def publishing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `path` once the block succeeds.

    An earlier report there moves to `previous-1`, `previous-2` and so on. Each new file takes
    the permissions of the one that it replaces. Other files stay.
    """
    folder = check_destination(path)
    with ExitStack() as undo:
        _make(folder, undo)
        with (
            tempfile.TemporaryDirectory(dir=folder, prefix=".staged-") as name,
            ExitStack() as back,
        ):
            draft = Path(name, "draft")
            draft.mkdir()
            yield draft
            earlier = _earlier(check_destination(folder))
            for file in set(earlier) & set(listing(draft)):
                shutil.copymode(folder / file, draft / file)  # the record holds the user's table
            spare = (folder / f"previous-{i}" for i in itertools.count(1))
            shelf = next(place for place in spare if not os.path.lexists(place))
            # From here on, a later run can see that the report is whole, and where the old goes.
            ready = draft.with_name(shelf.name)
            _move(draft, ready, back)
            _install(ready, folder, back)
            back.pop_all()
        undo.pop_all()
    if earlier:
        _log.warning("Moved the earlier report to %s.", shelf)
    _log.info("Wrote %s.", folder / "report.html")


def _install(ready: Path, folder: Path, undo: ExitStack) -> None:
    """Shelve the folder's report under the name of `ready`, and move the one in `ready` in.

    The old record leaves last and the new one comes first, so the record in the folder always
    lists the files beside it, and this can start again after any move.
    """
    if (ready / RECORD).exists():
        for file in reversed(_earlier(folder)):
            _move(folder / file, folder / ready.name / file, undo)
    for file in listing(ready):
        _move(ready / file, folder / file, undo)


def _recover(folder: Path) -> None:
    """Finish the moves of a save that was killed."""
    for ready in list(folder.glob(".staged-*/previous-*")):
        with ExitStack() as undo:
            _install(ready, folder, undo)
            undo.pop_all()
        shutil.rmtree(ready.parent)
        _log.warning("Finished saving the report that an interrupted run left in %s.", folder)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    if os.path.lexists(target):
        raise ValueError(f"A report's file has to move to {target}, which exists. Move that away.")
    _make(target.parent, undo)
    source.rename(target)
    undo.callback(target.rename, source)


def listing(folder: Path) -> list[Path]:
    """Return the files in a folder that a report could have written, relative to it."""
    figures = [path for path in folder.glob("figures/*") if re.fullmatch(_FIGURE, path.name)]
    found = [*(folder / name for name in _NAMES + _NAMES_OF_SOME), *sorted(figures)]
    return [path.relative_to(folder) for path in found if os.path.lexists(path)]


def _earlier(folder: Path) -> list[Path]:
    """Return the files of the report that is in a folder, as its record lists them."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        names = {RECORD, *record["files"]} if record["format"] == FORMAT else set()
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [file for file in listing(folder) if file.as_posix() in names]


def _make(folder: Path, undo: ExitStack) -> None:
    for missing in reversed([p for p in (folder, *folder.parents) if not p.exists()]):
        if not missing.exists():  # a path with ".." can come to exist on the way
            missing.mkdir()
            undo.callback(missing.rmdir)
