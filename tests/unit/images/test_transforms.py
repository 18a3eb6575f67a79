import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from cortexfit import gaudy
from cortexfit.images.transforms import make_gaudy_by_channel, make_gaudy_by_median

IMAGE = np.array([[[0, 100, 200], [10, 110, 210], [11, 111, 250]]], np.uint8)


@given(arrays(np.uint8, (5, 4, 3)))
def test_gaudy_matches_integer_arithmetic(image):
    is_at_least_mean = image.astype(int) * image.size >= image.sum(dtype=int)
    assert_array_equal(gaudy(image), np.where(is_at_least_mean, 255, 0))


def test_gaudy_by_channel_thresholds_at_each_channel_mean():
    assert (make_gaudy_by_channel(IMAGE) // 255).tolist() == [[[0, 0, 0], [1, 1, 0], [1, 1, 1]]]


def test_gaudy_by_median_thresholds_at_median():
    assert (make_gaudy_by_median(IMAGE) // 255).tolist() == [[[0, 0, 1], [0, 1, 1], [0, 1, 1]]]
