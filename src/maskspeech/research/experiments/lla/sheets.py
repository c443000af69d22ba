"""The paper's tables and figures, from the outcomes of the trials."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from maskspeech.research.corpus.items import LABELS
from maskspeech.research.experiments import second_paper
from maskspeech.research.experiments.lla import published
from maskspeech.research.experiments.lla.anova import anova, degrees_of_freedom, scheffe
from maskspeech.research.experiments.lla.outcomes import Judging, LlaOutcome, Part, percent_uar
from maskspeech.research.experiments.results import SELECTED, SKIPPED, Cell, Sheet, Spread
from maskspeech.research.reports.score_figures import draw_confusion
from maskspeech.support.reports.page import CLEAR_COLOUR, INK, MASK_COLOUR, picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Outcomes = Mapping[str, Sequence[LlaOutcome]]  # the trials of each condition

_VALIDATION, _DEVEL = f"Validation{SELECTED}", f"Devel{SELECTED}"
_HALVES: tuple[Part, ...] = ("validation", "test")
_HALVES_HEADER = (_VALIDATION, "Test", "Published: validation", "Published: test")
_FEATURES = {"lld": "ComParE", "mfcc": "MFCC", "plp": "PLP"}
_AGGREGATIONS: dict[str, Judging] = {"majority vote": "vote", "mean softmax": "mean"}
_LEVELS: dict[str, Judging] = {"chunk": "vote", "frame": "frame"}
_STYLES = ((CLEAR_COLOUR, "o"), (MASK_COLOUR, "s"), (INK, "^"))
_STEP = 0.15


def ranking(trials: Sequence[LlaOutcome]) -> list[int]:
    """Order the trials by their UAR on the validation half, with the best first."""
    return sorted(range(len(trials)), key=lambda index: -trials[index].uar("validation"))


def _spreads(trials: Sequence[LlaOutcome], parts: Sequence[Part], by: Judging = "vote") -> list[Spread]:
    digits = 2 if by == "frame" else 1  # as in the paper
    return [Spread.of([each.uar(part, by) for each in trials], digits) for part in parts]


def table_1(outcomes: Outcomes) -> Sheet:
    rows: list[list[Cell]] = [
        [f"{name}, {aggregation}", *_spreads(outcomes[key], _HALVES, by), *published.TABLE_1[key, by]]
        for key, name in {"lld": "All frames", "vad": "VAD"}.items()
        for aggregation, by in _AGGREGATIONS.items()
    ]
    title = "Table 1. Chunk UAR in %, by aggregation and VAD"
    note = "Both aggregations use the same networks. Each network's epoch was chosen by its majority vote."
    return Sheet("table-1", title, ["Approach", *_HALVES_HEADER], rows, note)


def figure_2(widths: Outcomes) -> Sheet:
    ours = {filters: _spreads(trials, _HALVES) for filters, trials in widths.items()}
    quoted = {next(iter(ours)): published.TABLE_1["lld", "vote"]}
    caption = "Our chunk UAR: mean and standard deviation over the trials."
    return Sheet(
        "figure-2",
        "Figure 2. Chunk UAR in %, by the number of filters",
        ["Filters", *_HALVES_HEADER],
        [[filters, *spreads, *quoted.get(filters, (None, None))] for filters, spreads in ours.items()],
        "The published row is for 512 filters. For 256 and 128 the paper has only a plot.",
        [picture(partial(_draw, ours), caption, wide=True)],
    )


def table_2(outcomes: Outcomes) -> Sheet:
    rows: list[list[Cell]] = [
        [
            f"{name}, {level}",
            *_spreads(outcomes[key], (*_HALVES, "devel"), by),
            *published.TABLE_2[level, key],
        ]
        for level, by in _LEVELS.items()
        for key, name in _FEATURES.items()
    ]
    header = ["Features, level", _VALIDATION, "Test", _DEVEL]
    header += ["Published: validation", "Published: test", "Published: devel"]
    return Sheet("table-2", "Table 2. Chunk and frame UAR in %, by features", header, rows)


def significance(outcomes: Outcomes, widths: Outcomes) -> Sheet:
    features = {name: outcomes[key] for key, name in _FEATURES.items()}
    factors = [("Filters", widths, "chunk", published.FILTERS_P)]
    factors += [("Features", features, level, published.FEATURES_P) for level in _LEVELS]
    rows: list[list[Cell]] = []
    for factor, conditions, level, claimed in factors:
        uars = {name: [each.uar("test", _LEVELS[level]) for each in own] for name, own in conditions.items()}
        label, groups = f"{factor}, {level} UAR", list(uars.values())
        rows.append([label, "all three (ANOVA)", None, *anova(groups), None])
        for (first, second), quoted in zip(combinations(uars, 2), (claimed, claimed, None), strict=True):
            difference, test = scheffe(uars[first], uars[second], groups)
            rows.append([label, f"{first} against {second}", difference, *test, quoted])
    between, within = degrees_of_freedom(groups)
    return Sheet(
        "anova",
        "One-way ANOVA and Scheffé's test, on the test half",
        ["Factor", "Comparison", "Difference", "F", "p", "Published: p"],
        rows,
        f"F has {between} and {within} degrees of freedom, and is left out if all trials score the same. "
        "The tests ask whether training again could undo a difference, not whether other speakers could. "
        "The published p for filters is for 512 against 256 and 128.",
        text_columns=2,
        digits={"F": 2, "p": 4},
    )


def table_3(outcomes: Outcomes, fusion: LlaOutcome, baselines: Mapping[str, LlaOutcome]) -> Sheet:
    def row(name: str, outcome: LlaOutcome | None, quoted: float) -> list[Cell]:
        if outcome is None:
            return [name, SKIPPED, None, None, None, quoted]
        low, high = outcome.interval("test") or (None, None)
        return [name, outcome.uar("devel"), outcome.uar("test"), low, high, quoted]

    def best(key: str) -> list[Cell]:
        trial = outcomes[key][ranking(outcomes[key])[0]]
        return row(f"LLA, {_FEATURES[key]}, best trial", trial, published.BEST[key])

    devel, test = _spreads(outcomes["lld"], ("devel", "test"))
    rows: list[list[Cell]] = [
        *(row(name, baselines.get(key), second_paper.UAR[key]) for key, name in published.BASELINES.items()),
        ["SpectralNet", None, None, None, None, published.SPECTRAL_NET],
        best("mfcc"),
        best("plp"),
        ["LLA, ComParE, average", devel.mean, test.mean, None, None, published.AVERAGE],
        best("lld"),
        row("LLA, ComParE, AND fusion", fusion, published.FUSION),
    ]
    return Sheet(
        "table-3",
        "Table 3. The best chunk UAR in %",
        ["Approach", _DEVEL, "Test", "Test, 95 % from", "Test, 95 % to", "Published: devel"],
        rows,
        "The best trials were chosen on the validation half. No setting of the baselines was chosen on "
        "devel. SpectralNet is quoted from the paper, and was not run.",
    )


def figure_3(fusion: LlaOutcome, resnet: LlaOutcome | None) -> Sheet:
    ours = {"ResNet50, devel": resnet.confusion("devel")} if resnet else {}
    ours |= {f"Fusion, devel{SELECTED}": fusion.confusion("devel")}
    quoted = {"ResNet50, devel": published.RESNET50_CONFUSION, "fusion, devel": published.FUSION_CONFUSION}
    matrices = np.array([*ours.values(), fusion.confusion("test"), *quoted.values()])
    rows: list[list[Cell]] = [
        [LABELS[truth], LABELS[called], *matrices[:, truth, called].tolist()]
        for truth, called in np.ndindex(2, 2)
    ]
    header = ["Truth", "Called", *ours, "Fusion, test", *(f"Published: {name}" for name in quoted)]
    drawn = {f"Ours: {name}.": counts for name, counts in ours.items()}
    drawn |= {f"Published, on MASC: {name}.": np.array(counts) for name, counts in quoted.items()}
    pictures = [
        picture(partial(draw_confusion, LABELS, counts), f"{caption} The UAR is {percent_uar(counts):.1f} %.")
        for caption, counts in drawn.items()
    ]
    return Sheet("figure-3", "Figure 3. Confusions, in chunks", header, rows, "", pictures, text_columns=2)


def _draw(widths: Mapping[str, Sequence[Spread]], axes: "Axes") -> None:
    """Draw dots, because bars would mislead on an axis that does not start at 0."""
    for index, ((filters, spreads), (colour, marker)) in enumerate(zip(widths.items(), _STYLES, strict=True)):
        places = np.arange(2) + (index - 1) * _STEP
        means, deviations = zip(*((each.mean, each.deviation or 0) for each in spreads), strict=True)
        axes.errorbar(
            places, means, deviations, fmt=marker, color=colour, capsize=4, label=f"{filters} filters"
        )
    axes.set_xticks([0, 1], [_VALIDATION, "Test"])
    axes.set(ylabel="Chunk UAR, %", xlim=(-0.5, 1.5))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(widths))
