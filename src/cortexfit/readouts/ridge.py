"""Kernel ridge regression, with each neuron's penalty chosen by leave-one-out cross-validation."""

from collections.abc import Iterator
from math import prod

import numpy as np
import scipy.linalg
import torch
from torch import Tensor, nn

from cortexfit.config.readouts import MAX_RIDGE_IMAGES
from cortexfit.device import DeviceConfig
from cortexfit.errors import InputError
from cortexfit.readouts.base import (
    BATCH_SIZE,
    Readout,
    Standardise,
    resize_buffers_on_load,
    sample_indices,
)
from cortexfit.readouts.channel_scaling import CALIBRATION_IMAGES, ChannelScaling
from cortexfit.readouts.trials import Trials
from cortexfit.storage.array_store import iterate_batches

# In multiples of the kernel's mean diagonal.
PENALTIES = np.logspace(-3, 2, 16)
# With more images, one penalty for all neurons is chosen on a subset of this size. The best
# penalty depends little on the image count.
MAX_EXACT_IMAGES = 3000
# With more neurons, generalised cross-validation replaces leave-one-out, which costs a matrix
# product for each penalty.
MAX_EXACT_NEURONS = 5000
NEURONS_PER_BATCH = 2048
MAX_CHUNK_ELEMENTS = 64_000_000
# A design matrix of up to this size is one chunk, which is then read only once.
MAX_UNCHUNKED_ELEMENTS = 240_000_000


class Ridge(Readout):
    """A linear map of all standardised features.

    Attributes
    ----------
    basis : Tensor of shape (n_components, n_features)
        The training images' features, if neurons are so many that this dual form is the smaller.
        Otherwise it has no rows.
    weight : Tensor of shape (n_neurons, n_components), or else (n_neurons, n_features)
    """

    basis: Tensor
    weight: Tensor

    def __init__(self, feature_shape: tuple[int, int, int], neurons: int) -> None:
        super().__init__()
        self.standardise = Standardise(feature_shape[2])
        self.bias = nn.Parameter(torch.zeros(neurons))
        # `fit` allocates the weights. Until then, one zero component predicts the bias.
        self.register_buffer("basis", torch.zeros(1, prod(feature_shape)))
        self.register_buffer("weight", torch.zeros(neurons, 1))
        resize_buffers_on_load(self, "basis", "weight")

    def get_input_dtype(self, compute: DeviceConfig) -> torch.dtype:
        return torch.float32

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            inputs = self.standardise(features).flatten(1)
            if len(self.basis):
                inputs = nn.functional.linear(inputs, self.basis)
            return nn.functional.linear(inputs, self.weight, self.bias)

    def compute_gradient_features(self, features: Tensor) -> Tensor:
        return super().compute_gradient_features(self.standardise(features))

    @torch.no_grad()
    def fit(self, trials: Trials, compute: DeviceConfig) -> None:
        self.standardise.calibrate(trials.features, CALIBRATION_IMAGES)
        image_count, neuron_count = trials.responses.shape
        feature_count = self.basis.shape[1]
        is_dual = image_count * (feature_count + neuron_count) < neuron_count * feature_count
        self.basis = self.bias.new_zeros(image_count if is_dual else 0, feature_count)
        self.weight = self.bias.new_zeros(neuron_count, image_count if is_dual else feature_count)
        for image_indices, neuron_indices, responses in trials.iterate_blocks(trials.responses):
            if len(image_indices) > MAX_RIDGE_IMAGES:
                raise InputError(
                    f"The ridge readout supports at most {MAX_RIDGE_IMAGES:,} training images, "
                    f"but received {len(image_indices):,}. Use the factorised readout."
                )
            design = _ChunkedDesignMatrix(trials, image_indices, self.standardise)
            dual_weights, bias = solve_ridge(design.compute_kernel(), responses)
            self.bias[neuron_indices] = compute.to_tensor(bias)
            if is_dual:
                for chunk_indices, chunk in design.iterate_basis():
                    self.basis[chunk_indices] = compute.to_tensor(chunk)
                self.weight[neuron_indices[:, None], image_indices] = compute.to_tensor(
                    dual_weights.T
                )
            else:
                primal_weights = design.compute_primal_weights(dual_weights)
                self.weight[neuron_indices] = compute.to_tensor(primal_weights)


