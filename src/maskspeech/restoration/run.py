"""`maskspeech.restore`."""

import os
from dataclasses import replace
from typing import Unpack

import numpy as np

from maskspeech.audio import Source
from maskspeech.detection.options import FileKeywords, spelt_out
from maskspeech.detection.recordings import detect
from maskspeech.model.file import load_model
from maskspeech.restoration.loss import given_loss
from maskspeech.restoration.output import Output, check_output
from maskspeech.restoration.restorer import Restorer
from maskspeech.restoration.result import Restoration


@spelt_out
def restore(
    audio: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    mask: str | os.PathLike[str] | None = None,
    whole: bool = False,
    model: str | os.PathLike[str] | None = None,
    **options: Unpack[FileKeywords],
) -> Restoration:
    """Find the masked speech in a file or `(samples, rate)`, and give it back what the mask took.
    The ending of `output` picks its format, and a file that exists is replaced only with `overwrite`. With no
    `output`, the result's `samples` hold the audio: shaped and typed as an array that was given, and for a
    file as (n,) or (n, channels). `mask` is a mask's name or the file of a curve; by default each speaker's
    loss is estimated. `whole` treats all speech as masked. The rest is as in `load` and `Detector.detect`.

    >>> import numpy as np
    >>> restore((np.zeros(32_000), 16_000)).note
    'Nothing to restore: no speech was found.'
    """
    file = None if output is None else Output(os.fspath(output), overwrite=overwrite)
    if file:
        check_output(file.path, (audio, options.get("reference")), overwrite)
    loss, loaded = given_loss(mask), load_model(model)
    restorer = Restorer.for_model(loaded, loss, whole, **options)
    result = restorer.restore(audio, detect(loaded, audio, restorer.options), file)
    if result.samples is None:
        return result
    samples = result.samples[0] if len(result.samples) == 1 else result.samples.T
    if isinstance(audio, tuple | list):
        shape = np.shape(audio[0])
        samples = samples if samples.shape == shape else samples.T.reshape(shape)
    return replace(result, samples=samples)
