"""A check of a Matrix Market file's entries, since SciPy drops what follows a number's start."""

import gzip
import re
from pathlib import Path

_BLOCK = 1 << 22  # bytes
_WHOLE = r"[+-]?\d+(?:\.0*)?"
_REAL = r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity|nan))"


class BadEntryError(ValueError):
    """An entry is not of the kind that the header names."""


def check_entries(path: Path, layout: str, field: str) -> None:
    """Refuse the first line that does not hold just what the header's `layout` and `field` say."""
    if field == "complex":
        raise BadEntryError(f"{path} must be real numbers, not complex.")
    parts = [r"\d+", r"\d+"] if layout == "coordinate" else []
    if field == "pattern":
        value = "no value"
    elif field.endswith("integer"):
        parts, value = [*parts, _WHOLE], "one whole number, in digits"
    else:
        parts, value = [*parts, _REAL], "one number, written like 1200.5 or 1.2e3"
    entry = r"[ \t]+".join(parts)
    pattern = rf"[ \t]*(?:{entry}[ \t]*)?(?:%[^\n]*)?\r*"
    if fault := _first_unlike(path, pattern):
        number, text = fault
        place = "a row, a column and " if layout == "coordinate" else ""
        raise BadEntryError(
            f"{path}, line {number}: cannot read {text[:60]!r}. The header says {field!r}, so an "
            f"entry is {place}{value}. Correct the line or the header."
        )


def _first_unlike(path: Path, pattern: str) -> tuple[int, str] | None:
    """Return the number and the text of the first line of entries that `pattern` does not match."""
    import pyarrow as pa
    import pyarrow.compute as pc

    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        done = 0
        for line in file:  # up to the line of sizes
            done += 1
            if line.strip() and not line.lstrip().startswith(b"%"):
                break
        while block := file.read(_BLOCK) + file.readline():
            # Arrow matches a whole block many times faster than `re` matches its lines.
            lines = rf"\A(?:{pattern}\n)*{pattern}\z"
            if not pc.match_substring_regex(pa.array([block]), lines)[0].as_py():
                for number, line in enumerate(block.split(b"\n"), done + 1):
                    if not re.fullmatch(pattern.encode(), line):
                        return number, line.decode(errors="replace").strip()
            done += block.count(b"\n")
    return None
