"""From recordings to what each mask does."""

from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from maskspeech.comparison.hearing.listener import Listener
from maskspeech.comparison.jackknife import grouping
from maskspeech.comparison.pairing.matching import Matched
from maskspeech.comparison.pairs import Excerpt, measure_job
from maskspeech.comparison.phonetic.textgrids import TextGridOptions, Transcriptions
from maskspeech.comparison.ranking import ranked
from maskspeech.comparison.result import WRONG_PAIRS, Comparison
from maskspeech.comparison.study import table
from maskspeech.comparison.study.paired import paired_changes
from maskspeech.comparison.summary import summarise
from maskspeech.comparison.tally import Tally
from maskspeech.simulation.curves import Curve
from maskspeech.support import progress
from maskspeech.support.errors import AudioError, UsageError, require_extra
from maskspeech.support.parallel.calls import in_order

T = TypeVar("T")

_LEAST_JOBS_FOR_WORKERS = 10  # Fewer are done before a worker has imported SciPy.
_MOST_FAILURES_NAMED = 10
_ANY_TEXTGRIDS = TextGridOptions()


@dataclass(frozen=True)
class Findings:
    """The results, with the best mask first, and what else a report of them needs."""

    results: list[Comparison]
    listener: Listener
    matched: Matched
    examples: dict[str, Sequence[Excerpt]]  # a pair to play, by the name of its mask
    takes: list[table.MeasuredTake]  # empty unless the measures were asked for


def compare_masks(
    matched: Matched,
    listener: Listener,
    phones: bool = True,
    textgrids: TextGridOptions = _ANY_TEXTGRIDS,
    workers: int | None = None,
    measures: bool = False,
) -> Findings:
    _check(matched, phones, workers, measures)
    written = Transcriptions.beside(matched.jobs, textgrids) if phones else Transcriptions()
    unit, groups = grouping([job.speaker for job in matched.jobs])
    tallies = {name: Tally() for name in matched.masks}
    takes: list[table.MeasuredTake] = []
    # Many jobs are shared among the workers. A few jobs run in turn, and each decodes with all the workers.
    decoders = 1 if _are_worth_sharing(matched.jobs, workers) else workers
    calls = [partial(measure_job, job, phones, written.of_job(job), decoders) for job in matched.jobs]
    for number, outcomes in enumerate(_run(calls, workers, "Comparing")):
        for name, outcome in outcomes.items():
            if isinstance(outcome, AudioError):
                tallies[name].failures.append(str(outcome))
            else:
                tallies[name].add(groups[number], outcome)
        if measures:
            takes += table.takes_of_job(matched, number, outcomes, written.phones)
    notes = []
    if measures:
        takes += table.takes_alone(matched)
        takes = list(_run([partial(table.measure_take, take) for take in takes], workers, "Measuring"))
        notes = table.warnings_of(takes, matched)
    # A mask with no readable pair has no result of its own, so the others carry its errors.
    lost = [failure for tally in tallies.values() if not tally.pairs for failure in tally.failures]
    tallies = {name: tally for name, tally in tallies.items() if tally.pairs}
    tallies |= {name: Tally(curve) for name, curve in matched.given.items()}
    if not tallies:
        raise AudioError("\n".join(list(dict.fromkeys(lost))[:_MOST_FAILURES_NAMED]))
    results, changes = {}, paired_changes(takes)
    for name, tally in tallies.items():
        tally.failures += lost
        tally.warnings += notes
        result = written.noted_in(summarise(name, tally, matched, listener, phones, unit))
        own = changes.get(matched.condition(name), []) if tally.pairs else []
        results[name] = replace(result, changes=own)
    examples = {name: tally.example(results[name].depth_db) for name, tally in tallies.items() if tally.pairs}
    curves = {name: tally.curve for name, tally in tallies.items()}
    in_rank = ranked(results, curves, listener) if len(results) > 1 else [*results.values()]
    return Findings(in_rank, listener, matched, examples, takes)


def _check(matched: Matched, phones: bool, workers: int | None, measures: bool) -> None:
    if workers is not None and workers < 1:
        raise UsageError("give at least one job")
    if measures:
        require_extra("praat", "parselmouth")
        if not matched.jobs:
            raise UsageError("the measures need recordings, and these masks have none")
    if phones and matched.jobs:
        require_extra("analysis", "pocketsphinx", "pystoi", "rapidfuzz")


def loss_curve(result: Comparison) -> Curve | None:
    """The curve of mask minus clear. It is None if nothing was measured, or the difference is no mask's."""
    points = {float(hz): db for hz, db in result.attenuation_db.items() if db is not None}
    return Curve([*points], [*points.values()]) if points and result.verdict not in WRONG_PAIRS else None


def _are_worth_sharing(jobs: Sized, workers: int | None) -> bool:
    return len(jobs) >= (_LEAST_JOBS_FOR_WORKERS if workers is None else 2)


def _run(calls: Sequence[Callable[[], T]], workers: int | None, title: str) -> Iterator[T]:
    results = in_order(calls, workers if _are_worth_sharing(calls, workers) else 1)
    return progress.track(results, title, len(calls))
