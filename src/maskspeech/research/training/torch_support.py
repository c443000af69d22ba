"""Devices, seeds, progress and ONNX export, for every trainer that uses PyTorch."""

import copy
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import onnx
import torch
from torch import Tensor, nn

from maskspeech.model.graph import Graph
from maskspeech.support.errors import UsageError

_FIRST_GPU_WITH_BF16 = 8  # compute capability


def pick_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (index or "0").isdecimal()):
        raise UsageError(f"there is no device {name!r}; choose auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise UsageError(f"PyTorch finds no device {name!r} on this machine; use --device cpu")
    return torch.device(name)


def has_native_bf16(device: torch.device) -> bool:
    """PyTorch also emulates bf16, far more slowly than it computes fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= _FIRST_GPU_WITH_BF16
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def reproducible(seed: int, threads: int) -> Iterator[None]:
    """Seed PyTorch and fix its threads, on which the order of sums depends, for the block alone."""
    threads_before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(), torch.backends.cudnn.flags(enabled=True, deterministic=True):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads_before)


def epoch_line(epoch: int, epochs: int, validation_uar: str, seconds_per_epoch: float) -> str:
    """
    >>> epoch_line(2, 30, "61.0 %", 5.0)
    'epoch 2/30: validation UAR 61.0 %; 2:20 left'
    """
    minutes, seconds = divmod(round((epochs - epoch) * seconds_per_epoch), 60)
    return f"epoch {epoch}/{epochs}: validation UAR {validation_uar}; {minutes}:{seconds:02} left"


def to_graph(module: nn.Module, example: Tensor) -> Graph:
    """Export a graph with one input and one output, whose first axes are free. Weights keep their names."""
    file = io.BytesIO()
    # The tracing exporter is deprecated, but its successor writes local paths into the graph.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            copy.deepcopy(module).cpu().eval(),
            (example,),
            file,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {0: "n"}, "output": {0: "n"}},
            opset_version=17,
            dynamo=False,
        )
    return Graph(file.getvalue())


def onnx_weights(graph: bytes) -> dict[str, Tensor]:
    tensors = onnx.load_from_string(graph).graph.initializer
    return {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in tensors}