class _ChunkedDesignMatrix:
    """Standardised, flattened features, read in row chunks so only the kernel stays in memory."""

    def __init__(self, trials: Trials, image_indices: np.ndarray, standardise: Standardise) -> None:
        self.features = trials.features
        self.image_indices = image_indices
        self.scaling = ChannelScaling(standardise, trials.channel_variances)
        feature_count = prod(self.features.shape[1:3]) * len(self.scaling.indices)
        chunk_size = max(1, MAX_CHUNK_ELEMENTS // feature_count)
        if len(image_indices) * feature_count <= MAX_UNCHUNKED_ELEMENTS:
            chunk_size = len(image_indices)
        starts = range(0, len(image_indices), chunk_size)
        self.chunk_slices = [slice(start, start + chunk_size) for start in starts]
        self._cached_rows: slice | None = None
        self._cached_chunk = np.empty((0, 0), np.float32)

    def compute_kernel(self) -> np.ndarray:
        """Return the (n_images, n_images) Gram matrix in float32."""
        image_count = len(self.image_indices)
        kernel = np.empty((image_count, image_count), np.float32)
        for chunk_index, rows in enumerate(self.chunk_slices):
            row_chunk = self._load_chunk(rows)
            for columns in self.chunk_slices[chunk_index:]:
                products = row_chunk @ self._load_chunk(columns).T
                kernel[rows, columns] = products
                kernel[columns, rows] = products.T
        return kernel

    def compute_primal_weights(self, dual_weights: np.ndarray) -> np.ndarray:
        """Convert (n_images, n_neurons) dual weights to (n_neurons, n_features) weights."""
        # Start from the last chunk, which `compute_kernel` leaves in the cache.
        *other_slices, last_slice = self.chunk_slices
        weights = dual_weights[last_slice].T.astype(np.float32) @ self._load_chunk(last_slice)
        for rows in reversed(other_slices):
            weights += dual_weights[rows].T.astype(np.float32) @ self._load_chunk(rows)
        return self._expand_weights(weights)

    def iterate_basis(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield image indices, and the (n_images, n_features) weights that their duals multiply."""
        for rows in reversed(self.chunk_slices):
            for indices, batch in zip(
                iterate_batches(self.image_indices[rows], BATCH_SIZE),
                iterate_batches(self._load_chunk(rows), BATCH_SIZE),
                strict=True,
            ):
                yield indices, self._expand_weights(batch)

    def _expand_weights(self, weights: np.ndarray) -> np.ndarray:
        maps = weights.reshape(len(weights), prod(self.features.shape[1:3]), -1)
        return self.scaling.expand_weights(maps).reshape(len(weights), -1)

    def _load_chunk(self, rows: slice) -> np.ndarray:
        if rows != self._cached_rows:
            chunk = self.scaling.load_features(self.features, self.image_indices[rows])
            self._cached_chunk = chunk.reshape(len(chunk), -1)
            self._cached_rows = rows
        return self._cached_chunk


def solve_ridge(
    kernel: np.ndarray, responses: np.ndarray, penalties: np.ndarray = PENALTIES
) -> tuple[np.ndarray, np.ndarray]:
    """Solve ridge regression in dual form, choosing among `penalties` by leave-one-out error.

    Parameters
    ----------
    kernel : array of shape (n_images, n_images)
        The Gram matrix of the features. It is overwritten.
    responses : array of shape (n_images, n_neurons)
    penalties : array of shape (n_penalties,)
        In multiples of the centred kernel's mean diagonal.

    Returns
    -------
    dual_weights : array of shape (n_images, n_neurons)
    bias : array of shape (n_neurons,)
        The unpenalised intercepts.
    """
    column_means = kernel.mean(axis=0, dtype=float)
    kernel -= column_means
    kernel -= (column_means - column_means.mean())[:, None]
    mean_diagonal = float(np.trace(kernel)) / len(kernel)
    alphas = penalties * max(mean_diagonal, 1e-12)
    response_mean = responses.mean(axis=0, dtype=float)
    centred_responses = np.empty(responses.shape, kernel.dtype)
    np.subtract(responses, response_mean, out=centred_responses)

    if len(kernel) <= MAX_EXACT_IMAGES:
        dual_weights = _solve_with_neuron_penalties(kernel, centred_responses, alphas)
    else:
        dual_weights = _solve_with_common_penalty(kernel, centred_responses, alphas)
    dual_weights -= dual_weights.mean(axis=0)
    return dual_weights, response_mean - np.einsum("i,in->n", column_means, dual_weights)


def _solve_with_neuron_penalties(
    kernel: np.ndarray, responses: np.ndarray, alphas: np.ndarray
) -> np.ndarray:
    """Return dual weights at each neuron's best alpha. They overwrite `responses`."""
    path = _RegularisationPath(kernel, alphas)
    for columns, projected, errors in path.iterate_errors(responses):
        responses[:, columns] = path.compute_dual_weights(projected, errors.argmin(axis=0))
    return responses


def _solve_with_common_penalty(
    kernel: np.ndarray, responses: np.ndarray, alphas: np.ndarray
) -> np.ndarray:
    """Return dual weights at the best alpha for a subset of the images. Overwrites `kernel`."""
    subset = sample_indices(len(kernel), MAX_EXACT_IMAGES)
    path = _RegularisationPath(kernel[np.ix_(subset, subset)], alphas)
    errors = np.hstack([errors for _, _, errors in path.iterate_errors(responses[subset])])
    relative_errors = errors / np.maximum(errors.min(axis=0), 1e-12)
    best_index = relative_errors.sum(axis=1).argmin()
    kernel[np.diag_indices_from(kernel)] += alphas[best_index]
    factor = scipy.linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, responses, check_finite=False)


class _RegularisationPath:
    """The solutions for all `alphas`, from one eigendecomposition of `kernel`."""

    def __init__(self, kernel: np.ndarray, alphas: np.ndarray) -> None:
        kernel = kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()
        eigenvalues, self.eigenvectors = np.linalg.eigh(kernel)
        shifted_eigenvalues = np.maximum(eigenvalues, 0) + alphas[:, None]
        self.inverse_eigenvalues = (1 / shifted_eigenvalues).astype(kernel.dtype)
        # The intercept acts as an infinite eigenvalue along the constant direction.
        self.eigenvectors -= self.eigenvectors.mean(axis=0)
        self.inverse_diagonals = self.inverse_eigenvalues @ np.square(self.eigenvectors).T

    def iterate_errors(
        self, responses: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Cross-validate (n_images, n_neurons) `responses` in batches of neurons.

        Yields
        ------
        columns : slice
        projected : array of shape (n_images, n_columns)
            The responses in the eigenbasis.
        errors : array of shape (n_alphas, n_columns)
            The mean squared errors of cross-validation.
        """
        neuron_count = responses.shape[1]
        for start in range(0, neuron_count, NEURONS_PER_BATCH):
            columns = slice(start, start + NEURONS_PER_BATCH)
            projected = self.eigenvectors.T @ responses[:, columns]
            if neuron_count <= MAX_EXACT_NEURONS:
                yield columns, projected, self._compute_leave_one_out_errors(projected)
            else:
                yield columns, projected, self._compute_generalised_errors(projected)

    def compute_dual_weights(self, projected: np.ndarray, alpha_indices: np.ndarray) -> np.ndarray:
        """Solve each column of `projected` at its own entry of `alpha_indices`."""
        return self.eigenvectors @ (self.inverse_eigenvalues[alpha_indices].T * projected)

    def _compute_leave_one_out_errors(self, projected: np.ndarray) -> np.ndarray:
        errors = []
        for inverse, diagonal in zip(self.inverse_eigenvalues, self.inverse_diagonals, strict=True):
            residuals = self.eigenvectors @ (inverse[:, None] * projected) / diagonal[:, None]
            errors.append(np.square(residuals).mean(axis=0))
        return np.array(errors)

    def _compute_generalised_errors(self, projected: np.ndarray) -> np.ndarray:
        """Generalised cross-validation, which gives every image the mean leverage."""
        gains = self.inverse_eigenvalues / self.inverse_diagonals.mean(axis=1, keepdims=True)
        return np.square(gains) @ np.square(projected) / len(projected)
