"""Bootstraps over subjects and stimuli, and permutations of stimuli."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import squareform

from cortexfit.rsa.similarity import MIN_PAIR_COUNT, compute_ranks, compute_signed_square
from cortexfit.statistics import compute_nan_mean

# The maximum number of values in the intermediate array of one batch of draws.
BATCH_VALUES = 20_000_000


class WeightedCorrelator:
    """Computes Pearson correlations with fixed targets under several weightings of the pairs.

    Parameters
    ----------
    targets
        RDMs of shape (n_subjects, n_pairs) or (n_weightings, n_subjects, n_pairs), NaN if missing.
    weights
        Non-negative weights of shape (n_weightings, n_pairs).
    """

    def __init__(self, targets: np.ndarray, weights: np.ndarray) -> None:
        is_present = np.isfinite(targets)
        values = np.where(is_present, targets, 0)
        # If all subjects have the same pairs, the models' moments are computed only once.
        first_subject_mask = is_present[..., :1, :]
        pair_mask = first_subject_mask if (is_present == first_subject_mask).all() else is_present
        weights = weights[:, None] * pair_mask
        with np.errstate(invalid="ignore", divide="ignore"):
            weights = weights / weights.sum(axis=-1, keepdims=True)
            centred = values - (weights * values).sum(axis=-1, keepdims=True)
            variance = (weights * centred * centred).sum(axis=-1, keepdims=True)
            self._weighted_targets = weights * centred / np.sqrt(variance)
        self._weights = weights

    def correlate(self, models: np.ndarray) -> np.ndarray:
        """Correlate (n_models, n_pairs) RDMs, giving (n_models, n_weightings, n_subjects).

        The result is NaN where a model is constant over the weighted pairs.
        """
        mean_square = _sum_over_pairs(np.square(models), self._weights)
        variance = mean_square - np.square(_sum_over_pairs(models, self._weights))
        variance = np.where(variance > 1e-4 * mean_square, variance, np.nan)
        return _sum_over_pairs(models, self._weighted_targets) / np.sqrt(variance)


def draw_bootstrap_counts(size: int, draw_count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw bootstrap samples of `size` items, as (draw_count, size) float32 counts of each item."""
    return rng.multinomial(size, np.full(size, 1 / size), draw_count).astype(np.float32)


def standardise_targets(rdms: np.ndarray, comparison: str) -> np.ndarray:
    """Apply `standardise_rdms` to the finite values of each row of (n_subjects, n_pairs).

    Missing pairs remain NaN, and a row with fewer than `MIN_PAIR_COUNT` values becomes all NaN.
    """
    is_present = np.isfinite(rdms)
    values = rdms if comparison == "pearson" else compute_ranks(rdms)
    centred = values - np.fmin.reduce(values, axis=1, keepdims=True)  # zeroes a constant row
    centred -= compute_nan_mean(centred, 1)[:, None]
    norms = np.sqrt(np.square(centred).sum(axis=1, where=is_present))
    norms[(norms == 0) | (is_present.sum(axis=1) < MIN_PAIR_COUNT)] = np.nan
    return (centred / norms[:, None]).astype(np.float32, copy=False)


def average_standardised_targets(rdms: np.ndarray, comparison: str) -> np.ndarray:
    """Apply `standardise_targets` at each time of (n_subjects, n_times, n_pairs), and average.

    The inner product of a row with a standardised model is their mean correlation over time.
    """
    return _average_arrays(standardise_targets(frame, comparison) for frame in rdms.swapaxes(0, 1))


def compute_time_averaged_correlations(
    models: np.ndarray, rdms: np.ndarray, stimulus_counts: np.ndarray, comparison: str
) -> np.ndarray:
    """Average `compute_resampled_correlations` over the times of the subjects' RDMs.

    `rdms` has the shape (n_subjects, n_times, n_pairs), and is not standardised.
    """
    return _average_arrays(
        compute_resampled_correlations(
            models, standardise_targets(frame, comparison), stimulus_counts
        )
        for frame in rdms.swapaxes(0, 1)
    )


