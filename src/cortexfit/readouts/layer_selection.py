"""Choosing and weighting the layers of stacked features, by marginal likelihood."""

from collections.abc import Sequence
from itertools import islice, product, repeat

import numpy as np
from scipy.linalg import cho_solve, cholesky

from cortexfit.device import create_thread_pool
from cortexfit.readouts.base import CACHED_BATCH_SIZE, Standardise, sample_indices
from cortexfit.readouts.receptive_fields import Gaussian, render_gaussians
from cortexfit.readouts.trials import ResponseBlock, Trials
from cortexfit.storage.array_store import ArrayLike, iterate_batches

# A few weights that all neurons share need only a sample of the data.
MAX_BLOCKS = 8
MAX_IMAGES = 250
MAX_NEURONS = 300
CALIBRATION_IMAGES = 64
# Stopping early keeps the weights of equally useful layers close to equal.
ITERATION_COUNT = 6
# A layer is dropped if its weight is below this fraction of the largest.
MIN_RELATIVE_WEIGHT = 0.15
FIELDS = [
    *(Gaussian(0.9, y, x) for y, x in product((-2.25, -0.75, 0.75, 2.25), repeat=2)),
    Gaussian(2, 0, 0),
    Gaussian(4, 0, 0),
]


def select_layers(
    trials: Trials, layer_channels: Sequence[int], fixed_weights: np.ndarray | None = None
) -> np.ndarray:
    """Weight the layers by how well they explain the responses of the target neurons.

    Each neuron is a Gaussian process within its best receptive field, whose kernel is a weighted
    sum of one linear kernel for each layer. MacKay's fixed-point updates increase the marginal
    likelihood of all neurons together.

    Parameters
    ----------
    trials : Trials
        The training data.
    layer_channels : sequence of int
        The channel count of each layer, in the order of the features' last axis.
    fixed_weights : array of shape (n_layers,), optional
        NaN for each layer that is to be weighted. Those layers share what the others leave of 1.

    Returns
    -------
    array of shape (n_layers,)
        Weights that sum to 1. That of a layer that is not selected is 0.
    """
    if fixed_weights is None:
        fixed_weights = np.full(len(layer_channels), np.nan)
    is_free = np.isnan(fixed_weights)
    if not is_free.any():
        return fixed_weights / fixed_weights.sum()
    blocks = islice(trials.iterate_blocks(trials.standardise_responses()[0]), MAX_BLOCKS)
    samples = [_BlockSample(trials.features, block, layer_channels) for block in blocks]
    # The last variance is that of the noise.
    variances = np.append(is_free / is_free.sum(), 1)
    with create_thread_pool() as thread_pool:
        for _ in range(ITERATION_COUNT):
            statistics = thread_pool.map(
                _BlockSample.compute_statistics, samples, repeat(variances)
            )
            numerators, denominators = sum(statistics, np.full((2, len(variances)), 1e-9))
            variances *= np.clip(numerators / denominators, 0.1, 10)
            variances /= variances[:-1].sum()
            variances[-1] = max(variances[-1], 0.02)  # keeps the covariance well conditioned
    weights = variances[:-1]
    weights[weights < MIN_RELATIVE_WEIGHT * weights.max()] = 0
    weights = weights / weights.sum() * (1 - np.nansum(fixed_weights))
    return np.where(is_free, weights, fixed_weights)


def compute_channel_variances(
    layer_weights: np.ndarray, layer_channels: Sequence[int]
) -> np.ndarray:
    """Divide each layer's weight equally between its channels, at a mean of 1 for all channels."""
    return np.repeat(layer_weights / layer_channels, layer_channels) * sum(layer_channels)


def _pool_features(features: np.ndarray) -> np.ndarray:
    """Standardise `features`, and pool them to centred (n_images, n_fields, n_channels) values."""
    channel_count = features.shape[3]
    standardise = Standardise(channel_count)
    standardise.calibrate(features, CALIBRATION_IMAGES)
    fields = np.unique(render_gaussians(FIELDS, features.shape[1:3]), axis=0)
    pooled = np.concatenate(
        [
            fields @ standardise.transform_array(batch).reshape(len(batch), -1, channel_count)
            for batch in iterate_batches(features, CACHED_BATCH_SIZE)
        ]
    )
    pooled -= pooled.mean(axis=0)
    return pooled


class _BlockSample:
    """Some responses of a block, with (n_fields, n_layers, n_images, n_images) kernels."""

    def __init__(
        self, features: ArrayLike, block: ResponseBlock, layer_channels: Sequence[int]
    ) -> None:
        rows = sample_indices(len(block.image_indices), MAX_IMAGES)
        columns = sample_indices(len(block.neuron_indices), MAX_NEURONS)
        responses = block.responses[np.ix_(rows, columns)].astype(np.float32)
        responses = responses[:, np.ptp(responses, axis=0) > 0]
        self.responses = responses - responses.mean(axis=0)

        pooled = _pool_features(features[block.image_indices[rows]])
        layers = np.split(pooled.transpose(1, 0, 2), np.cumsum(layer_channels)[:-1], axis=2)
        self.kernels = np.stack([layer @ layer.mT / layer.shape[2] for layer in layers], axis=1)
        mean_diagonals = np.einsum("flii->f", self.kernels) / (len(layers) * len(rows))
        self.kernels /= np.maximum(mean_diagonals, 1e-12)[:, None, None, None]

    def compute_statistics(self, variances: np.ndarray) -> np.ndarray:
        """Return the (2, n_layers + 1) numerators and denominators of the variances' updates."""
        image_count = len(self.responses)
        identity = np.eye(image_count, dtype=np.float32)
        *layer_variances, noise_variance = variances.astype(np.float32)
        factors = []
        duals = []
        log_evidence = []
        for kernels in self.kernels:
            covariance = np.tensordot(layer_variances, kernels, 1) + noise_variance * identity
            factor = cholesky(covariance, lower=True, check_finite=False)
            dual = cho_solve((factor, True), self.responses, check_finite=False)
            scales = (dual * self.responses).mean(axis=0)
            factors.append(factor)
            duals.append(dual / np.sqrt(scales))
            log_evidence.append(-image_count / 2 * np.log(scales) - np.log(factor.diagonal()).sum())

        statistics = np.zeros((2, len(variances)))
        best_fields = np.argmax(log_evidence, axis=0)
        for field in np.unique(best_fields):
            dual = duals[field][:, best_fields == field]
            inverse = cho_solve((factors[field], True), identity, check_finite=False)
            terms = np.stack([dual @ dual.T, dual.shape[1] * inverse])
            statistics[:, :-1] += np.tensordot(terms, self.kernels[field], ((1, 2), (1, 2)))
            statistics[:, -1] += np.trace(terms, axis1=1, axis2=2)
        return statistics
