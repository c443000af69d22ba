"""`reproduce intelligibility`: section 6 of the second paper, on a paired corpus."""

import json
from collections import defaultdict
from dataclasses import astuple
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from maskspeech.comparison.hearing.listener import make_listener
from maskspeech.comparison.pairing.matching import ComparisonJob, Matched
from maskspeech.comparison.phonetic.confusions import leading
from maskspeech.comparison.phonetic.textgrids import Transcriptions
from maskspeech.comparison.report.words import KINDS, span
from maskspeech.comparison.run import compare_masks
from maskspeech.comparison.summary import SIMULATED
from maskspeech.research.corpus.items import LABELS, Corpus, Item
from maskspeech.research.experiments.results import Cell, Results, Sheet, in_percent
from maskspeech.research.experiments.study import Study
from maskspeech.research.training.keys import items_digest, measurement_key
from maskspeech.research.training.resume import Arrays
from maskspeech.support.errors import CorpusError
from maskspeech.support.version import __version__

_SOURCE = (
    "section 6 of the INTERSPEECH 2020 paper on phonetic, frame-clustering and intelligibility analyses for "
    "the ComParE Mask Sub-Challenge, which measured them on a real surgical mask in the German MSSC corpus"
)
_PUBLISHED_RATE, _PUBLISHED_STOI = 35, 0.95
# The comparison's key for each count → its name, and the published count.
_COUNTS = {
    "aligned": ("Aligned pairs", 69_576),
    "within_class": ("Confusions within a class", 8_117),
    "between_classes": ("Confusions between classes", 16_571),
    "insertions": ("Insertions", None),
    "deletions": ("Deletions", None),
}
_PUBLISHED_TABLE_3 = {
    "front vowels": 20.4,
    "central vowels": 15.0,
    "back vowels": 21.5,
    "diphthongs": 1.2,
    "voiced fricatives": 6.6,
    "unvoiced fricatives": 12.7,
    "voiced plosives": 10.1,
    "unvoiced plosives": 17.4,
    "nasals": 20.3,
}
_PUBLISHED_LEADING = {
    "y/ə": 13,
    "ʏ/ə": 10,
    "ɔʏ/ɐ": 9,
    "ʏ/l": 8,
    "ø/ə": 8,
    "v/b": 7,
    "f/t": 6,
    "ʊ/ə": 6,
    "ɪ/ə": 5,
}
_PUBLISHED = "Published: mask"
_NO_CONTROL = (
    "neither rate has a control, so both include the differences that any two transcriptions of the same "
    "speech would show"
)
_OTHER_DECODER = (
    "our rate and the paper's cannot be compared: they come from different decoders, and a decoder hears "
    "some phones differently even without a mask. Our control shows how many; the paper has none"
)

_Json = dict[str, Any]


def run(study: Study) -> Results:
    [(result, notes)] = study.run_all({"intelligibility": _compared}).values()
    confusions, written = result["confusions"], "confusions" in result.get("from_textgrids", ())
    sides = {name: confusions[key] for name, key in (("Mask", "masked"), ("Control", "control"))}
    rates = [f"{100 * side['rate']:.0f} %" for side in sides.values()]
    if written:
        del sides["Control"]
        ours = f"In the TextGrids, {rates[0]} of the sounds are written as other sounds behind the mask."
    else:
        ours = (
            f"With the mask, a speech recogniser heard {rates[0]} of the sounds as other sounds, and "
            f"{rates[1]} in a control without it."
        )
    sheets = [_totals(confusions, sides), _leading(confusions, written), _table_3(sides), _objective(result)]
    warnings = [_NO_CONTROL if written else _OTHER_DECODER, *notes, *result["warnings"], *result["failures"]]
    summary = f"{ours} The paper reports {_PUBLISHED_RATE} % on its own corpus, with no control."
    return Results("Intelligibility behind a mask", _SOURCE, sheets, warnings, summary)


def _compared(study: Study) -> tuple[_Json, list[str]]:
    """Compare the corpus's pairs. Also return warnings about the files that could not be used."""
    pairs, n_unpaired = _pairs(study.corpus)
    jobs = [ComparisonJob(clear.path, {"mask": mask.path}, speaker=clear.speaker) for clear, mask in pairs]
    written = Transcriptions.beside(jobs, study.textgrids)

    def measure() -> Arrays:
        [result] = compare_masks(Matched(jobs), make_listener(), textgrids=study.textgrids).results
        if result.confusions is None:
            raise CorpusError(
                f"section 6 needs one playback recorded twice, as `simulate --paired` makes, "
                f"but the pairs of {study.corpus.name} hold {KINDS[result.kind]}"
            )
        own = [each for each in result.warnings if each not in (*written.warnings, SIMULATED)]
        return {"result": np.frombuffer(json.dumps(result.to_dict() | {"warnings": own}).encode(), np.uint8)}

    audio = items_digest([item for pair in pairs for item in pair])
    phones = [list(map(astuple, segments)) for segments in written.phones.values()]
    decoder = [] if "confusions" in written.measures else ["phones"]
    # The release stands for the method of `compare`, which has no version of its own.
    key = measurement_key(audio, __version__, *phones, features=decoder)
    unpaired = [f"{n_unpaired:,} recordings have no partner and are left out"] if n_unpaired else []
    result = json.loads(study.measured("intelligibility", key, measure)["result"].tobytes())
    return result, [*unpaired, *written.warnings]


