"""RDMs from response patterns, with rsatoolbox's definitions of the distances.

`values` has the shape (n_trials, n_channels, n_times), and `stimuli` and `runs` hold the index of
each trial's stimulus and run. The RDMs have the shape (n_times, n_pairs), and are NaN for a pair
whose distance is undefined.
"""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from cortexfit.rsa.similarity import standardise_rows

# The lower limit of the shrinkage, which keeps the covariance invertible.
MIN_SHRINKAGE = 1e-9


def average_trials(values: np.ndarray, groups: np.ndarray, group_count: int) -> np.ndarray:
    """Average the trials of each group, ignoring NaN. A group without a value has NaN."""
    trial_count = len(values)
    membership = csr_array(
        (np.ones(trial_count), (groups, np.arange(trial_count))), shape=(group_count, trial_count)
    )
    rows = values.reshape(trial_count, -1)
    is_present = np.isfinite(rows)
    with np.errstate(invalid="ignore"):
        means = (membership @ np.where(is_present, rows, 0)) / (membership @ is_present)
    return means.reshape(group_count, *values.shape[1:])


def compute_mean_pattern_rdms(means: np.ndarray, distance: str) -> np.ndarray:
    """Compute RDMs from (n_stimuli, n_channels, n_times) mean patterns.

    `distance` is "correlation", or "euclidean" for the squared distance per channel.
    """
    rdms = []
    for patterns in np.moveaxis(means, 2, 0):
        if distance == "correlation":
            rows = standardise_rows(patterns)
            rdms.append(squareform(1 - rows @ rows.T, checks=False))
        else:
            # Removing a common pattern changes no distance, and reduces the rounding error.
            rows = patterns - np.fmin.reduce(patterns)
            rdms.append(_convert_products_to_distances(rows @ rows.T) / rows.shape[1])
    return np.stack(rdms)


def compute_crossnobis_rdms(
    values: np.ndarray, stimuli: np.ndarray, runs: np.ndarray, stimulus_count: int, covariance: str
) -> np.ndarray:
    """Compute cross-validated squared Mahalanobis distances per channel.

    The inner product of two stimuli is averaged over all pairs of different runs that have them,
    so a stimulus may be absent from some runs. It must be in two.

    Parameters
    ----------
    values
        The trials, without NaN. Unless `covariance` is "identity", each channel must have noise.
    stimuli, runs, stimulus_count
    covariance
        See `estimate_whitening`.
    """
    run_count = runs.max() + 1
    groups = runs * stimulus_count + stimuli
    is_present = np.zeros((run_count, stimulus_count))
    is_present[runs, stimuli] = 1
    run_counts = is_present.sum(axis=0)
    run_pair_counts = np.outer(run_counts, run_counts) - is_present.T @ is_present
    run_pair_counts[run_pair_counts == 0] = np.nan
    whitening = estimate_whitening(values, stimuli, covariance)

    rdms = []
    for frame in np.moveaxis(values, 2, 0):
        means = average_trials(frame - frame.mean(axis=0), groups, run_count * stimulus_count)
        means = np.nan_to_num(means)
        means = means @ whitening if whitening.ndim == 2 else means * whitening
        by_stimulus = means.reshape(run_count, stimulus_count, -1).swapaxes(0, 1)
        sums = by_stimulus.sum(axis=1)
        within_runs = by_stimulus.reshape(stimulus_count, -1)
        products = (sums @ sums.T - within_runs @ within_runs.T) / run_pair_counts
        rdms.append(_convert_products_to_distances(products) / frame.shape[1])
    return np.stack(rdms)


def compute_noise_variances(values: np.ndarray, stimuli: np.ndarray) -> np.ndarray:
    """Return each channel's variance about its stimuli's means, averaged over times."""
    squares = [np.square(each).sum(axis=0) for each in _iterate_residuals(values, stimuli)]
    return np.sum(squares, axis=0) / _count_degrees_of_freedom(values, stimuli)


def estimate_whitening(values: np.ndarray, stimuli: np.ndarray, covariance: str) -> np.ndarray:
    """Estimate the noise covariance from the residuals of all trials and times.

    Parameters
    ----------
    values, stimuli
    covariance
        "identity"; "diagonal"; or "shrinkage", which shrinks the sample covariance towards its
        diagonal as rsatoolbox's "shrinkage_diag" does.

    Returns
    -------
    np.ndarray
        A (n_channels, n_channels) matrix W for which W @ W.T is the inverse of the covariance, or
        the (n_channels,) diagonal of W if it is diagonal.
    """
    trial_count, channel_count, time_count = values.shape
    if covariance == "identity":
        return np.ones(channel_count)
    inverse_deviations = 1 / np.sqrt(compute_noise_variances(values, stimuli))
    if covariance == "diagonal":
        return inverse_deviations

    degrees_of_freedom = _count_degrees_of_freedom(values, stimuli)
    correlations = np.zeros((channel_count, channel_count))
    # The sum of the squared products of different channels' standardised residuals.
    squared_product_sum = 0.0
    for residuals in _iterate_residuals(values, stimuli):
        standardised = residuals * inverse_deviations
        correlations += standardised.T @ standardised
        squares = np.square(standardised)
        squared_product_sum += np.square(squares.sum(axis=1)).sum() - np.square(squares).sum()
    correlations /= degrees_of_freedom
    np.fill_diagonal(correlations, 0)
    squared_correlation_sum = np.vdot(correlations, correlations)
    variance_sum = squared_product_sum / degrees_of_freedom - squared_correlation_sum
    variance_sum *= trial_count * time_count / degrees_of_freedom**2
    shrinkage = variance_sum / squared_correlation_sum if squared_correlation_sum else 1
    correlations *= 1 - np.clip(shrinkage, MIN_SHRINKAGE, 1)
    np.fill_diagonal(correlations, 1)
    cholesky_factor = scipy.linalg.cholesky(correlations, lower=True, overwrite_a=True)
    return scipy.linalg.solve_triangular(cholesky_factor, np.diag(inverse_deviations), lower=True).T


def _iterate_residuals(values: np.ndarray, stimuli: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each time's (n_trials, n_channels) deviations from the stimuli's means."""
    _, first_trials, groups = np.unique(stimuli, return_index=True, return_inverse=True)
    for frame in np.moveaxis(values, 2, 0):
        differences = frame - frame[first_trials[groups]]  # exactly 0 for a channel without noise
        yield differences - average_trials(differences, groups, len(first_trials))[groups]


def _count_degrees_of_freedom(values: np.ndarray, stimuli: np.ndarray) -> int:
    return (len(stimuli) - len(np.unique(stimuli))) * values.shape[2]


def _convert_products_to_distances(products: np.ndarray) -> np.ndarray:
    """Return the condensed squared distances for a symmetric matrix of inner products."""
    diagonal = products.diagonal()
    return squareform(diagonal + diagonal[:, None] - 2 * products, checks=False)
