"""`reproduce bottom-up`: Tables 1, 2 and 5 of the second paper, and its generic and phonetic systems."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from maskspeech.model.experts import ExpertsScorer
from maskspeech.research.corpus.splits import Items
from maskspeech.research.evaluation import sounds
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.evaluation.scores import score
from maskspeech.research.evaluation.sounds import Counts, SoundScore, frame_counts
from maskspeech.research.experiments.bottom_up import published
from maskspeech.research.experiments.composite.published import SOURCE
from maskspeech.research.experiments.results import Cell, Column, Results, Sheet, in_percent, uar_summary
from maskspeech.research.experiments.split import Split
from maskspeech.research.experiments.study import Study, Trial
from maskspeech.research.reports.cues import THIN, class_picture
from maskspeech.research.training.keys import items_digest, measurement_key
from maskspeech.research.training.recipe import load_recipe
from maskspeech.research.training.resume import Arrays
from maskspeech.support.intervals import Interval
from maskspeech.support.reports.tables import range_text

_WHOLE_CLASS = "all"
CLUSTERS = {"small": (16, 32, 64, 128, 256), "paper": (16, 32, 64, 128, 256, 512, 1024)}


@dataclass(frozen=True)
class BottomUpOutcome:
    counts: Counts
    fell_back: float
    chunk_uar: float  # NaN where it is undefined
    chunk_interval: Interval | None


def run(study: Study) -> Results:
    split = Split.of(study.corpus, study.seed)
    part = split.labelled_parts[0]
    recipes = {name: load_recipe(name) for name in ("generic", "phonetic")}
    recipes |= {f"clusters-{n}": load_recipe("clusters", {"clusters": n}) for n in CLUSTERS[study.scale]}
    trials = {name: split.trial(name, recipe, study.seed) for name, recipe in recipes.items()}
    reported = _Part(part, split.parts[part])
    outcomes = study.run_all({name: partial(reported.outcome, trial=trial) for name, trial in trials.items()})
    learnt = _Part("train", split.roles.fit + split.roles.select)
    [training] = study.run_all({"phonetic": partial(learnt.outcome, trial=trials["phonetic"])}).values()

    generic, phonetic = outcomes.pop("generic"), outcomes.pop("phonetic")
    tables = [
        table_1(training.counts),
        systems(
            "systems", f"Generic against phonetic, on {part}", {"generic": generic, "phonetic": phonetic}
        ),
        systems("table-2", f"Table 2. Scores by number of clusters, on {part}", outcomes),
        table_5(generic.counts, phonetic.counts, part),
    ]
    english = (
        "the phones come from an English decoder, so the paper's phones that English lacks are not listed"
    )
    warnings = [*split.warnings, english]
    summary = uar_summary(
        "The phonetic system", f"the {part} set", phonetic.chunk_uar, published.UAR["phonetic"][1]
    )
    return Results("Generic, phonetic and cluster experts", SOURCE, tables, warnings, summary)


@dataclass(frozen=True)
class _Part:
    name: str
    items: Items

    def outcome(self, study: Study, trial: Trial) -> BottomUpOutcome:
        # Every system's frames are counted by phone.
        read = [*trial.recipe.settings.feature_names(), "phones"]
        key = measurement_key(trial.key, items_digest(self.items), features=read, items=self.items)
        arrays = study.measured(f"{trial.name}-{self.name}-frames", key, partial(self._measure, study, trial))
        uar, *interval = arrays["chunk_uar"].tolist()
        return BottomUpOutcome(arrays["counts"], float(arrays["fell_back"]), uar, tuple(interval) or None)

    def _measure(self, study: Study, trial: Trial) -> Arrays:
        model = study.model(trial)
        assert isinstance(model.scorer, ExpertsScorer)
        counts, fell_back = frame_counts(model.scorer, self.items)
        scores = score(predict(model, self.items, "chunk"), study.seed)
        chunk_uar = np.array([scores.uar, *(scores.uar_interval or ())], float)
        return {"counts": counts, "fell_back": np.array(fell_back), "chunk_uar": chunk_uar}


def table_1(counts: Counts) -> Sheet:
    rows = []
    for phone, sound in _rows(counts):
        if phone in published.PHONES:
            theirs = published.PHONES[phone][0]
        elif phone == _WHOLE_CLASS and sound.name in published.CLASSES:
            theirs = 100 * published.CLASSES[sound.name][0] / published.TRAINING_FRAMES
        else:
            theirs = None
        rows.append(
            (sound.macro_class, phone, sound.frames, 100 * sound.frames / float(counts.sum()), theirs)
        )
    columns = [Column("Class"), Column("Phone"), Column("Frames", digits=0), Column("%"), Column("%", True)]
    note = "The published shares are of German speech."
    return Sheet("table-1", "Table 1. Phones in the training set", columns, rows, note, text_columns=2)


def systems(name: str, title: str, outcomes: Mapping[str, BottomUpOutcome]) -> Sheet:
    rows: list[Sequence[Cell]] = []
    for system, outcome in outcomes.items():
        frames = sounds.overall(outcome.counts)
        frame_uar, chunk_uar, fell_back = in_percent(frames.uar, outcome.chunk_uar, outcome.fell_back)
        ours = (
            frame_uar,
            range_text(frames.interval),
            chunk_uar,
            range_text(outcome.chunk_interval),
            fell_back,
        )
        rows.append((system, *ours, *published.UAR[system]))
    columns = [
        *map(Column, ("System", "Frame UAR", "Frame interval", "Chunk UAR", "Chunk interval")),
        Column("% of frames that fell back", digits=2),
        Column("frame UAR", published=True),
        Column("chunk UAR", published=True),
    ]
    return Sheet(name, title, columns, rows, "UAR in %, with 95 % intervals.")


def table_5(generic: Counts, phonetic: Counts, part: str) -> Sheet:
    rows: list[Sequence[Cell]] = []
    for (phone, one), (_, many) in zip(_rows(generic), _rows(phonetic), strict=True):
        theirs: Sequence[Cell] = published.PHONES.get(phone, (None,) * 3)[1:]
        if phone == _WHOLE_CLASS and many.name in published.CLASSES:
            theirs = (None, published.CLASSES[many.name][1])
        ours = (many.frames, *in_percent(one.uar, many.uar), range_text(many.interval))
        rows.append((many.macro_class, phone, *ours, *theirs, THIN if many.thin else ""))
    columns = [
        *(Column("Class"), Column("Phone"), Column("Frames", digits=0)),
        *map(Column, ("Generic", "Phonetic", "Phonetic interval")),
        *(Column("generic", published=True), Column("phonetic", published=True), Column("Note")),
    ]
    note = "Frame UAR in %, with 95 % intervals."
    pictures = [class_picture(sounds.ranked(sounds.by_class(phonetic)), "The phonetic system's frame UAR")]
    return Sheet(
        "table-5", f"Table 5. Scores by phone, on {part}", columns, rows, note, pictures, text_columns=2
    )


def _rows(counts: Counts) -> Iterator[tuple[str, SoundScore]]:
    """Yield each class, followed by its phones."""
    phones = sounds.by_phone(counts)
    for whole in sounds.by_class(counts):
        yield _WHOLE_CLASS, whole
        yield from ((each.name, each) for each in phones if each.macro_class == whole.name != "silence")
