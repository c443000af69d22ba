"""Older results folders, converted once and in one transaction. No other code knows their formats.

They kept answers by absolute path. Each path becomes a sound with a description in place of a fingerprint,
by which `described.py` recognises its recording wherever and whenever that turns up.
"""

import json
import math
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from maskspeech.archive.detection import result_of
from maskspeech.archive.job import ModelFile
from maskspeech.archive.listing import Listing, size_and_stamp
from maskspeech.archive.stored import schema
from maskspeech.archive.stored.catalogue import add_recording, hint_of, set_run
from maskspeech.archive.stored.database import Database, Row
from maskspeech.archive.stored.kept import Kept, evidence_of, packed, spans_json
from maskspeech.archive.stored.versions import Version, intervals_from
from maskspeech.detection.answers import ONLY_SPEAKER, with_speakers
from maskspeech.detection.evidence import with_unknown_floor
from maskspeech.detection.speakers.spans import from_turns
from maskspeech.model.voices import FLOORS_DB
from maskspeech.support.digests import file_digest, json_digest
from maskspeech.timelines.interval import Interval
from maskspeech.timelines.result import Result

_REGISTER = "label-files.sqlite"
# In the old evidence, the level in dB is multiplied by the speech, and the scorer's sums come last.
_SPEECH_COLUMN, _LEVEL_COLUMN, _SCORER_COLUMNS = 0, 5, slice(-85, None)
_BUNDLED_MODEL = "38e52176d354bf3e077d00ef375b23ba1d0cbfa07dafe6930e1b33df4f112580"
_MOST_SECONDS_DESCRIBED = 40


def create_or_migrate(database: Database, ledger: int, answers: int) -> None:
    """`ledger` and `answers` are the formats of the two files, or 0 for a new one."""
    steps = _removed(database, "answers.steps") if answers == 1 else []
    if answers < schema.ANSWERS_FORMAT:
        _create(database, schema.ANSWERS_TABLES)
    if ledger < schema.LEDGER_FORMAT:
        _migrate_ledger(database, ledger)
    for step in steps:
        sound, _ = _sound_at(database, step.pop("path"))
        database.put("steps", sound=sound, **step)
    register = database.folder / _REGISTER
    if answers < schema.ANSWERS_FORMAT and register.is_file():
        with closing(sqlite3.connect(register)) as old:
            _migrate_register(database, old)
        database.connection.commit()
        register.unlink()


def _create(database: Database, tables: str) -> None:
    for statement in tables.split(";"):  # `executescript` would end the transaction.
        database.query(statement)


def _removed(database: Database, table: str) -> list[Row]:
    rows = database.query(f"SELECT * FROM {table} ORDER BY rowid")
    database.query(f"DROP TABLE {table}")
    return rows


def _migrate_ledger(database: Database, version: int) -> None:
    """Format 1 lists no run, and nor does a first run that was killed. The latest settings then make one."""
    runs: list[Row] = []
    listed: list[Row] = []
    if version == 2:
        runs, listed, _ = (_removed(database, table) for table in ("run", "recordings", "samples"))
        database.query("ALTER TABLE evidence ADD COLUMN fingerprint BLOB")
    _create(database, schema.LEDGER_TABLES)
    results = database.query(
        "SELECT results.* FROM results JOIN settings ON settings = key "
        "WHERE command = 'detect' ORDER BY results.rowid"
    )
    if not results:
        return
    key, model = (runs[0]["settings"], runs[0]["model"]) if runs else (results[-1]["settings"], None)
    latest = {row["path"]: row for row in sorted(results, key=lambda row: row["settings"] == key)}
    if not runs:
        in_run = sorted(path for path, row in latest.items() if row["settings"] == key)
        listed = [{"path": path, "position": position} for position, path in enumerate(in_run)]
    for row in listed:
        _migrate_recording(database, latest.pop(row["path"]) | row)
    for row in latest.values():
        _migrate_recording(database, row)
    set_run(database, key, model)
    _migrate_evidence(database)


def _migrate_recording(database: Database, row: Row) -> None:
    """`row` is its latest result, with whatever the run's list said of it."""
    key, place = row["settings"], row["path"]
    settings = database.get("settings", key=key)["json"]
    by_channel = settings.get("speakers") == "channels"
    unlisted = place, settings.get("track"), settings.get("channel"), by_channel, row["stamp"]
    name, track, channel, by_channel, stamp = row.get("listing", unlisted)
    hint = _hint(database, place, stamp)
    listing = Listing(name, track, channel, by_channel, stamp, row.get("microphone"), Path(place), hint)
    heard = _heard(database, key, place, settings["model"])
    result = result_of(name, row["json"])
    result = result if result.speakers else _with_one_speaker(database, key, place, result)
    sound = _describe(database, listing, result.duration, heard)
    add_recording(database, listing, key, row.get("position"), sound, result)


