"""Reading image files as 8-bit RGB arrays, with the appearance that an image viewer gives them."""

import logging
import os
import struct
import warnings
import zlib
from functools import cached_property
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from natsort import natsorted, ns
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import Base as Tag

from cortexfit.errors import InputError
from cortexfit.io import bit_depth
from cortexfit.io.image_listing import IMAGE_SUFFIXES, list_images, open_zip
from cortexfit.io.image_names import normalise_zip_name

# Pillow releases the interpreter lock while it decodes or encodes.
CODEC_THREAD_COUNT = min(4, os.cpu_count() or 1)
MAX_PIXELS = 80_000_000
MAX_MEMBER_BYTES = 500_000_000
MAX_ARCHIVE_BYTES = 10**12
# The grey level that replaces transparent pixels.
BACKGROUND_LEVEL = 128
# The maximum of 12-bit data that was converted to 8 bits as if it had 16.
DARK_IMAGE_THRESHOLD = 16

_TIFF_WHITE_IS_ZERO = 0
_PIXEL_LIMIT_MESSAGE = f"it has over {MAX_PIXELS // 10**6} million pixels. Shrink or remove it."
# What Pillow and zipfile raise for corrupt or unsupported files. InputError is a ValueError.
_DECODE_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    RuntimeError,
    EOFError,
    TypeError,
    IndexError,
    BadZipFile,
    zlib.error,
    struct.error,
    ImageCms.PyCMSError,
    Image.DecompressionBombError,
)

logger = logging.getLogger(__name__)


class ImageFiles:
    """A reader of the images in `source`, which is a directory or a zip archive."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self._logged_warnings: set[str] = set()

    @cached_property
    def names(self) -> list[str]:
        """The images' relative paths in natural sort order: image_2 precedes image_10."""
        names = sorted(list_images(self.source))  # breaks the ties of the case-insensitive sort
        return natsorted(names, key=normalise_zip_name, alg=ns.PATH | ns.IGNORECASE)

    @cached_property
    def _archive(self) -> ZipFile | None:
        """The open zip archive, or None if `source` is a directory."""
        if self.source.is_dir():
            return None
        archive = open_zip(self.source)
        _check_uncompressed_sizes(archive, self.source)
        return archive

    def read(self, name: str) -> np.ndarray:
        """Decode the image at the relative path `name` to a (height, width, 3) uint8 array."""
        archive = self._archive  # outside the `try`, because its errors are not specific to `name`
        try:
            file = _read_zip_member(archive, name) if archive else self.source / name
            with _open_image(file) as image:
                pixels = decode_image(image, file)
                is_animation = _is_animation(image)
                _check_single_page(image)
        except _DECODE_ERRORS as error:
            raise InputError(
                f"Cannot read the image {self.source / name}: {_describe_decode_error(error)}"
            ) from error
        if is_animation:
            self._warn_once(
                name, "has several frames; only the first is used. Save each as a separate file"
            )
        if 0 < pixels.max() <= DARK_IMAGE_THRESHOLD:
            self._warn_once(
                name, "is nearly black. If it was converted from 12-bit data, rescale that"
            )
        return pixels

    def _warn_once(self, name: str, message: str) -> None:
        """Log each message once per image set, since it usually applies to many of its images."""
        if message not in self._logged_warnings:
            self._logged_warnings.add(message)
            logger.warning("%s %s, and check the set's other images.", self.source / name, message)


def open_images(source: Path) -> tuple[ImageFiles, list[str]]:
    """Open a directory, a zip archive or one image file. Returns a reader and the image names."""
    if source.is_file() and source.suffix.lower() != ".zip":
        return ImageFiles(source.parent), [source.name]
    files = ImageFiles(source)
    return files, files.names


