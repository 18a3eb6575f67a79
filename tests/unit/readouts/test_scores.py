import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

from cortexfit.io.responses.recording import summarise_trials
from cortexfit.readouts import scores

MISSING_COUNT = 3


def create_predictions_with_missing_responses(seed):
    predicted, observed = np.random.default_rng(seed).normal(size=(2, 20, 1))
    observed[:MISSING_COUNT] = np.nan
    return predicted, observed


@pytest.fixture
def poisson_recording():
    """The true rates, trial means and noise variances of 200 neurons, with 2 to 5 repeats."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(4, 1, (300, 200))
    image_indices = np.repeat(np.arange(300), rng.integers(2, 6, 300))
    counts = rng.poisson(rates[image_indices]).astype(float)
    means, _, noise_variance = summarise_trials(counts, image_indices, 300)
    return rates, means, noise_variance


@given(seed=st.integers(0, 1000))
def test_r2_matches_scipy_on_recorded_images(seed):
    predicted, observed = create_predictions_with_missing_responses(seed)
    r = scipy.stats.pearsonr(predicted[MISSING_COUNT:, 0], observed[MISSING_COUNT:, 0]).statistic
    assert_allclose(scores.compute_r2(predicted, observed), r * abs(r))


@given(seed=st.integers(0, 1000))
def test_explained_variance_matches_scikit_learn_on_recorded_images(seed):
    predicted, observed = create_predictions_with_missing_responses(seed)
    expected = r2_score(observed[MISSING_COUNT:], predicted[MISSING_COUNT:])
    assert_allclose(scores.compute_explained_variance(predicted, observed), expected)


def test_corrected_r2_of_perfect_model_is_one(poisson_recording):
    rates, means, noise_variance = poisson_recording
    assert scores.compute_r2(rates, means).mean() < 0.8
    corrected_r2 = scores.compute_corrected_r2(rates, means, noise_variance)
    assert corrected_r2.mean() == pytest.approx(1, abs=0.01)


def test_corrected_r2_of_unrelated_model_is_zero(poisson_recording):
    rates, means, noise_variance = poisson_recording
    assert abs(scores.compute_corrected_r2(rates[::-1], means, noise_variance).mean()) < 0.005


def test_silent_and_unrecorded_neurons_do_not_affect_other_neurons():
    rng = np.random.default_rng(0)
    rates = rng.gamma(4, 1, (2000, 3))
    counts = rng.poisson(rates[..., None], (*rates.shape, 6)).astype(float)
    counts[rng.random(counts.shape) < 0.3] = np.nan
    counts[:, 1] = 0
    counts[:, 2] = np.nan
    trial_counts = counts.transpose(0, 2, 1).reshape(-1, 3)
    image_indices = np.repeat(np.arange(2000), 6)
    means, _, noise_variance = summarise_trials(trial_counts, image_indices, 2000)

    corrected_r2 = scores.compute_corrected_r2(rates, means, noise_variance)

    assert corrected_r2[0] == pytest.approx(1, abs=0.04)
    assert np.isnan(corrected_r2[1:]).all()
