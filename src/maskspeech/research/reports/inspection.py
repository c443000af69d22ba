"""What `inspect` shows of a corpus and of a model."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from maskspeech.model.file import Model
from maskspeech.research.corpus.items import LABELS, PARTITIONS, Corpus
from maskspeech.support.reports.tables import ReportTable, facts_table, masks_text

_LAYOUTS = {
    "compare": "ComParE 2020",
    "kaggle": "Kaggle",
    "folders": "a folder for each class",
    "manifest": "manifest",
    "timelines": "label files",
    "answers": "answers in a results folder",
    "speech": "speech without labels",
}


def corpus_facts(corpus: Corpus) -> dict[str, str]:
    facts = {"Layout": _LAYOUTS[corpus.layout], "Licence": corpus.licence or "not stated"}
    if corpus.layout != "speech" and corpus.classes == LABELS:
        facts["Masks"] = masks_text(corpus.simulated)
    return facts


def corpus_tables(corpus: Corpus, seconds: NDArray[np.float64], shortcuts: list[str]) -> list[ReportTable]:
    items = corpus.items
    speakers = len({item.speaker for item in items if item.speaker})
    lengths = f"{seconds.min():.2f} to {seconds.max():.2f} s, median {np.median(seconds):.2f} s"
    facts = corpus_facts(corpus) | {
        "Items": f"{len(items):,} in {len({item.path for item in items}):,} files",
        "Duration": f"{_clock(seconds.sum())}; an item has {lengths}",
        "Speakers": f"{speakers:,}" if speakers else "no ids, so splits and intervals fall back to items",
        "References": f"for {sum(item.reference is not None for item in items):,} items",
        "Pairs": f"{len({(item.speaker, item.pair) for item in items if item.pair}):,}",
    }
    partitions, order = [item.partition or "all" for item in items], [*PARTITIONS, "all"]
    tables = [
        facts_table(corpus.name, facts),
        _breakdown("Partition", corpus, seconds, partitions, order.index),
    ]
    if speakers:
        tables.append(_breakdown("Speaker", corpus, seconds, [item.speaker or "(no id)" for item in items]))
    if {item.label for item in items} >= set(LABELS):
        found = [(f"warning: {shortcut}",) for shortcut in shortcuts]
        tables.append(ReportTable("Shortcuts", (), found or [("none found",)]))
    elif corpus.layout != "speech":
        tables.append(ReportTable("Shortcuts", (), [("not checked: that needs items of both classes",)]))
    return tables


def model_tables(model: Model) -> list[ReportTable]:
    """Show the manifest, with a table for each of its sections."""
    sections = {key: value for key, value in model.manifest.items() if isinstance(value, Mapping) and value}
    facts = {key: value for key, value in model.manifest.items() if key not in sections} | {
        "takes a reference": model.scorer.uses_reference,
        "has heard": f"{len(model.heard):,} recordings or spans; {len(model.speakers):,} speaker ids",
    }
    return [
        facts_table(model.name, facts),
        *(facts_table(key.capitalize(), sections[key]) for key in sections),
    ]


def _breakdown(
    name: str,
    corpus: Corpus,
    seconds: NDArray[np.float64],
    groups: Sequence[str],
    order: Callable[[str], str | int] = str,
) -> ReportTable:
    """Count the items of each group and class. `groups` has the group of each item."""
    lengths = defaultdict(list)
    for item, group, length in zip(corpus.items, groups, seconds, strict=True):
        lengths[group, corpus.class_name(item.label) if item.label else None].append(length)
    classes = [each for each in (*corpus.classes, None) if any(own == each for _, own in lengths)]
    rows = [
        (group, *(f"{len(lengths[group, each]):,} ({_clock(sum(lengths[group, each]))})" for each in classes))
        for group in sorted(set(groups), key=order)
    ]
    header = (name, *((each or "unlabelled").capitalize() for each in classes))
    return ReportTable(f"Items and duration by {name.lower()}", header, rows)


def _clock(seconds: float) -> str:
    """
    >>> _clock(4.26), _clock(150), _clock(36_554)
    ('4.3 s', '2.5 min', '10.2 h')
    """
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
