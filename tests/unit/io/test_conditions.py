import pytest

from cortexfit import InputError
from cortexfit.io.conditions import list_conditions

NAMES = ["set/cat/1.png", "set/cat/2.png", "set\\dog\\1.png"]


def test_directories_group_their_own_images():
    assert list_conditions(NAMES, "directories", "stimuli") == {"set/cat": [0, 1], "set/dog": [2]}


def test_image_outside_any_directory_is_rejected():
    with pytest.raises(InputError, match=r"outside any directory: stray\.png"):
        list_conditions([*NAMES, "stray.png"], "directories", "stimuli")
