"""`reproduce bottom-up`: Tables 1, 2 and 5 of the second paper, and its generic and phonetic systems."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from maskspeech.model.experts import ExpertsScorer
from maskspeech.research.corpus.splits import Items
from maskspeech.research.evaluation import sounds
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.evaluation.scores import score
from maskspeech.research.evaluation.sounds import Counts, SoundScore
from maskspeech.research.experiments import second_paper
from maskspeech.research.experiments.results import Cell, Results, Sheet, in_percent, uar_summary
from maskspeech.research.experiments.split import Split, Trial
from maskspeech.research.experiments.study import Study
from maskspeech.research.reports.cues import THIN, class_picture
from maskspeech.research.training.keys import items_digest, measurement_key
from maskspeech.research.training.recipe import load_recipe
from maskspeech.research.training.resume import Arrays
from maskspeech.support.reports.tables import range_text

CLUSTERS = {"small": (16, 32, 64, 128, 256), "paper": (16, 32, 64, 128, 256, 512, 1024)}
_WHOLE_CLASS = "all"
_ENGLISH = "the phones come from an English decoder, so the paper's phones that English lacks are not listed"


def run(study: Study) -> Results:
    split = Split.of(study.corpus, study.seed)
    part = split.labelled_parts[0]
    recipes = {name: load_recipe(name) for name in ("generic", "phonetic")}
    recipes |= {f"clusters-{n}": load_recipe("clusters", {"clusters": n}) for n in CLUSTERS[study.scale]}
    trials = {name: split.trial(name, recipe, study.seed) for name, recipe in recipes.items()}
    found = study.run_all({name: partial(_outcome, trials[name], part, split.parts[part]) for name in trials})
    on_training = partial(_outcome, trials["phonetic"], "train", split.roles.fit + split.roles.select)
    [training] = study.run_all({"phonetic": on_training}).values()

    generic, phonetic = found.pop("generic"), found.pop("phonetic")
    both = {"generic": generic, "phonetic": phonetic}
    sheets = [
        _table_1(training["counts"]),
        _systems_sheet("systems", f"Generic against phonetic, on {part}", both),
        _systems_sheet("table-2", f"Table 2. Scores by number of clusters, on {part}", found),
        _table_5(generic["counts"], phonetic["counts"], part),
    ]
    uar, warnings = phonetic["chunk_uar"][0], [*split.warnings, _ENGLISH]
    summary = uar_summary("The phonetic system", f"the {part} set", uar, second_paper.UAR["phonetic"])
    return Results("Generic, phonetic and cluster experts", second_paper.SOURCE, sheets, warnings, summary)


def _outcome(trial: Trial, part: str, items: Items, study: Study) -> Arrays:
    """Return the frames' `counts`, the share that `fell_back`, and the `chunk_uar` with its interval."""

    def measure() -> Arrays:
        model = study.model(trial)
        assert isinstance(model.scorer, ExpertsScorer)
        counts, fell_back = sounds.frame_counts(model.scorer, items)
        scores = score(predict(model, items, "chunk"), study.seed)
        chunk_uar = np.array([scores.uar, *(scores.uar_interval or ())], float)
        return {"counts": counts, "fell_back": np.array(fell_back), "chunk_uar": chunk_uar}

    read = [*trial.recipe.settings.feature_names(), "phones"]  # Every system's frames are counted by phone.
    key = measurement_key(trial.key, items_digest(items), features=read, items=items)
    return study.measured(f"{trial.name}-{part}-frames", key, measure)


def _table_1(counts: Counts) -> Sheet:
    theirs = {phone: share for phone, (share, _, _) in second_paper.PHONES.items()}
    theirs |= {name: 100 * n / second_paper.TRAINING_FRAMES for name, (n, _) in second_paper.CLASSES.items()}
    rows = [
        (each.macro_class, phone, each.frames, 100 * each.frames / float(counts.sum()), theirs.get(each.name))
        for phone, each in _sounds(counts)
    ]
    header = ["Class", "Phone", "Frames", "%", "Published: %"]
    note = "The published shares are of German speech."
    return Sheet("table-1", "Table 1. Phones in the training set", header, rows, note, text_columns=2)


def _systems_sheet(name: str, title: str, outcomes: Mapping[str, Arrays]) -> Sheet:
    rows: list[Sequence[Cell]] = []
    for system, outcome in outcomes.items():
        frames, (uar, *interval) = sounds.overall(outcome["counts"]), outcome["chunk_uar"].tolist()
        frame_uar, chunk_uar, fell_back = in_percent(frames.uar, uar, float(outcome["fell_back"]))
        ours = (frame_uar, range_text(frames.interval), chunk_uar, range_text(tuple(interval)), fell_back)
        rows.append((system, *ours, *second_paper.EXPERTS[system]))
    fallen = "% of frames that fell back"
    header = ["System", "Frame UAR", "Frame interval", "Chunk UAR", "Chunk interval", fallen]
    header += ["Published: frame UAR", "Published: chunk UAR"]
    return Sheet(name, title, header, rows, "UAR in %, with 95 % intervals.", digits={fallen: 2})


def _table_5(generic: Counts, phonetic: Counts, part: str) -> Sheet:
    theirs: dict[str, Sequence[Cell]] = {phone: each[1:] for phone, each in second_paper.PHONES.items()}
    theirs |= {name: (None, uar) for name, (_, uar) in second_paper.CLASSES.items()}
    rows: list[Sequence[Cell]] = []
    for (phone, one), (_, many) in zip(_sounds(generic), _sounds(phonetic), strict=True):
        ours = (many.frames, *in_percent(one.uar, many.uar), range_text(many.interval))
        published = theirs.get(many.name, (None, None))
        rows.append((many.macro_class, phone, *ours, *published, THIN if many.thin else ""))
    header = ["Class", "Phone", "Frames", "Generic", "Phonetic", "Phonetic interval"]
    header += ["Published: generic", "Published: phonetic", "Note"]
    title, note = f"Table 5. Scores by phone, on {part}", "Frame UAR in %, with 95 % intervals."
    pictures = [class_picture(sounds.ranked(sounds.by_class(phonetic)), "The phonetic system's frame UAR")]
    return Sheet("table-5", title, header, rows, note, pictures, text_columns=2)


def _sounds(counts: Counts) -> Iterator[tuple[str, SoundScore]]:
    """Yield each class, followed by its phones."""
    phones = sounds.by_phone(counts)
    for whole in sounds.by_class(counts):
        yield _WHOLE_CLASS, whole
        yield from ((each.name, each) for each in phones if each.macro_class == whole.name != "silence")
