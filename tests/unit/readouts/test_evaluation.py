import numpy as np
import pytest
from numpy.testing import assert_allclose

from cortexfit.readouts import scores
from cortexfit.readouts.evaluation import evaluate_predictions, jackknife_mean_r2


def simulate_session(seed, image_count=100, neuron_count=50, trial_noise=2):
    """Return predictions of 75% of the signal, and the mean and noise variance of 4 repeats."""
    rng = np.random.default_rng(seed)
    predicted = rng.normal(0, 0.75**0.5, (image_count, neuron_count))
    trials = rng.normal(rng.normal(predicted, 0.5), trial_noise, (4, *predicted.shape))
    return predicted, trials.mean(axis=0), trials.var(axis=0, ddof=1) / 4


def test_baseline_removes_negative_bias_of_fold_means():
    observed = np.random.default_rng(0).normal(size=(50, 200))
    noise_variance = np.zeros_like(observed)
    folds = np.arange(50) % 5
    baseline = np.stack([observed[folds != fold].mean(axis=0) for fold in folds])
    predicted = baseline + np.random.default_rng(1).normal(0, 0.01, observed.shape)

    _, biased_scores = evaluate_predictions(predicted, observed, noise_variance)
    _, unbiased_scores = evaluate_predictions(predicted, observed, noise_variance, baseline)

    assert biased_scores["r2"] < -0.05
    assert abs(unbiased_scores["r2"]) < 0.01


@pytest.mark.parametrize(("name", "truth"), [("r2", 0.375), ("r2_corrected", 0.75)])
def test_interval_of_mean_contains_truth_and_estimate(name, truth):
    covered_count = 0
    for seed in range(30):
        _, means = evaluate_predictions(*simulate_session(seed, 50, 200), 0)
        assert means[f"{name}_low"] <= means[name] <= means[f"{name}_high"]
        covered_count += means[f"{name}_low"] < truth < means[f"{name}_high"]
    assert covered_count >= 26


@pytest.mark.parametrize("invalid_value", [np.nan, np.inf])
def test_neuron_with_invalid_prediction_is_not_scored(invalid_value):
    predicted, observed, noise_variance = simulate_session(0, neuron_count=3)
    predicted[:, 0] = invalid_value
    predicted[5, 1] = invalid_value

    table, means = evaluate_predictions(predicted, observed, noise_variance, 0)

    assert table.filter(regex="r2|variance")[:2].isna().all(axis=None)
    assert table.note[:2].str.contains("NaN or infinite").all()
    assert means["r2"] == pytest.approx(table.r2[2])


def test_mean_corrected_r2_includes_unreliable_neurons():
    table, means = evaluate_predictions(*simulate_session(0, 50, 12_000, trial_noise=5), 0)
    assert table.r2_corrected.isna().mean() > 0.2
    assert means["r2_corrected"] == pytest.approx(0.75, abs=0.05)
    assert means["neurons_with_repeats"] == 12_000


def test_replicates_equal_scores_without_each_group():
    predicted, observed, _ = simulate_session(0, 12, 3)
    observed[:3, 0] = np.nan
    groups = np.arange(12) % 5
    masks = [groups != omitted_group for omitted_group in range(-1, 5)]
    expected = [scores.compute_r2(predicted[mask], observed[mask]).mean() for mask in masks]
    assert_allclose(jackknife_mean_r2(predicted, observed, groups), expected)


def test_copies_of_images_in_one_group_leave_r2_intervals_unchanged():
    arrays = simulate_session(0, 30, 4)
    expected, _ = evaluate_predictions(*arrays)
    copies = [np.tile(array, (3, 1)) for array in arrays]
    actual, _ = evaluate_predictions(*copies, groups=np.tile(np.arange(30), 3))
    assert_allclose(actual[["r2_low", "r2_high"]], expected[["r2_low", "r2_high"]])


def test_scores_do_not_depend_on_batch_size(monkeypatch):
    predicted, observed, noise_variance = simulate_session(0, 30, 7)
    observed[:, 2] = 0
    observed[1:, 3] = 0
    noise_variance[:, 2:4] = 0
    expected_table, expected_means = evaluate_predictions(predicted, observed, noise_variance)
    monkeypatch.setattr("cortexfit.statistics.BATCH_VALUES", 60)
    table, means = evaluate_predictions(predicted, observed, noise_variance)
    assert_allclose(table.drop(columns="note"), expected_table.drop(columns="note"))
    assert means == pytest.approx(expected_means)
    assert np.isfinite(list(means.values())).all()


def test_three_images_give_scores_without_intervals():
    table, means = evaluate_predictions(*simulate_session(0, 3, 2))
    assert table.r2.notna().all()
    assert table.r2_low.isna().all()
    assert np.isnan(means["r2_high"])
