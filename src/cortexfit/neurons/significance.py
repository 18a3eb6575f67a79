"""The test of whether held-out predictions correlate with a neuron's responses."""

import numpy as np
from scipy.special import stdtr, stdtridf

from cortexfit.readouts.jackknife import MIN_GROUP_COUNT, Jackknife, estimate_sampling_error
from cortexfit.readouts.scores import Moments
from cortexfit.statistics import UPPER_QUANTILE, compute_fisher_z


def compute_p_values(
    predicted: np.ndarray, observed: np.ndarray, groups: np.ndarray, is_cross_validated: bool
) -> np.ndarray:
    """Return each neuron's one-sided p-value for a held-out correlation above 0.

    It is a t-test of Fisher's z, with the jackknife's standard error. In cross-validation, each
    response is scored in one fold and trains the others, which at most doubles the variance of an
    untuned neuron's z. A permutation of the predictions would miss that.

    Parameters
    ----------
    predicted, observed : arrays of shape (n_images, n_neurons)
        The predictions have their fold's baseline subtracted.
    groups, is_cross_validated
        As for `evaluate_predictions`.

    Returns
    -------
    array of shape (n_neurons,)
        NaN for a neuron whose r2 has no interval.
    """
    correlations = Moments(predicted, observed, Jackknife(groups).sum_images).compute_correlation()
    replicates = compute_fisher_z(correlations)
    error = estimate_sampling_error(replicates)
    standard_error = error.standard_error * np.sqrt(2 if is_cross_validated else 1)
    degrees_of_freedom = stdtridf(UPPER_QUANTILE, error.critical_value)
    t_values = replicates[0] / np.maximum(standard_error, 1e-12)
    has_interval = np.isfinite(observed).sum(axis=0) >= MIN_GROUP_COUNT
    return np.where(has_interval, stdtr(degrees_of_freedom, -t_values), np.nan)
