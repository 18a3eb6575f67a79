"""Writing transformed copies of images as PNG files."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from cortexfit.errors import InputError
from cortexfit.io.image_files import CODEC_THREAD_COUNT, open_images
from cortexfit.io.image_names import normalise_zip_name
from cortexfit.progress import report_progress
from cortexfit.storage.atomic import write_atomically


def write_transformed_images(
    source: Path, output_directory: Path, transform: Callable[[np.ndarray], np.ndarray]
) -> int:
    """Apply `transform` to each image of `source`, and write it as `output_directory`/STEM.png.

    Parameters
    ----------
    source : Path
        An image file, a directory or a zip archive.
    output_directory : Path
        Must be outside `source`. Error messages call it DEST, as the command line does.
    transform : callable
        Maps a (height, width, 3) uint8 image to another.

    Returns
    -------
    int
        The number of images written.
    """
    files, names = open_images(source)
    if output_directory.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"The output directory {output_directory} is inside the input {source}. "
            "Choose another DEST."
        )
    output_names = _assign_output_names(names, source)

    def write_image(name: str) -> None:
        image = transform(files.read(name))
        input_path = files.source / name if files.source.is_dir() else source
        output_path = output_directory / output_names[name]
        if output_path.exists() and output_path.samefile(input_path):
            raise InputError(f"{output_path} would overwrite its input file. Choose another DEST.")
        with write_atomically(output_path) as temporary_path:
            Image.fromarray(image).save(temporary_path, compress_level=3)

    with ThreadPoolExecutor(CODEC_THREAD_COUNT) as pool:
        for _ in report_progress(pool.map(write_image, names), "writing", "image", len(names)):
            pass
    return len(names)


def _assign_output_names(names: Sequence[str], source: Path) -> dict[str, str]:
    """Map each image name to STEM.png. Stems must be unique on a case-insensitive file system."""
    output_names = {}
    name_by_stem: dict[str, str] = {}
    for name in names:
        stem = PurePosixPath(normalise_zip_name(name)).stem
        first_name = name_by_stem.setdefault(stem.casefold(), name)
        if first_name != name:
            raise InputError(
                f"{first_name} and {name} in {source} would both be {stem}.png. Rename one."
            )
        output_names[name] = f"{stem}.png"
    return output_names
