"""The `compact` system: from a corpus's labels, or where it has none from simulated masks."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from maskspeech.features.bands import BANDS, FRAMES
from maskspeech.model.compact import CompactScorer
from maskspeech.model.file import BUNDLED_NAME, Model, bundled_task, load_model
from maskspeech.model.task import Task
from maskspeech.research.corpus.items import LABELS, Item
from maskspeech.research.training.calibration import fit_calibrator
from maskspeech.research.training.compact.examples import LabelledExamples
from maskspeech.research.training.compact.loop import score_batches, train_network
from maskspeech.research.training.compact.network import CompactNetwork
from maskspeech.research.training.compact.simulated import SimulatedExamples, Variety
from maskspeech.research.training.decision.takes import WHOLE_SECONDS
from maskspeech.research.training.decision.trainer import FEWEST_SPEAKERS, fit_decision, has_whole_recordings
from maskspeech.research.training.job import ScorerSettings, TrainingJob
from maskspeech.research.training.optimiser import Optimiser
from maskspeech.research.training.torch_support import onnx_weights, pick_device, reproducible, to_graph
from maskspeech.research.training.voice import fit_voices
from maskspeech.support.errors import CorpusError, UsageError

_LONGEST_SPAN = 5  # chunks
_VALIDATION_VOICES = 32
_CALIBRATION_SPANS = (1, 2, 3, 5, 5, 8, 12, 20)  # chunks; segments may be far longer than training's spans
# The held-out speakers' own microphones are too few and too alike: calibrated on those, a model is too sure.
_HELD_OUT = Variety(copies=1, depth_db=(3, 10), microphones=1.5)
_CLEAN = Variety(copies=0, depth_db=(3, 10), microphones=1.5, noisy_share=0, drift=0)
_ADAPTATION_SLOWDOWN = 4  # so that a few minutes of speech do not wipe out what the first model knows
_LEAST_REFERENCED_SHARE = 0.5  # to adapt a referenced head; a few stretches would only unsettle it

_log = logging.getLogger(__name__)

Examples = LabelledExamples | SimulatedExamples
Probability = Annotated[float, Field(gt=0, lt=1)]
Thresholds = Annotated[tuple[Probability, Probability], AfterValidator(lambda both: (min(both), max(both)))]


class Settings(ScorerSettings):
    epochs: NonNegativeInt
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: Annotated[float, Field(ge=0)]
    width: Annotated[int, Field(ge=1, le=1024)]
    copies: Annotated[int, Field(ge=0, le=20)]
    depth_db: tuple[PositiveFloat, PositiveFloat]
    microphones: Annotated[float, Field(ge=0)]
    voice_steps: NonNegativeInt
    false_alarms: Probability
    missed_masks: Probability
    blind_thresholds: Thresholds | None = None
    reference_thresholds: Thresholds | None = None
    own_speech_thresholds: Thresholds | None = None
    same_microphone_thresholds: Thresholds | None = None

    def feature_names(self) -> list[str]:
        return list(CompactScorer.feature_names)


def fit(settings: Settings, job: TrainingJob) -> Model:
    if settings.epochs:
        model, unheard = _fit_networks(settings, job), job.select
    elif job.init and isinstance(job.init.scorer, CompactScorer):
        made = {key: job.init.manifest.get(key) for key in ("recipe", "split", "training")}
        model, heard = replace(job.init, manifest={"networks": made}), set(job.init.speakers)
        unheard = tuple(item for item in job.fit + job.select if item.speaker not in heard)
    else:
        raise UsageError("epochs = 0 keeps the network of another `compact` model; name that one with --init")
    task, facts = model.task, dict(model.manifest)
    if task.decision and job.of_masks:
        task, facts["decision"] = _with_decision(model, unheard, settings, job)
    chosen = {
        name.removesuffix("_thresholds").replace("_", "-"): value
        for name, value in settings
        if name.endswith("_thresholds") and value
    }
    return replace(model, manifest=facts, task=replace(task, thresholds={**task.thresholds, **chosen}))


def _with_decision(
    model: Model, items: Sequence[Item], settings: Settings, job: TrainingJob
) -> tuple[Task, str]:
    """Return the task, and where its decision comes from."""
    if has_whole_recordings(items):
        return fit_decision(model, items, settings.false_alarms, settings.missed_masks, job.seed), "fitted"
    needs = f"a clear recording of {WHOLE_SECONDS} s or more from each of {FEWEST_SPEAKERS} held-out speakers"
    if not settings.epochs:
        raise CorpusError(f"there is nothing to fit: the decision needs {needs}")
    source = Path(job.init.name).name if job.init and job.init.task.decision else BUNDLED_NAME
    _log.info("The decision and its thresholds stay those of %s. Fitting them takes %s.", source, needs)
    return model.task, f"that of {source}"


def _fit_networks(settings: Settings, job: TrainingJob) -> Model:
    device = pick_device(job.device)
    with reproducible(job.seed, threads=1):  # layers this small gain nothing from a second thread
        model = _fit_scorer(settings, job, device)
    task = bundled_task() if job.of_masks else Task(speech_gate=True)
    if job.init:
        task = job.init.task
    decision = (task.decision or bundled_task().decision) if model.scorer.uses_reference else None
    # A new voice network takes far more speakers than most corpora have, so by default none is trained.
    voices = (job.init and job.init.voices) or load_model().voices
    if settings.voice_steps:
        voices = fit_voices(job.fit + job.select, settings.voice_steps, job.seed, device)
    return replace(model, task=replace(task, decision=decision), voices=voices)


def _fit_scorer(settings: Settings, job: TrainingJob, device: torch.device) -> Model:
    network = (_starting_from(job.init) if job.init else CompactNetwork(settings.width)).to(device)
    examples, held_out = _examples(settings, job)
    kept = _scorer_to_keep(job.init, min(examples.referenced_share, held_out[0].referenced_share))
    if kept:  # Its referenced head reads the encoder's sums, so the encoder must stay too.
        network.encoder.requires_grad_(False)
        network.referenced.requires_grad_(False)
    rng, rounds = np.random.default_rng(job.seed), min(4, 1 + len(job.select) // 10)
    validation = [held_out[0].draw(rng, _VALIDATION_VOICES, _LONGEST_SPAN) for _ in range(3 * rounds)]
    updates = settings.epochs * settings.steps
    rate = settings.learning_rate / (_ADAPTATION_SLOWDOWN if job.init else 1)
    optimiser = Optimiser(network, network.hidden_matrices(), updates, rate, settings.weight_decay)
    draw = partial(examples.draw, np.random.default_rng(job.seed), settings.batch, _LONGEST_SPAN)
    best_epoch = train_network(network, optimiser, draw, validation, settings.epochs)
    uars = {name: round(head.uar, 4) for name, head in score_batches(network, validation).items()}

    spans = _CALIBRATION_SPANS * rounds
    batches = (each.draw(rng, _VALIDATION_VOICES, n) for each in held_out for n in spans)
    scores = score_batches(network, batches)
    if "blind" not in scores:
        raise CorpusError("the held-out speakers have too little speech to calibrate on")
    # Simulated classes are balanced by construction, so a bias would fit only the few held-out microphones.
    calibrated = partial(fit_calibrator, keep_decisions=isinstance(examples, SimulatedExamples))
    blind = scores["blind"]
    calibrators, referenced = {"blind": calibrated(blind.scores, blind.masked, blind.seconds)}, None
    if kept:
        calibrators["referenced"], referenced = kept.calibrators["referenced"], kept.referenced
    elif examples.referenced_share and "referenced" in scores:
        calibrators["referenced"] = calibrated(*scores["referenced"])
        referenced = to_graph(network.referenced, torch.ones(2, 2 * network.evidence_size))
    else:
        _log.info(
            "The model is blind only: %s. One that starts from another (--init) keeps its use of references.",
            _why_no_references(job, held_out=bool(examples.referenced_share)),
        )
    encoder = to_graph(network.encoder, torch.zeros(2, FRAMES, BANDS + 1))
    blind_head = to_graph(network.blind, torch.ones(2, network.evidence_size))
    scorer = CompactScorer(calibrators, encoder, blind_head, referenced)
    return Model(scorer, {"best_epoch": best_epoch, "updates": updates, "validation_uar": uars})


def _examples(settings: Settings, job: TrainingJob) -> tuple[Examples, list[Examples]]:
    """Return those to train on, and the held-out ones to calibrate on, of which the first also validate."""
    if job.fit[0].label:
        return LabelledExamples(job.fit), [LabelledExamples(job.select)]
    depth_db = min(settings.depth_db), max(settings.depth_db)
    variety = Variety(settings.copies, depth_db, settings.microphones, new_voices=True)
    examples = SimulatedExamples(job.fit, variety, job.seed)
    # Users bring clean recordings as well as rough ones, so calibration hears both alike.
    return examples, [SimulatedExamples(job.select, each, job.seed) for each in (_HELD_OUT, _CLEAN)]


def _scorer_to_keep(init: Model | None, referenced_share: float) -> CompactScorer | None:
    """Return the first model's scorer, if the corpus has too few references to adapt its referenced head."""
    enough = referenced_share >= _LEAST_REFERENCED_SHARE
    if enough or not (init and isinstance(init.scorer, CompactScorer) and init.scorer.uses_reference):
        return None
    _log.info(
        "Too little of the speech has a reference, or other speech that can serve as one, so only the blind "
        "verdict is adapted. Verdicts against a reference stay those of %s.",
        init.name,
    )
    return init.scorer


def _why_no_references(job: TrainingJob, held_out: bool) -> str:
    items, who = (job.select, "held-out speaker") if held_out else (job.fit, "speaker that it is fitted on")
    if any(item.reference for item in items):
        return "the references that the corpus names are all in one class, or hold no speech"
    clear, masked = ({item.speaker for item in items if item.label == label} - {None} for label in LABELS)
    if not clear | masked:
        return "the corpus names neither speakers nor references"
    if not clear & masked:
        return f"no {who} has speech of both classes"
    return f"no {who} has speech of both classes and two items that can be a reference"


def _starting_from(model: Model) -> CompactNetwork:
    if not isinstance(model.scorer, CompactScorer):
        raise UsageError(f"{model.name} is not a compact model, so `compact` cannot start from it")
    weights = {name: onnx_weights(graph) for name, graph in model.scorer.parts().graphs.items()}
    if "values" not in weights["encoder"]:
        raise UsageError(f"{model.name} holds another network than `compact` trains, so it cannot be adapted")
    network = CompactNetwork(len(weights["encoder"]["near.weight"]), weights["encoder"]["values"].shape[-1])
    for name, own in weights.items():
        part = network.get_submodule(name)
        part.load_state_dict({key: own[key] for key in part.state_dict()})
    return network
