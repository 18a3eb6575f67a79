"""Forecasts of a fit's mean r2 with more training images.

The curve is r2 = limit / (1 + (half_saturation / n) ** exponent). A few noisy points do not
determine its three parameters, so the forecast averages over all curves, weighted by how well they
fit. An exponent of 1 is a hyperbola, which saturates much earlier than recorded neurons do.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cortexfit.readouts.jackknife import compute_deviations, estimate_sampling_error
from cortexfit.statistics import LOWER_QUANTILE, UNDEFINED_ESTIMATE, UPPER_QUANTILE, Estimate

CURVE_COUNT = 50_000
# These three were chosen on the training and validation sessions of `benchmarks/forecast.py`.
EXPONENT_RANGE = (0.4, 0.9)
# The choice of n training images gives r2 the standard deviation TRAINING_NOISE * sqrt(r2 / n).
TRAINING_NOISE = 0.1
# The likelihood is Student's, so that points which fit no curve do not select an extreme one.
LIKELIHOOD_DEGREES_OF_FREEDOM = 10


class Forecast(NamedTuple):
    """The mean r2 at each of two training sizes, and the second minus the first."""

    first: Estimate
    second: Estimate
    gain: Estimate


@dataclass(frozen=True)
class CurveEnsemble:
    """Random learning curves, weighted by their likelihood. Arrays have a value for each curve.

    Attributes
    ----------
    last_count, measured_score
        The last measured point.
    last_scores
        Each curve's score at `last_count`.
    exponents, saturations
        Its exponent, and its last score as a fraction of its limit.
    """

    last_count: float
    measured_score: float
    last_scores: np.ndarray
    exponents: np.ndarray
    saturations: np.ndarray
    weights: np.ndarray

    def compute_scores(self, image_count: float) -> np.ndarray:
        """Return each curve's mean r2 at `image_count`, with shape (n_curves,)."""
        decay = (image_count / self.last_count) ** -self.exponents
        growth = 1 / (self.saturations + (1 - self.saturations) * decay)
        return self.last_scores + np.maximum(self.last_scores, 0) * (growth - 1)

    def estimate_score(self, image_count: float) -> Estimate:
        """Estimate the mean r2 of a model that is trained on `image_count` images."""
        return self._summarise_draws(*self._draw_scores(image_count, seed=1))

    def estimate_gain(self, first_count: float, second_count: float) -> Estimate:
        """Estimate the mean r2 with `second_count` images minus that with `first_count`."""
        first_value, first_draws = self._draw_scores(first_count, seed=1)
        second_value, second_draws = self._draw_scores(second_count, seed=2)
        return self._summarise_draws(second_value - first_value, second_draws - first_draws)

    def estimate_image_count(self, score: float) -> Estimate:
        """Estimate the images that reach `score`: the median, and infinite for a curve below it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            decay = (self.last_scores / score - self.saturations) / (1 - self.saturations)
            ratios = np.where(decay > 0, decay ** (-1 / self.exponents), np.inf)
        quantiles = self._compute_quantiles(ratios, [0.5, LOWER_QUANTILE, UPPER_QUANTILE])
        return Estimate(*(self.last_count * quantiles))

    def _draw_scores(self, image_count: float, seed: int) -> tuple[float, np.ndarray]:
        """The estimate continues the measured curve, and only the draws correct for its bias."""
        scores = self.compute_scores(image_count)
        gain = np.average(scores - self.last_scores, weights=self.weights)
        training_sd = np.sqrt(_compute_training_variance(scores, image_count))
        draws = np.random.default_rng(seed).normal(scores, training_sd)
        return min(self.measured_score + gain, 1), draws

    def _summarise_draws(self, value: float, draws: np.ndarray) -> Estimate:
        low, high = self._compute_quantiles(draws, [LOWER_QUANTILE, UPPER_QUANTILE])
        return Estimate.from_bounds(value, low, min(high, 1))

    def _compute_quantiles(self, values: np.ndarray, levels: list[float]) -> np.ndarray:
        return np.quantile(values, levels, weights=self.weights, method="inverted_cdf")


def forecast_scores(
    image_counts: np.ndarray, replicates: np.ndarray, target_counts: tuple[float, float]
) -> Forecast:
    """Forecast the mean r2 of models that are trained on `target_counts` images.

    The first two parameters are those of `fit_curves`. The 95% intervals allow for the test images,
    the training images and the curve's shape.
    """
    curves = fit_curves(image_counts, replicates)
    if curves is None:
        return Forecast(UNDEFINED_ESTIMATE, UNDEFINED_ESTIMATE, UNDEFINED_ESTIMATE)
    first, second = map(curves.estimate_score, target_counts)
    return Forecast(first, second, curves.estimate_gain(*target_counts))


def fit_curves(image_counts: np.ndarray, replicates: np.ndarray) -> CurveEnsemble | None:
    """Fit learning curves to measured scores. Returns None if the scores have no interval.

    Parameters
    ----------
    image_counts : array of shape (n_sizes,)
        The measured training sizes, in increasing order.
    replicates : array of shape (n_replicates, n_sizes)
        The output of `jackknife_mean_r2` at each size, on the same test images.
    """
    error = estimate_sampling_error(replicates)
    if not np.isfinite(error.half_width).all():
        return None
    rng = np.random.default_rng(0)
    scores = replicates[0] - error.bias
    deviations = compute_deviations(replicates)
    # Few test images estimate their own variance poorly. The critical value allows for that, and
    # the second factor for the variance of a correlation, which is proportional to 1 / (n - 3).
    covariance = deviations.T @ deviations * (error.critical_value[-1] / ndtri(UPPER_QUANTILE)) ** 2
    covariance *= len(deviations) / (len(deviations) - 3)
    upper_scores = np.maximum(scores, 0) + error.standard_error
    covariance += np.diag(_compute_training_variance(upper_scores, image_counts))

    # Each curve is drawn through a plausible value of the last point, with the skew of a square.
    last_errors = rng.normal(0, np.sqrt(covariance[-1, -1]), CURVE_COUNT)
    skew = np.square(last_errors) / (4 * max(upper_scores[-1], 1e-3))
    last_scores = np.minimum(scores[-1] - last_errors + skew, 1)
    curves = CurveEnsemble(
        last_count=image_counts[-1],
        measured_score=replicates[0, -1],
        last_scores=last_scores,
        exponents=rng.uniform(*EXPONENT_RANGE, CURVE_COUNT),
        saturations=rng.uniform(np.maximum(last_scores, 0), 1),  # a limit is at most 1
        weights=np.ones(CURVE_COUNT),
    )
    residuals = scores - np.column_stack([curves.compute_scores(count) for count in image_counts])
    return replace(curves, weights=_compute_likelihoods(residuals[:, :-1], last_errors, covariance))


def _compute_training_variance(scores: np.ndarray, image_counts: np.ndarray | float) -> np.ndarray:
    return TRAINING_NOISE**2 * np.maximum(scores, 1e-3) / image_counts


def _compute_likelihoods(
    residuals: np.ndarray, last_errors: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Return each curve's likelihood of the earlier points, given its error at the last point.

    `residuals` is (n_curves, n_sizes - 1), and `covariance` is that of all n_sizes points.
    """
    slopes = covariance[:-1, -1] / covariance[-1, -1]
    innovations = residuals - np.outer(last_errors, slopes)
    precision = np.linalg.inv(covariance[:-1, :-1] - np.outer(slopes, covariance[-1, :-1]))
    squared_distances = np.sum(innovations @ precision * innovations, axis=1)
    power = (LIKELIHOOD_DEGREES_OF_FREEDOM + len(slopes)) / 2
    return (1 + squared_distances / LIKELIHOOD_DEGREES_OF_FREEDOM) ** -power
