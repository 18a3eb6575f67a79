"""Sessions in which a response is to a directory of images."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cortexfit import InputError
from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.features.sources import FeatureSource, Stimuli
from helpers.fits import StagedFit
from helpers.images import write_images

NAMES = [f"category_{letter}" for letter in "abcdefghijkl"]
RESPONSES = np.random.default_rng(0).normal(size=(12, 3))


@pytest.fixture
def response_file(tmp_path):
    """Responses in the reverse order of the directories, which hold 1 to 3 images."""
    for index, name in enumerate(NAMES):
        write_images(tmp_path / "images" / name, 1 + index % 3, first_seed=10 * index)
    np.savez(tmp_path / "day.npz", betas=RESPONSES[::-1], conds=NAMES[::-1])
    return tmp_path / "day.npz"


def test_condition_is_joined_by_name_and_has_the_mean_features(tmp_path, response_file):
    session = StagedFit(tmp_path, response_file, conditions="directories").session
    source = FeatureSource(session.images, ImagePreprocessing(image_size=8), None, None)

    features = source.get_values(Stimuli(session.ids))[:]

    assert session.image_names == NAMES
    assert_allclose(session.means, RESPONSES)
    image_features = source.get_values(Stimuli(session.images.ids))[:].astype(float)
    for name, actual in zip(NAMES, features, strict=True):
        is_member = np.char.startswith(session.images.names, name)
        assert_allclose(actual, image_features[is_member].mean(axis=0), rtol=1e-3)


def test_directories_that_share_an_image_are_in_one_group(tmp_path, response_file):
    images = tmp_path / "images"
    shutil.copy(images / "category_c/image_3.png", images / "category_h/shared.png")
    shutil.copy(images / "category_h/image_2.png", images / "category_j/shared.png")
    recordings = StagedFit(tmp_path, response_file, conditions="directories").recordings
    assert recordings.groups["day"].tolist() == [0, 1, 2, 3, 4, 5, 6, 2, 8, 2, 10, 11]


def test_error_suggests_directories_as_conditions(tmp_path, response_file):
    with pytest.raises(InputError, match="12 directories, set `conditions: directories`"):
        StagedFit(tmp_path, response_file)
