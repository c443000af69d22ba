"""What the recordings of a run tell each other: samples of their voices, by microphone and by person.

A look-up reads a fixed number of samples at most, drawn by lot, so it is as fast in any archive.
"""

from collections import defaultdict

from maskspeech.archive.stored.database import Database, Row
from maskspeech.archive.stored.kept import packed, unpacked
from maskspeech.detection.case import Case
from maskspeech.detection.others.microphone import MicrophoneGroup
from maskspeech.detection.others.samples import MOST_SAMPLES, VoiceSample
from maskspeech.detection.others.together import among_others, samples_of


class Relations:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._groups: dict[str, MicrophoneGroup] = {}
        self._version = None

    def put(self, number: int, case: Case) -> None:
        self._groups.pop(case.setting, None)
        self._database.query("DELETE FROM samples WHERE recording = :number", number=number)
        if not case.is_related:
            return
        for speaker, samples in samples_of(case).items():
            for each in samples:
                row = vars(each) | {"embedding": packed(each.embedding), "sums": packed(each.sums)}
                row |= {"certain": each.is_certain, "lot": each.lot}
                self._database.put("samples", recording=number, speaker=speaker, setting=case.setting, **row)

    def among_others(self, number: int, case: Case) -> Case:
        own = defaultdict(list)
        for row in self._database.query("SELECT * FROM samples WHERE recording = :number", number=number):
            own[row["speaker"]].append(_sample(row))

        def elsewhere(person: str) -> list[VoiceSample]:
            condition = "setting = :setting AND recording != :number AND person = :person"
            return self._drawn(condition, setting=case.setting, number=number, person=person)

        group = None if case.options.microphone is None else self._group(case.setting)
        return among_others(case, own, group, elsewhere)

    def of_same_people(self, number: int, count: int) -> list[int]:
        query = (
            "SELECT DISTINCT other.recording FROM samples AS own "
            "CROSS JOIN samples AS other INDEXED BY samples_by_person USING (setting, person) "
            "WHERE own.recording = :number AND other.recording != :number LIMIT :count"
        )
        return self._database.values(query, number=number, count=count)

    def _group(self, setting: str) -> MicrophoneGroup:
        (version,) = self._database.values("PRAGMA data_version")
        if version != self._version:  # Another process has written.
            self._groups, self._version = {}, version
        if setting not in self._groups:
            self._groups[setting] = MicrophoneGroup.of(self._drawn("setting = :setting", setting=setting))
        return self._groups[setting]

    def _drawn(self, condition: str, **values: object) -> list[VoiceSample]:
        query = f"SELECT * FROM samples WHERE {condition} AND certain = :certain ORDER BY lot LIMIT :most"
        return [
            _sample(row)
            for certain in (True, False)
            for row in self._database.query(query, certain=certain, most=MOST_SAMPLES, **values)
        ]


def _sample(row: Row) -> VoiceSample:
    embedding, sums = unpacked(row["embedding"], 1)[0], unpacked(row["sums"], 1)[0]
    return VoiceSample(row["person"], embedding, sums, row["score"], row["log_odds"])
