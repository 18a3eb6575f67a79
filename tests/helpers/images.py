"""Synthetic images."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter


def create_image(seed, size=32):
    """Return a (size, size, 3) uint8 field of smooth random colour."""
    noise = np.random.default_rng(seed).normal(size=(size, size, 3))
    field = gaussian_filter(noise, (2, 2, 0))
    return np.clip(128 + 50 * field / field.std(), 0, 255).astype(np.uint8)


def write_images(directory, count, size=32, first_seed=0):
    """Write image_1.png to image_COUNT.png, and return `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        image = create_image(first_seed + index, size)
        Image.fromarray(image).save(directory / f"image_{index + 1}.png")
    return directory
