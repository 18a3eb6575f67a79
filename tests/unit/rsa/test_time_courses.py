from itertools import product

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata, spearmanr, zscore

from cortexfit.rsa.clusters import find_clusters
from cortexfit.rsa.similarity import compute_noise_ceilings
from helpers.time_courses import (
    LAYER_CELLS,
    compute_time_courses,
    create_cell_rdms,
    create_noise_rdms,
    create_peak,
)


def test_planted_peaks_are_found_at_their_times_and_layers():
    rng = np.random.default_rng(0)
    cell_rdms = create_cell_rdms(rng, 60)
    peak_by_layer = {0: 10, 3: 28}
    subject_rdms = create_noise_rdms(rng, 6, 40, 60, shared_weight=0)
    for layer, peak_index in peak_by_layer.items():
        subject_rdms += 0.7 * create_peak(40, peak_index, cell_rdms[LAYER_CELLS[layer, 2]])

    courses, _ = compute_time_courses(cell_rdms, subject_rdms, bootstraps=200)

    rho = courses.rho.mean(axis=2)
    is_significant = courses.p_values < 0.05
    for layer, peak_index in peak_by_layer.items():
        assert abs(rho[layer].argmax() - peak_index) <= 1
        assert rho[:4, peak_index].argmax() == layer
        assert is_significant[[layer, 4, 5], peak_index].all()
        assert np.abs(np.flatnonzero(is_significant[layer]) - peak_index).max() <= 6
    assert not is_significant[[1, 2]].any()


def test_scores_equal_a_direct_cross_validation():
    rng = np.random.default_rng(1)
    cell_rdms = create_cell_rdms(rng, 18)
    subject_rdms = create_noise_rdms(rng, 4, 3, 18) + cell_rdms[3]
    options = {"stimulus_folds": 3, "subject_folds": 2, "repeats": 2, "bootstraps": 100}

    courses, folds = compute_time_courses(cell_rdms, subject_rdms, **options)

    expected = np.zeros((6, 3, 4))
    subject_ranks = zscore(rankdata(subject_rdms, axis=2), axis=2)
    for repeat_folds, fold, time, group in product(folds, range(3), range(3), range(2)):
        is_held_out = (repeat_folds == fold)[np.stack(np.triu_indices(18, 1))]
        training, test = ~is_held_out.any(axis=0), is_held_out.all(axis=0)
        mean_ranks = subject_ranks[1 - group :: 2, time].mean(axis=0)
        scores = np.corrcoef(mean_ranks[training], rankdata(cell_rdms, axis=1)[:, training])[0, 1:]
        models = [cell_rdms[cells[scores[cells].argmax()]] for cells in LAYER_CELLS]
        models += [cell_rdms[scores.argmax()], cell_rdms[scores.argsort()[-5:]].mean(axis=0)]
        for (curve, model), subject in product(enumerate(models), (group, group + 2)):
            rho = spearmanr(model[test], subject_rdms[subject, time, test]).statistic
            expected[curve, time, subject] += rho / 6
    assert_allclose(courses.rho, expected, atol=1e-5)


def test_ceilings_equal_those_of_each_time_point_alone():
    rng = np.random.default_rng(0)
    subject_rdms = 1e-26 * create_noise_rdms(rng, 4, 3, 20)

    courses, _ = compute_time_courses(create_cell_rdms(rng, 20), subject_rdms, bootstraps=100)

    expected = [compute_noise_ceilings(subject_rdms[:, [time]]) for time in range(3)]
    assert_allclose(np.c_[courses.lower_ceilings, courses.upper_ceilings], expected, atol=1e-4)


def test_noise_has_no_score_and_rarely_a_significant_cluster():
    p_values = []
    mean_rho = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        courses, _ = compute_time_courses(
            create_cell_rdms(rng, 24),
            create_noise_rdms(rng, 3, 12, 24),
            seed,
            repeats=1,
            bootstraps=100,
        )
        p_values.append(courses.p_values.min())
        mean_rho.append(courses.rho.mean())
    assert np.mean(np.array(p_values) < 0.05) <= 0.05
    assert abs(np.mean(mean_rho)) < 0.02


def test_undefined_cells_missing_stimuli_and_constant_times_are_skipped():
    rng = np.random.default_rng(2)
    cell_rdms = create_cell_rdms(rng, 40)
    subject_rdms = np.tile(cell_rdms[7], (3, 5, 1)).astype(float)
    cell_rdms[LAYER_CELLS[0]] = np.nan
    cell_rdms[6] = np.nan
    subject_rdms[:, :, :39] = np.nan  # All pairs of the first stimulus.
    subject_rdms[1, :, 100:150] = np.nan
    subject_rdms[:, 0] *= 0

    courses, _ = compute_time_courses(cell_rdms, subject_rdms, repeats=1, bootstraps=100)

    assert np.isnan(courses.rho[0]).all()
    assert np.isnan(courses.rho[:, 0]).all()
    assert_allclose(courses.rho[[1, 4], 1:], 1, atol=0.01)
    assert_array_equal(courses.p_values[[0, 1]] < 0.05, [[False] * 5, [False] + [True] * 4])


def test_cluster_mass_is_compared_with_the_largest_of_any_curve():
    z_scores = np.zeros((6, 2, 4))
    z_scores[:, 0, 0] = [2, 3, 0, 1, 2, 0]
    z_scores[:2, 1, 1] = 2
    z_scores[::2, 0, 2] = 3

    clusters, p_values = find_clusters(z_scores)

    assert_array_equal(clusters, [[1, 1, 0, 0, 2, 0], [0] * 6])
    assert_allclose(p_values, [[1 / 4, 1 / 4, 1, 1, 3 / 4, 1], [1] * 6])
