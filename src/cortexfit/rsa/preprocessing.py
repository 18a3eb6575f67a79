"""Network inputs for a search: scaled stimuli on a background, optionally blurred or jittered."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from cortexfit.config.search import RdmMethod
from cortexfit.seeds import create_rng


def create_presentations(
    scaled_images: np.ndarray,
    image_size: int,
    background: int,
    noise: str,
    method: RdmMethod,
    seed: int,
) -> list[np.ndarray]:
    """Centre images on a uniform background, and apply a level of the `noise` factor.

    Parameters
    ----------
    scaled_images
        Square images of shape (n_images, scaled_size, scaled_size, 3), in 0-255.
    image_size
        The network's input height and width, at least `scaled_size`.
    background
        The grey level around the images.
    noise
        "none", "jitter", "blur", or "blur" followed by a standard deviation in pixels.
    method
        The parameters of blur and jitter.
    seed
        Seeds the jitter.

    Returns
    -------
    list of np.ndarray
        Arrays of shape (n_images, image_size, image_size, 3) whose activations are to be averaged:
        one per shift for "jitter", and otherwise one.
    """
    shifts = draw_jitter_shifts(method, seed) if noise == "jitter" else np.zeros((1, 2), int)
    margin = method.jitter_pixels
    border = image_size - scaled_images.shape[1]
    padding = (border // 2 + margin, border - border // 2 + margin)
    padded_images = np.pad(
        scaled_images, [(0, 0), padding, padding, (0, 0)], constant_values=background
    )
    presentations = [
        padded_images[:, top : top + image_size, left : left + image_size]
        for top, left in margin - shifts
    ]
    if noise.startswith("blur"):
        sigma = float(noise.removeprefix("blur") or method.blur_sd)
        return [_blur_images(presentations[0], sigma)]
    return presentations


def draw_jitter_shifts(method: RdmMethod, seed: int) -> np.ndarray:
    """Draw the (jitter_shifts, 2) downward and rightward offsets, which apply to every image."""
    max_shift = method.jitter_pixels
    rng = create_rng(seed, "jitter")
    return rng.integers(-max_shift, max_shift + 1, (method.jitter_shifts, 2))


def _blur_images(images: np.ndarray, sigma: float) -> np.ndarray:
    """Blur (n, size, size, 3) images by matrix products, many times faster than line filtering."""
    identity = np.eye(images.shape[1], dtype=np.float32)
    blur_matrix = gaussian_filter1d(identity, sigma, axis=0)
    channels_first = np.moveaxis(images, 3, 1).astype(np.float32, order="C")
    blurred = blur_matrix @ channels_first @ blur_matrix.T
    return np.ascontiguousarray(np.moveaxis(blurred, 1, 3))
