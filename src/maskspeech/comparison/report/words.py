"""A comparison's conclusion, in sentences for a reader who is no engineer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from maskspeech.comparison.hearing.listener import LEAST_SII
from maskspeech.comparison.hearing.sii import CENTRES_HZ
from maskspeech.comparison.ranking import LIP_READING
from maskspeech.comparison.result import (
    UNBOUNDED,
    WRONG_PAIRS,
    Comparison,
    Confusions,
    Ear,
    Intelligibility,
    Rank,
    Scores,
    decimal,
)
from maskspeech.support.intervals import Interval

KINDS = {
    "replay": "one playback recorded twice",
    "same-text": "two takes of the same text",
    "different-texts": "different texts",
    "too-little-speech": "too little speech",
    "curve": "the mask is given by its curve",
}
ABSENT = "–"
_MASKS_TAKE_FROM_HZ = 2000


def number(value: float | None, digits: int = 1) -> str:
    return ABSENT if value is None else decimal(value, digits)


def span(interval: Interval | None, digits: int = 1, scale: float = 1) -> str:
    return " to ".join(decimal(scale * end, digits) for end in interval) if interval else ABSENT


def place(rank: Rank | None) -> str:
    if rank is None:
        return ABSENT
    return str(rank.best) if rank.best == rank.worst else f"{rank.best} to {rank.worst}"


def listener_of(sii: Intelligibility) -> str:
    return f"a listener with {sii.audiogram}"


def by_ear(result: Comparison) -> dict[str, Ear]:
    """Each ear's figures, or the listener's under the name "" if the audiogram does not give two ears."""
    return result.ears or {"": Ear(result.sii, result.mask_program)}


def details(result: Comparison) -> list[str]:
    """What follows the headline. Nothing is put down to the mask unless its loss is beyond doubt."""
    if not result.mask_effect:
        return [result.advice] if result.advice else []
    sentences = []
    if classes := result.sound_classes:
        most, least = classes[0], classes[-1]
        if (most.loss_interval_db or UNBOUNDED)[0] > (least.loss_interval_db or UNBOUNDED)[1]:
            sentences.append(
                f"Sounds such as {most.example} lose {decimal(most.loss_db)} dB; "
                f"sounds such as {least.example} lose {decimal(least.loss_db)} dB."
            )
    if result.sii:
        sentences += _for_the_listener(result.sii)
    sentences += [_for_an_ear(name, ear.sii) for name, ear in result.ears.items() if ear.sii]
    if result.confusions:
        sentences.append(_confusions(result.confusions, "confusions" in result.from_textgrids))
    return sentences


def _for_an_ear(name: str, sii: Intelligibility) -> str:
    scores, how = (sii.aided, "with an aid") if sii.aided else (sii, "unaided")
    if scores.quiet_clear < LEAST_SII:
        return f"The {name} ear cannot hear the speech {how}, mask or no mask."
    return _cost(scores, f"The {name} ear alone, {how},")


def program_sentence(result: Comparison) -> str | None:
    sentences = []
    for name, ear in by_ear(result).items():
        if not (ear.sii and (aided := ear.sii.aided) and (program := ear.mask_program)):
            continue
        who = f"the {name} ear" if name else listener_of(ear.sii)
        if not any(each.extra_gain_db for each in program.gains):
            sentences.append(f"No extra gain is advised for {who}: what the mask takes is out of hearing.")
            continue
        sentences.append(
            f"With the extra gain of a mask program, {who} hears {_share(program.sii_quiet)} of the cues in "
            f"masked speech in quiet, against {_share(aided.quiet_masked)} with the usual gain; in noise, "
            f"{_share(program.sii_noise)} against {_share(aided.noise_masked)}."
        )
    return " ".join(sentences) or None


def verdicts(results: Sequence[Comparison]) -> str:
    groups = [
        f"{verdict} for {', '.join(result.mask for result in results if result.verdict == verdict)}"
        for verdict in dict.fromkeys(result.verdict for result in results)
    ]
    return f"Verdicts: {'; '.join(groups)}."


def left_out(results: Sequence[Comparison]) -> list[str]:
    return [
        f"{result.mask} is left out of the ranking. {result.headline}"
        for result in results
        if result.verdict in WRONG_PAIRS
    ]


class SiiRanking(NamedTuple):
    listener: str
    ranks: dict[str, Rank | None]  # by mask
    scores: dict[str, Scores]


def sii_rankings(results: Sequence[Comparison]) -> Iterator[SiiRanking]:
    """The masks' order without hearing aids, unless the listener then hears nothing, and with them."""
    unaided: dict[str, Scores] = {each.mask: each.sii for each in results if each.sii}
    aided: dict[str, Scores] = {each.mask: each.sii.aided for each in results if each.sii and each.sii.aided}
    if sii := next((each.sii for each in results if each.sii), None):
        if sii.noise_clear >= LEAST_SII or not aided:
            who = f"{listener_of(sii)}{', without hearing aids' if aided else ''}"
            yield SiiRanking(who, {each.mask: each.rank_by_sii for each in results}, unaided)
        if aided:
            who = f"{listener_of(sii)}, with hearing aids"
            yield SiiRanking(who, {each.mask: each.rank_by_aided_sii for each in results}, aided)


