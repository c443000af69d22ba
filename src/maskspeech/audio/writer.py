"""Encoding mono audio with PyAV."""

from typing import BinaryIO, cast

import av
import numpy as np

from maskspeech.audio.samples import Samples


def encode(
    file: BinaryIO, samples: Samples, rate: int, container: str, codec: str, bit_rate: int | None = None
) -> None:
    """Write `samples` to an open file. The same samples always give the same bytes."""
    with av.open(file, "w", format=container, container_options={"fflags": "+bitexact"}) as output:
        stream = cast(av.AudioStream, output.add_stream(codec, rate=rate, layout="mono"))
        if bit_rate:
            stream.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
