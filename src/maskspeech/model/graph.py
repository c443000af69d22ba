"""Running a stored ONNX graph."""

import os

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from maskspeech.audio import Samples

# For a program that imported ONNX Runtime before maskspeech could set the variable.
if os.environ.get("ORT_DISABLE_TELEMETRY") != "0":
    onnxruntime.disable_telemetry_events()


class Graph:
    """It runs on one thread. Parallel work is spread over recordings, which scales better."""

    def __init__(self, serialised: bytes) -> None:
        self.serialised = serialised
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(serialised, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, values: NDArray[np.floating]) -> Samples:
        return self._session.run(None, {self._input: np.ascontiguousarray(values, np.float32)})[0]

    def __reduce__(self) -> tuple[type["Graph"], tuple[bytes]]:
        """A session cannot be sent to a worker process, but its graph can."""
        return Graph, (self.serialised,)
