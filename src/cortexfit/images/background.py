"""The grey level that continues the border of a set of stimuli."""

import numpy as np

from cortexfit.images.index import ImageIndex

MID_GREY = 128
MAX_SAMPLED_IMAGES = 256
# The border is plain if this fraction of its pixels is within this many levels of their median.
# That allows for JPEG artefacts, and for objects that touch the edge.
MIN_PLAIN_FRACTION = 2 / 3
LEVEL_TOLERANCE = 8


def infer_background(images: ImageIndex) -> int:
    """Return the grey level of the plain border that `images` share, or else `MID_GREY`.

    A coloured border gives the mean of its channels.
    """
    sample_count = min(len(images.ids), MAX_SAMPLED_IMAGES)
    indices = np.linspace(0, len(images.ids) - 1, sample_count).round().astype(int)
    borders = [_get_border(images.read_image(images.ids[index])) for index in indices]
    border_pixels = np.concatenate(borders)
    colour = np.median(border_pixels, axis=0)
    is_plain = np.abs(border_pixels - colour).max(axis=1) <= LEVEL_TOLERANCE
    return round(colour.mean()) if is_plain.mean() >= MIN_PLAIN_FRACTION else MID_GREY


def _get_border(image: np.ndarray) -> np.ndarray:
    """Return the (n_pixels, 3) outermost rows and columns."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
