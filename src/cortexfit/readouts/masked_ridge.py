"""Ridge regression within candidate receptive fields, averaged by their marginal likelihood."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import strtri
from scipy.special import softmax

from cortexfit.device import create_thread_pool
from cortexfit.readouts.receptive_fields import (
    list_candidates,
    list_edge_candidates,
    render_gaussians,
)
from cortexfit.storage.array_store import iterate_batches

RANK = 4
# In multiples of the kernel's mean diagonal.
PENALTIES: tuple[float, ...] = (0.25, 1.0, 4.0)
# Those suit the means of several repeats. Noisier responses, such as single trials, have a higher
# evidence at a larger penalty. This maps that penalty to a factor for all of the above, which grows
# faster because the evidence favours less regularisation than prediction does.
PENALTY_SCALES = {1: 1, 2: 8, 4: 16}
# The posterior is tempered, because no candidate is the true receptive field.
POSTERIOR_TEMPERATURE = 5.0
# With more images, a sample of them screens the fields, and fewer penalties are tried. A field is
# kept if it has this posterior for some neuron, or is among the most probable for all together.
MAX_SCREENING_IMAGES = 330
MAX_SCREENING_CHANNELS = 1100
MIN_SCREENING_POSTERIOR = 0.15
MIN_SCREENED_FIELDS = 24
SCREENED_PENALTIES = (0.45, 1.8)
MAX_LEFT_OUT_IMAGES = 450
FIELDS_PER_BATCH = 18
NEURONS_PER_BATCH = 32

_Result = TypeVar("_Result")


class MaskedRidgeFit(NamedTuple):
    """Each neuron's weights, as a sum of products of a mask and channel weights.

    Attributes
    ----------
    masks : array of shape (n_neurons, rank, n_positions)
        Orthonormal, in increasing order of importance.
    channel_weights : array of shape (n_neurons, rank, n_channels)
    response_mean : array of shape (n_neurons,)
    validation_predictions : array of shape (n_validation_images, n_neurons)
        From a fit to the other images.
    left_out_predictions : array of shape (n_left_out_images, n_neurons)
        Leave-one-out predictions of the last MAX_LEFT_OUT_IMAGES images, in the receptive field
        that all images give. It has no rows without `refine`.
    """

    masks: np.ndarray
    channel_weights: np.ndarray
    response_mean: np.ndarray
    validation_predictions: np.ndarray
    left_out_predictions: np.ndarray


class _Solution(NamedTuple):
    """The fit for one receptive field. Arrays have one column for each neuron."""

    # From all images:
    weights: np.ndarray
    log_evidence: np.ndarray
    left_out_predictions: np.ndarray
    # Without the validation images:
    training_log_evidence: np.ndarray
    validation_predictions: np.ndarray


def fit_masked_ridge(
    features: np.ndarray,
    responses: np.ndarray,
    image_weights: np.ndarray,
    validation_count: int,
    rank: int,
    refine: bool,
) -> MaskedRidgeFit:
    """Fit every receptive field and penalty, and average the fits by their posterior.

    Parameters
    ----------
    features : float32 array of shape (n_images, height, width, n_channels)
        Centred over images.
    responses : array of shape (n_images, n_neurons)
    image_weights : array of shape (n_images,)
    validation_count : int
        The last `validation_count` images are also predicted from the others.
    rank : int
        The number of masks for each neuron.
    refine : bool
        Whether to add receptive fields on the map's edge, to screen out implausible ones, and to
        compute leave-one-out predictions.
    """
    map_shape = features.shape[1:3]
    features = features.reshape(len(features), -1, features.shape[3])
    response_mean = responses.mean(axis=0)
    centred_responses = (responses - response_mean).astype(np.float32)
    problem = _Problem(features, centred_responses, image_weights, validation_count)

    fields = np.unique(render_gaussians(list_candidates(), map_shape), axis=0)
    if refine and min(map_shape) > 2:
        fields = np.vstack([fields, render_gaussians(list_edge_candidates(), map_shape)])
    sample = _sample_problem(problem)
    with create_thread_pool() as thread_pool:
        kernels = sample.map_fields(lambda pooled: pooled @ pooled.T, fields, thread_pool)
        log_evidence = thread_pool.map(partial(sample.compute_evidence, penalty=1), kernels)
        sample_posterior = _compute_posterior(list(log_evidence))
        scale = _choose_penalty_scale(sample, kernels, sample_posterior)
    penalties = PENALTIES
    if refine and len(features) > MAX_SCREENING_IMAGES:
        fields = _screen_fields(fields, sample_posterior)
        penalties = SCREENED_PENALTIES
    problem = problem._replace(
        penalties=tuple(scale * penalty for penalty in penalties),
        left_out_count=MAX_LEFT_OUT_IMAGES if refine else 0,
    )
    with create_thread_pool() as thread_pool:
        solutions = problem.map_fields(problem.solve_field, fields, thread_pool)

    posterior = _compute_posterior([solution.log_evidence for solution in solutions])
    masks = np.empty((responses.shape[1], rank, fields.shape[1]), np.float32)
    channel_weights = np.empty((responses.shape[1], rank, features.shape[2]), np.float32)
    for start in range(0, len(masks), NEURONS_PER_BATCH):
        batch = slice(start, start + NEURONS_PER_BATCH)
        field_weights = np.stack([solution.weights.T[batch] for solution in solutions], axis=1)
        field_weights *= posterior.T[batch, :, None]
        masks[batch], channel_weights[batch] = _factorise_weights(fields, field_weights, rank)
    left_out_predictions, validation_predictions = _average_predictions(solutions)
    return MaskedRidgeFit(
        masks,
        channel_weights,
        response_mean,
        validation_predictions + response_mean,
        left_out_predictions + response_mean,
    )


class _Problem(NamedTuple):
    """Centred (n_images, n_positions, n_channels) features and (n_images, n_neurons) responses."""

    features: np.ndarray
    responses: np.ndarray
    image_weights: np.ndarray
    validation_count: int
    penalties: tuple[float, ...] = PENALTIES
    left_out_count: int = 0

    def map_fields(
        self, function: Callable[[np.ndarray], _Result], fields: np.ndarray, thread_pool: Executor
    ) -> list[_Result]:
        """Apply `function` to the (n_images, n_channels) features that each field pools.

        `fields` has shape (n_fields, n_positions). The argument of `function` is a reused buffer.
        """
        image_count, _, channel_count = self.features.shape
        buffer = np.empty((FIELDS_PER_BATCH, image_count, channel_count), np.float32)
        results: list[_Result] = []
        for batch in iterate_batches(fields, FIELDS_PER_BATCH):
            pooled = buffer[: len(batch)]
            np.matmul(batch, self.features, out=pooled.transpose(1, 0, 2))
            results += thread_pool.map(function, pooled)
        return results

    def compute_evidence(self, kernel: np.ndarray, penalty: float) -> np.ndarray:
        """Return the (n_neurons,) log evidence."""
        factor, _ = self._factorise_covariance(kernel, penalty)
        whitened = solve_triangular(factor, self.responses, lower=True, check_finite=False)
        return _compute_log_evidence(whitened, factor.diagonal())

    def _factorise_covariance(
        self, kernel: np.ndarray, penalty: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the responses' lower Cholesky factor, and each image's noise variance."""
        mean_diagonal = max(kernel.diagonal().mean(), 1e-6)
        noise_variance = penalty * mean_diagonal / np.maximum(self.image_weights, 1e-3)
        covariance = kernel.copy()
        covariance[np.diag_indices_from(covariance)] += noise_variance
        factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
        return factor, noise_variance

    def solve_field(self, pooled_features: np.ndarray) -> _Solution:
        """Average over the penalties. The result has (n_channels, n_neurons) weights."""
        kernel = pooled_features @ pooled_features.T
        solutions = [self._solve_kernel(kernel, penalty) for penalty in self.penalties]
        log_evidence = [solution.log_evidence for solution in solutions]
        training_log_evidence = [solution.training_log_evidence for solution in solutions]
        dual_weights = _average([solution.weights for solution in solutions], log_evidence)
        left_out_predictions, validation_predictions = _average_predictions(solutions)
        return _Solution(
            weights=(dual_weights.T @ pooled_features).T,
            log_evidence=np.logaddexp.reduce(log_evidence),
            left_out_predictions=left_out_predictions,
            training_log_evidence=np.logaddexp.reduce(training_log_evidence),
            validation_predictions=validation_predictions,
        )

    def _solve_kernel(self, kernel: np.ndarray, penalty: float) -> _Solution:
        """Fit dual weights by one Cholesky factor, whose leading blocks fit the leading images."""
        factor, noise_variance = self._factorise_covariance(kernel, penalty)
        whitened = solve_triangular(factor, self.responses, lower=True, check_finite=False)
        dual_weights = solve_triangular(factor, whitened, lower=True, trans="T", check_finite=False)

        diagonal = factor.diagonal()
        training_count = len(self.responses) - self.validation_count
        training_whitened = whitened[:training_count]
        return _Solution(
            weights=dual_weights,
            log_evidence=_compute_log_evidence(whitened, diagonal),
            left_out_predictions=self._predict_left_out(factor, noise_variance, dual_weights),
            training_log_evidence=_compute_log_evidence(
                training_whitened, diagonal[:training_count]
            ),
            validation_predictions=factor[training_count:, :training_count] @ training_whitened,
        )

    def _predict_left_out(
        self, factor: np.ndarray, noise_variance: np.ndarray, dual_weights: np.ndarray
    ) -> np.ndarray:
        """Predict each of the last images from all others, using only the factor's last block."""
        if not self.left_out_count:
            return self.responses[:0]
        rows = slice(-self.left_out_count, None)
        inverse_factor, _ = strtri(factor[rows, rows], lower=True)
        precisions = np.einsum("ij,ij->j", inverse_factor, inverse_factor)
        # The intercept is fitted again too.
        intercept_terms = noise_variance[rows] ** -2 / np.sum(1 / noise_variance)
        precisions -= np.minimum(intercept_terms.astype(np.float32), precisions / 2)
        return self.responses[rows] - dual_weights[rows] / precisions[:, None]


