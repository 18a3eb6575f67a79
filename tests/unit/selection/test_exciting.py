"""Exciting images of linear neurons, whose optimum within a contrast budget is their filter."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cortexfit.config.exciting_images import ExcitingImages
from cortexfit.selection.exciting import synthesise_exciting_images
from helpers.images import create_image

SIZE = 24
FILTERS = np.stack([create_image(seed, SIZE) for seed in range(10)]) - 128.0


def synthesise_images(neuron_indices, background=128, opacity=None, **options):
    weights = torch.tensor(FILTERS).float().permute(0, 3, 1, 2).flatten(1)
    return synthesise_exciting_images(
        lambda images: images.flatten(1) @ weights.T,
        neuron_indices,
        ExcitingImages(**options),
        background,
        torch.ones(SIZE, SIZE) if opacity is None else opacity,
        np.random.default_rng(0),
    )


def test_image_of_linear_neuron_is_its_filter_at_full_budget():
    neuron_indices = list(range(10))[::-1]
    images = synthesise_images(neuron_indices, contrast=0.1)
    for image, index in zip(images - 128.0, neuron_indices, strict=True):
        assert np.corrcoef(image.flat, FILTERS[index].flat)[0, 1] > 0.99
        assert np.sqrt(np.mean(image**2)) == pytest.approx(25.5, rel=0.03)


@settings(max_examples=10)
@given(st.floats(0.01, 1), st.lists(st.integers(0, 255), min_size=3, max_size=3, unique=True))
def test_image_stays_within_levels_and_contrast_budget(contrast, levels):
    lowest, background, highest = sorted(levels)
    [image] = synthesise_images(
        [0], background, contrast=contrast, levels=(lowest, highest), steps=5
    )
    assert lowest <= image.min() <= image.max() <= highest
    assert np.sqrt(np.mean((image - float(background)) ** 2)) <= 255 * contrast + 1e-3


def test_no_contrast_is_spent_outside_aperture():
    opacity = torch.zeros(SIZE, SIZE)
    opacity[:, : SIZE // 2] = 1
    [image] = synthesise_images([0], opacity=opacity, contrast=0.1)
    assert np.abs(image[:, SIZE // 2 + 2 :] - 128.0).max() <= 1
    assert image[:, : SIZE // 2].std() > 30
