from zipfile import ZipFile

import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from cortexfit import InputError, gaudy
from cortexfit.images.export import write_transformed_images
from cortexfit.io.image_files import ImageFiles
from cortexfit.io.image_names import NameIndex
from helpers.images import create_image

IMAGE_NAMES = ["a/007.png", "a/Café.v2.jpg", "a/x.png", "b/x.png"]
# The encoding, accented letter and path separator of zips from macOS and Windows.
ZIP_VARIANTS = [("utf-8", "e\u0301", "/"), ("utf-8", "é", "/"), ("cp850", "é", "\\")]


def write_zip_without_utf8_flag(path, encoding, accented_letter, separator):
    """Write three images, the second with a non-ASCII name, and return their stems."""
    stems = ["ant", f"{accented_letter}lan v1.2", "fox"]
    names = [f"my set{separator}{stem}" for stem in stems]
    encoded_name = names[1].encode(encoding)
    # zipfile sets the UTF-8 flag for a non-ASCII name, so write a placeholder and patch the bytes.
    placeholder = "x" * len(encoded_name)
    with ZipFile(path, "w") as archive:
        for seed, name in enumerate([names[0], placeholder, names[2]]):
            with archive.open(f"{name}.PNG", "w") as member:
                Image.fromarray(create_image(seed)).save(member, "png")
    path.write_bytes(path.read_bytes().replace(placeholder.encode(), encoded_name))
    return stems


def test_labels_match_despite_zero_padding_case_normalisation_and_backslashes():
    labels = ["7", "cafe\u0301.v2", "b\\x.png"]
    assert NameIndex(IMAGE_NAMES).resolve_labels(labels, "log", "set") == [0, 1, 3]


def test_ambiguous_label_is_rejected_with_its_candidates():
    with pytest.raises(InputError, match=r"could be a/x\.png, b/x\.png"):
        NameIndex(IMAGE_NAMES).resolve_labels(["x"], "log", "set")


@pytest.mark.parametrize("zip_variant", ZIP_VARIANTS)
def test_labels_match_non_ascii_zip_members(project, zip_variant):
    write_zip_without_utf8_flag(project / "set.zip", *zip_variant)
    name_index = NameIndex(ImageFiles(project / "set.zip").names)
    labels = ["ant", "élan v1.2", "my set/fox.png"]
    assert name_index.resolve_labels(labels, "log", "set") == [0, 1, 2]


@pytest.mark.parametrize("zip_variant", ZIP_VARIANTS)
def test_export_preserves_names_of_non_ascii_zip_members(project, zip_variant):
    stems = write_zip_without_utf8_flag(project / "set.zip", *zip_variant)
    write_transformed_images(project / "set.zip", project / "out", gaudy)
    for seed, stem in enumerate(stems):
        assert_array_equal(Image.open(project / "out" / f"{stem}.png"), gaudy(create_image(seed)))


def test_whole_numbers_match_with_a_zero_fraction():
    name_index = NameIndex(["000.png", "007.png", "70.png", "7.5.png"])
    labels = ["7.0", "70.00", "0.0", "7.5"]
    assert name_index.resolve_labels(labels, "log", "set") == [1, 2, 0, 3]
    assert not name_index.has_match("7.05")
    assert not name_index.has_match("")


def test_exact_stem_takes_precedence_over_an_equal_number():
    assert NameIndex(["7.png", "7.0.png"]).resolve_labels(["7.0", "7"], "log", "set") == [1, 0]


@pytest.mark.parametrize(
    ("label", "expected_indices"),
    [("C:\\rig\\dog\\1.png", [2]), ("rig/cat/1", [0]), ("rig/2.png", [1]), ("dog/2.png", [])],
)
def test_path_matches_only_images_in_its_own_directory(label, expected_indices):
    name_index = NameIndex(["cat/1.png", "cat/2.png", "dog/1.png"])
    assert name_index.find_matches(label) == expected_indices
