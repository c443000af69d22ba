"""What a corpus is, whatever its layout on disk."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from maskspeech.audio import RATE

Label = Literal["clear", "mask"]
Partition = Literal["train", "devel", "test"]
Layout = Literal["compare", "kaggle", "folders", "manifest", "timelines", "answers", "speech"]
Classes = tuple[str, str]  # the names of the negative and of the positive class
Source = tuple[Path, int | None, int | None]  # the path, the track and the channel of a `Recording`

LABELS: tuple[Label, Label] = ("clear", "mask")
PARTITIONS: tuple[Partition, ...] = ("train", "devel", "test")


@dataclass(frozen=True)
class Item:
    """One recording, or a span of one."""

    path: Path
    name: str  # as the corpus names it, for messages and submission files
    label: Label | None = None
    speaker: str | None = None
    partition: Partition | None = None
    start: float = 0.0  # seconds
    end: float | None = None
    reference: Path | None = None  # clear speech of the same speaker and microphone
    pair: str | None = None  # shared by the clear and the masked version of one utterance
    has_audio: bool = True  # False for a one-second chunk of which the corpus has only feature files
    unnamed: bool = False  # the speaker has an automatic name, which holds within this recording only
    cells: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # its manifest's row, by heading
    track: int | None = None  # counted from 1; None for the default track
    channel: int | None = None  # counted from 1; None for the mix of all

    @property
    def source(self) -> Source:
        return self.path, self.track, self.channel

    @property
    def sample_range(self) -> tuple[int, int | None]:
        return round(self.start * RATE), None if self.end is None else round(self.end * RATE)

    @property
    def origin(self) -> str:
        """Items of one origin are resampled together where speakers cannot be."""
        return self.pair or f"{self.path} {self.start}"

    @property
    def description(self) -> str:
        """Return the name, with the span if there is one."""
        if self.end is not None:
            return f"{self.name} ({self.start:g} to {self.end:g} s)"
        return f"{self.name} (from {self.start:g} s)" if self.start else self.name


@dataclass(frozen=True)
class Corpus:
    name: str  # the folder's own name, never a whole path: it is stored in models
    layout: Layout  # "speech" is a folder or manifest with no labels at all
    items: tuple[Item, ...]
    simulated: bool = False  # if the corpus says so; every score on it must then say so too
    sources: tuple[tuple[str, str | None], ...] = ()  # name and licence of each corpus that went into it
    classes: Classes = LABELS  # what the labels `clear` and `mask` of its items stand for

    def class_name(self, label: Label) -> str:
        return self.classes[LABELS.index(label)]

    @property
    def licence(self) -> str | None:
        return "; ".join(dict.fromkeys(licence for _, licence in self.sources if licence)) or None
