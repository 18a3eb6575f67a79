"""The aperture and photometry of stimuli on a rig's display."""

from functools import lru_cache

import numpy as np

from cortexfit.config.plan import DEFAULT_EDGE_FRACTION, Rig

# The Rec. 709 weights of linear red, green and blue.
LUMINANCE_WEIGHTS = np.array([0.2126, 0.7152, 0.0722], np.float32)
# Keeps the contrast of a black image finite.
_MIN_LUMINANCE = 1e-9


def apply_aperture(image: np.ndarray, rig: Rig) -> np.ndarray:
    """Blend a (size, size, 3) uint8 image into the background, according to the rig's aperture."""
    if rig.aperture == "none":
        return image
    opacity = compute_opacity(rig)[..., None]
    return np.rint(opacity * image + (1 - opacity) * rig.background).astype(np.uint8)


def measure_photometry(image: np.ndarray, rig: Rig) -> dict[str, float]:
    """Compute the luminance and contrast inside the aperture, after the display's gamma.

    Parameters
    ----------
    image : (rig.image_size, rig.image_size, 3) uint8 array
    rig : Rig

    Returns
    -------
    dict
        `luminance` is the mean luminance as a fraction of white's. `contrast` is the RMS contrast:
        the standard deviation of the luminance divided by its mean.
    """
    gamma_table = np.linspace(0, 1, 256, dtype=np.float32) ** rig.gamma
    luminance = gamma_table.take(image.reshape(-1, 3)) @ LUMINANCE_WEIGHTS
    luminance = luminance[compute_opacity(rig).ravel() > 0]
    mean_luminance = float(luminance.mean())
    contrast = float(luminance.std()) / max(mean_luminance, _MIN_LUMINANCE)
    return {"luminance": mean_luminance, "contrast": contrast}


@lru_cache(maxsize=1)
def compute_opacity(rig: Rig) -> np.ndarray:
    """Return the stimulus's weight, from 0 to 1, at each of (image_size, image_size) pixels."""
    if rig.aperture == "none":
        return np.ones((rig.image_size, rig.image_size))
    offsets = np.arange(rig.image_size) - (rig.image_size - 1) / 2
    radii = np.hypot(offsets, offsets[:, None]) / (rig.image_size / 2)
    if rig.aperture == "circle":
        return (radii <= 1).astype(float)
    # A raised cosine, which reaches 0 at the circle.
    edge_depth = np.clip((1 - radii) / (rig.edge_fraction or DEFAULT_EDGE_FRACTION), 0, 1)
    return (1 - np.cos(np.pi * edge_depth)) / 2
