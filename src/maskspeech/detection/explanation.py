"""What a result rests on, and what would make it firmer, in plain sentences."""

from maskspeech.model.task import MASK_CLASSES
from maskspeech.timelines.result import Basis, Result

# The subject is "The verdict" or "The verdict on Ann and Bo".
_SENTENCES: dict[Basis, str] = {
    "reference": "rests on a comparison with the speech whose label you gave. A head that stays turned away "
    "can sound just like a mask, so listen to the start of each one.",
    "own-speech": "rests on the voice itself, which sounds in two ways: the duller is taken for the mask. "
    "A head that stays turned away can sound the same, so listen to the start of each mask.",
    "same-microphone": "rests on a comparison with the other people on this microphone, so a naturally dull "
    "voice can pass for a mask. Every recording that is known to be clear or masked makes it firmer.",
    "blind": "is blind: no change was found in the voice, so it is compared with people in general, where "
    "a dull microphone can pass for a mask and a bright one can hide it. A mask worn throughout needs a "
    "reference to show: about 10 s of the same person without it.",
}


def explain(result: Result, classes: tuple[str, str] = MASK_CLASSES) -> str:
    """Gives a line for each basis that was used. It is empty where there is no speech."""
    names: dict[Basis, list[str]] = {basis: [] for basis in _SENTENCES}
    for speaker in result.speakers:
        if speaker.basis:
            names[speaker.basis].append(speaker.name)
    sentences = _SENTENCES if classes == MASK_CLASSES else _for_other_classes(classes)
    return "\n".join(
        f"The verdict{f' on {_listed(own)}' if len(result.speakers) > 1 else ''} {sentences[basis]}"
        for basis, own in names.items()
        if own
    )


def _for_other_classes(classes: tuple[str, str]) -> dict[Basis, str]:
    compared = f"rests on a comparison with “{classes[0]}” speech of the same person."
    return dict.fromkeys(_SENTENCES, compared) | {"blind": "is blind: it rests on this recording alone."}


def _listed(names: list[str]) -> str:
    """
    >>> _listed(["Ann", "Bo", "Cy"])
    'Ann, Bo and Cy'
    """
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
