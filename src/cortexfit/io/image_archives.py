"""Writing images as a zip of PNG files."""

from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np
from PIL import Image

from cortexfit.storage.atomic import write_atomically


def write_image_archive(archive: Path, names: list[str], images: np.ndarray) -> None:
    """Write (n_images, height, width, 3) uint8 `images`. Equal images give an equal file."""
    with write_atomically(archive) as temporary_path, ZipFile(temporary_path, "w") as zip_file:
        for name, image in zip(names, images, strict=True):
            content = BytesIO()
            Image.fromarray(image).save(content, "png")
            zip_file.writestr(ZipInfo(name), content.getvalue())
