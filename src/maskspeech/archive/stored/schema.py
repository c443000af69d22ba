"""The tables of a results folder. One connection opens both files, so that a query can join them."""

LEDGER, ANSWERS = "ledger.sqlite", "answers.sqlite"
LEDGER_FORMAT, ANSWERS_FORMAT = 3, 2
LEDGER_ID, ANSWERS_ID = int.from_bytes(b"MSKS"), int.from_bytes(b"MSKA")

# These hold bytes, since a file's name need not be valid Unicode. A `path` or `place` is absolute, a `hint`
# is the same path seen from the results folder, and a `name` is a label file's path within that folder.
PATH_COLUMNS = ("path", "place", "hint", "name", "model")
JSON_COLUMNS = ("json", "listing", "description")

LEDGER_TABLES = f"""
PRAGMA main.application_id = {LEDGER_ID};
PRAGMA main.user_version = {LEDGER_FORMAT};
CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, command TEXT NOT NULL, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS results (
    settings TEXT NOT NULL REFERENCES settings, path BLOB NOT NULL, stamp TEXT NOT NULL, json TEXT NOT NULL,
    PRIMARY KEY (settings, path)
);
-- These three let a recording be judged again without decoding it (kept.py).
CREATE TABLE IF NOT EXISTS evidence (
    reading TEXT NOT NULL, path BLOB NOT NULL, stamp TEXT NOT NULL, json TEXT NOT NULL, rows BLOB NOT NULL,
    fingerprint BLOB,
    PRIMARY KEY (reading, path)
);
CREATE TABLE IF NOT EXISTS reference_speech (digest TEXT PRIMARY KEY, json TEXT NOT NULL, rows BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS setups (
    settings TEXT NOT NULL REFERENCES settings, path BLOB NOT NULL, stamp TEXT NOT NULL,
    options TEXT NOT NULL, reading TEXT NOT NULL, reference TEXT REFERENCES reference_speech,
    json TEXT NOT NULL,
    PRIMARY KEY (settings, path)
);
-- The latest run, and every recording that any run has judged (catalogue.py).
CREATE TABLE run (settings TEXT NOT NULL, model BLOB, count INTEGER NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE recordings (
    number INTEGER PRIMARY KEY, hint BLOB NOT NULL UNIQUE, path BLOB NOT NULL UNIQUE, sound TEXT NOT NULL,
    settings TEXT NOT NULL, position INTEGER UNIQUE, microphone TEXT, revision INTEGER,
    gain REAL, speech REAL, checked REAL, doubtful REAL, listing TEXT NOT NULL, json TEXT
);
CREATE INDEX recordings_by_gain ON recordings (gain DESC);
CREATE INDEX recordings_by_microphone ON recordings (microphone, gain DESC);
CREATE INDEX recordings_by_sound ON recordings (sound);
CREATE INDEX recordings_progress ON recordings (position, speech, checked, doubtful);
-- Samples of the voices that bear on other recordings (relations.py).
CREATE TABLE samples (
    recording INTEGER NOT NULL, speaker TEXT NOT NULL, setting TEXT NOT NULL, person TEXT,
    certain INTEGER NOT NULL, lot INTEGER NOT NULL, score REAL NOT NULL, log_odds REAL,
    embedding BLOB NOT NULL, sums BLOB NOT NULL
);
CREATE INDEX samples_by_recording ON samples (recording);
CREATE INDEX samples_by_setting ON samples (setting, certain, lot);
CREATE INDEX samples_by_person ON samples (setting, person, certain, lot)
"""

ANSWERS_TABLES = f"""
PRAGMA answers.application_id = {ANSWERS_ID};
PRAGMA answers.user_version = {ANSWERS_FORMAT};
-- A sound from an older folder has only a description until its recording is seen again (described.py).
CREATE TABLE answers.sounds (
    sound TEXT PRIMARY KEY, hint BLOB NOT NULL, seconds REAL, level REAL, treble REAL, fingerprint BLOB,
    description TEXT
);
CREATE INDEX answers.sounds_by_level ON sounds (level, seconds, treble);
-- The answers themselves (answer_log.py).
CREATE TABLE answers.steps (
    number INTEGER PRIMARY KEY, sound TEXT NOT NULL, json TEXT NOT NULL, revision INTEGER NOT NULL UNIQUE,
    undone INTEGER NOT NULL DEFAULT 0, time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX answers.steps_by_sound ON steps (sound);
CREATE INDEX answers.steps_to_undo ON steps (undone, revision);
-- What label files held when they left, and what has been taken from them (versions.py and exchange/).
CREATE TABLE answers.versions (
    mark TEXT PRIMARY KEY, sound TEXT NOT NULL, hint BLOB NOT NULL, marked INTEGER NOT NULL,
    json TEXT NOT NULL
);
CREATE INDEX answers.versions_by_sound ON versions (sound);
CREATE INDEX answers.versions_by_hint ON versions (hint);
-- A file's `content` changes with what it should hold, and is empty until that is on the disk.
CREATE TABLE answers.files (name BLOB PRIMARY KEY, sound TEXT NOT NULL, hint BLOB NOT NULL, content TEXT);
-- These two have every digest that was written under a name, and the one that was last read or written.
CREATE TABLE answers.digests (name BLOB NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (name, digest));
CREATE TABLE answers.seen (name BLOB PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE answers.taken (
    name BLOB NOT NULL, origin TEXT NOT NULL, hint BLOB, json TEXT NOT NULL, PRIMARY KEY (name, origin)
)
"""
