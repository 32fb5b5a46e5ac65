"""The SQLite file of a sale. Each use of it is one transaction on a connection of its own.

SQLite's rollback journal makes a transaction whole or nothing, and leaves a single file at rest.
SQLite does not notice a changed byte within a value, so each row carries a checksum.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fisher_gym.sale.events import DELIVERY, RESTOCK, Event, Terms

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"Fish")

_WAIT = 600  # seconds, for a process that may be compiling its policy
_FLOAT = np.dtype("<f8")
_ARRIVALS = f"kind IN ('{RESTOCK}', '{DELIVERY}')"
_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE parts (name TEXT PRIMARY KEY, data BLOB, checksum INTEGER)",
    """CREATE TABLE events (
        number INTEGER PRIMARY KEY, time TEXT, kind TEXT, id TEXT, buyers INTEGER, amounts BLOB,
        paid BLOB, offered BLOB, served INTEGER, stock BLOB, prices BLOB, fewest INTEGER,
        most INTEGER, review INTEGER, period INTEGER, held INTEGER, plan INTEGER, checksum INTEGER
    )""",
    "CREATE UNIQUE INDEX ids ON events (id) WHERE id IS NOT NULL",
    f"CREATE INDEX arrivals ON events (number) WHERE {_ARRIVALS}",
    "CREATE TABLE memories (number INTEGER PRIMARY KEY, data BLOB)",
)


class SaleFile:
    """The tables of a sale, within one transaction."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._run, self._path = connection.execute, path

    @cached_property
    def terms(self) -> Terms:
        """The terms that the sale started with."""
        return Terms(**json.loads(self.part("terms")))

    def part(self, name: str) -> bytes:
        """Return one of the parts that were stored at the start."""
        row = self._run("SELECT data, checksum FROM parts WHERE name = ?", [name]).fetchone()
        if row is None or row != (row[0], _checksum((name, row[0]))):
            raise _damaged(self._path, f"its part {name!r} is missing or changed")
        return row[0]

    def last(self) -> Event:
        """Return the latest event."""
        (number,) = self._run("SELECT max(number) FROM events").fetchone()
        return self.event(number or 0)

    def event(self, number: int) -> Event:
        """Return the event with this number."""
        (event,) = self.events(number, number + 1)
        return event

    def events(self, start: int, stop: int) -> list[Event]:
        """Return the events from number `start`, up to but without `stop`."""
        found = self._where("number >= ? AND number < ?", start, stop)
        if len(found) != stop - start:
            raise _damaged(self._path, "an event is missing")
        return found

    def arrivals(self) -> list[Event]:
        """Return the events that brought stock after the start."""
        return self._where(_ARRIVALS)

    def with_id(self, id: str | None) -> Event | None:
        """Return the event that has this id, if any."""
        return next(iter(self._where("id = ?", id)), None)

    def add(self, event: Event) -> None:
        """Store the next event."""
        row = [v.astype(_FLOAT).tobytes() if isinstance(v, np.ndarray) else v for v in event]
        row.append(_checksum(tuple(row)))
        self._run(f"INSERT INTO events VALUES ({', '.join('?' * len(row))})", row)

    def remove(self, event: Event) -> None:
        """Delete the latest event, and whatever the policy remembered of it."""
        self._run("DELETE FROM events WHERE number = ?", [event.number])
        self.forget(event.number)

    def remembered(self) -> list[int]:
        """Return the numbers of the events after which the policy's memory was kept, in order."""
        return [number for (number,) in self._run("SELECT rowid FROM memories ORDER BY rowid")]

    def memory(self, number: int) -> bytes:
        """Return the policy's memory after one of the `remembered` events."""
        query = "SELECT CAST(data AS BLOB) FROM memories WHERE number = ?"
        (data,) = self._run(query, [number]).fetchone() or [None]
        return data or b""

    def remember(self, number: int, data: bytes) -> None:
        """Keep the policy's memory after an event."""
        self._run("INSERT OR REPLACE INTO memories VALUES (?, ?)", [number, data])

    def forget(self, number: int) -> None:
        """Delete the policy's memory after an event."""
        self._run("DELETE FROM memories WHERE number = ?", [number])

    def _where(self, condition: str, *values: Any) -> list[Event]:
        found = []
        query = f"SELECT * FROM events WHERE {condition} ORDER BY number"
        for *row, checksum in self._run(query, values):
            if checksum != _checksum(tuple(row)):
                raise _damaged(self._path, "an event does not match its checksum")
            found.append(
                Event._make(np.frombuffer(v, _FLOAT) if type(v) is bytes else v for v in row)
            )
        return found


def check_free(path: Path) -> None:
    """Refuse a path that holds anything. An empty file is what an interrupted start leaves."""
    if path.exists() and (not path.is_file() or path.stat().st_size):
        raise FileExistsError(
            f"{path} exists, and a new sale never replaces a file. Choose another name."
        )


def create(path: Path, parts: Mapping[str, bytes], start: Event) -> None:
    """Write a new sale, whole or not at all."""
    check_free(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with _transaction(path, "rwc", "IMMEDIATE") as connection:
        check_free(path)  # again, now that no other process can start one
        for statement in _SCHEMA:
            connection.execute(statement)
        for part in parts.items():
            connection.execute("INSERT INTO parts VALUES (?, ?, ?)", [*part, _checksum(part)])
        SaleFile(connection, path).add(start)


@contextmanager
def opened(path: Path, writing: bool = False) -> Iterator[SaleFile]:
    """Yield a sale's tables. A writer waits its turn, and an error undoes all that it wrote."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no sale at {path}. Check the path, or start one.")
    with _transaction(path, "rw", "IMMEDIATE" if writing else "DEFERRED") as connection:
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if not path.stat().st_size:
            raise ValueError(f"{path} is empty, as after an interrupted start. Start it again.")
        if application != APPLICATION_ID:
            raise _foreign(path)
        if version > FORMAT:
            raise ValueError(
                f"{path} has format version {version}, and this fisher-gym reads up to version "
                f"{FORMAT}. Upgrade fisher-gym."
            )
        yield SaleFile(connection, path)


@contextmanager
def _transaction(path: Path, mode: str, lock: str) -> Iterator[sqlite3.Connection]:
    uri = f"{path.as_uri()}?mode={mode}"
    try:
        with closing(sqlite3.connect(uri, _WAIT, isolation_level=None, uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("PRAGMA synchronous = EXTRA")  # a commit survives a power cut
            connection.execute(f"BEGIN {lock}")
            yield connection
            connection.execute("COMMIT")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # an error may quote bad bytes
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from None
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):
            raise _damaged(path, str(error)) from None
        raise OSError(
            f"{path} could not be used: {error}. Check that the disk has room, that the file and "
            "its folder can be written, and that no other program holds it. Then try again."
        ) from None


def _checksum(row: tuple[Any, ...]) -> int:
    """Return the CRC-32 of a row: the JSON of its plain values, and then its blobs."""
    plain = json.dumps([value for value in row if type(value) is not bytes])
    return zlib.crc32(b"".join([plain.encode(), *(v for v in row if type(v) is bytes)]))


def _foreign(path: Path) -> ValueError:
    return ValueError(f"{path} is not a sale. Give the file that was named when the sale started.")


def _damaged(path: Path, cause: str) -> ValueError:
    return ValueError(f"{path} is damaged: {cause}. Restore it from a copy.")
