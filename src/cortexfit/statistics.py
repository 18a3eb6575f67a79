"""Point estimates with 95% confidence intervals, and related statistics."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

LOWER_QUANTILE = 0.025
UPPER_QUANTILE = 0.975
# Correlations are clipped to this magnitude, so that their Fisher transform is finite.
MAX_CORRELATION = 1 - 1e-12
# Statistics of many neurons are computed in batches of about this many values.
BATCH_VALUES = 100_000
PERMUTATION_COUNT = 10_000


class Estimate(NamedTuple):
    """A point estimate and the bounds of its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_bounds(cls, value: ArrayLike, low: ArrayLike, high: ArrayLike) -> Self:
        """Create an estimate from scalars, extending the interval if it excludes `value`."""
        return cls(*map(float, (np.asarray(value), *extend_bounds(value, low, high))))

    def to_columns(self, name: str) -> dict[str, float]:
        """Return the result-table columns `name`, `name_low` and `name_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


UNDEFINED_ESTIMATE = Estimate(np.nan, np.nan, np.nan)


def extend_bounds(
    value: ArrayLike, low: ArrayLike, high: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Extend bounds to contain `value`, which a correction for bias can leave outside them."""
    return np.minimum(low, value), np.maximum(high, value)


def compute_critical_value(degrees_of_freedom: ArrayLike) -> np.ndarray:
    """Return the half-width of Student's 95% interval, in standard errors."""
    return stdtrit(degrees_of_freedom, UPPER_QUANTILE)


def compute_welch_half_width(variances: ArrayLike, degrees_of_freedom: ArrayLike) -> float:
    """Return the half-width of the 95% interval of a sum of independent errors.

    Parameters
    ----------
    variances, degrees_of_freedom : arrays of shape (n_errors,)
        The estimated variance of each error, and the degrees of freedom of that estimate.
    """
    variance = np.sum(variances)
    if variance == 0:
        return 0.0
    pooled_degrees = _pool_degrees_of_freedom(variances, degrees_of_freedom)
    return float(compute_critical_value(pooled_degrees) * np.sqrt(variance))


def compute_welch_p(value: float, variances: ArrayLike, degrees_of_freedom: ArrayLike) -> float:
    """Return the two-sided p-value of `value` for the interval of `compute_welch_half_width`."""
    variance = np.sum(variances)
    if variance == 0:
        return float(value == 0)
    pooled_degrees = _pool_degrees_of_freedom(variances, degrees_of_freedom)
    return float(2 * stdtr(pooled_degrees, -abs(value) / np.sqrt(variance)))


def _pool_degrees_of_freedom(variances: ArrayLike, degrees_of_freedom: ArrayLike) -> float:
    """Return the Welch-Satterthwaite degrees of freedom of the sum of `variances`."""
    return 1 / np.sum(np.square(np.divide(variances, np.sum(variances))) / degrees_of_freedom)


def compute_fisher_z(correlations: np.ndarray) -> np.ndarray:
    """Return Fisher's transform, on whose scale the error of a correlation is nearly normal."""
    return np.arctanh(np.clip(correlations, -MAX_CORRELATION, MAX_CORRELATION))


def convert_fisher_z_to_r2(fisher_z: np.ndarray) -> np.ndarray:
    """Return r * |r| for the correlations whose Fisher transform is `fisher_z`."""
    correlations = np.tanh(fisher_z)
    return correlations * np.abs(correlations)


def compute_mean_r2_bounds(correlations: np.ndarray, half_width: float) -> tuple[float, float]:
    """Return the bounds of the mean of r * |r|, given the half-width of its symmetric interval.

    All `correlations` are moved by one distance on Fisher's scale, which changes the mean by
    `half_width` to first order. The bounds thereby follow the skew of a squared correlation.
    """
    slope = np.mean(2 * np.abs(correlations) * (1 - np.square(correlations)))
    distance = half_width / np.maximum(slope, 1e-12)
    fisher_z = compute_fisher_z(correlations)
    low = convert_fisher_z_to_r2(fisher_z - distance).mean()
    high = convert_fisher_z_to_r2(fisher_z + distance).mean()
    return float(low), float(high)


def compute_mean_interval(samples: ArrayLike) -> Estimate:
    """Return the mean of independent `samples` with its Student's t interval.

    The bounds are NaN for a single sample.
    """
    values = np.asarray(samples, float)
    mean = float(values.mean())
    sample_count = len(values)
    if sample_count < 2:
        return Estimate(mean, np.nan, np.nan)
    critical_value = compute_critical_value(sample_count - 1)
    half_width = float(critical_value * values.std(ddof=1) / np.sqrt(sample_count))
    return Estimate(mean, mean - half_width, mean + half_width)


def compute_percentile_interval(value: float, bootstrap_values: ArrayLike) -> Estimate:
    """Return `value` with the central 95% of `bootstrap_values`, ignoring NaN."""
    values = np.asarray(bootstrap_values, float)
    if np.isnan(values).all():
        return Estimate(float(value), np.nan, np.nan)
    low = np.nanquantile(values, LOWER_QUANTILE, method="lower")
    high = np.nanquantile(values, UPPER_QUANTILE, method="higher")
    return Estimate.from_bounds(value, low, high)


def compute_nan_mean(values: np.ndarray, axis: int) -> np.ndarray:
    """Average over `axis`, ignoring NaN. An all-NaN slice gives NaN without a warning."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / np.isfinite(values).sum(axis)


def iterate_column_batches(array: np.ndarray) -> Iterator[slice]:
    """Divide the columns of a 2-D array into batches, to bound the memory of temporary arrays."""
    batch_size = max(1, BATCH_VALUES // max(1, len(array)))
    for start in range(0, array.shape[1], batch_size):
        yield slice(start, start + batch_size)


def compute_sign_flip_p(differences: ArrayLike) -> float:
    """Return the two-sided permutation p-value for a zero mean of paired `differences`."""
    from scipy.stats import permutation_test  # slow to import

    values = np.asarray(differences, float)
    if len(values) < 2:
        return 1.0
    result = permutation_test(
        [values],
        np.mean,
        permutation_type="samples",
        n_resamples=PERMUTATION_COUNT,
        batch=500,
        rng=0,
    )
    return float(result.pvalue)
