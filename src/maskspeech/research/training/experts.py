"""The `generic`, `phonetic` and `clusters` systems.

The experts are fitted on the training frames. C, the posteriors and the router come from held-out ones.
"""

import logging
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from sklearn.cluster import MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from maskspeech.audio import Samples
from maskspeech.features.phones.inventory import ALPHABETS
from maskspeech.model.experts import DESCRIPTORS, Experts, ExpertsScorer, Indices, IsotonicMaps, Router
from maskspeech.model.file import Model
from maskspeech.model.scorer import Probabilities
from maskspeech.research.evaluation.metrics import auc, balanced_weights, confusion, uar
from maskspeech.research.training.frames import LabelledChunks, LabelledFrames, sampled
from maskspeech.research.training.job import ANY_CASE, ONE_OR_SEVERAL, ScorerSettings, TrainingJob
from maskspeech.research.training.svm import fit_isotonic, fit_svm
from maskspeech.support import progress
from maskspeech.support.errors import CorpusError
from maskspeech.support.parallel.calls import in_threads

_LEAST_FRAMES_OF_A_CLASS = 25  # in a route, for it to have an expert of its own
_MOST_FRAMES_OF_AN_EXPERT = 100_000  # liblinear takes 16 bytes a value; a larger route is sampled
_LEAST_FRAMES_OF_A_CLUSTER = 500  # on average, for a number of clusters to be tried beside smaller ones
_KMEANS_FRAMES = 200_000
_LEAST_AUC_GAIN = 0.005

_log = logging.getLogger(__name__)


class Settings(ScorerSettings):
    routes: Annotated[Literal["one", "phones", "clusters"], ANY_CASE]
    complexity: Annotated[tuple[PositiveFloat, ...], Field(min_length=1), ONE_OR_SEVERAL]
    clusters: Annotated[tuple[Annotated[int, Field(ge=16, le=1024)], ...], ONE_OR_SEVERAL] = ()
    acoustic_model: str = ""
    alignments: bool = False
    alphabet: Annotated[str, ANY_CASE] = "auto"
    tier: str = ""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.alphabet not in ("auto", *ALPHABETS):
            raise ValueError(
                f"there is no alphabet {self.alphabet!r}; choose from auto, {', '.join(ALPHABETS)}"
            )
        if (self.routes == "clusters") != bool(self.clusters):
            raise ValueError("`clusters` is needed by the clusters system, and used by no other")
        if self.routes != "phones" and (self.alignments or self.acoustic_model):
            raise ValueError("`alignments` and `acoustic_model` are for the phonetic system")
        if self.alignments and self.acoustic_model:
            raise ValueError("phones come from `alignments` or from an `acoustic_model`, not from both")
        if not self.alignments and (self.tier or self.alphabet != "auto"):
            raise ValueError("`alphabet` and `tier` describe TextGrids, so they need alignments = true")
        return self

    @property
    def phones(self) -> str:
        """Name the feature set that has the phone labels, if any is used."""
        if self.alignments:
            return f"textgrid:{self.alphabet}:{self.tier}"
        return f"phones:{self.acoustic_model}".removesuffix(":") if self.routes == "phones" else ""

    def feature_names(self) -> list[str]:
        return [DESCRIPTORS, self.phones] if self.phones else [DESCRIPTORS]


@dataclass(eq=False)
class _Panel:
    """One router's experts, at one value of C."""

    scorer: ExpertsScorer
    complexity: float
    fallback_share: float  # of the training frames
    validation: dict[str, float]

    @property
    def auc(self) -> float:
        return self.validation["chunk_auc"]

    def facts(self) -> dict[str, Any]:
        return {
            "routes": self.scorer.router.count,
            "complexity": self.complexity,
            "fallback_share": round(self.fallback_share, 6),
            "validation": {name: round(score, 4) for name, score in self.validation.items()},
        }


def fit(settings: Settings, job: TrainingJob) -> Model:
    names = settings.feature_names()
    training, held_out = (LabelledChunks.of(own, names).frames(DESCRIPTORS) for own in (job.fit, job.select))
    return ExpertTrainer(settings, training, held_out, job.seed).model()


