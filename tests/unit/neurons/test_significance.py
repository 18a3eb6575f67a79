"""The p-value of a held-out correlation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import pearsonr
from sklearn.linear_model import Ridge

from cortexfit.neurons.significance import compute_p_values
from cortexfit.readouts.evaluation import evaluate_predictions


def cross_validate_ridge(features, responses, fold_count=5):
    """Return each image's held-out prediction, less its model's mean prediction."""
    tuning = np.empty_like(responses)
    for fold in range(fold_count):
        is_test = np.arange(len(features)) % fold_count == fold
        model = Ridge(alpha=len(features)).fit(features[~is_test], responses[~is_test])
        predicted = model.predict(features)
        tuning[is_test] = (predicted - predicted.mean(axis=0))[is_test]
    return tuning


@pytest.mark.parametrize(("image_count", "feature_count"), [(60, 30), (200, 10), (200, 300)])
@pytest.mark.parametrize("rate", [0.3, 10])
def test_untuned_neurons_are_significant_at_the_nominal_rate(image_count, feature_count, rate):
    rng = np.random.default_rng(0)
    responses = rng.poisson(rate, (image_count, 4000)).astype(float)
    tuning = cross_validate_ridge(rng.normal(size=(image_count, feature_count)), responses)

    p_values = compute_p_values(tuning, responses, np.arange(image_count), True)

    assert 0.02 < np.mean(p_values < 0.05) < 0.07
    assert np.mean(p_values < 0.01) < 0.018


def test_single_split_agrees_with_scipy_and_with_the_interval():
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=(1000, 100))
    observed = 0.05 * predicted + rng.normal(size=predicted.shape)

    p_values = compute_p_values(predicted, observed, np.arange(1000), False)

    expected = pearsonr(predicted, observed, alternative="greater").pvalue
    assert_allclose(p_values, expected, atol=0.03)
    table, _ = evaluate_predictions(predicted, observed, np.full_like(observed, np.nan))
    assert_array_equal(p_values < 0.025, table.r2_low > 0)


def test_silent_neuron_has_no_p_value_and_constant_prediction_is_not_significant():
    values = np.column_stack([np.arange(20.0), np.zeros(20)])
    silent, unpredicted = compute_p_values(values, values[:, ::-1], np.arange(20), True)
    assert np.isnan(silent)
    assert unpredicted == 0.5
