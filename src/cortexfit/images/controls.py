"""The control transforms of Cowley and Pillow (2020). Each isolates one property of gaudy images.

Each maps a (height, width, 3) uint8 image to another of the same shape. The keyword parameters are
config options, and their annotations validate the values.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy.ndimage import gaussian_filter, sobel

from cortexfit.images.transforms import convert_to_greyscale, make_gaudy

Percent = Annotated[float, Field(ge=0, le=100)]


def make_gaudy_smoothed(image: np.ndarray, sigma: NonNegativeFloat = 1) -> np.ndarray:
    """Apply the gaudy transform, then a Gaussian blur of `sigma` pixels."""
    return _blur_image(make_gaudy(image), sigma)


def make_gaudy_textureless(image: np.ndarray, sigma: NonNegativeFloat = 2) -> np.ndarray:
    """Apply a Gaussian blur of `sigma` pixels, then the gaudy transform."""
    return make_gaudy(_blur_image(image, sigma))


def make_gaudy_strong_edges(image: np.ndarray, percent: Percent = 10) -> np.ndarray:
    """Apply the gaudy transform to the `percent`% of pixels with the highest edge strength."""
    if percent == 0:  # the inclusive threshold would select the maximum
        return image.copy()
    edge_strength = _compute_edge_strength(image)
    mask = edge_strength >= np.percentile(edge_strength, 100 - percent)
    return np.where(mask[..., None], make_gaudy(image), image)


def make_gaudy_weak_edges(image: np.ndarray, percent: Percent = 10) -> np.ndarray:
    """Apply the gaudy transform to the `percent`% of pixels with the lowest edge strength."""
    if percent == 100:  # the exclusive threshold would omit the maximum
        return make_gaudy(image)
    edge_strength = _compute_edge_strength(image)
    mask = edge_strength < np.percentile(edge_strength, percent)
    return np.where(mask[..., None], make_gaudy(image), image)


def scale_contrast(image: np.ndarray, factor: PositiveFloat = 4) -> np.ndarray:
    """Subtract the image's 5th percentile, multiply by `factor`, and clip to [0, 255]."""
    scaled = factor * (image.astype(np.float32) - np.percentile(image, 5))
    return np.rint(scaled).clip(0, 255).astype(np.uint8)


def make_gaudy_grey(image: np.ndarray) -> np.ndarray:
    """Convert to greyscale, then apply the gaudy transform."""
    return make_gaudy(convert_to_greyscale(image))


def make_gaudy_inverted(image: np.ndarray) -> np.ndarray:
    """Apply the gaudy transform with 0 and 255 exchanged."""
    return 255 - make_gaudy(image)


def make_gaudy_one_channel(
    image: np.ndarray, channel: Literal["red", "green", "blue"] = "red"
) -> np.ndarray:
    """Apply the gaudy transform to `channel` only, with the whole image's mean as threshold."""
    channel_mask = np.array(["red", "green", "blue"]) == channel
    return np.where(channel_mask, make_gaudy(image), image)


def make_gaudy_dark(image: np.ndarray) -> np.ndarray:
    """Set the values below the image's mean to 0."""
    return np.minimum(make_gaudy(image), image)


def make_gaudy_light(image: np.ndarray) -> np.ndarray:
    """Set the values at or above the image's mean to 255."""
    return np.maximum(make_gaudy(image), image)


def make_gaudy_agreeing(image: np.ndarray) -> np.ndarray:
    """Apply the gaudy transform only to the pixels that it maps to black or white."""
    gaudy_image = make_gaudy(image)
    red, green, blue = np.dsplit(gaudy_image, 3)
    is_achromatic = (red == green) & (green == blue)
    return np.where(is_achromatic, gaudy_image, image)


def _compute_edge_strength(image: np.ndarray) -> np.ndarray:
    """Return the (height, width) Sobel gradient magnitude of the smoothed greyscale image."""
    smoothed = gaussian_filter(image.mean(axis=2, dtype=np.float32), sigma=1)
    return np.hypot(sobel(smoothed, axis=0), sobel(smoothed, axis=1))


def _blur_image(image: np.ndarray, sigma: float) -> np.ndarray:
    """Apply a Gaussian blur of `sigma` pixels to each channel."""
    blurred = gaussian_filter(image.astype(np.float32), (sigma, sigma, 0))
    return np.rint(blurred).astype(np.uint8)
