import shutil
import struct

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms
from PIL.ExifTags import Base as Tag

from cortexfit import InputError
from cortexfit.io.image_files import ImageFiles
from helpers.archives import write_zip_with_declared_sizes
from helpers.images import create_image, write_images

GREY_8_BIT = create_image(0)[:, :20, 0]
GREY_16_BIT = GREY_8_BIT.astype(np.uint16) * 257
EXPECTED_RGB = np.dstack([GREY_8_BIT] * 3)
# The EXIF orientation that undoes np.rot90.
ROTATE_CLOCKWISE = 6


def read_image(path):
    return ImageFiles(path.parent).read(path.name)


def write_rotated_image(path, **options):
    exif = Image.Exif()
    exif[Tag.Orientation] = ROTATE_CLOCKWISE
    Image.fromarray(np.rot90(GREY_8_BIT)).save(path, exif=exif, **options)


def write_12_bit_tiff(path):
    values = np.rint(GREY_8_BIT * (4095 / 255)).astype(int)
    bits = (values[..., None] >> np.arange(12)[::-1]) & 1
    tifffile.imwrite(path, np.packbits(bits).reshape(len(values), -1))
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(20)
        tiff.pages[0].tags["BitsPerSample"].overwrite(12)


def create_cmyk_profile():
    """Return an ICC profile in which no ink is white, and any coloured ink has L* = 50."""
    identity_curve = bytes(range(256))
    identity_matrix = struct.pack(">9i", *np.diag([65536] * 3).flat)
    lightnesses = [255, 0] + [128, 0] * 7
    grid = bytes(value for lightness in lightnesses for value in (lightness, 128, 128))
    lut_header = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0])
    lut = lut_header + identity_matrix + identity_curve * 4 + grid + identity_curve * 3
    header = struct.pack(">I4xI12s12x4s", 144 + len(lut), 2 << 24, b"prtrCMYKLab ", b"acsp")
    tag_table = struct.pack(">I4sII", 1, b"A2B0", 144, len(lut))
    return header.ljust(128, b"\0") + tag_table + lut


