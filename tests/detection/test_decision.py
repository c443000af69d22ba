import pytest

from maskspeech.detection.decision import Decision

BAND = (0.45, 0.8)


@pytest.mark.parametrize(
    ("threshold", "p_mask", "label"),
    [
        (0.5, 0.44, "clear"),
        (0.5, 0.46, "uncertain"),
        (0.5, 0.79, "uncertain"),
        (0.5, 0.81, "mask"),
        (0.2, 0.16, "clear"),
        (0.2, 0.49, "uncertain"),
        (0.2, 0.51, "mask"),
    ],
)
def test_the_uncertain_band_moves_with_the_threshold(threshold, p_mask, label):
    assert Decision(threshold).label(p_mask, 5, BAND) == label


def test_too_little_speech_is_uncertain_however_sure():
    assert Decision().label(0.999, 0.4, BAND) == "uncertain"
