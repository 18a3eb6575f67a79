"""The generator learns to invert features, for any size of feature map."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from cortexfit.device import DeviceConfig
from cortexfit.readouts.base import set_torch_seed
from cortexfit.selection.generator import Generator, train_generator_network


def extract_block_means(images):
    return functional.avg_pool2d(images, 8).permute(0, 2, 3, 1)


@pytest.mark.parametrize(("map_size", "image_size"), [(1, 8), (3, 112), (7, 112), (14, 20)])
def test_images_have_the_requested_size(map_size, image_size):
    shape = (map_size, map_size, 5)
    images = Generator(shape, image_size, width=16)(torch.zeros(2, *shape))
    assert images.shape == (2, 3, image_size, image_size)


def test_held_out_images_are_reconstructed():
    colours = np.random.default_rng(0).integers(0, 256, (120, 2, 2, 3), np.uint8)
    pixels = colours.repeat(8, axis=1).repeat(8, axis=2)
    images = torch.as_tensor(pixels).permute(0, 3, 1, 2) / 255
    features = extract_block_means(images)
    with set_torch_seed(0):
        generator = Generator((2, 2, 3), 16, width=16)
        train_generator_network(
            generator, extract_block_means, features[20:].numpy(), pixels[20:], 200, DeviceConfig()
        )

    # The best constant image has an error of 0.25.
    assert functional.l1_loss(generator(features[:20]), images[:20]) < 0.08
