"""Zip archives for tests of size limits."""

from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image


def write_zip_with_declared_sizes(path, declared_sizes):
    """Write one 4 x 4 image per entry, and declare that uncompressed size unless it is None."""
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for number, declared_size in enumerate(declared_sizes, start=1):
            with archive.open(f"image_{number}.bmp", "w") as member:
                Image.new("L", (4, 4)).save(member, "bmp")
            if declared_size is not None:
                archive.filelist[-1].file_size = declared_size
    return path
