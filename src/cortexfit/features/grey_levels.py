"""The inputs of a GLM. As in Cowley & Pillow (2020), images are centred before any transform."""

import numpy as np

from cortexfit.config.stimuli import NORMAL, Transform
from cortexfit.images.index import apply_transform

MEAN_GREY_LEVEL = 128


def compute_grey_levels(images: np.ndarray, transform: Transform) -> np.ndarray:
    """Shift each image to a mean of 128, apply `transform`, and do not centre the result again.

    Transforms take uint8, so they receive the centred image rounded and clipped. That is avoided
    where the exact result is known: for an image that `transform` binarises or leaves unchanged.

    Parameters
    ----------
    images : (n_images, size, size, 3) uint8 array
        The untransformed images.
    transform : Transform

    Returns
    -------
    (n_images, size, size, 1) float16 array
    """
    grey_levels = _average_channels(images)
    offsets = MEAN_GREY_LEVEL - grey_levels.mean(axis=(1, 2), keepdims=True)
    grey_levels += offsets
    if transform == NORMAL:
        return grey_levels.astype(np.float16)

    transformed = apply_transform(transform, images)
    is_binary = np.isin(transformed, (0, 255)).all(axis=(1, 2, 3))
    grey_levels[is_binary] = _average_channels(transformed[is_binary])
    is_other = ~is_binary & (transformed != images).any(axis=(1, 2, 3))
    if is_other.any():
        centred = np.rint(images[is_other] + offsets[is_other]).clip(0, 255).astype(np.uint8)
        grey_levels[is_other] = _average_channels(apply_transform(transform, centred))
    return grey_levels.astype(np.float16)


def _average_channels(images: np.ndarray) -> np.ndarray:
    return images.mean(axis=3, keepdims=True, dtype=np.float32)