WRITERS = {
    "L.v1.PNG": lambda path: Image.fromarray(GREY_8_BIT).save(path),
    "P.v1.GIF": lambda path: Image.fromarray(GREY_8_BIT).convert("P").save(path),
    "RGBA.v1.PNG": lambda path: Image.fromarray(GREY_8_BIT).convert("RGBA").save(path),
    "CMYK.v1.TIF": lambda path: Image.fromarray(GREY_8_BIT).convert("CMYK").save(path),
    "LA.v1.PNG": lambda path: Image.fromarray(GREY_8_BIT).convert("LA").save(path),
    "16_bit.png": lambda path: Image.fromarray(GREY_16_BIT).save(path),
    "float_0_1.tif": lambda path: Image.fromarray(np.float32(GREY_8_BIT / 255)).save(path),
    "float_0_255.tif": lambda path: tifffile.imwrite(path, np.float32(GREY_8_BIT)),
    "12_bit.tif": write_12_bit_tiff,
    "big_endian.tif": lambda path: tifffile.imwrite(path, GREY_16_BIT, byteorder=">"),
    "16_bit_rgb.tif": lambda path: tifffile.imwrite(path, np.dstack([GREY_16_BIT] * 3)),
    "white is zero.tif": lambda path: tifffile.imwrite(
        path, ~GREY_16_BIT, photometric="miniswhite"
    ),
    "rotated.png": write_rotated_image,
    "rotated.tif": lambda path: tifffile.imwrite(
        path, np.rot90(GREY_16_BIT), extratags=[(Tag.Orientation.value, "H", 1, ROTATE_CLOCKWISE)]
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_lossless_format_is_listed_and_decodes_to_same_pixels(tmp_path, name):
    WRITERS[name](tmp_path / name)
    files = ImageFiles(tmp_path)
    assert files.names == [name]
    assert_array_equal(files.read(name), EXPECTED_RGB)


def test_jpeg_orientation_is_applied(tmp_path):
    write_rotated_image(tmp_path / "rotated.JPG", quality=100)
    errors = read_image(tmp_path / "rotated.JPG").astype(int) - EXPECTED_RGB
    assert np.abs(errors).max() <= 1


def test_alpha_channel_is_composited_on_grey(tmp_path):
    Image.new("RGBA", (4, 4), (255, 0, 0, 0)).save(tmp_path / "transparent.png")
    assert (read_image(tmp_path / "transparent.png") == 128).all()


@pytest.mark.parametrize(
    ("name", "image", "transparent_value"),
    [
        ("16_bit.png", Image.fromarray(np.uint16([[300, 65535]])), 300),
        ("palette.gif", Image.fromarray(np.uint8([[3, 255]])).convert("P"), 3),
    ],
)
def test_transparent_value_decodes_to_grey(tmp_path, name, image, transparent_value):
    image.save(tmp_path / name, transparency=transparent_value)
    assert read_image(tmp_path / name).tolist() == [[[128] * 3, [255] * 3]]


def test_float_rounding_error_outside_unit_range_is_accepted(tmp_path):
    tifffile.imwrite(tmp_path / "rounded.tif", np.float32([[-1e-6, 0.2, 1 + 1e-6]]))
    assert read_image(tmp_path / "rounded.tif")[0, :, 0].tolist() == [0, 51, 255]


def test_float_overshoot_is_rejected_instead_of_read_as_black(tmp_path):
    tifffile.imwrite(tmp_path / "ringing.tif", np.float32([[0, 0.2, 1.05]]))
    with pytest.raises(InputError, match=r"ringing\.tif.*between 0 and 1\. Rescale"):
        read_image(tmp_path / "ringing.tif")


def test_float64_tiff_is_rejected(tmp_path):
    tifffile.imwrite(tmp_path / "float64.tif", np.float64([[0, 0.2, 1]]))
    with pytest.raises(InputError, match=r"float64\.tif.*Save it as PNG"):
        read_image(tmp_path / "float64.tif")


def test_cmyk_profile_is_applied(tmp_path):
    cyan = Image.new("CMYK", (4, 4), (255, 0, 0, 0))
    cyan.save(tmp_path / "cmyk.tif", icc_profile=create_cmyk_profile())
    assert np.abs(read_image(tmp_path / "cmyk.tif") - 119.0).max() <= 3


def test_rgb_profile_is_ignored(tmp_path):
    srgb_profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    srgb_gamma = struct.pack(">i", round(2.4 * 65536))
    linear_profile = srgb_profile.replace(srgb_gamma, struct.pack(">i", 65536))
    assert linear_profile != srgb_profile
    Image.fromarray(create_image(0)).save(tmp_path / "linear.png", icc_profile=linear_profile)
    assert_array_equal(read_image(tmp_path / "linear.png"), create_image(0))


def test_dark_images_warn_once_per_set(tmp_path, caplog):
    files = ImageFiles(tmp_path)
    for name in ("camera1.png", "camera2.png"):
        Image.fromarray(GREY_8_BIT // 16).save(tmp_path / name)
        files.read(name)
    [message] = caplog.messages
    assert "camera1.png is nearly black" in message


def test_animations_decode_to_first_frame_and_warn_once_per_set(tmp_path, caplog):
    files = ImageFiles(tmp_path)
    for name in ("movie1.gif", "movie2.gif"):
        frames = [Image.fromarray(GREY_8_BIT), Image.fromarray(~GREY_8_BIT)]
        frames[0].save(tmp_path / name, save_all=True, append_images=frames[1:])
        assert_array_equal(files.read(name), EXPECTED_RGB)
    [message] = caplog.messages
    assert "movie1.gif has several frames" in message


def test_tiff_stack_is_rejected_unless_second_page_is_a_preview(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([GREY_8_BIT, ~GREY_8_BIT]))
    with pytest.raises(InputError, match=r"stack\.tif: it is a stack"):
        read_image(tmp_path / "stack.tif")
    for page in (GREY_8_BIT, GREY_8_BIT[::2, ::2]):
        tifffile.imwrite(tmp_path / "preview.tif", page, append=True)
    assert_array_equal(read_image(tmp_path / "preview.tif"), EXPECTED_RGB)


def test_zip_and_directory_list_natural_order_without_hidden_files(tmp_path):
    directory = write_images(tmp_path / "set", 11)
    (directory / "__MACOSX").mkdir()
    for name in ("._image_1.png", "__MACOSX/image_1.png", "notes.txt"):
        (directory / name).write_text("not a stimulus")
    shutil.make_archive(str(directory), "zip", directory)
    expected = [f"image_{number}.png" for number in range(1, 12)]
    assert ImageFiles(directory).names == expected
    assert ImageFiles(tmp_path / "set.zip").names == expected


def test_image_over_pixel_limit_is_rejected(tmp_path):
    Image.new("1", (9200, 9200)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match=r"huge\.png.*million pixels"):
        read_image(tmp_path / "huge.png")


def test_oversized_zip_member_is_rejected_before_any_is_read(tmp_path):
    archive = write_zip_with_declared_sizes(tmp_path / "set.zip", [None, None, 4 * 10**9])
    with pytest.raises(InputError, match=r"image_3\.bmp: it unpacks to over 500 MB"):
        ImageFiles(archive).read("image_1.bmp")


def test_imagenet_sized_zip_is_accepted(tmp_path):
    archive = write_zip_with_declared_sizes(tmp_path / "set.zip", [None] + [499 * 10**6] * 400)
    assert ImageFiles(archive).read("image_1.bmp").shape == (4, 4, 3)
