import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

from cortexfit.rsa.model_selection import (
    Holdout,
    RsaDataset,
    assign_subject_ids,
    compute_training_scores,
    select_models,
)
from helpers.rsa import SUBJECT_COUNT, create_rsa_dataset


def compute_scores_and_weights(dataset, holdout):
    """Return the cells' training scores and the weights of the combined model."""
    [scores] = compute_training_scores(dataset, [holdout], "spearman")["V1"]
    families = np.arange(len(scores))
    models = select_models(scores, families, [dataset], "V1", holdout)
    return scores, models["combined"].weights


def test_selection_does_not_depend_on_held_out_data():
    dataset = create_rsa_dataset(0, cell_count=50)
    holdout = Holdout(repeat=0, fold=2, subject_group=1, subject_group_count=3)
    is_test_subject = holdout.get_test_subject_mask(np.arange(SUBJECT_COUNT))
    is_held_out = is_test_subject[:, None] | ~holdout.get_training_pair_mask(dataset)
    noise = np.random.default_rng(1).random(is_held_out.shape)
    modified_target = np.where(is_held_out, noise, dataset.targets["V1"])
    modified_dataset = RsaDataset(dataset.rdms, {"V1": modified_target}, dataset.folds)

    expected_scores, expected_weights = compute_scores_and_weights(dataset, holdout)
    scores, weights = compute_scores_and_weights(modified_dataset, holdout)

    assert_array_equal(scores, expected_scores)
    assert_array_equal(weights, expected_weights)


def test_training_scores_average_rho_over_time():
    rng = np.random.default_rng(0)
    rdms = rng.random((4, 45), np.float32)
    target = rdms[0] + rng.normal(size=(3, 5, 45)) * [[[0.1]], [[0.5]], [[2]]]
    dataset = RsaDataset(rdms, {"V1": target}, np.zeros((1, 10), int))
    [scores] = compute_training_scores(dataset, [Holdout()], "spearman")["V1"]
    rho = spearmanr(rdms, target.reshape(15, 45), axis=1).statistic[:4, 4:]
    rho = rho.reshape(4, 3, 5).mean(axis=2)
    expected = np.mean(rho * abs(rho), axis=1)
    assert_allclose(scores / scores[0], expected / expected[0], atol=1e-5)


def test_subject_is_held_out_of_every_dataset_whatever_its_index():
    names = {"first": ["al", "bo", "cy"], "second": ["cy", "di", "al"], "third": ["1", "2"]}
    subject_ids = assign_subject_ids(names)
    holdout = Holdout(subject_group=2, subject_group_count=3)
    assert holdout.get_test_subject_mask(subject_ids["first"]).tolist() == [False, False, True]
    assert holdout.get_test_subject_mask(subject_ids["second"]).tolist() == [True, False, False]
    assert subject_ids["third"].tolist() == [0, 1]
