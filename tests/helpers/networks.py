"""Networks with seeded random weights, and their inputs."""

import numpy as np
import torch

from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.networks.loading import build_network
from helpers.images import create_image


def build_untrained_network(name):
    """Build the network `name` without downloading its weights."""
    return build_network(parse_config(NetworkConfig, name))


def create_image_batch(size=64):
    """Return three uint8 images, with shape (3, size, size, 3)."""
    return np.stack([create_image(seed, size) for seed in range(3)])


def normalise_images(images, network):
    """Convert (n, height, width, 3) uint8 images to the input tensor of `network.module`."""
    normalised = (images / 255 - network.mean) / network.std
    return torch.tensor(normalised).float().permute(0, 3, 1, 2)
