"""95% intervals of prediction scores, from their jackknife replicates over images.

An interval is for the score that the fitted model has on the whole population of images. After
cross-validation, it is for the pooled score of the folds' models. `benchmarks/coverage.py`
measures how often each interval contains that score.
"""

from typing import NamedTuple

import numpy as np

from cortexfit.readouts.jackknife import compute_deviations, estimate_sampling_error, remove_bias
from cortexfit.readouts.scores import MIN_SIGNAL_FRACTION, NoiseCorrection
from cortexfit.statistics import (
    UNDEFINED_ESTIMATE,
    Estimate,
    compute_fisher_z,
    compute_mean_r2_bounds,
    convert_fisher_z_to_r2,
)

# The constants of `CorrelationError`, fitted to simulated ridge regressions. Ratios are of a
# neuron's Fisher z to its standard error, and the bias is in standard errors.
HALF_EXCESS_VARIANCE_RATIO = 7.0
UNTUNED_BIAS = 0.5
HALF_BIAS_RATIO = 3.0

Bounds = tuple[np.ndarray, np.ndarray]


class CorrelationError(NamedTuple):
    """The error of each neuron's correlation, with the part that is due to cross-validation.

    The jackknife misses that part, as it does not refit the models. Each response is scored in one
    fold and trains the models of the others. If the predictions are all noise, that doubles the
    variance of their correlation with the responses, and biases it downwards. Both effects fade as
    the correlation exceeds its standard error.

    Attributes
    ----------
    fisher_z, unbiased_z : arrays of shape (n_neurons,)
        The Fisher transform of the correlation, before and after removing that bias.
    error_factor : array of shape (n_neurons,)
        Multiplies the jackknife's standard error of any score. It is 1 for a single split.
    standard_error, critical_value : arrays of shape (n_neurons,)
        Of `unbiased_z`, including `error_factor`.
    """

    fisher_z: np.ndarray
    unbiased_z: np.ndarray
    error_factor: np.ndarray
    standard_error: np.ndarray
    critical_value: np.ndarray

    def select_neurons(self, mask: np.ndarray) -> "CorrelationError":
        """Return the errors of the neurons for which the (n_neurons,) `mask` is true."""
        return CorrelationError(*(values[mask] for values in self))

    def compute_mean_r2_bias(self) -> float:
        """Return the bias that cross-validation gives the mean r2."""
        biases = convert_fisher_z_to_r2(self.fisher_z) - convert_fisher_z_to_r2(self.unbiased_z)
        return float(biases.mean())


def estimate_correlation_error(
    correlations: np.ndarray, is_cross_validated: bool
) -> CorrelationError:
    """Estimate the error from the (n_replicates, n_neurons) replicates of Pearson's r."""
    replicates = compute_fisher_z(correlations)
    fisher_z = replicates[0].copy()
    _, standard_error, critical_value = estimate_sampling_error(replicates)
    unbiased_z = fisher_z
    error_factor = np.ones_like(fisher_z)
    if is_cross_validated:
        ratio = np.maximum(fisher_z, 0) / np.maximum(standard_error, 1e-12)
        unbiased_z = fisher_z + UNTUNED_BIAS * standard_error / (1 + ratio / HALF_BIAS_RATIO)
        error_factor = np.sqrt(1 + 1 / (1 + ratio / HALF_EXCESS_VARIANCE_RATIO))
    return CorrelationError(
        fisher_z, unbiased_z, error_factor, error_factor * standard_error, critical_value
    )


def compute_r2_bounds(error: CorrelationError) -> Bounds:
    """Return each neuron's bounds of r2, which are symmetric on Fisher's scale."""
    half_width = error.critical_value * error.standard_error
    return (
        convert_fisher_z_to_r2(error.unbiased_z - half_width),
        convert_fisher_z_to_r2(error.unbiased_z + half_width),
    )


def compute_explained_variance_bounds(replicates: np.ndarray, error: CorrelationError) -> Bounds:
    """Return each neuron's bounds of 1 - SSE/SST, which are symmetric in log(SSE/SST)."""
    log_ratios = _compute_log_error_ratio(replicates)
    half_width = error.error_factor * estimate_sampling_error(log_ratios).half_width
    return -np.expm1(log_ratios[0] + half_width), -np.expm1(log_ratios[0] - half_width)


