"""A corpus from its paths alone."""

import json
import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from maskspeech.audio.files import AUDIO_SUFFIXES
from maskspeech.research.arguments import PathName, one_or_several
from maskspeech.research.corpus import layouts
from maskspeech.research.corpus.classes import ClassNames
from maskspeech.research.corpus.items import LABELS, Corpus, Item, Layout
from maskspeech.research.corpus.results import read_answers
from maskspeech.research.corpus.speakers import SPEAKER_LISTS, with_distinct_speakers
from maskspeech.research.corpus.timelines import read_one_label_file
from maskspeech.support.errors import CorpusError, UsageError
from maskspeech.support.problems import raise_problems
from maskspeech.support.tables.challenge import COMPARE_LABELS
from maskspeech.timelines.files import is_label_file

log = logging.getLogger(__name__)

_MANIFEST_NAMES = ("manifest.csv", "manifest.tsv", "manifest.xlsx")


def load_corpus(
    paths: PathName | Iterable[PathName], positive: str | None = None, negative: str | None = None
) -> Corpus:
    """Each path is a folder in any known layout, a manifest, a label file or one recording.

    Several are merged, and a speaker id that occurs in two of them is one speaker. For other classes than
    clear and mask, a user who trains names the `positive` one, and a trained model names both.
    """
    given = list(map(Path, one_or_several(paths)))
    if not given:
        raise UsageError("give at least one corpus")
    names = (
        None if positive is None or (negative, positive) == LABELS else ClassNames(str(positive), negative)
    )
    corpora, problems = [], []
    for path in given:
        try:
            corpora.append(_load(path, names))
        except CorpusError as error:
            problems.append(str(error))
    if problems:
        raise CorpusError("\n".join(problems))
    corpus = corpora[0] if len(corpora) == 1 else _merged(corpora)
    items, classes = with_distinct_speakers(corpus), names.checked(given[0]) if names else LABELS
    return replace(corpus, items=items, classes=classes, simulated=corpus.simulated and classes == LABELS)


def label_files(path: Path) -> set[Path]:
    """List the paths at which the corpus at `path` could keep its labels."""
    lists = (*(f"{name}.txt" for name in layouts.KAGGLE_LISTS), *SPEAKER_LISTS)
    return {(path / name).resolve() for name in (".", *_MANIFEST_NAMES, str(COMPARE_LABELS), *lists)}


def _load(path: Path, names: ClassNames | None) -> Corpus:
    if path.parts[-2:] == COMPARE_LABELS.parts and (path.parent.parent / "wav").is_dir():
        path = path.parent.parent
    folder, read = (path, _read_folder) if path.is_dir() else (path.parent, _read_file)
    layout, items, simulated = read(path, names)
    if not items:
        raise CorpusError(f"{path} lists no recordings")
    name = folder.resolve().name if path == folder or path.name.lower() in _MANIFEST_NAMES else path.stem
    return Corpus(name, layout, tuple(items), simulated, ((name, _licence(folder / "corpus.json")),))


def _read_file(path: Path, names: ClassNames | None) -> layouts.Contents:
    if not path.is_file():
        raise CorpusError(f"{path} {'is not an ordinary file' if path.exists() else 'does not exist'}")
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return layouts.Contents("speech", [Item(path, path.name)])
    if not is_label_file(path):
        return layouts.read_manifest(path, names)
    if names:
        raise CorpusError(
            f"{path}: label files can only say clear and mask; for other classes, use a manifest"
        )
    return layouts.Contents("timelines", read_one_label_file(path))


def _read_folder(folder: Path, names: ClassNames | None) -> layouts.Contents:
    try:
        manifests = sorted(path for path in folder.iterdir() if path.name.lower() in _MANIFEST_NAMES)
    except OSError as error:
        raise CorpusError(f"{folder} cannot be read: {error.strerror}") from error
    if answers := read_answers(folder, names):
        return layouts.Contents("answers", answers)
    if len(manifests) > 1:
        both = " and ".join(path.name for path in manifests)
        raise CorpusError(f"{folder} holds both {both}; give the path of the one to use")
    if manifests:
        return layouts.read_manifest(manifests[0], names)
    if (folder / COMPARE_LABELS).is_file():
        return layouts.read_compare(folder, names)
    if any((folder / f"{name}.txt").is_file() and (folder / name).is_dir() for name in layouts.KAGGLE_LISTS):
        return layouts.read_kaggle(folder, names)
    return layouts.read_folders(folder, names)


def _licence(path: Path) -> str | None:
    if not path.is_file():
        return None
    try:
        about = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CorpusError(f"{path} cannot be read as JSON: {error}") from error
    licence = about.get("licence", about.get("license")) if isinstance(about, dict) else about
    if not isinstance(about, dict) or not isinstance(licence, str | None):
        raise CorpusError(f'{path} must look like {{"licence": "CC BY 4.0"}}')
    return licence


def _merged(corpora: list[Corpus]) -> Corpus:
    sources = tuple(dict.fromkeys(source for corpus in corpora for source in corpus.sources))
    name = " + ".join(name for name, _ in sources)
    kinds = {corpus.layout for corpus in corpora}
    layout: Layout = kinds.pop() if len(kinds) == 1 else "manifest"
    first: dict[tuple[object, ...], Item] = {}
    problems = []
    for number, corpus in enumerate(corpora):
        if corpus.layout == "speech" and layout != "speech":
            log.warning("%s has no labels, so it adds nothing to the labelled corpora", corpus.name)
        for item in corpus.items:
            audio = (item.path.resolve(), item.track, item.channel, item.start, item.end)
            # Pairs are named within their own corpus.
            earlier = first.setdefault(audio, replace(item, pair=item.pair and f"{number}:{item.pair}"))
            if (earlier.label, earlier.partition) != (item.label, item.partition):
                problems.append(f"{item.description} is in two corpora, with another label or partition")
    raise_problems(name, problems)
    return Corpus(name, layout, tuple(first.values()), any(corpus.simulated for corpus in corpora), sources)
