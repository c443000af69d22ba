"""From one mask's sums to its figures, with the reason for each that cannot be given."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from maskspeech.comparison.hearing.listener import LEAST_SII, Listener
from maskspeech.comparison.intelligibility import for_listener
from maskspeech.comparison.jackknife import Ratios, Unit, reach
from maskspeech.comparison.pairing.matching import Matched, is_simulated
from maskspeech.comparison.phonetic.sounds import EXAMPLES, SOUND_CLASSES
from maskspeech.comparison.result import WRONG_PAIRS, Comparison, SoundClass, interval_around, rounded
from maskspeech.comparison.spectrum.bands import BAND_HZ, DEPTH_HZ, MID_HZ, mean_loss
from maskspeech.comparison.spectrum.curve import NO_CURVE, MeanCurve
from maskspeech.comparison.tally import Tally
from maskspeech.comparison.verdict import judge
from maskspeech.support.intervals import Interval
from maskspeech.support.problems import first_few

SIMULATED = "the mask is simulated, so these figures do not show how a real mask would fare"

_LEVEL_DB = 3.0
_MOST_FILE_WARNINGS = 20  # A thousand clipped files must not bury the result.
_LEAST_PHONES = 3

_TOO_LITTLE = "there is too little speech"
_NOT_ASKED = "the slower measures were not asked for (--no-phones)"
_NO_STOI = {
    "same-text": "STOI needs one playback recorded twice, and these are two takes, whose timing differs",
    "different-texts": "STOI needs one playback recorded twice, and these are different texts",
}
_NO_CONFUSIONS = {
    "same-text": "two takes always differ, so confusions mean something only beside a second clear take "
    "of the same text, given as the control",
    "different-texts": "confusions need the same text on both sides",
}


def summarise(
    name: str, tally: Tally, matched: Matched, listener: Listener, phones: bool, unit: Unit
) -> Comparison:
    simulated = is_simulated(matched.masks.get(name))
    verdict, headline, advice = judge(tally, simulated)
    wrong_pair, has_loss = verdict in WRONG_PAIRS, verdict == "loss"
    sums, curve = tally.reported, tally.curve or NO_CURVE
    masks_curve = None if wrong_pair else tally.curve
    depth, mid = (curve.figure(mean_loss(curve.db, span)) for span in (DEPTH_HZ, MID_HZ))
    level = curve.figure(curve.level_db)
    bands = dict(zip(map(str, BAND_HZ), map(curve.figure, curve.band_db.T), strict=True))
    stoi, extended = (_stoi(sums.stoi, column, unit) for column in range(2))
    better_ear = for_listener(masks_curve, listener, has_loss)
    warnings = [headline] * wrong_pair + [SIMULATED] * simulated
    result = Comparison(
        verdict=verdict,
        headline=headline,
        advice=advice,
        mask=name,
        kind=tally.kind,
        simulated=simulated,
        n_pairs=sums.n_pairs,
        speech_seconds=rounded(curve.weights.sum(), 1),
        interval_unit="none" if tally.given else unit,
        mask_effect=has_loss,
        depth_db=depth[0],
        depth_interval_db=depth[1],
        mid_loss_db=mid[0],
        mid_loss_interval_db=mid[1],
        level_db=level[0],
        level_interval_db=level[1],
        attenuation_db={hz: db for hz, (db, _) in bands.items()},
        attenuation_interval_db={hz: interval for hz, (_, interval) in bands.items()},
        unmeasured_bands={hz: why for hz, why in zip(bands, curve.gaps, strict=True) if bands[hz][0] is None},
        sound_classes=_sound_classes(masks_curve, sums.classes) if masks_curve else [],
        sii=better_ear.sii,
        mask_program=better_ear.mask_program,
        ears={name: for_listener(masks_curve, ear, has_loss) for name, ear in listener.ears.items()},
        stoi=stoi[0],
        stoi_interval=stoi[1],
        extended_stoi=extended[0],
        extended_stoi_interval=extended[1],
        confusions=None if tally.kind == "different-texts" else sums.confusions.summary(),
        not_available={},
        warnings=[*warnings, *_warnings(tally, masks_curve, listener)],
        unmatched=[] if tally.given else matched.unmatched(name),
        failures=tally.failures,
        pairs=tally.pairs,
    )
    return replace(result, not_available=_reasons(result, tally, listener, phones))


def _warnings(tally: Tally, curve: MeanCurve | None, listener: Listener) -> Iterator[str]:
    if curve and abs(curve.level_db[0]) > _LEVEL_DB:
        yield (
            f"the masked side's level differs by {curve.level_db[0]:+.1f} dB. That may be the recorder, "
            "the distance or the wearer's own effort, and is left out of the losses and the SII"
        )
    yield from listener.audiogram.warnings
    yield from tally.left_out()
    distinct = list(dict.fromkeys(tally.warnings))
    yield from distinct[:_MOST_FILE_WARNINGS]
    if len(distinct) > _MOST_FILE_WARNINGS:
        yield f"{len(distinct) - _MOST_FILE_WARNINGS:,} more warnings on single files are not shown"


def _reasons(result: Comparison, tally: Tally, listener: Listener, phones: bool) -> dict[str, str]:
    """Says why, for each figure that is None."""
    no_curve = too_little = _TOO_LITTLE
    if tally.given:
        too_little = "there are no recordings"
    elif result.n_pairs:
        no_curve += " above the noise"
    else:
        silent = dict.fromkeys(name for names in tally.silent.values() for name in names)
        no_curve = too_little = f"{_TOO_LITTLE} in {first_few(list(silent))}"
    too_high = "the frequencies that it needs are in the noise floor or beyond the bandwidth"
    too_high = no_curve if result.level_db is None else too_high
    undecoded = too_little if phones or not result.n_pairs else _NOT_ASKED
    no_confusions = _NO_CONFUSIONS.get(result.kind, undecoded) if phones else undecoded
    reasons: dict[str, tuple[object, str]] = {
        "attenuation_db": (tally.given or result.level_db, no_curve),
        "depth_db": (result.depth_db, too_high),
        "sii": (result.sii, "the difference is not a mask's" if result.verdict in WRONG_PAIRS else too_high),
        "stoi": (result.stoi, _NO_STOI.get(result.kind, undecoded)),
        "confusions": (result.confusions, no_confusions),
    }
    if not phones or tally.given:
        reasons["sound_classes"] = (None, undecoded)
    if result.sii:
        reason = "for this listener and noise, no louder voice gives the SII of speech without a mask"
        if result.sii.noise_clear < LEAST_SII:
            reason = "without hearing aids, this listener hears almost none of the speech, mask or no mask"
        reasons["snr_loss_db"] = (result.sii.snr_loss_db, reason)
        if listener.owns_aids:
            reasons["mask_program"] = result.mask_program, "the recordings show no clear loss to make up for"
    return {key: reason for key, (value, reason) in reasons.items() if value is None}


def _sound_classes(curve: MeanCurve, losses: Ratios) -> list[SoundClass]:
    """Sorts the classes by their loss. One that was hardly spoken, or is lost in noise, is left out."""
    classes = [
        SoundClass(
            name, EXAMPLES[name], rounded(db[0]), interval_around(db[0], reach(db, phones, curve.allowance))
        )
        for name, db, phones in zip(SOUND_CLASSES, losses.replicated().T, losses.weights.T, strict=True)
        if name in EXAMPLES and round(phones.sum()) >= _LEAST_PHONES
    ]
    return sorted(classes, key=lambda each: -each.loss_db)


def _stoi(means: Ratios, column: int, unit: Unit) -> tuple[float | None, Interval | None]:
    replicated = means.replicated()[:, column]
    if np.isnan(replicated[0]):
        return None, None
    half = np.inf if unit == "stretches" else reach(replicated, means.weights[:, column])
    return rounded(replicated[0], 4), interval_around(replicated[0], half, 4, (-1, 1))