def compute_corrected_r2_bounds(
    correlations: np.ndarray, signal_fractions: np.ndarray, error: CorrelationError
) -> Bounds:
    """Return each neuron's bounds of the corrected r2, by Fieller's method.

    The correlation with the expected responses is the ratio of r to the signal's amplitude, which
    is the square root of its fraction. If the amplitude could be 0, the bounds are -1 and 1.

    Parameters
    ----------
    correlations, signal_fractions : arrays of shape (n_replicates, n_neurons)
    error : CorrelationError
    """
    correlation = np.tanh(error.unbiased_z)
    amplitude = np.sqrt(np.maximum(signal_fractions[0], MIN_SIGNAL_FRACTION))
    correlation_deviations = compute_deviations(correlations)
    amplitude_deviations = compute_deviations(signal_fractions) / (2 * amplitude)
    correlation_variance = np.square(correlation_deviations).sum(axis=0) * error.error_factor**2
    amplitude_variance = np.square(amplitude_deviations).sum(axis=0)
    covariance = (correlation_deviations * amplitude_deviations).sum(axis=0)

    # The bounds of the ratio are the roots of quadratic * x^2 - 2 * linear * x + constant.
    squared_critical_value = np.square(error.critical_value)
    quadratic = np.square(amplitude) - squared_critical_value * amplitude_variance
    linear = correlation * amplitude - squared_critical_value * covariance
    constant = np.square(correlation) - squared_critical_value * correlation_variance
    root = np.sqrt(np.maximum(np.square(linear) - quadratic * constant, 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        low = np.where(quadratic <= 0, -1, (linear - root) / quadratic).clip(-1, 1)
        high = np.where(quadratic <= 0, 1, (linear + root) / quadratic).clip(-1, 1)
    return low * np.abs(low), high * np.abs(high)


def summarise_mean_r2(replicates: np.ndarray, error: CorrelationError) -> Estimate:
    """Summarise the (n_replicates,) mean r2 of the neurons in `error`.

    The interval is corrected for the bias of r2, which does not average out over neurons.
    """
    mean_error = estimate_sampling_error(replicates)
    half_width = float(mean_error.half_width * error.error_factor.mean())
    low, high = compute_mean_r2_bounds(np.tanh(error.fisher_z), half_width)
    bias = mean_error.bias + error.compute_mean_r2_bias()
    return Estimate.from_bounds(replicates[0], low - bias, min(high - bias, 1))


def summarise_mean_explained_variance(replicates: np.ndarray, error: CorrelationError) -> Estimate:
    """Summarise the (n_replicates,) mean explained variance of the neurons in `error`."""
    log_ratios = _compute_log_error_ratio(replicates)
    mean_error = estimate_sampling_error(log_ratios)
    centre = log_ratios[0] - mean_error.bias
    half_width = mean_error.half_width * error.error_factor.mean()
    low, high = -np.expm1([centre + half_width, centre - half_width])
    return Estimate.from_bounds(replicates[0], low, high)


def summarise_pooled_corrected_r2(means: NoiseCorrection, error: CorrelationError) -> Estimate:
    """Estimate the mean corrected r2, weighting each neuron by its signal fraction.

    It is the ratio of the bias-corrected means of the two terms. Unlike the mean of the neurons'
    ratios, it needs no selection of reliable neurons, which would bias it.

    Parameters
    ----------
    means : NoiseCorrection
        The (n_replicates,) mean of each term over the neurons in `error`.
    error : CorrelationError

    Returns
    -------
    Estimate
        NaN if the mean signal fraction is at most MIN_SIGNAL_FRACTION, and could be 0.
    """
    means = NoiseCorrection(*map(remove_bias, means))
    signal_fraction = means.signal_fraction[0]
    signal_half_width = estimate_sampling_error(means.signal_fraction).half_width
    if not signal_fraction > np.fmin(MIN_SIGNAL_FRACTION, signal_half_width):
        return UNDEFINED_ESTIMATE
    with np.errstate(divide="ignore", invalid="ignore"):
        replicates = means.explained_fraction / means.signal_fraction
        mean_error = estimate_sampling_error(replicates)
    centre = replicates[0] - mean_error.bias - error.compute_mean_r2_bias() / signal_fraction
    half_width = mean_error.half_width * error.error_factor.mean()
    return Estimate.from_bounds(replicates[0], centre - half_width, centre + half_width)


def _compute_log_error_ratio(explained_variance: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(1 - explained_variance, 1e-12))