def ranking_conclusion(results: Sequence[Comparison]) -> list[str]:
    by_depth = {each.mask: each.rank_by_depth for each in results}
    sentences = [_leaders("loses least of the high tones", results, by_depth)]
    for ranking in sii_rankings(results):
        merit = f"is easiest to understand in noise for {ranking.listener}"
        sentences.append(_leaders(merit, results, ranking.ranks))
    sii = next((result.sii for result in results if result.sii), None)
    if sii and (sii.noise_clear < LEAST_SII or _inaudible(sii)):
        sentences.append(_unaided_limit(sii))
    return [*sentences, LIP_READING]


def _leaders(merit: str, results: Sequence[Comparison], ranks: Mapping[str, Rank | None]) -> str:
    ranked = {mask: rank for mask, rank in ranks.items() if rank}
    leaders = [mask for mask, rank in ranked.items() if rank.best == 1]
    source = "these recordings" if any(result.pairs for result in results) else "these curves"
    if len(leaders) in (0, len(ranked)):
        return f"{source.capitalize()} cannot tell which of the {len(results)} masks {merit}."
    if len(leaders) == 1:
        masks = "masks" if len(ranked) == len(results) else "masks that were measured"
        return f"Of the {len(ranked)} {masks}, {leaders[0]} {merit}."
    names = f"{', '.join(leaders[:-1])} or {leaders[-1]}"
    return f"The mask that {merit} is {names}: {source} cannot separate them."


def _for_the_listener(sii: Intelligibility) -> Iterator[str]:
    hears_speech = sii.quiet_clear >= LEAST_SII
    if hears_speech:
        yield _cost(sii, f"{'Without hearing aids, a' if sii.aided else 'A'} listener with {sii.audiogram}")
    if not hears_speech or _inaudible(sii):
        yield _unaided_limit(sii)
    if aided := sii.aided:
        if aided.quiet_clear < LEAST_SII:
            yield f"Nor do hearing aids set to {aided.prescription} make it audible."
            return
        yield _cost(aided, "With hearing aids, this listener")
        if tones := _inaudible(aided):
            yield f"Even with them, this listener cannot hear speech {tones}, mask or no mask."


def _cost(scores: Scores, who: str) -> str:
    text = (
        f"{who} hears {_share(scores.quiet_masked)} of the cues in masked speech in quiet, against "
        f"{_share(scores.quiet_clear)} without the mask; in noise, {_share(scores.noise_masked)} against "
        f"{_share(scores.noise_clear)}."
    )
    loss, interval = scores.snr_loss_db, scores.snr_loss_interval_db
    if loss is not None and round(loss, 1) > 0 and (not interval or interval[0] > 0):
        text += f" To make up for it in noise, the wearer must speak {decimal(loss)} dB louder"
        text += f" (95 % interval {span(interval)})." if interval else "."
    return text


def _unaided_limit(sii: Intelligibility) -> str:
    if min(sii.quiet_clear, sii.noise_clear) < LEAST_SII:
        return (
            f"Without hearing aids, {listener_of(sii)} cannot hear speech at "
            f"{sii.speech_level_db:.0f} dB SPL, mask or no mask."
        )
    return (
        f"Without hearing aids, this listener cannot hear speech {_inaudible(sii)} even with no mask. "
        "So what a mask takes there does not show in the unaided figures, though it matters once those tones "
        "are amplified."
    )


def _inaudible(scores: Scores) -> str | None:
    """The bands out of hearing, if masks touch any of them."""
    bands = scores.inaudible_hz
    if not bands or bands[-1] < _MASKS_TAKE_FROM_HZ:
        return None
    top = bands[-1]
    heard_below = max((hz for hz in CENTRES_HZ if hz < top and hz not in bands), default=0)
    start = min(hz for hz in bands if hz > heard_below)
    if top == CENTRES_HZ[-1]:
        return f"from {start / 1000:g} kHz up"
    return f"around {top / 1000:g} kHz" if start == top else f"from {start / 1000:g} to {top / 1000:g} kHz"


def _share(index: float) -> str:
    return f"{100 * index:.0f} %"


def _confusions(confusions: Confusions, from_textgrids: bool) -> str:
    share = _share(confusions.masked.rate)
    rates = f"A speech recogniser hears {share} of the sounds as other sounds"
    if from_textgrids:
        rates = f"In the TextGrids, {share} of the sounds are written as other sounds behind the mask"
    if confusions.control_kind == "none":
        return f"{rates}. There is no control to show how many would differ without it."
    rates += f", and {_share(confusions.control.rate)} in a control without the mask"
    return f"{rates}." if confusions.distinguishable else f"{rates}: the two are not distinguishable."
