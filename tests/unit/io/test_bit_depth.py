"""16-bit files whose data has a lower bit depth."""

import shutil
import struct
import zlib

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from PIL.ExifTags import Base as Tag

from cortexfit import InputError
from cortexfit.io.image_files import ImageFiles

COLOUR = np.random.default_rng(0).integers(256, size=(12, 10, 3))
OPAQUE = np.full((12, 10, 1), 255)
# The 8-bit levels of each PNG colour type.
LEVELS = {
    "grey": COLOUR[..., :1],
    "grey with alpha": np.dstack([COLOUR[..., :1], OPAQUE]),
    "colour": COLOUR,
    "colour with alpha": np.dstack([COLOUR, OPAQUE]),
}
PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}


def convert_bit_depth(levels, bit_depth):
    return np.rint(levels * ((2**bit_depth - 1) / 255)).astype(np.uint16)


def convert_to_rgb(levels):
    return levels[..., :3] if levels.shape[2] >= 3 else levels[..., :1].repeat(3, axis=2)


def write_png(path, samples, significant_bits=None):
    """Write (height, width, channel) samples as a 16-bit PNG, with an optional sBIT chunk."""
    height, width, channel_count = samples.shape
    header = struct.pack(">IIBB3x", width, height, 16, PNG_COLOUR_TYPES[channel_count])
    chunks = [b"IHDR" + header]
    if significant_bits:
        chunks.append(b"sBIT" + bytes([significant_bits] * channel_count))
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    chunks += [b"IDAT" + zlib.compress(rows), b"IEND"]
    encoded_chunks = [
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    ]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(encoded_chunks))


def read_image(path):
    return ImageFiles(path.parent).read(path.name)


@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14])
@pytest.mark.parametrize("colour_type", LEVELS)
def test_png_is_scaled_by_declared_bit_depth(tmp_path, colour_type, bit_depth):
    levels = LEVELS[colour_type]
    write_png(tmp_path / "camera.png", convert_bit_depth(levels, bit_depth), bit_depth)
    assert_array_equal(read_image(tmp_path / "camera.png"), convert_to_rgb(levels))


@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14])
@pytest.mark.parametrize("colour_type", LEVELS)
def test_png_without_declared_bit_depth_is_rejected(tmp_path, colour_type, bit_depth):
    write_png(tmp_path / "camera.png", convert_bit_depth(LEVELS[colour_type], bit_depth))
    with pytest.raises(InputError, match=r"camera\.png: its largest value is \d+ of 65535.*sBIT"):
        read_image(tmp_path / "camera.png")


def test_declared_bit_depth_is_read_from_zip(tmp_path):
    (tmp_path / "set").mkdir()
    write_png(tmp_path / "set" / "camera.png", convert_bit_depth(COLOUR, 12), 12)
    shutil.make_archive(str(tmp_path / "set"), "zip", tmp_path / "set")
    assert_array_equal(ImageFiles(tmp_path / "set.zip").read("camera.png"), COLOUR)


@pytest.mark.parametrize("colour_type", ["grey", "colour"])
@pytest.mark.parametrize(
    ("divisor", "offset", "significant_bits"),
    [(1, 0, 12), (3, 1, 12), (8, 1, 16), (8, 0, None), (256, 0, None)],
    ids=["scaled", "scaled and dim", "declared dark", "dark from 8 bits", "black"],
)
def test_data_that_spans_16_bits_is_not_rescaled(
    tmp_path, colour_type, divisor, offset, significant_bits
):
    levels = LEVELS[colour_type] // divisor
    write_png(tmp_path / "image.png", convert_bit_depth(levels, 16) + offset, significant_bits)
    assert_array_equal(read_image(tmp_path / "image.png"), convert_to_rgb(levels))


def test_dark_data_that_may_be_scaled_from_declared_bit_depth_is_rejected(tmp_path):
    write_png(tmp_path / "dark.png", LEVELS["grey"] << 4, 12)
    with pytest.raises(InputError, match="Save it as 8-bit"):
        read_image(tmp_path / "dark.png")


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}], ids=str)
@pytest.mark.parametrize("colour_type", ["grey", "colour"])
def test_tiff_requires_declared_maximum(tmp_path, colour_type, options):
    levels = LEVELS[colour_type]
    samples = convert_bit_depth(levels, 12).squeeze()
    tag = (Tag.MaxSampleValue.value, "H", 1, 4095)
    tifffile.imwrite(tmp_path / "declared.tif", samples, extratags=[tag], **options)
    tifffile.imwrite(tmp_path / "undeclared.tif", samples, **options)
    assert_array_equal(read_image(tmp_path / "declared.tif"), convert_to_rgb(levels))
    with pytest.raises(InputError, match="MaxSampleValue"):
        read_image(tmp_path / "undeclared.tif")


def test_pgm_is_scaled_by_maxval(tmp_path):
    levels = LEVELS["grey"] // 8
    samples = convert_bit_depth(levels, 12)
    (tmp_path / "declared.pgm").write_bytes(b"P5 10 12 4095 " + samples.astype(">u2").tobytes())
    Image.fromarray(samples[..., 0]).save(tmp_path / "undeclared.pgm")
    assert_array_equal(read_image(tmp_path / "declared.pgm"), convert_to_rgb(levels))
    with pytest.raises(InputError, match="lower bit depth"):
        read_image(tmp_path / "undeclared.pgm")


@pytest.mark.parametrize("magic_number", ["P3", "P6"])
def test_colour_ppm_is_scaled_by_maxval(tmp_path, magic_number):
    def write_ppm(bit_depth, maxval):
        samples = convert_bit_depth(COLOUR, bit_depth)
        content = samples.astype(">u2").tobytes()
        if magic_number == "P3":
            content = " ".join(map(str, samples.flat)).encode()
        path = tmp_path / "camera.ppm"
        path.write_bytes(f"{magic_number} 10 12 {maxval}\n".encode() + content)
        return path

    assert_array_equal(read_image(write_ppm(12, 4095)), COLOUR)
    assert_array_equal(read_image(write_ppm(16, 65535)), COLOUR)
    with pytest.raises(InputError, match=r"lower bit depth.*maxval"):
        read_image(write_ppm(12, 65535))
