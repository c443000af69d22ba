"""Muon (Jordan et al. 2024) for a network's hidden matrices, and AdamW for its other weights.

Muon makes the momentum orthogonal, so that a layer's weak directions learn too. PyTorch's own computes in
bf16, which a processor without it emulates some forty times as slowly.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from maskspeech.support.errors import UsageError

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_ADAM_STEP_RMS = 0.2  # so that one learning rate serves both optimisers


class Optimiser:
    """The learning rate rises briefly, stays at `peak_rate`, and then falls straight to zero."""

    def __init__(
        self, network: nn.Module, matrices: Sequence[Tensor], steps: int, peak_rate: float, decay: float
    ) -> None:
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        others = [each for each in network.parameters() if each not in self._momenta]
        self._adam = torch.optim.AdamW(others, weight_decay=decay)
        self._network, self.steps, self._peak_rate, self._decay = network, steps, peak_rate, decay
        self._done = 0

    def step(self, loss: Tensor) -> None:
        self._network.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(self._network.parameters(), 2.0).isfinite():
            raise UsageError(f"training diverged in update {self._done + 1}; set a lower learning_rate")
        rise, fall = (self._done + 1) / min(60, self.steps / 10), (1 - self._done / self.steps) / 0.7
        rate = self._adam.param_groups[0]["lr"] = self._peak_rate * min(rise, 1, fall)
        self._done += 1
        self._adam.step()
        for matrix, momentum in self._momenta.items():
            if matrix.grad is not None:
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                direction = orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
                matrix.data.mul_(1 - rate * self._decay)
                matrix.data.sub_(direction, alpha=rate * _ADAM_STEP_RMS * max(matrix.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Keep the singular vectors, and bring the singular values to roughly 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    first, third, fifth = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = first * matrix + (third * gram + fifth * gram @ gram) @ matrix
    return matrix
