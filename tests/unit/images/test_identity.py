import tracemalloc
from io import BytesIO

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from cortexfit.images.identity import compute_thumbnail, group_near_duplicates, has_near_duplicate
from cortexfit.images.thumbnails import get_records
from cortexfit.images.transforms import make_gaudy
from cortexfit.io.image_files import ImageFiles, resize_image
from helpers.images import create_image

IMAGE_COUNT = 30
Y, X = (np.indices((96, 96)) - 47.5) / 96


def compute_thumbnails(images):
    return np.stack([compute_thumbnail(image) for image in images])


def count_groups(images):
    return len(set(group_near_duplicates(compute_thumbnails(images))))


def create_photograph(seed, size=(96, 96)):
    return np.asarray(Image.fromarray(create_image(seed)).resize(size, Image.Resampling.BICUBIC))


def apply_ellipse(image, level, width=1.0, height=1.0):
    y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in image.shape[:2]), indexing="ij")
    return np.where((np.hypot(x / width, y / height) < 1)[..., None], image, np.uint8(level))


def recompress(image):
    file = BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=50)
    return np.asarray(Image.open(file))


def convert_to_image(contrasts):
    return np.repeat(np.rint(127.5 + 127.5 * contrasts).astype(np.uint8)[..., None], 3, axis=2)


def create_sinusoid(cycle_count, degrees=0, phase=0):
    angle = np.radians(degrees)
    return np.sin(2 * np.pi * cycle_count * (X * np.cos(angle) + Y * np.sin(angle)) + phase)


COPIES = {
    "smaller": lambda image: resize_image(image, 64),
    "larger": lambda image: resize_image(image, 300),
    "recompressed": recompress,
    "gaudy": make_gaudy,
    "gaudy_in_aperture": lambda image: apply_ellipse(make_gaudy(image), 128),
    "black_aperture": lambda image: apply_ellipse(image, 0),
    "white_oval": lambda image: apply_ellipse(image, 255, 0.6, 0.8),
    "central_square": lambda image: resize_image(image, 64, "crop"),
    "central_square_in_aperture": lambda image: apply_ellipse(resize_image(image, 64, "crop"), 0),
    "crop_to_three_quarters": lambda image: resize_image(image, 96, "crop")[12:-12, 12:-12],
}


