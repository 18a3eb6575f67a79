"""Files that other laboratories wrote, against the same values read with their own libraries."""

import h5py
import numpy as np
import pytest
import scipy.io
import xarray
from numpy.testing import assert_array_equal

from helpers.response_files import read_response_file


@pytest.mark.filterwarnings("ignore:OpticalSeries")
def test_nwb_with_named_intervals(shared):
    path = shared / "formats/zheng2022.nwb"
    with h5py.File(path) as content:
        labels = content["intervals/recognition_table/frameName"].asstr()[:]
        onsets = content["intervals/recognition_table/start_time"][:]
        spike_times = content["units/spike_times"][: content["units/spike_times_index"][0]]
    names = sorted(set(labels))
    recording = read_response_file(path, names, window=(0.2, 1.2))
    delays = spike_times - onsets[:, None]
    assert recording.values.shape == (180, 35)
    assert_array_equal(recording.values[:, 0], ((delays >= 0.2) & (delays < 1.2)).sum(axis=1))
    assert_array_equal(np.array(names)[recording.image_indices], labels)


@pytest.mark.parametrize(("region", "neuron_count"), [("IT", 168), ("V4", 128)])
def test_brainio_regions(shared, region, neuron_count):
    path = shared / "formats/majaj2015_sample.nc"
    assembly = xarray.load_dataarray(path)
    names = [f"{image_id}.png" for image_id in np.unique(assembly.image_id)]
    recording = read_response_file(path, names, region=region)
    assert recording.values.shape == (25 * 28, neuron_count)
    assert_array_equal(recording.values.T, assembly.values[assembly.region == region, :, 0])


def test_matlab_file_with_pixels_beside_activity(shared):
    path = shared / "v1/01mean50ms_smallim_d2_crop.mat"
    recording = read_response_file(path, [f"image_{number:03}.png" for number in range(1, 271)])
    assert_array_equal(recording.values, scipy.io.loadmat(path)["activity"])


def test_matlab_struct_with_conditions_and_region_indices(shared):
    path = shared / "bonner2021/roistack.mat"
    struct = scipy.io.loadmat(path, simplify_cells=True)["roistack"]
    names = [f"{condition}.jpg" for condition in struct["conds"][::-1]]
    assert read_response_file(path, names).values.shape == (81, 1870)
    recording = read_response_file(path, names, region=struct["rois"][4])
    assert_array_equal(recording.values, struct["betas"][:, struct["indices"] == 5])
    assert_array_equal(recording.image_indices, np.arange(81)[::-1])
