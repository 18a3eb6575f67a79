"""The demo's neurons, each of which prefers one colour or orientation in one receptive field."""

import numpy as np
from scipy.ndimage import gaussian_filter

from cortexfit.readouts.receptive_fields import ReceptiveFields, render_fields

# The (x, y) of each field, as fractions of the image from its top left.
FIELD_CENTRES = {"left": (0.3, 0.45), "right": (0.7, 0.4), "bottom": (0.5, 0.7)}
FIELD_SD = 0.1
# Spikes per trial: the mean rate, and the standard deviation of the rate over images.
MEAN_RATE = 8
RATE_SD = 4


def compute_demo_rates(images: np.ndarray) -> dict[str, np.ndarray]:
    """Return each neuron's (n_images,) rates, for (n_images, size, size, 3) uint8 `images`."""
    red, green, blue = np.moveaxis(images.astype(np.float32), 3, 0)
    y_gradient, x_gradient = np.gradient(gaussian_filter(green, (0, 1, 1)), axis=(1, 2))
    feature_maps = {
        "red": red - green,
        "blue": blue - (red + green) / 2,
        "vertical": np.abs(x_gradient) - np.abs(y_gradient) / 2,
        "horizontal": np.abs(y_gradient) - np.abs(x_gradient) / 2,
    }
    x, y = np.transpose(list(FIELD_CENTRES.values()))
    masks = render_fields(ReceptiveFields(x, y, np.full_like(x, FIELD_SD)), red.shape[1:])
    rates = {}
    for feature, maps in feature_maps.items():
        for field, drive in zip(FIELD_CENTRES, masks @ maps.reshape(len(maps), -1).T, strict=True):
            z_scores = (drive - drive.mean()) / drive.std()
            rates[f"{feature}_{field}"] = np.maximum(MEAN_RATE + RATE_SD * z_scores, 0)
    return rates
