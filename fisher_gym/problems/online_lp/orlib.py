"""OR-Library's files of multidimensional knapsack problems.

After the number of problems, each is `n m best`, `n` bids, `m` rows of `n` amounts and `m`
capacities. Line breaks mean nothing, and a file of one problem may leave out their number.
"""

import itertools
import logging
import re
from pathlib import Path

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.formatting import counted, printable
from fisher_gym.core.instance import Fields
from fisher_gym.core.limits import count
from fisher_gym.core.tables import read_text
from fisher_gym.core.validation import LARGEST

_log = logging.getLogger(__name__)
_LAYOUT = (
    "The format is the number of problems, then for each: n, m and the best value; n bids; m rows "
    "of n amounts; m capacities."
)


def is_orlib(path: Path) -> bool:
    """Return whether this is a text file that starts with a count, where a table has a header."""
    if path.is_dir() or path.suffix.lower() not in ("", ".txt", ".dat"):
        return False
    return re.match(r"\s*\d+\s+\d+\s+\d", read_text(path)) is not None


def orlib_fields(path: Path, instance: int | None) -> Fields:
    """Return one problem of the file, counting from 0. The whole file must be well formed."""
    text = read_text(path).rstrip("\x1a \t\r\n")  # DOS ended text files with that character
    numbers = _numbers(path, text)
    try:
        problems = _problems(path, text, numbers, numbers[0], at=1)
    except ValueError:
        n, m = numbers[:2]
        if len(numbers) != 3 + n + m * n + m:
            raise
        problems = _problems(path, text, numbers, 1, at=0)
    if instance is None and len(problems) == 1:
        instance = 0
    if instance is None or count("instance", instance, np.inf, least=0) >= len(problems):
        raise ValueError(
            f"{path} holds {len(problems)} problems. Choose an instance from 0 to "
            f"{len(problems) - 1}, as in instance=1, or on the command line --set instance=1."
        )
    bids, amounts, capacity = problems[instance]
    name = f"{path.stem}, instance {instance}"
    bundles = amounts.reshape(len(capacity), -1).T
    size = f"{counted(len(bids), 'order')}, {counted(len(capacity), 'resource')}"
    _log.info(printable(f"Read {path} as OR-Library's format, instance {instance}: {size}."))
    return {"name": name, "bids": bids, "bundles": bundles, "capacity": capacity}


def _problems(path: Path, text: str, numbers: Floats, many: float, at: int) -> list[list[Floats]]:
    """Return the bids, amounts and capacities of `many` problems, which fill `numbers[at:]`."""
    problems: list[list[Floats]] = []
    while len(problems) < many:
        sizes = numbers[at : at + 2]
        if (sizes % 1).any() or not sizes.all():
            raise ValueError(
                f"{_place(path, text, at)}: problem {len(problems)} must start with its numbers of "
                f"orders and resources, not {sizes.tolist()}. {_LAYOUT}"
            )
        n, m = map(int, sizes) if len(sizes) == 2 else (0, 0)
        if (end := at + 3 + n + m * n + m) > len(numbers):
            raise ValueError(
                f"{path} ends inside problem {len(problems)} of the {many:g} that it announces. "
                f"It may be truncated. {_LAYOUT}"
            )
        problems.append(np.split(numbers[at + 3 : end], [n, n + m * n]))
        at = end
    if at < len(numbers):
        raise ValueError(
            f"{_place(path, text, at)}: numbers go on after the {many:g} problems that the file "
            f"announces. {_LAYOUT}"
        )
    return problems


def _numbers(path: Path, text: str) -> Floats:
    words = text.split()
    numeral = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    numbers = np.array([float(word) if numeral.fullmatch(word) else np.nan for word in words])
    if not (valid := numbers <= LARGEST).all():
        at = int(valid.argmin())
        raise ValueError(
            f"{_place(path, text, at)}: {words[at][:40]!r} is not a number from 0 to {LARGEST:g}. "
            "Separate numbers with spaces, and write decimals with a point."
        )
    return numbers


def _place(path: Path, text: str, at: int) -> str:
    word = next(itertools.islice(re.finditer(r"\S+", text), at, None))
    return f"{path}, line {len(text[: word.end()].splitlines())}"
