import numpy as np
import pytest

from cortexfit import InputError
from cortexfit.config.response_files import ResponseFileOptions
from cortexfit.io.image_names import NameIndex
from cortexfit.io.responses.reader import read_recording
from cortexfit.io.responses.recording import ResponseSource
from helpers.response_files import COUNTS, IMAGE_NAMES, read_response_file, summarise_response_file


def test_images_are_excluded_by_range_name_and_min_repeats(tmp_path):
    path = tmp_path / "counts.npy"
    np.save(path, COUNTS)
    _, repeat_counts, _ = summarise_response_file(path, exclude="2-4; 012.png", min_repeats=3)
    assert np.flatnonzero(repeat_counts[:, 0]).tolist() == [5, 7, 9]


@pytest.fixture
def array_path(tmp_path):
    np.save(tmp_path / "counts.npy", COUNTS)
    return tmp_path / "counts.npy"


@pytest.mark.parametrize("entry", ["1", "1-2"])
def test_number_is_ambiguous_for_files_named_from_zero(array_path, entry):
    names = [f"{number}.png" for number in range(12)]
    with pytest.raises(InputError, match=r"1\.png by name or 0\.png by position"):
        read_response_file(array_path, names, exclude=entry)
    recording = read_response_file(array_path, names, exclude="1.png-2.png")
    assert recording.excluded_images.tolist() == [1, 2]


def test_min_repeats_counts_the_trials_of_copies(array_path):
    first_copies = np.array([0, 1, 0, *range(3, 12)])
    options = ResponseFileOptions(min_repeats=4)
    source = ResponseSource(array_path, "day", options, NameIndex(IMAGE_NAMES), "", first_copies)
    assert read_recording(source).image_indices.tolist() == [0, 0, 2, 2]


@pytest.mark.parametrize(
    "options",
    [{"intervals": "trials"}, {"neuron_columns": "u*"}, {"window": (0, 1)}, {"times": (0, 1)}],
)
def test_key_that_the_file_cannot_use_is_rejected(array_path, options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}`"):
        read_response_file(array_path, **options)


def test_regions_table_labels_neurons_by_name(tmp_path, array_path):
    (tmp_path / "regions.csv").write_text("neuron,area\n4,V4\n3,V1\n2,V4\n1,V1\n")
    recording = read_response_file(array_path, regions=tmp_path / "regions.csv", region="v4")
    assert recording.neurons == ["2", "4"]
    assert recording.values[0].tolist() == COUNTS[[1, 3], 0, 0].tolist()
    with pytest.raises(InputError, match=r"V1 \(2\), V4 \(2\)"):
        read_response_file(array_path, regions=tmp_path / "regions.csv", region="IT")
