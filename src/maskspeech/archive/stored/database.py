"""Queries on the two SQLite files of a results folder, with their errors in plain words."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from maskspeech.archive.stored.schema import ANSWERS, JSON_COLUMNS, LEDGER, PATH_COLUMNS
from maskspeech.support import progress
from maskspeech.support.errors import MaskSpeechError

T = TypeVar("T")
Row = dict[str, Any]
_Conversions = Mapping[str, Callable[[Any], Any]]

_BATCH = 100
_TO_STORED: _Conversions = dict.fromkeys(PATH_COLUMNS, os.fsencode) | dict.fromkeys(JSON_COLUMNS, json.dumps)
_TO_PYTHON: _Conversions = dict.fromkeys(PATH_COLUMNS, os.fsdecode) | dict.fromkeys(JSON_COLUMNS, json.loads)


class Database:
    """Threads may share it. A value that is named as a column of paths or of JSON is converted both ways."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.connection, self.folder = connection, folder.resolve()
        self._ledger, self._lock, self._in_transaction = folder / LEDGER, threading.RLock(), False

    def close(self) -> None:
        with self._lock:
            self.connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Transactions nest, and the outermost commits. A query outside any is one by itself."""
        with self._lock:
            if self._in_transaction:
                yield
                return
            self._in_transaction = True
            try:
                with named_errors(self._ledger), self.connection:
                    yield
            finally:
                self._in_transaction = False

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Locks the file once for many look-ups, which counts on a network disk."""
        with self.transaction():
            self.query("BEGIN")
            yield

    def query(self, sql: str, /, **given: object) -> list[Row]:
        with self.transaction():
            cursor = self.connection.execute(sql, _converted(given, _TO_STORED))
            names = [each[0] for each in cursor.description or ()]
            return [_converted(dict(zip(names, row, strict=True)), _TO_PYTHON) for row in cursor]

    def values(self, sql: str, /, **given: object) -> list[Any]:
        """Gives the values of a query that selects one column, or one row."""
        return [value for row in self.query(sql, **given) for value in row.values()]

    def get(self, table: str, /, **key: object) -> Row:
        """Gives a row that has these values, or an empty one."""
        return next(
            iter(self.query(f"SELECT * FROM {table} WHERE {_equal(key, ' AND ')} LIMIT 1", **key)), {}
        )

    def put(self, table: str, /, **row: object) -> None:
        """Adds a row, in place of any that has the same key."""
        self.query(f"REPLACE INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", **row)

    def update(self, table: str, key: Row, /, **changes: object) -> None:
        self.query(
            f"UPDATE {table} SET {_equal(changes, ', ')} WHERE {_equal(key, ' AND ')}", **key, **changes
        )


def batches(items: Sequence[T], description: str) -> Iterator[Sequence[T]]:
    """Cuts long work into parts that are each worth a transaction, and shows its progress."""
    parts = [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
    return progress.track(parts, description, len(parts))


def _equal(names: Iterable[str], separator: str) -> str:
    return separator.join(f"{name} = :{name}" for name in names)


def _converted(row: Row, conversions: _Conversions) -> Row:
    for name in row.keys() & conversions.keys():
        if row[name] is not None:
            row[name] = conversions[name](row[name])
    return row


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise MaskSpeechError(
            f"cannot write {path}: {error}. Check the disk's space and permissions; "
            "earlier results are kept, and a rerun takes them up"
        ) from error
    except sqlite3.DatabaseError as error:
        advice = "restore it from a backup" if path.name == ANSWERS else "move it away to start afresh"
        raise MaskSpeechError(f"{path} is damaged ({error}); {advice}") from error