def decode_image(image: Image.Image, file: Path | BytesIO) -> np.ndarray:
    """Convert a PIL image of any mode to 8-bit RGB.

    Applies the EXIF orientation, scales higher bit depths to 8 bits, and composites transparent
    pixels onto `BACKGROUND_LEVEL`.

    Parameters
    ----------
    image : PIL.Image.Image
        Not yet loaded. Transposed in place if it has an EXIF orientation.
    file : Path or BytesIO
        The file from which `image` was opened.

    Returns
    -------
    (height, width, 3) uint8 array
    """
    if image.width * image.height > MAX_PIXELS:
        raise InputError(_PIXEL_LIMIT_MESSAGE)
    bit_depth.check_colour_pnm(image, file)
    is_high_depth_grey = image.mode.startswith(("I", "F"))
    is_16_bit_colour = bit_depth.is_16_bit_colour(image)
    declared_bit_depth = None
    if is_high_depth_grey or is_16_bit_colour:
        declared_bit_depth = bit_depth.read_declared_bit_depth(image, file)
    ImageOps.exif_transpose(image, in_place=True)
    if is_high_depth_grey:
        image = _convert_grey_to_8_bit(image, declared_bit_depth)
    elif is_16_bit_colour:
        image = _rescale_16_bit_colour(image, file, declared_bit_depth)
    # CMYK values require their ICC profile. RGB and greyscale profiles are ignored, because a rig
    # displays the stored values.
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        image = _convert_cmyk_to_srgb(image)
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, (BACKGROUND_LEVEL,) * 3)
        image = Image.alpha_composite(background, image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return np.array(image)


def resize_image(image: np.ndarray, size: int, method: str = "stretch") -> np.ndarray:
    """Resize an image to a square.

    Parameters
    ----------
    image : (height, width, 3) uint8 array
    size : int
    method : {"stretch", "crop", "nearest"}
        "stretch" resizes the whole image and "crop" its central square, both with antialiased
        bicubic interpolation. "nearest" resizes the whole image by nearest-neighbour sampling.

    Returns
    -------
    (size, size, 3) uint8 array
        `image` itself, if it already has that shape.
    """
    if image.shape[:2] == (size, size):
        return image
    source_image = Image.fromarray(image)
    if method == "crop":
        return np.array(ImageOps.fit(source_image, (size, size), Image.Resampling.BICUBIC))
    resampling = Image.Resampling.NEAREST if method == "nearest" else Image.Resampling.BICUBIC
    return np.array(source_image.resize((size, size), resampling))


def _check_uncompressed_sizes(archive: ZipFile, source: Path) -> None:
    """Raise InputError if the declared size of one image, or of all together, exceeds its limit."""
    members = [
        member for member in archive.infolist() if member.filename.lower().endswith(IMAGE_SUFFIXES)
    ]
    for member in members:
        if member.file_size > MAX_MEMBER_BYTES:
            raise InputError(
                f"Cannot read the image {source / member.filename}: it unpacks to over "
                f"{MAX_MEMBER_BYTES // 10**6} MB. Shrink or remove it."
            )
    if sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
        raise InputError(
            f"The images in {source} unpack to over {MAX_ARCHIVE_BYTES // 10**9:,} GB. "
            "Use fewer or smaller images."
        )


def _read_zip_member(archive: ZipFile, name: str) -> BytesIO:
    """Decompress one member into memory."""
    try:
        with archive.open(name) as member:
            # An unbounded read of a corrupt zip could decompress far more than the declared size.
            declared_size = archive.getinfo(name).file_size
            return BytesIO(member.read(declared_size))
    except RuntimeError as error:
        raise InputError(
            "the zip is encrypted, or uses an unsupported compression method. Extract it and "
            "specify the directory."
        ) from error


def _open_image(file: Path | BytesIO) -> Image.Image:
    """Open an image without Pillow's size warning, whose threshold is above `MAX_PIXELS`."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(file)


def _is_animation(image: Image.Image) -> bool:
    """Test for an animation. The second frame of a camera's MPO JPEG is its preview."""
    return image.format not in ("MPO", "TIFF") and getattr(image, "is_animated", False)


def _check_single_page(image: Image.Image) -> None:
    """Raise InputError if a TIFF's second page is as large as its first, unlike a preview."""
    if image.format != "TIFF" or not getattr(image, "is_animated", False):
        return
    pixel_count = image.width * image.height
    image.seek(1)
    if image.width * image.height >= pixel_count:
        raise InputError(
            "it is a stack of several pages, which may be stimuli or colour channels. Save each "
            "stimulus as a separate file with one page."
        )


def _describe_decode_error(error: Exception) -> str:
    """Return the cause and the remedy, to follow "Cannot read the image PATH: "."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, Image.DecompressionBombError):
        return _PIXEL_LIMIT_MESSAGE
    if isinstance(error, Image.UnidentifiedImageError):
        return (
            "it is not an image, or has an unsupported format such as float64 TIFF. "
            "Save it as PNG, or remove it."
        )
    return f"{error}. Replace or remove it."


def _convert_grey_to_8_bit(image: Image.Image, declared_bit_depth: int | None) -> Image.Image:
    """Scale a 12-bit, 16-bit or floating-point greyscale image to the range 0-255."""
    tiff_tags = getattr(image, "tag_v2", {})
    values = np.asarray(image, np.float32)
    if image.mode == "F":
        # Filtering an image in [0, 1] can overshoot 1. It must not be read as black in [0, 255].
        white_level = 255 if values.max() > 2 else 1
    elif tiff_tags.get(Tag.BitsPerSample) == (12,):
        white_level = 2**12 - 1
    else:
        white_level = bit_depth.resolve_white_level(np.asarray(image), declared_bit_depth)
    levels = np.rint(values * (255 / white_level))
    if not 0 <= levels.min() <= levels.max() <= 255:
        raise InputError(
            f"its values are not all between 0 and {white_level}. Rescale or clip them."
        )
    if tiff_tags.get(Tag.PhotometricInterpretation) == _TIFF_WHITE_IS_ZERO:
        levels = 255 - levels
    if "transparency" in image.info:
        levels[values == image.info["transparency"]] = BACKGROUND_LEVEL
    return Image.fromarray(levels.astype(np.uint8))


def _rescale_16_bit_colour(
    image: Image.Image, file: Path | BytesIO, declared_bit_depth: int | None
) -> Image.Image:
    """Rescale `image`, which has the high bytes of `file`, if its data has fewer than 16 bits."""
    high_bytes = np.asarray(image)
    if high_bytes[..., :3].max() >= 128:  # the 16th bit is in use
        return image
    samples = high_bytes.astype(np.uint16) * 256 + bit_depth.read_low_bytes(file)
    white_level = bit_depth.resolve_white_level(samples[..., :3], declared_bit_depth)
    if white_level == bit_depth.MAX_16_BIT:
        return image
    # An alpha channel can span 16 bits even if the colour channels do not.
    exceeds_white_level = samples.max(axis=(0, 1)) > white_level
    channel_maxima = np.where(exceeds_white_level, bit_depth.MAX_16_BIT, white_level)
    levels = np.rint(samples * np.float32(255 / channel_maxima))
    if "transparency" in image.info:
        levels[(samples == image.info["transparency"]).all(axis=2)] = BACKGROUND_LEVEL
    return Image.fromarray(levels.astype(np.uint8))


def _convert_cmyk_to_srgb(image: Image.Image) -> Image.Image:
    """Convert a CMYK image with its embedded ICC profile."""
    cmyk_profile = BytesIO(image.info["icc_profile"])
    srgb_profile = ImageCms.createProfile("sRGB")
    return ImageCms.buildTransform(cmyk_profile, srgb_profile, "CMYK", "RGB").apply(image)