def _migrate_evidence(database: Database) -> None:
    """The present bundled model has the old one's network, so it can judge the old evidence again."""
    database.query(
        "UPDATE settings SET json = json_set(json, '$.model', :new) "
        "WHERE json_extract(json, '$.model') = :old "
        "AND key IN (SELECT settings FROM run WHERE model IS NULL)",
        new=ModelFile.of(None).digest,
        old=_BUNDLED_MODEL,
    )
    database.query("UPDATE setups SET json = json_set(json, '$.warnings', json_array())")
    for row in database.query("SELECT * FROM evidence"):
        old = evidence_of(row)
        database.put("evidence", **row | {"rows": packed(with_unknown_floor(old.rows, old.has_voices))})
    for row in database.query("SELECT * FROM reference_speech"):
        if voice := row["json"]["voice"]:
            voice[FLOORS_DB.start : FLOORS_DB.start] = [0] * (FLOORS_DB.stop - FLOORS_DB.start)
            database.put("reference_speech", **row)


def _with_one_speaker(database: Database, key: str, place: str, result: Result) -> Result:
    """Format 1 did not tell speakers apart."""
    turns = [Interval(s.start, s.end, speaker=ONLY_SPEAKER) for s in result.segments if s.p_mask is not None]
    spans = from_turns(turns, math.ceil(result.duration))
    query = "INSERT OR IGNORE INTO setups VALUES (:key, :place, '', '', '', NULL, :json)"
    database.query(query, key=key, place=place, json={"spans": spans_json(spans), "people": []})
    return with_speakers(result, spans)


def _hint(database: Database, place: str, stamp: str) -> str:
    """The project may have moved, so the file is sought beside the results by the longest end of its path."""
    folder, parts = database.folder, Path(place).parts
    for start in range(1, len(parts)):
        for near in (folder.parent, folder, folder.parent.parent):
            candidate = near.joinpath(*parts[start:])
            if size_and_stamp(candidate)[1].split()[:1] == stamp.split()[:1]:
                is_taken = database.get("recordings", hint=hint_of(candidate, folder))
                return hint_of(place if is_taken else candidate, folder)
    return hint_of(place, folder)


def _heard(database: Database, key: str, place: str, model: str) -> list[Any]:
    """Some seconds of speech, with their level and, if the bundled model made them, the scorer's sums."""
    kept = Kept.load(database, key, place)
    if not (kept and kept.evidence["json"]["has_voices"]):
        return []
    rows = evidence_of(kept.evidence).rows.astype(float)
    spoken = np.flatnonzero(rows[:, _SPEECH_COLUMN] > 0.1)
    return [
        (
            second,
            rows[second, _LEVEL_COLUMN] / rows[second, _SPEECH_COLUMN],
            rows[second, _SCORER_COLUMNS].round(3).tolist() if model == _BUNDLED_MODEL else [],
        )
        for second in spoken[:: len(spoken) // _MOST_SECONDS_DESCRIBED + 1].tolist()
    ]


def _describe(database: Database, listing: Listing, seconds: float | None, heard: list[Any]) -> str:
    sound = json_digest(str(listing.path))[:16]
    description = {
        "path": str(listing.path),
        "stamp": listing.stamp.split()[:2],
        "seconds": seconds,
        "track": listing.track,
        "channel": listing.channel,
        "by_channel": listing.speakers_by_channel,
        "heard": heard,
    }
    if not database.get("sounds", sound=sound):
        database.put("sounds", sound=sound, hint=listing.hint, seconds=seconds, description=description)
    return sound


def _sound_at(database: Database, path: str | bytes) -> tuple[str, str]:
    """Gives its key and its hint. If the ledger was lost, only the name is known of it."""
    if row := database.get("recordings", path=path):
        return row["sound"], row["hint"]
    place = Path(os.fsdecode(path))
    listing = Listing(place.name, None, None, False, "", None, place, hint_of(place, database.folder))
    return _describe(database, listing, None, []), listing.hint


def _migrate_register(database: Database, old: sqlite3.Connection) -> None:
    for path, text in old.execute("SELECT * FROM versions"):
        Version(*_sound_at(database, path), False, intervals_from(json.loads(text))).save(database)
    for name, path, _ in old.execute("SELECT * FROM files"):
        sound, hint = _sound_at(database, path)
        database.put("files", name=name, sound=sound, hint=hint, content="")
    for name, path, text in old.execute("SELECT * FROM taken"):
        sound, hint = _sound_at(database, path)
        database.put("taken", name=name, origin=sound, hint=hint, json=json.loads(text))
    for name, digest in old.execute("SELECT * FROM digests"):
        database.put("digests", name=name, digest=digest)
    for name, stamp in old.execute("SELECT * FROM seen"):
        file = database.folder / os.fsdecode(name)
        if size_and_stamp(file)[1].split()[:2] == stamp.split()[:2]:
            with suppress(OSError):
                database.put("seen", name=name, digest=file_digest(file))
