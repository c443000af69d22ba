"""The network in 8-bit integers.

The ranges are fixed on training frames. Taken from each batch, they would make a chunk's score depend on its
neighbours.
"""

import logging
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

from maskspeech.audio import Samples
from maskspeech.model.graph import Graph

_FRAMES_PER_RANGE = 256
_FP32_LAYERS = ("/convolution/", "/relu0/", "/output/")


def quantised(graph: Graph, frames: Samples) -> Graph:
    """Quantise only the hidden layers. They do nearly all the work, and z-scores need more than 8 bits."""
    model = onnx.load_from_string(graph.serialised)
    in_fp32 = [node.name for node in model.graph.node if any(name in node.name for name in _FP32_LAYERS)]
    batches = ({"input": each} for each in np.array_split(frames, -(-len(frames) // _FRAMES_PER_RANGE)))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        # The quantiser logs advice to the root logger, which would add a lasting handler if it had none.
        logging.root.addHandler(quiet := logging.NullHandler())
        stack.callback(logging.root.removeHandler, quiet)
        path = Path(folder, "int8.onnx")
        quantize_static(
            model,
            path,
            SimpleNamespace(get_next=lambda: next(batches, None)),
            QuantFormat.QOperator,
            nodes_to_exclude=in_fp32,
            op_types_to_quantize=["Gemm", "Relu"],
            per_channel=True,
            reduce_range=True,  # without VNNI, sums of 8-bit weights saturate
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            extra_options={"CalibMovingAverage": True},  # so that one odd frame does not coarsen all steps
        )
        return Graph(path.read_bytes())
