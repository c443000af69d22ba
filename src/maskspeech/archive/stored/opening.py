"""Opening the databases of a results folder. Files that are not ours to write are left as they are."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from maskspeech.archive.stored import schema
from maskspeech.archive.stored.database import Database, named_errors
from maskspeech.archive.stored.migration import create_or_migrate
from maskspeech.support.errors import MaskSpeechError, UsageError

_PATIENCE_SECONDS = 60  # Somebody's query may hold a file for a while.


def open_database(folder: Path, command: str) -> Database:
    """Both files are in the newest format once this returns, so no other code knows of older ones."""
    ledger, answers = folder / schema.LEDGER, folder / schema.ANSWERS
    with ExitStack() as on_error, named_errors(ledger):
        connection = sqlite3.connect(ledger, _PATIENCE_SECONDS, check_same_thread=False)
        database = on_error.enter_context(closing(Database(connection, folder)))
        ledger_format = _format(connection, "main", ledger)
        if ledger_format and (others := set(database.values("SELECT command FROM settings")) - {command}):
            raise UsageError(f"{folder} holds the results of `{others.pop()}`; give another folder")
        with named_errors(answers):
            # The bytes are cast, since a folder's name need not be valid Unicode.
            place = bytes(answers.absolute()) if command == "detect" else b":memory:"
            connection.execute("ATTACH CAST(? AS TEXT) AS answers", (place,))
            answers_format = _format(connection, "answers", answers)
        if (ledger_format, answers_format) != (schema.LEDGER_FORMAT, schema.ANSWERS_FORMAT):
            with database.transaction():
                database.query("BEGIN IMMEDIATE")  # Another process may have done the same by now.
                formats = _format(connection, "main", ledger), _format(connection, "answers", answers)
                create_or_migrate(database, *formats)
        on_error.pop_all()
        return database


def _format(connection: sqlite3.Connection, name: str, path: Path) -> int:
    """Gives 0 for a file that is still empty."""
    kind, ours, newest = {
        "main": ("ledger", schema.LEDGER_ID, schema.LEDGER_FORMAT),
        "answers": ("file of answers", schema.ANSWERS_ID, schema.ANSWERS_FORMAT),
    }[name]
    application, version, changes = (
        connection.execute(f"PRAGMA {name}.{each}").fetchone()[0]
        for each in ("application_id", "user_version", "schema_version")
    )
    if (application or version or changes) and application != ours:
        raise MaskSpeechError(f"{path} is not a maskspeech {kind}; give another folder")
    if version > newest:
        raise MaskSpeechError(
            f"{path} has the newer archive format {version}, and this version reads up to {newest}; "
            "upgrade maskspeech"
        )
    return int(version)
