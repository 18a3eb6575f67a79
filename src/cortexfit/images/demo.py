"""Demo stimuli: crops of the photographs that ship with scikit-image."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image

from cortexfit.io.image_files import ImageFiles

SOURCE_IMAGE_NAMES = (
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "rocket.jpg",
    "motorcycle_left.png",
    "ihc.png",
    "hubble_deep_field.jpg",
    "retina.jpg",
    "camera.png",
    "coins.png",
    "brick.png",
    "grass.png",
    "gravel.png",
)
CROP_SIZE = 48


def read_source_image(name: str) -> np.ndarray:
    """Return the (height, width, 3) uint8 pixels of a file in scikit-image's data directory."""
    return ImageFiles(Path(str(files("skimage") / "data"))).read(name)


def write_crops(output_directory: Path, count: int) -> None:
    """Write the `count` crops of highest contrast, as SOURCE_STEM/TOP_LEFT.png.

    The crops do not overlap, so no split of them has a pixel in two subsets.
    """
    crops = dict(_iterate_crops())
    ranked_names = sorted(crops, key=lambda name: _compute_contrast(crops[name]), reverse=True)
    for name in ranked_names[:count]:
        output_path = output_directory / name
        output_path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(crops[name]).save(output_path, compress_level=1)


def _iterate_crops() -> Iterator[tuple[str, np.ndarray]]:
    """Yield the relative output path and the pixels of every tile of every source image."""
    for name in SOURCE_IMAGE_NAMES:
        image = read_source_image(name)
        height, width = image.shape[:2]
        for top in range(0, height - CROP_SIZE + 1, CROP_SIZE):
            for left in range(0, width - CROP_SIZE + 1, CROP_SIZE):
                crop = image[top : top + CROP_SIZE, left : left + CROP_SIZE]
                yield f"{Path(name).stem}/{top}_{left}.png", crop


def _compute_contrast(image: np.ndarray) -> float:
    """Return the spatial standard deviation, averaged over channels."""
    return image.std(axis=(0, 1)).mean()
