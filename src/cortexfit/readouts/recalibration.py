"""A small nonlinear correction of linear predictions, learned from held-out ones."""

import numpy as np
import torch
from torch import Tensor, nn

from cortexfit.readouts.base import resize_buffers_on_load
from cortexfit.readouts.core import ABS_SMOOTHING, compute_smooth_abs

# How strongly a neuron's nonlinearity is shrunk to the population's, and that to the identity.
NEURON_PENALTY = 10.0
POPULATION_PENALTY = 3.0
KERNEL_PENALTY = 6.0
# In multiples of the mean squared norm of the predicted population response.
KERNEL_BANDWIDTH = 2.0


class Recalibration(nn.Module):
    """Gives each neuron an output nonlinearity, and a term from the other neurons' predictions.

    The second step is kernel regression of each neuron's residuals on the predictions of its
    group, the neurons that were fitted together. Before `fit_group`, this module is the identity.

    Attributes
    ----------
    coefficients : Tensor of shape (n_neurons, 3)
        The weights of a constant, of the prediction, and of its smooth absolute value.
    groups : int Tensor of shape (n_neurons,)
        The index of the first neuron of each neuron's group, or -1 for a neuron with no group.
    anchors, dual_weights : Tensor of shape (n_anchors, n_neurons)
        Groups with fewer anchors are padded with zeros.
    bandwidths : Tensor of shape (n_neurons,)
    """

    coefficients: Tensor
    groups: Tensor
    anchors: Tensor
    dual_weights: Tensor
    bandwidths: Tensor

    def __init__(self, neuron_count: int) -> None:
        super().__init__()
        self.register_buffer("coefficients", torch.zeros(neuron_count, 3))
        self.register_buffer("groups", torch.full((neuron_count,), -1))
        self.register_buffer("anchors", torch.zeros(0, neuron_count))
        self.register_buffer("dual_weights", torch.zeros(0, neuron_count))
        self.register_buffer("bandwidths", torch.ones(neuron_count))
        resize_buffers_on_load(self, "anchors", "dual_weights")

    def forward(self, predictions: Tensor) -> Tensor:
        """Correct (n_images, n_neurons) predictions of z-scores."""
        with torch.autocast(predictions.device.type, enabled=False):
            shaped = predictions + (_expand_basis(predictions) * self.coefficients).sum(dim=2)
            corrections = torch.zeros_like(shaped)
            for group in self.groups[self.groups >= 0].unique():
                columns = (self.groups == group).nonzero()[:, 0]
                anchors = self.anchors[:, columns]
                kernel = _compute_kernel(shaped[:, columns], anchors, self.bandwidths[group])
                corrections[:, columns] = kernel @ self.dual_weights[:, columns]
            return shaped + corrections

    def fit_group(self, neuron_indices: np.ndarray, predicted: Tensor, observed: Tensor) -> None:
        """Fit to (n_images, n_group_neurons) z-scores and their held-out predictions."""
        anchor_count = len(predicted)
        basis = _expand_basis(predicted)
        coefficients = _fit_nonlinearities(basis, observed - predicted)
        shaped = predicted + (basis * coefficients).sum(dim=2)

        bandwidth = KERNEL_BANDWIDTH * shaped.square().sum(dim=1).mean() + 1e-6
        kernel = _compute_kernel(shaped, shaped, bandwidth)
        kernel.diagonal().add_(KERNEL_PENALTY)
        dual_weights = torch.cholesky_solve(observed - shaped, torch.linalg.cholesky(kernel))

        if anchor_count > len(self.anchors):
            padding = (0, 0, 0, anchor_count - len(self.anchors))
            self.anchors = nn.functional.pad(self.anchors, padding)
            self.dual_weights = nn.functional.pad(self.dual_weights, padding)
        self.coefficients[neuron_indices] = coefficients
        self.groups[neuron_indices] = int(neuron_indices[0])
        self.anchors[:anchor_count, neuron_indices] = shaped
        self.dual_weights[:anchor_count, neuron_indices] = dual_weights
        self.bandwidths[neuron_indices] = bandwidth


def _expand_basis(predictions: Tensor) -> Tensor:
    """Return (n_images, n_neurons, 3) basis functions, of which the last two are 0 at 0."""
    curvature = compute_smooth_abs(predictions) - ABS_SMOOTHING**0.5
    return torch.stack([torch.ones_like(predictions), predictions, curvature], dim=2)


def _fit_nonlinearities(basis: Tensor, residuals: Tensor) -> Tensor:
    """Return (n_neurons, 3) ridge coefficients, shrunk towards those of all neurons together."""
    identity = torch.eye(basis.shape[2], device=basis.device)
    grams = torch.einsum("ina,inb->nab", basis, basis)
    products = torch.einsum("ina,in->na", basis, residuals)
    shared = torch.linalg.solve(grams.sum(0) + POPULATION_PENALTY * identity, products.sum(0))
    return shared + torch.linalg.solve(grams + NEURON_PENALTY * identity, products - grams @ shared)


def _compute_kernel(points: Tensor, anchors: Tensor, bandwidth: Tensor) -> Tensor:
    squared_norms = points.square().sum(dim=1, keepdim=True) + anchors.square().sum(dim=1)
    return ((2 * points @ anchors.T - squared_norms) / bandwidth).exp()
