import shutil

import pytest

from cortexfit import InputError, gaudy
from cortexfit.images.export import write_transformed_images
from helpers.images import write_images


def test_output_directory_inside_input_is_rejected(project):
    directory = write_images(project / "set", 2)
    with pytest.raises(InputError, match=r"is inside the input.*another DEST"):
        write_transformed_images(directory, directory, gaudy)


def test_overwriting_input_file_is_rejected(project):
    directory = write_images(project / "set", 2)
    with pytest.raises(InputError, match=r"would overwrite.*another DEST"):
        write_transformed_images(directory / "image_1.png", directory, gaudy)


def test_duplicate_stems_are_rejected(project):
    directory = write_images(project / "set", 2)
    shutil.copy(directory / "image_1.png", directory / "image_1.jpg")
    with pytest.raises(InputError, match=r"both be image_1\.png"):
        write_transformed_images(directory, project / "out", gaudy)
