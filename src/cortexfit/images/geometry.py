"""Transforms that move an image's content, so that a selector can place it in a receptive field."""

from typing import Annotated

import numpy as np
from pydantic import Field

from cortexfit.io.image_files import resize_image

Offset = Annotated[float, Field(ge=-1, le=1)]


def flip_image(image: np.ndarray) -> np.ndarray:
    """Exchange left and right."""
    return image[:, ::-1]


def crop_image(
    image: np.ndarray,
    size: Annotated[float, Field(ge=0.1, le=1)] = 0.7,
    x: Offset = 0,
    y: Offset = 0,
) -> np.ndarray:
    """Enlarge a part of a square image to the size of the whole.

    `size` is the part's width as a fraction of the image's. `x` runs from -1 at the left edge to 1
    at the right edge, and `y` from -1 at the bottom to 1 at the top.
    """
    width = max(1, round(size * len(image)))
    margin = (len(image) - width) / 2
    left = round(margin * (1 + x))
    top = round(margin * (1 - y))
    return resize_image(image[top : top + width, left : left + width], len(image))