def _pairs(corpus: Corpus) -> tuple[list[tuple[Item, Item]], int]:
    """Pair by the manifest's `pair`, or else by the name below clear/ and mask/, and count the rest."""
    groups: dict[tuple[str, ...], list[Item]] = defaultdict(list)
    for item in corpus.items:
        if item.start or item.end is not None:
            raise CorpusError(
                f"{item.description} is part of a file, but each side of a pair must be a whole one"
            )
        parts = PurePosixPath(item.path.as_posix().casefold()).with_suffix("").parts
        name = (item.pair,) if item.pair else tuple(part for part in parts if part not in LABELS)
        groups[name].append(item)
    sides = (sorted(group, key=lambda item: item.label or "") for group in groups.values())
    pairs = [(each[0], each[1]) for each in sides if tuple(item.label for item in each) == LABELS]
    if not pairs:
        raise CorpusError(
            f"{corpus.name} has no pairs; give the clear and the masked side the same name below clear/ and "
            "mask/, or the same value in a manifest's column `pair`"
        )
    return pairs, len(corpus.items) - 2 * len(pairs)


def _totals(confusions: _Json, sides: _Json) -> Sheet:
    rates = (100 * side["rate"] for side in sides.values())
    rows: list[list[Cell]] = [["Confusion rate, %", *rates, _PUBLISHED_RATE]]
    for key, (name, published) in _COUNTS.items():
        rows.append([name, *(side[key] for side in sides.values()), published])
    note = "The phones are those of the TextGrids beside the recordings."
    if "Control" in sides:
        note = (
            f"Mask minus control: {100 * confusions['difference']:.1f} points (95 % interval "
            f"{span(confusions['difference_interval'], 1, 100)})"
            f"{'' if confusions['distinguishable'] else ', which may be chance'}. "
            "The control is a copy of the clear recording, with the masked one's delay, drift and noise."
        )
    title, header = "Section 6.1. Phone confusions", ["", *sides, _PUBLISHED]
    return Sheet("confusions", title, header, rows, note, digits=dict.fromkeys(sides, 0))


def _leading(confusions: _Json, written: bool) -> Sheet:
    found = leading(confusions["masked"]["counts"], confusions["control"]["counts"])
    between = (each for each in found if not each.same_class)
    own_header = ["Clear/heard", "Rate, %", "Count", "Of", *([] if written else ["In the control"])]
    header = [*own_header, "Published: clear/heard", "Published: rate, %"]
    rows = []
    for published in _PUBLISHED_LEADING.items():
        ours: list[Cell] = [None] * 5
        if each := next(between, None):
            ours = [f"{each.clear}/{each.heard}", 100 * each.rate, each.count, each.of, each.control_count]
        rows.append([*ours[: len(own_header)], *published])
    note = "Our list and the published one are each sorted by rate, so a row does not pair like with like."
    if not written:
        note += " The English decoder has no front rounded vowels."
        note += " To count them, put TextGrids beside the recordings."
    return Sheet("leading-confusions", "Section 6.1. Leading confusions between classes", header, rows, note)


def _table_3(sides: _Json) -> Sheet:
    rows: list[list[Cell]] = [
        [name, *in_percent(*(side["within_class_rates"][name] for side in sides.values())), published]
        for name, published in _PUBLISHED_TABLE_3.items()
    ]
    header = ["Class", *(f"{name}, %" for name in sides), f"{_PUBLISHED}, %"]
    note = "Of the clear side's phones in each class, the share heard as another phone of the same class."
    return Sheet("table-3", "Table 3. Confusion rate inside a class", header, rows, note)


def _objective(result: _Json) -> Sheet:
    sii = result["sii"] or {}
    figures = {
        "STOI": (result["stoi"], result["stoi_interval"], _PUBLISHED_STOI),
        "Extended STOI": (result["extended_stoi"], result["extended_stoi_interval"], None),
        "Loss from 4 to 7 kHz, dB": (result["depth_db"], result["depth_interval_db"], None),
        "Equivalent loss in noise, dB": (sii.get("snr_loss_db"), sii.get("snr_loss_interval_db"), None),
    }
    rows = [
        [name, value, *(interval or (None, None)), published]
        for name, (value, interval, published) in figures.items()
    ]
    return Sheet(
        "objective",
        "Section 6.2. Objective scores",
        ["", "Ours", "95 % from", "to", _PUBLISHED],
        rows,
        "A mask causes a steady loss of treble, which STOI hardly notices. The last two rows show that loss.",
        digits={"Ours": 3, "95 % from": 3, "to": 3, _PUBLISHED: 2},
    )
