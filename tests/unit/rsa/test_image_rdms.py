"""The image RDMs, and the combined model's use of them."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from cortexfit.rsa import combination
from cortexfit.rsa.image_rdms import IMAGE_RDM_NAMES, IMAGE_SIZE, compute_image_rdms
from cortexfit.rsa.model_selection import Holdout, select_models
from helpers.rsa import create_rsa_dataset


def create_square(level, left=10):
    """Return one stimulus: a square of grey `level` on a background of 128."""
    images = np.full((1, IMAGE_SIZE, IMAGE_SIZE, 3), 128, np.uint8)
    images[:, 48:80, left : left + 32] = level
    return images


def compute_named_rdms(stimuli):
    rdms = compute_image_rdms(stimuli, background=128)
    return {
        name.removeprefix("image__"): rdm for name, rdm in zip(IMAGE_RDM_NAMES, rdms, strict=True)
    }


def test_edges_ignore_polarity_but_not_position():
    rdms = compute_named_rdms([create_square(228), create_square(28), create_square(228, left=80)])

    opposite_polarity, other_position, _ = rdms["fine_edges__correlation"]
    assert opposite_polarity < 1e-4
    assert other_position > 1
    assert_allclose(rdms["colour__correlation"][0], 4, atol=1e-4)  # a correlation of -1


def test_colour_energy_is_the_summed_difference_from_the_background():
    rdms = compute_named_rdms([create_square(level) for level in (138, 108, 168)])

    values_per_square = 3 * (32 / 8) ** 2
    assert_allclose(rdms["colour__whole_sum"] / values_per_square, [30, 50, 60], rtol=1e-5)
    assert_allclose(rdms["colour__whole_difference"] / values_per_square, [10, 30, 20], rtol=1e-5)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(stimulus_count=st.integers(4, 12), seed=st.integers(0, 1000))
def test_cell_regressor_removes_part_of_the_least_squares_main_effects(stimulus_count, seed):
    pairs = np.stack(np.triu_indices(stimulus_count, 1))
    rdm = np.random.default_rng(seed).random(pairs.shape[1], np.float32)
    design = np.eye(stimulus_count)[pairs].sum(axis=0)
    ranks = rankdata(rdm) - rankdata(rdm).mean()
    main_effects = design @ np.linalg.lstsq(design, ranks)[0]
    expected = ranks - combination.MAIN_EFFECT_SHRINKAGE * main_effects

    [actual] = combination.compute_cell_regressors(rdm[None])

    assert_allclose(actual, expected / np.linalg.norm(expected), atol=1e-5)


def test_combined_model_transfers_a_planted_effect_of_contrast_that_no_cell_has():
    def create_dataset(seed):
        contrasts = np.random.default_rng(seed).integers(1, 120, 40)
        rdms = compute_image_rdms([create_square(128 + each) for each in contrasts], 128)
        target = squareform(contrasts + contrasts[:, None], checks=False).astype(float)
        return replace(
            create_rsa_dataset(seed, cell_count=20),
            targets={"V1": np.stack([target] * 3)},
            image_ranks=combination.compute_standardised_ranks(rdms),
        )

    training, test = create_dataset(0), create_dataset(1)
    models = select_models(np.ones(20), np.arange(20), [training], "V1", Holdout())

    correlations = {
        name: np.corrcoef(
            model.compute_rdm(test.rdms[model.cells], test.image_ranks), test.targets["V1"][0]
        )[0, 1]
        for name, model in models.items()
    }
    assert correlations["combined"] > 0.95
    assert abs(correlations["top5"]) < 0.4
