import numpy as np
import pytest
from scipy.stats import spearmanr

from cortexfit import InputError
from cortexfit.config.search import ValidationConfig
from cortexfit.rsa.combination import create_mean_model, rank_cells
from cortexfit.rsa.heldout import (
    HeldOutPrediction,
    cross_validate,
    evaluate_held_out,
    predict_folds,
    score_predictions,
)
from helpers.rsa import create_rsa_dataset


def run_cross_validation(dataset):
    """Return the result row of each model, by model name."""
    validation = ValidationConfig(repeats=1, subject_folds=2, bootstraps=200)
    families = np.arange(len(dataset.rdms))
    rows = cross_validate({"set": dataset}, families, "spearman", validation, seed=0)
    return {row["model"]: row for row in rows}


def score_best_cell(dataset):
    """Return the cross-validated result columns of the best cell, without fitting other models."""
    validation = ValidationConfig(repeats=1, subject_folds=1, bootstraps=200)
    [(_, _, predictions)] = predict_folds(
        {"set": dataset},
        lambda scores, *_: [create_mean_model(rank_cells(scores)[:1])],
        "spearman",
        validation,
    )
    scores = score_predictions(
        dataset.targets["V1"], dataset.stimulus_count, predictions, "spearman", validation, seed=0
    )
    return scores.describe_model(0)


def test_shuffled_labels_give_zero_score_and_nominal_false_positive_rate():
    rows = [
        score_best_cell(create_rsa_dataset(seed, cell_count=100, stimulus_count=30, shuffle=True))
        for seed in range(100)
    ]
    p_values = np.array([row["p"] for row in rows])
    assert abs(np.mean([row["score"] for row in rows])) < 0.01
    assert (p_values < 0.05).sum() <= 5
    assert (p_values < 0.25).sum() >= 5


def test_combined_model_scores_highest_when_target_averages_many_cells():
    dataset = create_rsa_dataset(0, cell_count=60, stimulus_count=60, true_cells=range(12))
    rows = run_cross_validation(dataset)
    assert rows["combined"]["score"] > rows["top5"]["score"] > rows["best"]["score"] > 0
    assert rows["combined"]["low"] > 0
    assert rows["combined"]["p"] < 0.01


def test_held_out_rho_is_averaged_over_time_before_it_is_squared():
    rng = np.random.default_rng(0)
    model = rng.random(45)
    target = model + rng.normal(size=(3, 4, 45))
    prediction = HeldOutPrediction(np.float32([model] * 3), np.arange(10), np.arange(3))
    validation = ValidationConfig(bootstraps=100)
    row = next(evaluate_held_out(target, 10, [prediction], "spearman", validation, seed=0))

    def correlate(rdm):
        return np.mean([[spearmanr(rdm, frame).statistic for frame in rdms] for rdms in target], 1)

    rho = correlate(model)
    ceiling = np.mean(correlate(target.mean(axis=(0, 1))) ** 2)
    assert row["rho"] == pytest.approx(rho.mean(), abs=1e-5)
    assert row["score"] == pytest.approx(np.mean(rho * abs(rho)) / ceiling, abs=1e-5)


def test_too_few_stimuli_are_rejected_with_the_minimum():
    with pytest.raises(InputError, match=r"has 5 stimuli.*at least 8"):
        run_cross_validation(create_rsa_dataset(0, cell_count=10, stimulus_count=5))
