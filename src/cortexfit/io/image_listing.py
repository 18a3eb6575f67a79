"""Listing the files of an image set. Imports no imaging library, so that planning stays fast."""

import os
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from cortexfit.errors import InputError

IMAGE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
    ".webp",
    ".ppm",
    ".pgm",
    ".pbm",
)
MAX_IMAGES = 2_000_000


def list_images(source: Path) -> list[str]:
    """List the images in a directory tree or a zip archive, omitting hidden files.

    Returns
    -------
    list of str
        Paths relative to `source`, in unspecified order.
    """
    if source.is_dir():
        file_names = _list_files_recursively(source)
    else:
        with open_zip(source) as archive:
            file_names = list(dict.fromkeys(archive.namelist()))  # a zip may repeat a name
    image_names = [name for name in file_names if _is_image_name(name)]
    if not image_names:
        raise InputError(
            f"{source} contains no images. Add files ending in {', '.join(IMAGE_SUFFIXES)}."
        )
    if len(image_names) > MAX_IMAGES:
        raise InputError(
            f"{source} contains {len(image_names):,} images, over the limit of {MAX_IMAGES:,}. "
            "Use a subset."
        )
    return image_names


def open_zip(source: Path) -> ZipFile:
    """Open a zip archive of images, or raise InputError."""
    try:
        return ZipFile(source)
    except (OSError, BadZipFile) as error:
        raise InputError(
            f"Cannot open {source} as an image set: {error}. "
            "Specify a directory or a zip archive of images."
        ) from error


def _is_image_name(name: str) -> bool:
    """Test whether a relative path has an image suffix, and no hidden or macOS metadata part."""
    path = name.removeprefix("./")
    is_hidden = path.startswith(".") or "/." in path or "__MACOSX/" in path
    return not is_hidden and name.lower().endswith(IMAGE_SUFFIXES)


def _list_files_recursively(root: Path) -> list[str]:
    """Return the POSIX paths of the files under `root`, relative to it. Follows symlinks."""
    names: list[str] = []
    visited_directories = set()
    for directory, subdirectories, file_names in os.walk(
        root, onerror=_raise_listing_error, followlinks=True
    ):
        real_path = Path(directory).resolve()
        if real_path in visited_directories:  # a symlink cycle, or a second link to one directory
            subdirectories.clear()
            continue
        visited_directories.add(real_path)
        subdirectories.sort()  # makes the choice between links to one directory deterministic
        prefix = "".join(f"{part}/" for part in Path(directory).relative_to(root).parts)
        names += [prefix + file_name for file_name in file_names]
    return names


def _raise_listing_error(error: OSError) -> None:
    raise InputError(
        f"Cannot list {error.filename}: {error.strerror}. Check the directory's permissions."
    ) from error
