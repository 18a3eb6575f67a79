"""The Muon optimiser, at a configurable precision.

`torch.optim.Muon` always computes in bfloat16, which is very slow where that dtype is emulated.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

NEWTON_SCHULZ_STEPS = 4
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)


class Muon:
    """Nesterov momentum with orthogonalised updates and decoupled weight decay.

    Parameters
    ----------
    matrices : sequence of Tensor
        The parameters to update. Dimensions after the first are flattened.
    weight_decay : float
    dtype : torch.dtype
        The precision of the orthogonalisation.
    """

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        self.matrices = matrices
        self.weight_decay = weight_decay
        self.dtype = dtype
        self.momenta = [torch.zeros_like(matrix) for matrix in matrices]

    @torch.no_grad()
    def update_parameters(self, learning_rate: float) -> None:
        """Apply one step from the matrices' current gradients."""
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 0.1)
            direction = matrix.grad.lerp(momentum, 0.9)
            update = _orthogonalise_matrix(direction.flatten(1).to(self.dtype))
            step_size = learning_rate * 0.2 * max(matrix.shape) ** 0.5
            matrix.mul_(1 - learning_rate * self.weight_decay)
            matrix.sub_(update.reshape(matrix.shape), alpha=step_size)


def _orthogonalise_matrix(matrix: Tensor) -> Tensor:
    """Move the singular values of `matrix` towards 1 by Newton-Schulz iteration."""
    row_count, column_count = matrix.shape
    if row_count > column_count:
        return _orthogonalise_matrix(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    result = matrix / (matrix.norm() + 1e-9)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = result @ result.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.addmm(result, polynomial, result, beta=linear)
    return result