def compute_resampled_correlations(
    models: np.ndarray, targets: np.ndarray, stimulus_counts: np.ndarray
) -> np.ndarray:
    """Correlate models with targets in each bootstrap sample of the stimuli.

    A pair is weighted by the product of its stimuli's counts, so that no stimulus is paired with
    a copy of itself.

    Parameters
    ----------
    models
        Standardised RDMs of shape (n_models, n_pairs).
    targets
        Standardised RDMs of shape (n_subjects, n_pairs), NaN where missing.
    stimulus_counts
        The (n_draws, n_stimuli) output of `draw_bootstrap_counts`.

    Returns
    -------
    np.ndarray
        Correlations of shape (n_models, n_draws, n_subjects).
    """
    first_stimuli, second_stimuli = np.triu_indices(stimulus_counts.shape[1], 1)
    batch_size = max(1, BATCH_VALUES // targets.size)
    correlations = []
    for start in range(0, len(stimulus_counts), batch_size):
        counts = stimulus_counts[start : start + batch_size]
        pair_weights = counts[:, first_stimuli] * counts[:, second_stimuli]
        correlations.append(WeightedCorrelator(targets, pair_weights).correlate(models))
    return np.concatenate(correlations, axis=1)


def compute_resampled_scores(
    rho: np.ndarray, subject_counts: np.ndarray, ceiling: float
) -> np.ndarray:
    """Average signed rho squared over each draw's subjects, and divide by the noise ceiling.

    Parameters
    ----------
    rho
        Correlations of shape (n_models, n_draws, n_subjects). NaN values are ignored.
    subject_counts
        The (n_draws, n_subjects) output of `draw_bootstrap_counts`.
    ceiling
        The upper noise ceiling.

    Returns
    -------
    np.ndarray
        Scores of shape (n_models, n_draws).
    """
    weights = np.where(np.isfinite(rho), subject_counts, 0)
    with np.errstate(invalid="ignore"):
        weighted_sum = np.nansum(compute_signed_square(rho) * weights, axis=-1)
        return weighted_sum / weights.sum(axis=-1) / ceiling


def compute_permuted_products(
    models: np.ndarray, target: np.ndarray, draw_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Compute inner products of models with a target whose stimulus labels are permuted.

    Parameters
    ----------
    models
        RDMs of shape (n_models, n_pairs). NaN counts as 0.
    target
        An RDM of shape (n_pairs,). NaN counts as 0.
    draw_count
        The number of permutations.
    rng
        Draws the permutations.

    Returns
    -------
    np.ndarray
        Products of shape (n_models, 1 + draw_count). Column 0 is unpermuted.
    """
    models = np.nan_to_num(models)
    square_target = squareform(np.nan_to_num(target), checks=False)
    identity = np.arange(len(square_target))
    permutations = rng.permuted(np.tile(identity, (1 + draw_count, 1)), axis=1)
    permutations[0] = identity
    first_stimuli, second_stimuli = np.triu_indices(len(square_target), 1)
    batch_size = max(1, BATCH_VALUES // len(first_stimuli))
    products = []
    for start in range(0, len(permutations), batch_size):
        batch = permutations[start : start + batch_size]
        permuted_targets = square_target[batch[:, first_stimuli], batch[:, second_stimuli]]
        products.append(models @ permuted_targets.T)
    return np.hstack(products)


def find_ties_with_best(scores: np.ndarray, resampled_scores: np.ndarray) -> np.ndarray:
    """Find the cells that are not significantly worse than the best, by a max-t test.

    Parameters
    ----------
    scores
        The (n_cells,) observed scores.
    resampled_scores
        Their (n_cells, n_draws) bootstrap values.

    Returns
    -------
    np.ndarray
        A (n_cells,) mask of ties, at a family-wise error rate of 5%.
    """
    best_cell = scores.argmax()
    differences = np.nan_to_num(resampled_scores[best_cell] - resampled_scores)
    standard_errors = np.maximum(differences.std(axis=1), 1e-9)
    centred_differences = differences - differences.mean(axis=1, keepdims=True)
    max_statistics = (centred_differences / standard_errors[:, None]).max(axis=0)
    critical_value = max(np.quantile(max_statistics, 0.95), 0)
    return (scores[best_cell] - scores) / standard_errors <= critical_value


def _average_arrays(arrays: Iterator[np.ndarray]) -> np.ndarray:
    """Average arrays element-wise, ignoring NaN, without holding all of them in memory."""
    first_array = next(arrays)
    total = np.nan_to_num(first_array)
    count = np.isfinite(first_array).astype(total.dtype)
    for array in arrays:
        total += np.nan_to_num(array)
        count += np.isfinite(array)
    with np.errstate(invalid="ignore"):
        return total / count


def _sum_over_pairs(models: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Contract (n_models, n_pairs) with (..., n_pairs) in one matrix product."""
    flat_weights = weights.reshape(-1, weights.shape[-1])
    return (models @ flat_weights.T).reshape(len(models), *weights.shape[:-1])
