"""Spiking populations and ridge fits whose true scores are known, for `coverage.py`."""

from typing import NamedTuple

import numpy as np

# Sessions sample from this many images, so that a true score is an exact mean over all of them.
POPULATION_IMAGE_COUNT = 20_000
FEATURE_COUNT = 80
SHARED_TUNING_COUNT = 3
REPEAT_COUNT = 4
FOLD_COUNT = 5
PENALTIES = np.logspace(-0.5, 3, 8)


class Condition(NamedTuple):
    """The statistics of a population.

    Attributes
    ----------
    mean_count
        The median neuron's mean spike count in a trial.
    log_rate_sd
        The standard deviation of a log rate over images. Larger values skew the counts.
    predictable_fraction
        The mean fraction of a log rate's variance that is linear in the features.
    shared_fraction
        The fraction of the tuning that neurons share. It also scales their common gain noise.
    """

    mean_count: float
    log_rate_sd: float
    predictable_fraction: float
    shared_fraction: float
    neuron_count: int = 30


CONDITIONS = {
    "high r2": Condition(8, 0.45, 0.85, 0.5),
    "low r2, sparse": Condition(0.6, 0.55, 0.5, 0.5),
    "shared": Condition(3, 0.4, 0.6, 0.9),
    "independent": Condition(3, 0.4, 0.6, 0),
    "untuned": Condition(3, 0.4, 0, 0.5),
}


class Session(NamedTuple):
    features: np.ndarray
    means: np.ndarray
    noise_variance: np.ndarray


class LinearModel(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray

    def predict(self, features):
        return features @ self.weights + self.bias


class Population:
    """Poisson neurons with log-normal rates, and a gain that all share on each trial."""

    def __init__(self, condition, rng):
        neuron_count = condition.neuron_count
        features = rng.normal(size=(POPULATION_IMAGE_COUNT, FEATURE_COUNT))
        features /= np.arange(1, FEATURE_COUNT + 1) ** 0.6
        self.features = features - features.mean(axis=0)
        hidden_features = rng.normal(size=features.shape)
        fractions = condition.predictable_fraction * rng.uniform(0.85, 1.15, neuron_count)
        log_rates = np.sqrt(fractions) * draw_tuning(features, condition, rng)
        log_rates += np.sqrt(1 - fractions) * draw_tuning(hidden_features, condition, rng)
        rates = np.exp(condition.log_rate_sd * log_rates)
        mean_counts = condition.mean_count * rng.lognormal(0, 0.5, neuron_count)
        self.rates = mean_counts * rates / rates.mean(axis=0)
        self.gain_variance = 1e-6 + 0.1 * condition.shared_fraction

        trial_variance = self.rates + self.gain_variance * self.rates**2
        self.signal_variance = self.rates.var(axis=0)
        self.total_variance = self.signal_variance + trial_variance.mean(axis=0) / REPEAT_COUNT
        self.feature_covariance = self.features.T @ self.features / POPULATION_IMAGE_COUNT
        self.cross_covariance = self.features.T @ self.rates / POPULATION_IMAGE_COUNT
        self.mean_counts = mean_counts

    def record_session(self, image_count, rng):
        indices = rng.integers(POPULATION_IMAGE_COUNT, size=image_count)
        gains = rng.gamma(1 / self.gain_variance, self.gain_variance, (REPEAT_COUNT, image_count))
        counts = rng.poisson(gains[..., None] * self.rates[indices])
        noise_variance = counts.var(axis=0, ddof=1) / REPEAT_COUNT
        return Session(self.features[indices], counts.mean(axis=0), noise_variance)

    def compute_true_scores(self, models):
        """Return each neuron's scores on all images, with predictions drawn from all `models`."""
        weights = np.array([model.weights for model in models])
        offsets = np.array([model.bias for model in models]) - self.mean_counts
        covariance = (weights * self.cross_covariance).sum(axis=1).mean(axis=0)
        variance = (weights * (self.feature_covariance @ weights)).sum(axis=1).mean(axis=0)
        explained = covariance * np.abs(covariance) / np.maximum(variance, 1e-30)
        error_reduction = 2 * covariance - variance - np.square(offsets).mean(axis=0)
        return {
            "r2": explained / self.total_variance,
            "explained_variance": error_reduction / self.total_variance,
            "r2_corrected": explained / self.signal_variance,
        }


def draw_tuning(features, condition, rng):
    """Return (n_images, n_neurons) standardised linear functions of `features`."""
    shared_weights = rng.normal(size=(FEATURE_COUNT, SHARED_TUNING_COUNT))
    loadings = rng.normal(1, 1, (SHARED_TUNING_COUNT, condition.neuron_count))
    shared_tuning = features @ shared_weights @ loadings
    private_tuning = features @ rng.normal(size=(FEATURE_COUNT, condition.neuron_count))
    tuning = np.sqrt(condition.shared_fraction) * shared_tuning / shared_tuning.std(axis=0)
    tuning += np.sqrt(1 - condition.shared_fraction) * private_tuning / private_tuning.std(axis=0)
    return tuning / tuning.std(axis=0)


def fit_ridge(features, responses):
    """Fit ridge regression, with each neuron's penalty chosen by generalised cross-validation."""
    feature_mean = features.mean(axis=0)
    response_mean = responses.mean(axis=0)
    centred_features = features - feature_mean
    eigenvalues, eigenvectors = np.linalg.eigh(centred_features.T @ centred_features)
    projections = eigenvectors.T @ (centred_features.T @ (responses - response_mean))
    inverses = 1 / (eigenvalues + PENALTIES[:, None])
    explained_power = (2 * inverses - eigenvalues * inverses**2) @ projections**2
    residual_power = len(responses) * responses.var(axis=0) - explained_power
    residual_degrees = len(responses) - 1 - inverses @ eigenvalues
    best_indices = np.argmin(residual_power / residual_degrees[:, None] ** 2, axis=0)
    weights = eigenvectors @ (inverses[best_indices].T * projections)
    return LinearModel(weights, response_mean - feature_mean @ weights)


def cross_validate(session):
    """Return the folds' models, the pooled predictions and their baselines, as a fit does."""
    folds = np.arange(len(session.means)) % FOLD_COUNT
    predicted, baseline = np.empty((2, *session.means.shape))
    models = []
    for fold in range(FOLD_COUNT):
        is_test = folds == fold
        models.append(fit_ridge(session.features[~is_test], session.means[~is_test]))
        session_predictions = models[-1].predict(session.features)
        predicted[is_test] = session_predictions[is_test]
        baseline[is_test] = session_predictions.mean(axis=0)
    return models, predicted, baseline
