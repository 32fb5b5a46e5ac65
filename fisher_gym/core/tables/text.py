"""The text of a file."""

import re
from pathlib import Path

from bs4.dammit import UnicodeDammit

from fisher_gym.core.limits import MAX_CELLS, count

_MAX_BYTES = 20 * MAX_CELLS


def read_text(path: Path) -> str:
    """Return the text of a file in UTF-8, Windows-1252 or, with a byte-order mark, UTF-16."""
    count(f"{path}: the size in bytes", path.stat().st_size, _MAX_BYTES, least=0)
    if not (data := path.read_bytes()):  # a pipe has no size until it is read
        raise ValueError(f"{path} is empty. Save it again.")
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if bad := re.search("\0", text):
        line = text.count("\n", 0, bad.start()) + 1
        raise ValueError(
            f"{path} is binary, not text: line {line} holds a NUL byte. Save it as UTF-8 "
            "text. A workbook's name must end in .xlsx, and a Parquet file's in .parquet."
        )
    if decoded.contains_replacement_characters:
        raise ValueError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return text