@pytest.mark.parametrize("size", [(96, 96), (144, 96), (96, 128)])
@pytest.mark.parametrize("copy_name", COPIES)
def test_copy_is_grouped_with_its_source_only(copy_name, size):
    images = [create_photograph(seed, size) for seed in range(IMAGE_COUNT)]
    sources = compute_thumbnails(images)
    copies = compute_thumbnails(map(COPIES[copy_name], images))
    labels = group_near_duplicates(np.vstack([sources, copies]))
    assert_array_equal(labels, np.tile(np.arange(IMAGE_COUNT), 2))
    expected = np.arange(IMAGE_COUNT) < 10
    assert_array_equal(has_near_duplicate(sources, copies[:10]), expected)
    assert_array_equal(has_near_duplicate(copies, sources[:10]), expected)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_different_images_in_one_outline_are_distinct(level):
    images = [apply_ellipse(create_image(seed) // 2 + 40, level, 0.56, 0.75) for seed in range(100)]
    assert count_groups(images) == 100


SERIES = {
    "orientation": [create_sinusoid(4, degrees) for degrees in range(0, 180, 2)],
    "fine_orientation": [create_sinusoid(32, degrees) for degrees in range(0, 180, 15)],
    "square_wave": [np.sign(create_sinusoid(3, degrees)) for degrees in range(0, 180, 5)],
    "gabor": [
        create_sinusoid(4, degrees) * np.exp(-(X**2 + Y**2) / 0.05) for degrees in range(0, 180, 5)
    ],
    "frequency": [create_sinusoid(2 * 1.2**power) for power in range(10)],
    "phase": [create_sinusoid(3, 30, phase) for phase in np.arange(16) * np.pi / 8],
    "contrast": [contrast * create_sinusoid(4) for contrast in np.geomspace(0.02, 1, 12)],
    "square_wave_contrast": [step / 10 * np.sign(create_sinusoid(4)) for step in range(1, 11)],
    "uniform_level": [np.full(X.shape, level) for level in np.linspace(-0.8, 0.6, 8)],
}


@pytest.mark.parametrize("has_aperture", [False, True])
@pytest.mark.parametrize("series_name", SERIES)
def test_parametric_series_is_distinct(series_name, has_aperture):
    images = [convert_to_image(contrasts) for contrasts in SERIES[series_name]]
    if has_aperture:
        images = [apply_ellipse(image, 0) for image in images]
    assert count_groups(images) == len(images)


def test_size_series_of_a_silhouette_is_distinct():
    discs = [1.0 * (np.hypot(X, Y) < radius) for radius in np.linspace(0.1, 0.4, 7)]
    assert count_groups(map(convert_to_image, discs)) == 7


def test_contrast_series_of_a_photograph_is_distinct():
    deviations = create_photograph(0) - 128.0
    assert count_groups([np.uint8(128 + step / 10 * deviations) for step in range(1, 11)]) == 10


def test_one_pattern_in_different_colours_is_distinct():
    pattern = create_photograph(0).mean(axis=2, keepdims=True) / 2 + 64
    # These offsets leave the luma almost unchanged.
    offsets = np.array([[0, 0, 0], [40, -20, 0], [-40, 20, 0], [0, -10, 50]])
    assert count_groups([np.uint8(pattern + offset) for offset in offsets]) == 4


def test_resized_grating_is_a_near_duplicate():
    image = convert_to_image(create_sinusoid(4, 30))
    assert count_groups([image, resize_image(image, 200)]) == 1


def test_search_from_start_indices_follows_chains_in_both_directions():
    source = create_photograph(0)
    chain = [source[12:-12, 12:-12], source, make_gaudy(source), source[24:-24, 24:-24]]
    thumbnails = compute_thumbnails([*chain, create_photograph(1)])
    for index in range(len(chain)):
        assert group_near_duplicates(thumbnails, np.array([index])).tolist() == [0, 0, 0, 0, 1]


def measure_grouping_memory(thumbnails):
    """Return the group labels, and the peak bytes that grouping allocates."""
    tracemalloc.start()
    try:
        return group_near_duplicates(thumbnails), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_is_linear_for_images_in_one_outline():
    noise = np.random.default_rng(0).integers(60, 160, (1000, 16, 16, 3), np.uint8)
    thumbnails = compute_thumbnails(apply_ellipse(image, 255, 0.56, 0.75) for image in noise)
    labels, peak_bytes = measure_grouping_memory(thumbnails)
    assert len(set(labels)) == 1000
    assert peak_bytes < 30e6


def test_memory_is_linear_for_equal_images():
    thumbnails = np.tile(compute_thumbnail(create_image(0)), (2000, 1))
    labels, peak_bytes = measure_grouping_memory(thumbnails)
    assert not labels.any()
    assert peak_bytes < 30e6


@pytest.mark.parametrize("size", [(32, 32), (112, 112), (640, 480), (303, 1001)])
def test_thumbnail_agrees_with_pillow(size):
    image = create_photograph(0, size)
    (record,) = get_records(compute_thumbnails([image]))
    luma = Image.fromarray(image).convert("L").resize((32, 32), Image.Resampling.BILINEAR)
    gaudy = Image.fromarray(make_gaudy(image)).resize((16, 16), Image.Resampling.BOX)
    assert_allclose(record["luma"][0], np.asarray(luma, float), atol=3)
    assert np.abs(record["gaudy"] - np.asarray(gaudy, float)).mean() < 2


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (500, 1), (3, 2)])
def test_degenerate_image_has_a_thumbnail(size):
    assert count_groups([create_photograph(0, size), create_photograph(1)]) == 2


def test_empty_sets_have_no_near_duplicates():
    thumbnails = compute_thumbnails([create_image(0)])
    assert has_near_duplicate(thumbnails, np.array([])).tolist() == [False]
    assert has_near_duplicate(thumbnails[:0], thumbnails).tolist() == []
    assert group_near_duplicates(thumbnails[:0]).tolist() == []


def test_real_jpegs_are_grouped_with_their_gaudy_versions(shared):
    files = ImageFiles(shared / "v4/images/images_201016.zip")
    labels = group_near_duplicates(compute_thumbnails(map(files.read, files.names)))
    assert_array_equal(labels[:300], labels[300:])
    assert len(set(labels)) > 290


@pytest.mark.parametrize(
    "source",
    [
        "algonauts2019/92_Image_Set/92images",
        "algonauts2019/118_Image_Set/118images",
        "v4/images/images_210325.zip",
    ],
)
def test_real_laboratory_stimuli_are_distinct(shared, source):
    files = ImageFiles(shared / source)
    assert count_groups(map(files.read, files.names)) == len(files.names)


def test_many_copies_of_one_image_form_one_group():
    """Each copy's nearest candidates are those of the same size, which differ in one value."""
    copies = []
    for size in (48, 64, 96, 128):
        for column in range(15):
            image = create_photograph(0, (size, size)).copy()
            image[0, column, 0] ^= 1
            copies.append(image if size == 96 else recompress(image))

    assert count_groups([*copies, create_photograph(1)]) == 2
