import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cortexfit.images import controls
from cortexfit.images.transforms import make_gaudy
from helpers.images import create_image

IMAGES = st.integers(0, 1000).map(create_image)


@pytest.mark.parametrize(
    "transform", [controls.make_gaudy_strong_edges, controls.make_gaudy_weak_edges]
)
@given(image=IMAGES)
def test_edge_transform_is_identity_at_0_percent_and_gaudy_at_100(transform, image):
    assert_array_equal(transform(image, 0), image)
    assert_array_equal(transform(image, 100), make_gaudy(image))


@given(IMAGES)
def test_strong_and_weak_edges_are_complementary(image):
    strong = controls.make_gaudy_strong_edges(image, 30)
    weak = controls.make_gaudy_weak_edges(image, 70)
    assert_array_equal(np.where(strong == image, weak, strong), make_gaudy(image))


@given(IMAGES)
def test_smoothed_with_zero_sigma_equals_gaudy(image):
    assert_array_equal(controls.make_gaudy_smoothed(image, 0), make_gaudy(image))


@given(IMAGES)
def test_dark_and_light_change_only_their_side_of_the_mean(image):
    is_dark = image < image.mean()
    assert_array_equal(controls.make_gaudy_dark(image), np.where(is_dark, 0, image))
    assert_array_equal(controls.make_gaudy_light(image), np.where(is_dark, image, 255))


def test_strong_edges_selects_columns_at_step_edge():
    image = np.full((20, 20, 3), 100, np.uint8)
    image[:, 10:] = 150
    is_changed_column = (controls.make_gaudy_strong_edges(image, 10) != image).any(axis=(0, 2))
    assert np.flatnonzero(is_changed_column).tolist() == [9, 10]
