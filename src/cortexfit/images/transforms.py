"""Image transforms. Each maps a (height, width, 3) uint8 image to another of the same shape."""

import numpy as np

# Keeps the gaudiness finite for an image that is already gaudy.
_MIN_SQUARED_ERROR = 1e-6


def apply_identity(image: np.ndarray) -> np.ndarray:
    """Return `image` unchanged."""
    return image


def make_gaudy(image: np.ndarray) -> np.ndarray:
    """Binarise an image at its mean over all pixels and channels.

    Parameters
    ----------
    image : (height, width, 3) uint8 array

    Returns
    -------
    (height, width, 3) uint8 array
        255 where `image` is at or above the mean, and 0 elsewhere.
    """
    return _binarise(image, np.mean(image))


def make_gaudy_by_channel(image: np.ndarray) -> np.ndarray:
    """Binarise each colour channel at that channel's mean."""
    return _binarise(image, image.mean(axis=(0, 1)))


def make_gaudy_by_median(image: np.ndarray) -> np.ndarray:
    """Binarise an image at its median over all pixels and channels."""
    return _binarise(image, np.median(image))


def compute_gaudiness(image: np.ndarray) -> float:
    """Return the reciprocal of the mean squared error between `image` and its gaudy version."""
    difference = image.astype(np.float32) - make_gaudy(image)
    mean_squared_error = float(np.mean(np.square(difference)))
    return 1 / max(mean_squared_error, _MIN_SQUARED_ERROR)


def convert_to_greyscale(image: np.ndarray) -> np.ndarray:
    """Replace each channel with the unweighted mean of the three channels."""
    channel_weights = np.full(3, 1 / 3, np.float32)
    grey = np.rint(image.astype(np.float32) @ channel_weights).astype(np.uint8)
    return np.repeat(grey[..., None], 3, axis=2)


def _binarise(image: np.ndarray, threshold: np.ndarray | np.floating) -> np.ndarray:
    """Map values at or above `threshold` to 255, and the others to 0."""
    bits = (np.asarray(image) >= threshold).astype(np.uint8)
    return bits * np.uint8(255)