@dataclass(frozen=True)
class ExpertTrainer:
    settings: Settings
    fit: LabelledFrames
    select: LabelledFrames
    seed: int
    generic: ExpertsScorer | None = None  # what a route with too few frames falls back to

    def model(self) -> Model:
        if len(self.fit) < (fewest := min(self.settings.clusters, default=0)):
            raise CorpusError(f"{len(self.fit)} training frames are too few for {fewest} clusters")
        # Each solver gets one thread, so that the model does not depend on the number of cores.
        with threadpool_limits(1):
            generic = self._best_panel(Router(*self.fit.mean_and_deviation(), phones=""))
            routed, panels = replace(self, generic=generic.scorer), []
            for router in self._routers(generic.scorer.router):
                panels.append(routed._best_panel(router))
                if _best_of(panels) not in panels[-2:]:
                    break  # Fewer clusters were worse twice in a row.
        chosen = _best_of(panels or [generic])
        if panels:
            message = "With %d routes, %.2f%% of the training frames fell back to the generic expert."
            _log.info(message, chosen.scorer.router.count, 100 * chosen.fallback_share)
        tried = {"tried": [panel.facts() for panel in panels]} if len(panels) > 1 else {}
        return Model(chosen.scorer, {**chosen.facts(), "frames": len(self.fit), **tried})

    def _routers(self, generic: Router) -> Iterator[Router]:
        if self.settings.phones:
            yield replace(generic, phones=self.settings.phones)
        if self.settings.clusters:
            smallest, *others = sorted(set(self.settings.clusters))
            affordable = [count for count in others if count * _LEAST_FRAMES_OF_A_CLUSTER <= len(self.fit)]
            pairing = replace(generic, centres=np.empty((0, 0), np.float32))
            pairs = _inputs(pairing, self.fit, sampled(np.arange(len(self.fit)), _KMEANS_FRAMES, self.seed))
            for count in reversed([smallest, *affordable]):
                yield replace(generic, centres=_centres(pairs, count, self.seed))

    def _best_panel(self, router: Router) -> _Panel:
        """Try higher values of C for as long as the held-out chunks gain. Each step doubles the time."""
        routes, held_routes = _routes(router, self.fit), _routes(router, self.select)
        panels = []
        for complexity in sorted(set(self.settings.complexity)):
            experts = self._experts(router, routes, complexity)
            batches = ((_inputs(router, self.select, at), held_routes[at]) for at in self.select.batches())
            margins = np.concatenate([experts.margins(*batch) for batch in batches])
            maps = self._maps(experts, margins, held_routes)
            share = float(experts.fell_back[routes].mean())
            validation = _scores(maps.posteriors(margins, held_routes), self.select)
            panels.append(_Panel(ExpertsScorer(router, experts, maps), complexity, share, validation))
            if len(panels) > 1 and panels[-1].auc < panels[-2].auc + _LEAST_AUC_GAIN:
                break
        best, name = _best_of(panels), f"{router.count} experts" if self.generic else "The generic expert"
        _log.info("%s: C = %g, AUC %.3f on held-out chunks", name, best.complexity, best.auc)
        return best

    def _experts(self, router: Router, routes: Indices, complexity: float) -> Experts:
        class_weights = balanced_weights(self.fit.masked)

        def expert(frames: Indices) -> tuple[Samples, float, bool]:
            chosen = sampled(frames, _MOST_FRAMES_OF_AN_EXPERT, self.seed)
            inputs, masked = _inputs(router, self.fit, chosen), self.fit.masked[chosen]
            if self.generic and np.bincount(masked, minlength=2).min() < _LEAST_FRAMES_OF_A_CLASS:
                weights, bias = self.generic.experts.weights[0], self.generic.experts.biases[0]
                # Where an input is a pair of frames, the generic expert reads only the first.
                return np.pad(weights, (0, inputs.shape[1] - len(weights))), bias, True
            # A sample stands for the whole route, so that C means the same with and without one.
            svm = fit_svm(inputs, masked, complexity * len(frames) / len(chosen), class_weights)
            return svm.coef_[0], svm.intercept_[0], False

        ends = np.cumsum(np.bincount(routes, minlength=router.count))
        calls = [partial(expert, own) for own in np.split(np.argsort(routes, kind="stable"), ends[:-1])]
        fitted = progress.track(in_threads(calls), f"Fitting at C = {complexity:g}", len(calls))
        weights, biases, fell_back = zip(*fitted, strict=True)
        return Experts(np.array(weights, np.float32), np.array(biases, np.float32), np.array(fell_back))

    def _maps(self, experts: Experts, margins: Samples, routes: Indices) -> IsotonicMaps:
        """Fit one map for all experts. One each would overfit, and so favour systems with more routes."""
        masked, own, maps = self.select.masked, ~experts.fell_back[routes], []
        if len(np.unique(masked[own])) == 2:
            maps.append(fit_isotonic(margins[own], masked[own], balanced_weights(masked)))
        if self.generic:
            maps.append((self.generic.maps.knots, self.generic.maps.levels))
        knots, levels = map(np.concatenate, zip(*maps, strict=True))
        sizes = np.array([len(each) for each, _ in maps])
        return IsotonicMaps(knots, levels, sizes, np.where(experts.fell_back, len(maps) - 1, 0))


def _scores(p_mask: Probabilities, frames: LabelledFrames) -> dict[str, float]:
    per_chunk = frames.features[DESCRIPTORS].shape[1]
    chunks, masked = p_mask.reshape(-1, per_chunk).mean(axis=1), frames.masked[::per_chunk]
    return {
        "chunk_auc": auc(masked, chunks) or 0.0,
        "chunk_uar": uar(confusion(masked, chunks >= 0.5)) or 0.0,
        "frame_uar": uar(confusion(frames.masked, p_mask >= 0.5)) or 0.0,
    }


def _best_of(panels: Sequence[_Panel]) -> _Panel:
    """Choose by AUC, which a few held-out speakers measure more steadily than they do UAR."""
    return max(panels, key=lambda panel: panel.auc)


def _inputs(router: Router, frames: LabelledFrames, chosen: Indices) -> Samples:
    return router.inputs(frames.features[DESCRIPTORS], frames.rows[chosen])


def _routes(router: Router, frames: LabelledFrames) -> Indices:
    def of_batch(batch: Indices) -> Indices:
        return router.routes(frames.features, frames.rows[batch], _inputs(router, frames, batch))

    calls = [partial(of_batch, batch) for batch in frames.batches()]
    return np.concatenate(list(progress.track(in_threads(calls), "Routing frames", len(calls))))


def _centres(pairs: Samples, count: int, seed: int) -> Samples:
    kmeans = MiniBatchKMeans(
        count, n_init=1, batch_size=4096, max_iter=5, compute_labels=False, random_state=seed
    )
    # With fewer distinct frames than clusters, the spare ones fall back.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return kmeans.fit(pairs).cluster_centers_
