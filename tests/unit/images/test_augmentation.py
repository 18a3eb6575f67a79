import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from torchvision import tv_tensors

from cortexfit import Gaudy, gaudy
from helpers.images import create_image

IMAGES = st.integers(0, 1000).map(create_image)


@given(IMAGES)
def test_pil_image_matches_numpy_transform(image):
    assert_array_equal(Gaudy()(Image.fromarray(image)), gaudy(image))


@given(IMAGES)
def test_float_batch_is_thresholded_per_image(image):
    tensor = torch.tensor(image).permute(2, 0, 1)
    batch = torch.stack([tensor, tensor // 2]) / 255
    assert_array_equal(Gaudy()(batch)[0].permute(1, 2, 0) * 255, gaudy(image))


@given(IMAGES)
def test_tv_image_is_transformed_and_mask_is_unchanged(image):
    tensor = torch.tensor(image).permute(2, 0, 1)
    transformed, mask = Gaudy()(tv_tensors.Image(tensor), tv_tensors.Mask(tensor))
    assert_array_equal(transformed.permute(1, 2, 0), gaudy(image))
    assert_array_equal(mask, tensor)
