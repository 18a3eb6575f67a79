import numpy as np
import pandas as pd
import pytest
import xarray
from numpy.testing import assert_allclose

from cortexfit import InputError
from helpers.response_files import (
    COUNTS,
    IMAGE_NAMES,
    TRIAL_COUNTS,
    TRIAL_IMAGE_NAMES,
    TRIALS,
    WINDOW,
    assert_file_matches_counts,
    read_response_file,
    summarise_response_file,
)

pytestmark = pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")


@pytest.fixture
def hashed_id_assembly(tmp_path):
    """An assembly with metadata as data variables, and with image ids that are not file names."""
    variables = {
        "data": (("presentation", "neuroid"), TRIAL_COUNTS),
        "image_id": ("presentation", [f"hash{name[:3]}" for name in TRIAL_IMAGE_NAMES]),
        "repetition": ("presentation", [repeat + 1 for _, repeat in TRIALS]),
    }
    xarray.Dataset(variables).to_netcdf(tmp_path / "assembly.nc")
    return tmp_path / "assembly.nc"


def test_time_bins_in_window_match_counts(tmp_path):
    coordinates = {
        "stimulus_id": ("presentation", [name[:3] for name in TRIAL_IMAGE_NAMES]),
        "neuroid_id": ("neuroid", list("abcd")),
        "time_bin_start": ("time_bin", [50, 150]),
        "time_bin_end": ("time_bin", [150, 250]),
    }
    values = np.stack([TRIAL_COUNTS.T, TRIAL_COUNTS.T + 9])
    assembly = xarray.DataArray(values, coordinates, ("time_bin", "neuroid", "presentation"))
    assembly.to_netcdf(tmp_path / "assembly.nc")
    assert_file_matches_counts(tmp_path / "assembly.nc", window=WINDOW)


def test_repetition_column_is_not_used_as_image_labels(hashed_id_assembly):
    with pytest.raises(InputError, match="give a `stimuli` table"):
        read_response_file(hashed_id_assembly)


def test_stimuli_table_maps_ids_to_file_names(tmp_path, hashed_id_assembly):
    image_ids = [f"hash{name[:3]}" for name in IMAGE_NAMES]
    stimuli = pd.DataFrame({"image_id": image_ids, "filename": IMAGE_NAMES})
    stimuli.to_csv(tmp_path / "stimuli.csv", index=False)
    means, _, _ = summarise_response_file(hashed_id_assembly, stimuli=tmp_path / "stimuli.csv")
    assert_allclose(means, np.nanmean(COUNTS, axis=2).T)


def write_binned_assembly(path, bins, end_name="time_bin_end"):
    """Write `TRIAL_COUNTS` in the first bin, and 100 more in each later one."""
    coordinates = {
        "stimulus_id": ("presentation", TRIAL_IMAGE_NAMES),
        "time_bin_start": ("time_bin", [start for start, _ in bins]),
        end_name: ("time_bin", [end for _, end in bins]),
    }
    values = TRIAL_COUNTS[:, :, None] + 100 * np.arange(len(bins))
    xarray.DataArray(values, coordinates, ("presentation", "neuroid", "time_bin")).to_netcdf(path)
    return path


@pytest.mark.parametrize("end_name", ["time_bin_end", "time_bin_stop"])
def test_overlapping_bins_require_a_window_equal_to_one(tmp_path, end_name):
    path = write_binned_assembly(tmp_path / "a.nc", [(50, 150), (60, 90), (90, 140)], end_name)
    assert_file_matches_counts(path, window=WINDOW)
    with pytest.raises(InputError, match="overlap"):
        read_response_file(path, window=(0, 0.2))


def test_window_outside_the_only_bin_is_rejected(tmp_path):
    path = write_binned_assembly(tmp_path / "a.nc", [(50, 150)])
    assert_file_matches_counts(path)
    with pytest.raises(InputError, match="No time bin"):
        read_response_file(path, window=(0.3, 0.4))


def test_repetition_dimension_is_read_as_trials(tmp_path):
    coordinates = {"stimulus_id": IMAGE_NAMES[::-1]}
    dimensions = ("neuroid", "stimulus_id", "repetition")
    xarray.DataArray(COUNTS[:, ::-1], coordinates, dimensions).to_netcdf(tmp_path / "a.nc")
    assert_file_matches_counts(tmp_path / "a.nc")