def _sample_problem(problem: _Problem) -> _Problem:
    """Return a problem with evenly spaced images and channels, up to the screening limits."""
    image_count, _, channel_count = problem.features.shape
    rows = slice(None, None, ceil(image_count / MAX_SCREENING_IMAGES))
    channels = slice(None, None, ceil(channel_count / MAX_SCREENING_CHANNELS))
    features = np.ascontiguousarray(problem.features[rows, :, channels])
    responses = problem.responses[rows] - problem.responses[rows].mean(axis=0)
    return _Problem(features, responses, problem.image_weights[rows], 0)


def _screen_fields(fields: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """Return those of `fields` that their (n_fields, n_neurons) `posterior` makes plausible."""
    is_plausible = posterior.max(axis=1) > MIN_SCREENING_POSTERIOR
    is_plausible[np.argsort(posterior.sum(axis=1))[-MIN_SCREENED_FIELDS:]] = True
    return fields[is_plausible]


def _choose_penalty_scale(
    sample: _Problem, kernels: list[np.ndarray], posterior: np.ndarray
) -> float:
    """Average PENALTY_SCALES by the evidence of all neurons, each in its most probable field."""
    best_fields = posterior.argmax(axis=0)
    log_evidence = np.zeros(len(PENALTY_SCALES))
    for field in np.unique(best_fields):
        neurons = sample._replace(responses=sample.responses[:, best_fields == field])
        log_evidence += [
            neurons.compute_evidence(kernels[field], penalty).sum() for penalty in PENALTY_SCALES
        ]
    return float(np.exp(softmax(log_evidence) @ np.log(list(PENALTY_SCALES.values()))))


def _compute_log_evidence(whitened: np.ndarray, factor_diagonal: np.ndarray) -> np.ndarray:
    """Return each neuron's tempered log marginal likelihood, at its maximum-likelihood variance."""
    sum_of_squares = np.square(whitened).sum(axis=0, dtype=float) + 1e-30
    half_log_determinant = np.log(factor_diagonal, dtype=float).sum()
    log_evidence = -len(whitened) / 2 * np.log(sum_of_squares) - half_log_determinant
    return log_evidence / POSTERIOR_TEMPERATURE


def _compute_posterior(log_evidence: list[np.ndarray]) -> np.ndarray:
    """Return (n_solutions, n_neurons) posterior probabilities."""
    return softmax(np.array(log_evidence), axis=0).astype(np.float32)


def _average(values: list[np.ndarray], log_evidence: list[np.ndarray]) -> np.ndarray:
    """Return the posterior mean of `values`, which have one column for each neuron."""
    mean = np.zeros_like(values[0])
    for probabilities, value in zip(_compute_posterior(log_evidence), values, strict=True):
        mean += probabilities * value
    return mean


def _average_predictions(solutions: list[_Solution]) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean left-out predictions, and the validation ones by their own posterior."""
    left_out_predictions = _average(
        [solution.left_out_predictions for solution in solutions],
        [solution.log_evidence for solution in solutions],
    )
    validation_predictions = _average(
        [solution.validation_predictions for solution in solutions],
        [solution.training_log_evidence for solution in solutions],
    )
    return left_out_predictions, validation_predictions


def _factorise_weights(
    fields: np.ndarray, field_weights: np.ndarray, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    """Approximate the sum over fields of (n_neurons, n_fields, n_channels) weights at `rank`."""
    position_products = fields.T @ (field_weights @ field_weights.transpose(0, 2, 1)) @ fields
    masks = np.linalg.eigh(position_products).eigenvectors[:, :, -rank:].transpose(0, 2, 1)
    # A feature map with fewer than `rank` positions has too few eigenvectors.
    masks = np.pad(masks, [(0, 0), (rank - masks.shape[1], 0), (0, 0)])
    return masks, masks @ fields.T @ field_weights
