"""The inputs of a GLM: grey levels, centred on 128 before any transform."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from cortexfit.config.stimuli import ImagePreprocessing, Transform
from cortexfit.features.sources import FeatureSource, Stimuli
from cortexfit.images.index import ImageIndex, write_image_index
from cortexfit.storage.workspace import Workspace
from helpers.images import create_image

GREY_IMAGE = create_image(0)[:, :, 0]
# The second image is the first at a higher mean. The third exceeds 255 once it is centred.
IMAGES = np.stack([GREY_IMAGE // 2, GREY_IMAGE // 2 + 90, np.where(GREY_IMAGE > 200, 250, 10)])


@pytest.fixture
def get_grey_levels(tmp_path):
    (tmp_path / "photos").mkdir()
    for index, image in enumerate(IMAGES.astype(np.uint8)):
        Image.fromarray(image).save(tmp_path / f"photos/{index}.png")
    workspace = Workspace(tmp_path / "cache", tmp_path)
    write_image_index(tmp_path / "photos", tmp_path / "index.npz", workspace)
    images = ImageIndex(tmp_path / "index.npz", workspace)
    source = FeatureSource(images, ImagePreprocessing(image_size=32, grey=True), None, None)

    def get_values(transform):
        stimuli = Stimuli(images.ids, Transform.model_validate(transform))
        return source.get_values(stimuli)[:][..., 0]

    return get_values


@pytest.mark.parametrize(
    "transform", ["normal", "greyscale", {"name": "gaudy_strong_edges", "percent": 0}], ids=str
)
def test_unchanged_images_are_centred_without_clipping(get_grey_levels, transform):
    expected = IMAGES - IMAGES.mean(axis=(1, 2), keepdims=True) + 128
    assert expected.max() > 300
    assert_allclose(get_grey_levels(transform), expected, atol=0.15)


@pytest.mark.parametrize(
    "transform",
    ["gaudy", "gaudy_channel", {"name": "gaudy_strong_edges", "percent": 100}],
    ids=str,
)
def test_gaudy_images_are_not_centred_again(get_grey_levels, transform):
    expected = np.where(IMAGES.mean(axis=(1, 2), keepdims=True) <= IMAGES, 255, 0)
    assert_array_equal(get_grey_levels(transform), expected)


def test_partial_transform_applies_to_centred_image(get_grey_levels):
    centred = np.rint(IMAGES[0] - IMAGES[0].mean() + 128)
    expected = np.where(centred < centred.mean(), 0, centred)

    dark_image, light_image, _ = get_grey_levels("gaudy_dark")

    assert_array_equal(dark_image, expected)
    assert_array_equal(light_image, expected)
