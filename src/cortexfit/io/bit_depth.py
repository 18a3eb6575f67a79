"""The white level of 16-bit image files, whose data can have a lower bit depth."""

import struct
import sys
from io import SEEK_CUR, BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag

from cortexfit.errors import InputError

MAX_16_BIT = 2**16 - 1
# Samples up to this value could be 8- to 14-bit data as well as a dark 16-bit image.
MAX_AMBIGUOUS_SAMPLE = 2**14 - 1

_PNG_SIGNATURE_LENGTH = 8
# Pillow reads only the high bytes of 16-bit colour. The opposite byte order gives the low bytes.
_OPPOSITE_BYTE_ORDERS = {
    "16B": "16L",
    "16L": "16B",
    "16N": "16B" if sys.byteorder == "little" else "16L",
}

ImageFile = Path | BytesIO


def read_declared_bit_depth(image: Image.Image, file: ImageFile) -> int | None:
    """Return the bit depth that a file declares for its data, or None. Call before loading.

    The declaration is a PNG's sBIT chunk, a TIFF's MaxSampleValue tag, or a PNM's maxval. Pillow
    scales a PNM by its maxval, so the result is 16-bit data.
    """
    if image.format == "PNG":
        return _read_significant_bits(file)
    if image.format == "TIFF":
        # Some writers store the largest sample in this tag, which is not a bit depth.
        max_value = int(np.max(image.tag_v2.get(Tag.MaxSampleValue, 0)))  # type: ignore[attr-defined]
        bit_depth = max_value.bit_length()
        return bit_depth if bit_depth >= 8 and max_value == 2**bit_depth - 1 else None
    if image.format == "PPM" and _get_pnm_maxval(image) != MAX_16_BIT:
        return 16
    return None


def check_colour_pnm(image: Image.Image, file: ImageFile) -> None:
    """Raise InputError if a 16-bit colour PPM may hold data of fewer bits. Call before loading."""
    if image.format != "PPM" or image.mode != "RGB" or _get_pnm_maxval(image) != MAX_16_BIT:
        return
    # Pillow reduces colour to 8 bits, so decode the samples as a grey image of thrice the width.
    tile = image.tile[0]  # type: ignore[attr-defined]
    content = file.read_bytes() if isinstance(file, Path) else file.getvalue()
    magic_number = "P2" if tile.codec_name == "ppm_plain" else "P5"
    header = f"{magic_number} {3 * image.width} {image.height} {MAX_16_BIT}\n".encode()
    with Image.open(BytesIO(header + content[tile.offset :])) as samples:
        resolve_white_level(np.asarray(samples), None)


def _get_pnm_maxval(image: Image.Image) -> int:
    tile = image.tile[0]  # type: ignore[attr-defined]
    if tile.codec_name == "raw":
        return MAX_16_BIT if image.mode == "I" else 255
    return tile.args[-1]


def resolve_white_level(samples: np.ndarray, declared_bit_depth: int | None) -> int:
    """Return the sample value that represents white in a 16-bit file.

    Parameters
    ----------
    samples : integer array
        The grey or colour samples, without alpha.
    declared_bit_depth : int or None
        From `read_declared_bit_depth`.

    Raises
    ------
    InputError
        If the samples could be either data of a lower bit depth or a dark 16-bit image.
    """
    max_sample = int(samples.max())
    if max_sample <= 0 or declared_bit_depth == 16:
        return MAX_16_BIT
    if declared_bit_depth:
        # The PNG standard scales such data to 16 bits, but cameras often store it unscaled.
        if max_sample >= 2**declared_bit_depth:
            return MAX_16_BIT
        step = 2 ** (16 - declared_bit_depth)
        rounding_error = 1 if step > 2 else 0
        if (samples % step).max() > rounding_error:
            return 2**declared_bit_depth - 1
    # Multiples of 257 are 8-bit data that was scaled to 16 bits.
    elif max_sample > MAX_AMBIGUOUS_SAMPLE or not (samples % 257).any():
        return MAX_16_BIT
    raise InputError(
        f"its largest value is {max_sample} of {MAX_16_BIT}, so it could be a dark 16-bit image or "
        "data of a lower bit depth. Save it as 8-bit with `np.uint8(np.rint(values / "
        "(2**bit_depth - 1) * 255))`, or declare the bit depth in the file (PNG sBIT chunk, TIFF "
        "MaxSampleValue tag, PNM maxval)."
    )


def is_16_bit_colour(image: Image.Image) -> bool:
    """Return whether Pillow will reduce `image` from 16 to 8 bits. Call before loading."""
    tiles = getattr(image, "tile", [])
    if image.format not in ("PNG", "TIFF") or not tiles:
        return False
    channels, _, packing = _get_raw_mode(tiles[0].args).partition(";")
    return channels in ("RGB", "RGBX", "RGBA", "LA") and packing in _OPPOSITE_BYTE_ORDERS


def read_low_bytes(file: ImageFile) -> np.ndarray:
    """Decode the low bytes of a 16-bit colour image, in the layout of Pillow's high bytes."""
    with Image.open(file) as image:
        raw_mode = _get_raw_mode(image.tile[0].args)
        channels, _, packing = raw_mode.partition(";")
        # Pillow has no little-endian LA mode, but RGBA gives the four bytes of each pixel.
        low_mode = "RGBA" if channels == "LA" else f"{channels};{_OPPOSITE_BYTE_ORDERS[packing]}"
        image.tile = [
            tile._replace(
                args=(low_mode, *tile.args[1:]) if isinstance(tile.args, tuple) else low_mode
            )
            for tile in image.tile
        ]
        ImageOps.exif_transpose(image, in_place=True)
        low_bytes = np.array(image)
    return low_bytes[..., [1, 1, 1, 3]] if channels == "LA" else low_bytes


def _get_raw_mode(decoder_arguments: object) -> str:
    return str(decoder_arguments[0] if isinstance(decoder_arguments, tuple) else decoder_arguments)


def _read_significant_bits(file: ImageFile) -> int | None:
    """Return the first channel's value in a PNG's sBIT chunk, which Pillow discards."""
    with file.open("rb") if isinstance(file, Path) else BytesIO(file.getvalue()) as stream:
        stream.seek(_PNG_SIGNATURE_LENGTH)
        while True:
            length, chunk_type = struct.unpack(">I4s", stream.read(8))
            if chunk_type == b"IDAT":
                return None
            if chunk_type == b"sBIT":
                bit_depth = stream.read(1)[0]
                return bit_depth if 1 <= bit_depth <= 16 else None
            stream.seek(length + 4, SEEK_CUR)  # the data and its checksum
