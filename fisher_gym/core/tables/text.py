"""The text of a file."""

import gzip
from pathlib import Path

from bs4.dammit import UnicodeDammit

from fisher_gym.core.limits import MAX_CELLS, count

_MAX_BYTES = 20 * MAX_CELLS


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text: by default UTF-8, Windows-1252 or, with a byte-order mark, UTF-16."""
    count(f"{path}: the size in bytes", path.stat().st_size, _MAX_BYTES, least=0)
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        data = file.read(_MAX_BYTES + 1) if isinstance(file, gzip.GzipFile) else file.read()
    if not count(f"{path}: the size in bytes", len(data), _MAX_BYTES, least=0):
        raise ValueError(f"{path} is empty. Save it again.")
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"{path} cannot be read as {encoding!r}: {error}.") from None
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or decoded.contains_replacement_characters:
        raise ValueError(
            f"{path} is binary, or not text in a known encoding. Save it as UTF-8, or give its "
            "encoding. A workbook's name must end in .xlsx, and a Parquet file's in .parquet."
        )
    return text
