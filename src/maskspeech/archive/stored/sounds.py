"""The sounds that a results folder knows. Answers and label files belong to these, and not to a path."""

import hashlib

from maskspeech.archive.fingerprint import Fingerprint, Fingerprinter
from maskspeech.archive.listing import Listing
from maskspeech.archive.stored.catalogue import ListedRecording
from maskspeech.archive.stored.database import Database
from maskspeech.archive.stored.described import described_sounds, fits
from maskspeech.audio import Recording


def identify(database: Database, fingerprint: Fingerprint, found: Listing) -> str:
    """Gives the key of the sound, which is new if the folder has not met it before."""
    level, treble = fingerprint.means
    facts = {"level": level, "treble": treble, "seconds": fingerprint.seconds}
    # The index of mean levels finds the few sounds that are worth comparing.
    alike = database.query(
        "SELECT sound, fingerprint FROM sounds WHERE level BETWEEN 0.995 * :level AND 1.005 * :level "
        "AND abs(treble - :treble) <= 0.02 * :treble AND abs(seconds - :seconds) < 0.1 ORDER BY rowid",
        **facts,
    )
    known = [row["sound"] for row in alike if fingerprint.matches(Fingerprint.from_bytes(row["fingerprint"]))]
    described = described_sounds(database, fingerprint, found, is_new=not known)
    sound, *copies = [*known[:1], *described] or [hashlib.sha256(fingerprint.to_bytes()).hexdigest()[:16]]
    for copy in copies:
        _merge(database, copy, sound)
    if known:  # The first fingerprint stays, so that small differences cannot add up.
        database.update("sounds", {"sound": sound}, hint=found.hint, seconds=fingerprint.seconds)
    else:
        database.put("sounds", sound=sound, hint=found.hint, fingerprint=fingerprint.to_bytes(), **facts)
    return sound


def is_same(database: Database, found: ListedRecording) -> bool:
    """Decodes the file, to tell whether it still holds its sound."""
    fingerprint = Fingerprinter(Recording(found.path, found.track, found.channel)).fingerprint()
    row = database.get("sounds", sound=found.sound)
    if row.get("description"):
        return fits(row, fingerprint, found)
    return bool(row) and fingerprint.matches(Fingerprint.from_bytes(row["fingerprint"]))


def _merge(database: Database, copy: str, sound: str) -> None:
    """An older folder kept the copies of one recording apart, and each may have answers."""
    for table in ("steps", "versions", "files", "recordings"):
        database.query(f"UPDATE {table} SET sound = :sound WHERE sound = :copy", sound=sound, copy=copy)
    database.query("UPDATE OR REPLACE taken SET origin = :sound WHERE origin = :copy", sound=sound, copy=copy)
    database.query("DELETE FROM sounds WHERE sound = :copy", copy=copy)
