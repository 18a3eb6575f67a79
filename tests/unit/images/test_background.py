import numpy as np
import pytest
from PIL import Image

from cortexfit.images.background import infer_background
from cortexfit.images.index import ImageIndex, write_image_index
from cortexfit.storage.workspace import Workspace
from helpers.images import create_image


def infer_from_directory(source, tmp_path):
    workspace = Workspace(tmp_path / "cache", tmp_path)
    write_image_index(source, tmp_path / "index.npz", workspace)
    return infer_background(ImageIndex(tmp_path / "index.npz", workspace))


@pytest.mark.parametrize(
    ("border_colours", "expected"),
    [
        ([255] * 6, 255),
        ([0] * 6, 0),
        ([(30, 60, 120)] * 6, 70),
        ([255] * 5 + [0], 255),
        ([0, 255] * 3, 128),
        ([0, 20, 40, 60, 80, 100], 128),
    ],
)
def test_background_is_shared_border_or_mid_grey(tmp_path, border_colours, expected):
    (tmp_path / "stimuli").mkdir()
    for index, colour in enumerate(border_colours):
        image = np.full((64, 64, 3), colour, np.uint8)
        image[32:, 16:48] = create_image(index)  # The object touches the bottom edge.
        Image.fromarray(image).save(tmp_path / f"stimuli/{index}.png")
    assert infer_from_directory(tmp_path / "stimuli", tmp_path) == expected


@pytest.mark.parametrize(("image_count", "expected"), [(92, 255), (118, 128)])
def test_background_of_algonauts_jpegs(shared, tmp_path, image_count, expected):
    source = shared / f"algonauts2019/{image_count}_Image_Set/{image_count}images"
    assert infer_from_directory(source, tmp_path) == expected
