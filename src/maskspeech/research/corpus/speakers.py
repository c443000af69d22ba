"""Speaker ids: where they come from if a corpus's own lists have none, and when two are one person."""

import logging
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from maskspeech.research.corpus.items import Corpus, Item
from maskspeech.support.errors import CorpusError
from maskspeech.support.problems import first_few, raise_problems
from maskspeech.support.tables.challenge import NAME_COLUMNS, name_column, plain_name
from maskspeech.support.tables.reading import is_blank, read_table
from maskspeech.support.tables.text import folded
from maskspeech.timelines.interval import is_automatic, tidy_name

log = logging.getLogger(__name__)

SPEAKER_LISTS = ("speakers.csv", "speakers.tsv", "speakers.xlsx")
_SPEAKER_COLUMNS = ("speaker", "speaker_id", "subject", "subject_id", "participant")


def with_listed_speakers(folder: Path, items: list[Item]) -> list[Item]:
    """Add ids from the speaker list in `folder`, if there is one. It must name every labelled recording."""
    lists = sorted(path for path in folder.iterdir() if path.name.lower() in SPEAKER_LISTS)
    if len(lists) > 1:
        raise CorpusError(f"{folder} holds both {lists[0].name} and {lists[1].name}; keep one of them")
    if not lists:
        return items
    table = read_table(lists[0], NAME_COLUMNS, headless=("file", "speaker"))
    if not (column := next((name for name in _SPEAKER_COLUMNS if name in table.columns), None)):
        raise CorpusError(f"{lists[0]} has no column named 'speaker'")
    speakers, problems = dict[str, str](), []
    for row in table.rows:
        name, speaker = row.cells[name_column(table)], row.cells[column]
        if not name or (is_blank(speaker) and speaker != "NA"):  # NA may be someone's initials
            continue
        if folded(earlier := speakers.setdefault(plain_name(name), speaker)) != folded(speaker):
            problems.append(f"row {row.number}: the speaker of {name} is {speaker!r}, but {earlier!r} above")
    items = [replace(item, speaker=speakers.get(plain_name(item.name), item.speaker)) for item in items]
    if lacking := [item.name for item in items if item.label and not item.speaker]:
        problems.append(f"no speaker is given for {first_few(lacking)}; each labelled recording needs one")
    raise_problems(lists[0], problems)
    return items


def with_timeline_speakers(items: Sequence[Item]) -> list[Item]:
    """A stretch that a person added with no speaker goes to the one before it. Automatic names are marked."""
    spoken: dict[Path, list[Item]] = defaultdict(list)
    for item in sorted((item for item in items if item.speaker), key=lambda item: item.start):
        spoken[item.path].append(item)
    result = []
    for item in items:
        speaker = item.speaker
        if not speaker and (own := spoken.get(item.path)):
            speaker = own[max(0, bisect_right(own, item.start, key=lambda each: each.start) - 1)].speaker
        result.append(replace(item, speaker=speaker, unnamed=is_automatic(speaker or "")))
    return result


def with_distinct_speakers(corpus: Corpus) -> tuple[Item, ...]:
    """Give each person one id, since a split could otherwise put them on both sides.

    `Anna` and `anna` are one person, whereas `speaker 1` is another person in each recording.
    """
    recordings = {item.path: item.name for item in corpus.items if item.unnamed}
    if len(recordings) > 1:
        log.warning(
            "%s: speakers with automatic names count as other people in each recording (%s). Name anyone who "
            "is in several, such as an interviewer, or a split can put them on both sides",
            corpus.name,
            first_few(list(recordings.values())),
        )
    real = {path: path.resolve() for path in recordings}
    file_names, taken = {}, Counter[str]()
    for path in sorted(set(real.values())):
        taken[key := folded(path.name)] += 1
        file_names[path] = f"{path.name} ({taken[key]})" if taken[key] > 1 else path.name
    items, spellings = [], dict[str, str]()
    for item in corpus.items:
        name = f"{item.speaker} of {file_names[real[item.path]]}" if item.unnamed else item.speaker
        name = tidy_name(name or "")
        items.append(replace(item, speaker=spellings.setdefault(name.casefold(), name) or None))
    return tuple(items)
