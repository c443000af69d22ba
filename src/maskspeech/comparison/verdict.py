"""The verdict on one mask, with the sentence that leads every output."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from maskspeech.comparison.result import Verdict, decimal
from maskspeech.comparison.spectrum.bands import BAND_HZ
from maskspeech.comparison.spectrum.changes import Change, Changes
from maskspeech.comparison.spectrum.confounds import is_another_place
from maskspeech.comparison.spectrum.curve import BEYOND, MeanCurve
from maskspeech.comparison.tally import Tally

_LIGHT_MASK_DB = 3.0
_WIDE_DB = 6.0  # An interval wider than ± this says little, even if it excludes 0.
_DEEPER_DIP_DB = 3.0
_TREBLE_BAND = BAND_HZ.index(6300)
_SHORT_SECONDS = 5  # With less speech, one person's two sentences can differ as voices or rooms do.
_ENOUGH_SECONDS = 40  # With more speech, the larger error is how a voice varies between takes.

_RECORD_MORE = "Have one person record about a minute on each side, speaking in the same way both times."
_RECORD_AGAIN = (
    "Record both sides with one person, microphone, place and way of speaking; change only the mask."
)


class Judgement(NamedTuple):
    verdict: Verdict
    headline: str
    advice: str | None = None


def judge(tally: Tally, simulated: bool) -> Judgement:
    curve, replayed = tally.curve, tally.kind == "replay"
    if tally.given and curve:
        return _of_a_given_curve(Changes(curve))
    if not tally.reported.n_pairs:
        return _too_little_speech(tally)
    if tally.has_other_voices:
        return _not_comparable("different people, since the voices are not alike", tally)
    if curve is None:
        advice = "Record in a quieter place, or closer to the microphone."
        return _cannot_show("there is too little speech above the noise", advice)
    changes, seconds = Changes(curve), curve.weights.sum()
    if is_another_place(echo := tally.reported.echo / seconds, seconds):
        side = "masked" if echo > 0 else "clear"
        return _not_comparable(f"different places or distances, since the {side} side has more echo", tally)
    if cause := changes.unlike_a_mask(replayed):
        return _not_comparable(f"different microphones or places, since {cause}", tally)
    judgement = _of_one_setting(changes, curve, tally.kind, f"{'simulated ' * simulated}mask")
    # Short takes of two strangers can be as alike as one person's.
    if judgement.verdict == "inconclusive" or replayed or (tally.likeness and tally.likeness.is_one_voice):
        return judgement
    return _cannot_show("the two voices are not alike enough to be sure that they are one person's")


def _of_one_setting(changes: Changes, curve: MeanCurve, kind: str, mask: str) -> Judgement:
    found, main, doubt = changes.found(), changes.main, changes.doubt
    if found and found.reach > _WIDE_DB and abs(found.db) - found.reach < _LIGHT_MASK_DB:
        return _inconclusive(found, curve, kind)
    if found and found.db < 0:
        return Judgement(
            "swapped",
            f"The two sides seem to be swapped: the one given as masked is {_amount(found, -1)} louder in "
            f"{found.tones}, and no mask does that.",
            "Give the recording without the mask first. If it was, the microphones or places differ.",
        )
    if found:
        headline = f"The {mask} takes {_amount(found)} from {found.tones}"
        if (dip := changes.dip) and dip.db >= found.db + _DEEPER_DIP_DB:
            headline += f", and {decimal(dip.db)} dB from {dip.tones}"
        return Judgement("loss", f"{headline}.")
    if main and abs(main.db) + main.reach < _LIGHT_MASK_DB and curve.has_depth and not doubt:
        measures = f"in {main.tones} it measures {_amount(main)}"
        return Judgement("no-loss", f"These recordings show no loss from the {mask}: {measures}.")
    may_lose = main and main.db + main.reach >= _LIGHT_MASK_DB
    return _inconclusive(main if may_lose else doubt or main, curve, kind)


def _of_a_given_curve(changes: Changes) -> Judgement:
    for loss in (changes.found(), changes.dip):
        if loss and loss.db > 0:
            return Judgement("loss", f"By its curve, the mask takes {decimal(loss.db)} dB from {loss.tones}.")
    return Judgement("no-loss", "By its curve, the mask takes next to nothing.")


def _cannot_show(cause: str, advice: str = _RECORD_MORE) -> Judgement:
    return Judgement("inconclusive", f"These recordings cannot show what the mask does: {cause}.", advice)


def _not_comparable(origin: str, tally: Tally) -> Judgement:
    if tally.kind != "replay" and tally.curve and tally.curve.weights.sum() < _SHORT_SECONDS:
        return _cannot_show(f"they are very short, and may come from {origin}")
    headline = f"These recordings cannot be compared: they seem to come from {origin}."
    return Judgement("not-comparable", headline, _RECORD_AGAIN)


def _too_little_speech(tally: Tally) -> Judgement:
    sides = [
        f"the {role} side ({Path(names[0]).name}{f' and {len(names) - 1:,} more' * (len(names) > 1)})"
        for role, names in sorted(tally.silent.items())
    ]
    return _cannot_show(
        f"there is too little speech in {' and '.join(sides)}",
        "Check that it is the right file, and that the microphone was on. A held vowel does not count as "
        "speech here; --measures compares such recordings.",
    )


def _inconclusive(change: Change | None, curve: MeanCurve, kind: str) -> Judgement:
    headline = "These recordings cannot show whether the mask takes anything: "
    if change:
        headline += f"the loss in {change.tones} measures {_amount(change)}."
    else:
        headline += f"nothing above {curve.highest_band_hz:,} Hz could be measured."
    return Judgement("inconclusive", headline, " ".join(_remedies(curve, kind)))


def _remedies(curve: MeanCurve, kind: str) -> Iterator[str]:
    if not curve.has_depth:
        yield "A mask takes most above 4 kHz."
        if curve.gaps[_TREBLE_BAND] == BEYOND:
            yield "One side has no sound there: record at 16 kHz or more, and not by telephone."
        else:
            yield "Noise hides the speech there: record in a quieter place, or closer to the microphone."
        return
    seconds, ways = curve.weights.sum(), []
    if seconds < _ENOUGH_SECONDS:
        ways.append(f"record about a minute of speech on each side (now {seconds:.0f} s)")
    if kind == "different-texts":
        ways.append("have the same text read both times")
    if kind != "replay":
        ways.append("play one recording through a loudspeaker twice, which is the most precise way")
    ways = ways or ["record again in a quiet room, and move nothing but the mask"]
    yield f"To narrow the interval, {', or '.join(ways)}."


def _amount(change: Change, sign: int = 1) -> str:
    """Adds the interval, unless there was too little speech for one."""
    low, high = sign * change.db - change.reach, sign * change.db + change.reach
    interval = f" (95 % interval {decimal(low)} to {decimal(high)})" if high < float("inf") else ""
    return f"{decimal(sign * change.db)} dB{interval}"
