import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from cortexfit.config.search import ValidationConfig
from cortexfit.rsa.heldout import HeldOutPrediction, score_predictions
from cortexfit.rsa.layer_comparison import compare_pairs, compare_with_best, select_layer_models
from helpers.time_courses import create_cell_rdms, create_noise_rdms

STIMULUS_COUNT = 30


def score_models(rdms, subject_rdms):
    prediction = HeldOutPrediction(rdms, np.arange(STIMULUS_COUNT), np.arange(len(subject_rdms)))
    validation = ValidationConfig(bootstraps=100)
    return score_predictions(
        subject_rdms, STIMULUS_COUNT, [prediction], "spearman", validation, seed=0
    ).models


def test_undefined_cell_is_selected_only_if_the_layer_has_no_other():
    scores = np.array([np.nan, -0.2, -0.1, np.nan])
    models = select_layer_models(scores, [np.arange(3), np.array([3])])
    assert [model.cells.tolist() for model in models] == [[2], [3]]


def test_pairs_have_differences_of_rho_and_holm_corrected_p_values():
    rng = np.random.default_rng(0)
    rdms = create_cell_rdms(rng, STIMULUS_COUNT)[[0, 1, 6, 7]]
    subject_rdms = create_noise_rdms(rng, 5, 1, STIMULUS_COUNT) + rdms[0]
    rdms[3] = np.nan
    models = score_models(rdms, subject_rdms)

    pairs = compare_pairs(models)

    rho = np.array([[spearmanr(rdm, each[0])[0] for each in subject_rdms] for rdm in rdms[:3]])
    assert_allclose(pairs.difference, (rho[[0, 0, 1]] - rho[[1, 2, 2]]).mean(axis=1), atol=1e-5)
    assert (pairs.p < 0.05).equals((pairs.low > 0) | (pairs.high < 0))
    ranked = pairs.sort_values("p")
    assert_allclose(ranked.p_corrected, np.maximum.accumulate(ranked.p * [3, 2, 1]).clip(upper=1))
    assert_allclose(compare_with_best(models), [1, *(2 * pairs.p[:2]).clip(upper=1), np.nan])


@pytest.mark.parametrize("subject_count", [1, 5])
def test_equally_good_models_differ_at_the_nominal_rate(subject_count):
    p_values = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        rdms = create_noise_rdms(rng, 2, 1, STIMULUS_COUNT, shared_weight=0)[:, 0]
        subject_rdms = create_noise_rdms(rng, subject_count, 1, STIMULUS_COUNT) + rdms.mean(axis=0)
        p_values.append(compare_pairs(score_models(rdms, subject_rdms)).p.item())
    assert 0.01 <= np.mean(np.array(p_values) < 0.05) <= 0.1


def test_identical_models_are_tied():
    rng = np.random.default_rng(0)
    rdms = create_cell_rdms(rng, STIMULUS_COUNT)[[0, 0]]
    models = score_models(rdms, create_noise_rdms(rng, 3, 1, STIMULUS_COUNT) + rdms[0])
    assert compare_with_best(models).tolist() == [1, 1]
