"""A recording and its timeline → the restored recording."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from maskspeech.audio import Recording, Source
from maskspeech.audio.reader import Upload
from maskspeech.detection.options import Options
from maskspeech.detection.reference import Span
from maskspeech.model.calibration import logit, sigmoid
from maskspeech.model.file import Model, check_of_masks
from maskspeech.restoration.filtering import Lift
from maskspeech.restoration.loss import MOST_GAIN_DB, inverse, loss_between
from maskspeech.restoration.output import Output, restored_array, write_restored
from maskspeech.restoration.result import CurveSource, Restoration, RestoredStretch
from maskspeech.restoration.speech_spectrum import SpeechSpectrum, speech_spectra
from maskspeech.restoration.stretches import SpeakerStretches, all_masked, spans_by_speaker
from maskspeech.simulation.curves import Curve
from maskspeech.timelines.result import Result

_REPORTED_HZ = (500, 630, 800, 1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300, 8000)
_NAMED_MASK_LOG_ODDS = 1.0


def restoring_options(model: Model, is_named: bool, /, **given: Any) -> Options:
    """A user who names the mask says that one is worn, so less evidence is enough to find it."""
    check_of_masks(model, "restore")
    options = Options.of(model, **given)
    lowered = float(sigmoid(logit(options.threshold) - _NAMED_MASK_LOG_ODDS))
    return replace(options, threshold=lowered) if is_named else options


@dataclass(frozen=True)
class Restorer:
    """The settings, ready for any number of recordings."""

    options: Options  # of the detection
    loss: Curve | None = None  # Without it, each speaker's is estimated.
    whole: bool = False
    reference: SpeechSpectrum | None = None

    @classmethod
    def for_model(cls, model: Model, loss: Curve | None, /, whole: bool = False, **given: Any) -> Self:
        """The other keywords are those of `Options.of`."""
        options, spectrum = restoring_options(model, loss is not None, **given), None
        if options.reference and loss is None:
            spectrum = speech_spectra(Recording(options.reference.source), {"all": [(0, np.inf)]})["all"]
        # With `whole`, detection only finds the speakers, and whose reference serves for the estimate.
        if whole and not (options.has_reference and loss is None):
            options = replace(options, warns_of_verdicts=False)
        return cls(options, loss, whole, spectrum)

    def restore(self, audio: Source | Upload, found: Result, output: Output | None) -> Restoration:
        """`found` is what detection gave for `audio`. With no output, the result holds (channels, n)."""
        speakers = spans_by_speaker(found.segments, self.whole, self.options.reference_spans)
        losses = self._losses(audio, {name: spans for name, spans in speakers.items() if spans.masked})
        recording = Recording(audio, self.options.track)
        rate, warnings = recording.header()[0], [*found.warnings, *(self.loss.warnings if self.loss else ())]

        lifts, stretches = [], []
        for name, (loss, source) in losses.items():
            gain, channel = inverse(loss), self._channel_of(name)
            gain_db = {str(hz): round(float(gain.at(hz)), 1) + 0.0 for hz in _REPORTED_HZ if hz < rate / 2}
            # On a channel of one's own, speech goes on during the turns of those who are louder.
            throughout = self.whole and self.options.speakers == "channels"
            for start, end in all_masked(speakers.values()) if throughout else speakers[name].masked:
                lifts.append(Lift(start, end, gain, channel and channel - 1))
                stretches.append(RestoredStretch(start, end, name, channel, source, gain_db))
        deepest = max((-loss.at(_REPORTED_HZ).min() for loss, _ in losses.values()), default=0)
        if deepest > MOST_GAIN_DB + 0.5:
            warnings.append(f"the mask takes up to {deepest:.0f} dB, and the gain stops at {MOST_GAIN_DB:g}")

        samples = None
        if output is None:
            samples = restored_array(recording, lifts, warnings)
        else:
            write_restored(recording, lifts, output, warnings)
        return Restoration(
            file=found.file,
            output=str(output.path) if output else None,
            duration=found.duration,
            rate=rate,
            stretches=sorted(stretches, key=lambda stretch: stretch.start),
            note=_note(speakers, bool(lifts), self.options.has_reference, bool(output and not output.file)),
            warnings=warnings,
            samples=samples,
        )

    def _channel_of(self, speaker: str) -> int | None:
        """With one person on each channel, speakers are named "channel 1", "channel 2" and so on."""
        return int(speaker.split()[-1]) if self.options.speakers == "channels" else self.options.channel

    def _losses(
        self, audio: Source | Upload, speakers: Mapping[str, SpeakerStretches]
    ) -> dict[str, tuple[Curve, CurveSource]]:
        if self.loss is not None:
            return dict.fromkeys(speakers, (self.loss, "given"))
        spectra: dict[tuple[str, str], SpeechSpectrum] = defaultdict(SpeechSpectrum)
        by_channel: dict[int | None, dict[tuple[str, str], list[Span]]] = defaultdict(dict)
        for name, own in speakers.items():
            if own.has_reference and self.reference:
                spectra[name, "reference"] = self.reference
            if own.clear or (name, "reference") in spectra:
                by_channel[self._channel_of(name)] |= {(name, "mask"): own.masked, (name, "clear"): own.clear}
        for channel, wanted in by_channel.items():
            spectra |= speech_spectra(Recording(audio, self.options.track, channel), wanted)
        return {
            name: loss_between(spectra[name, "mask"], spectra[name, "clear"] + spectra[name, "reference"])
            for name in speakers
        }


def _note(
    speakers: Mapping[str, SpeakerStretches], restored: bool, has_reference: bool, wrote_a_file: bool
) -> str | None:
    if not speakers:
        return "Nothing to restore: no speech was found."
    doubtful = sum(spans.doubtful_seconds for spans in speakers.values())
    if restored:
        left = f"Uncertain speech ({doubtful:.0f} s) was left as it was. --whole treats all speech as masked."
        return left if doubtful >= 1 else None
    uncertain = f", though {doubtful:.0f} s are uncertain" if doubtful >= 1 else ""
    why = "" if has_reference else " Without a reference, a mask that never comes off seldom shows."
    return (
        f"If a mask is worn throughout, run this again with --whole{' --overwrite' * wrote_a_file}. "
        f"No masked speech was found{uncertain}, so the sound is unchanged.{why}"
    )
