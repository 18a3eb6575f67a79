import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cortexfit.images.geometry import crop_image, flip_image
from helpers.images import create_image

QUADRANTS = np.kron(np.uint8([[10, 20], [30, 40]])[..., None], np.ones((8, 8, 3), np.uint8))


def test_flip_exchanges_left_and_right():
    assert flip_image(QUADRANTS)[::8, ::8, 0].tolist() == [[20, 10], [40, 30]]


@pytest.mark.parametrize(
    ("x", "y", "expected"), [(-1, 1, 10), (1, 1, 20), (-1, -1, 30), (1, -1, 40)]
)
def test_crop_enlarges_requested_corner(x, y, expected):
    assert_array_equal(crop_image(QUADRANTS, 0.5, x, y), np.full_like(QUADRANTS, expected))


def test_crop_of_full_size_is_identity():
    assert_array_equal(crop_image(create_image(0), 1, x=1), create_image(0))
