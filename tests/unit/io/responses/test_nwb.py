from datetime import UTC, datetime

import numpy as np
import pynwb
import pytest
from numpy.testing import assert_allclose

from cortexfit import InputError
from helpers.response_files import (
    IMAGE_NAMES,
    TRIAL_COUNTS,
    TRIAL_IMAGE_NAMES,
    WINDOW,
    assert_file_matches_counts,
    read_response_file,
    summarise_response_file,
)


def create_empty_nwb():
    nwb_file = pynwb.NWBFile("test", "test", datetime(2020, 1, 1, tzinfo=UTC))
    nwb_file.add_trial_column("label", "the presented image")
    return nwb_file


def create_nwb_from_counts():
    """Create one trial per second, with `TRIAL_COUNTS` spikes at 60-140 ms and one at 200 ms."""
    nwb_file = create_empty_nwb()
    onsets = np.arange(len(TRIAL_IMAGE_NAMES), dtype=float)
    for onset, name in zip(onsets, TRIAL_IMAGE_NAMES, strict=True):
        nwb_file.add_trial(onset, onset + 0.5, label=name)
    for unit_counts in TRIAL_COUNTS.T:
        spikes_in_window = [
            onset + np.linspace(0.06, 0.14, int(count))
            for onset, count in zip(onsets, unit_counts, strict=True)
        ]
        nwb_file.add_unit(spike_times=np.sort(np.concatenate([*spikes_in_window, onsets + 0.2])))
    return nwb_file


def write_nwb(path, nwb_file):
    with pynwb.NWBHDF5IO(path, "w") as nwb_io:
        nwb_io.write(nwb_file)
    return path


def test_spikes_in_window_match_counts(tmp_path):
    assert_file_matches_counts(
        write_nwb(tmp_path / "spikes.nwb", create_nwb_from_counts()), window=WINDOW
    )


def test_trial_overlapping_invalid_times_is_missing(tmp_path):
    nwb_file = create_nwb_from_counts()
    nwb_file.add_invalid_time_interval(0.1, 0.9)
    path = write_nwb(tmp_path / "spikes.nwb", nwb_file)
    _, repeat_counts, _ = summarise_response_file(path, window=(0.05, 0.15))
    assert repeat_counts[-1].tolist() == [2] * 4


def test_trial_is_missing_only_outside_observation_intervals(tmp_path):
    nwb_file = create_empty_nwb()
    for number, onset in enumerate([0.1, 1.0, 2.0, 3.0, np.nan], start=1):
        nwb_file.add_trial(onset, onset + 0.2, label=float(number))  # as MATLAB stores a number
    intervals = [[0.1, 0.3], [1.0, 1.1], [1.1, 1.2], [2.0, 2.1], [2.15, 4.0]]
    nwb_file.add_unit(spike_times=[0.2, 1.05, 1.15, 2.05], obs_intervals=intervals)
    path = write_nwb(tmp_path / "spikes.nwb", nwb_file)
    means, _, _ = summarise_response_file(path, window=(0, 0.2), stimulus_column="label")
    assert_allclose(means[:5, 0], [1, 2, np.nan, 0, np.nan])


ONSETS = np.arange(len(TRIAL_IMAGE_NAMES), dtype=float)


def add_intervals(nwb_file, name, starts, **columns):
    table = pynwb.epoch.TimeIntervals(name, "presentations")
    for column in columns:
        table.add_column(column, column)
    for index, start in enumerate(starts):
        row = {column: values[index] for column, values in columns.items()}
        table.add_row(start_time=start, stop_time=start + 0.9, tags=["a", "b"], **row)
    nwb_file.add_time_intervals(table)


def test_second_table_of_presentations_requires_intervals(tmp_path):
    nwb_file = create_nwb_from_counts()
    add_intervals(nwb_file, "replay", ONSETS + 0.1, image=TRIAL_IMAGE_NAMES)
    path = write_nwb(tmp_path / "a.nwb", nwb_file)
    with pytest.raises(InputError, match=r"replay .*trials .*Set `intervals`"):
        read_response_file(path, window=WINDOW)
    assert (read_response_file(path, window=WINDOW, intervals="replay").values == 1).all()


@pytest.mark.parametrize("is_relative", [False, True])
def test_column_named_like_an_onset_requires_onset_column(tmp_path, is_relative):
    nwb_file = create_nwb_from_counts()
    delays = np.linspace(0.3, 0.6, len(ONSETS))
    onsets = delays if is_relative else ONSETS
    add_intervals(nwb_file, "shown", ONSETS - delays, image=TRIAL_IMAGE_NAMES, stimOn_times=onsets)
    path = write_nwb(tmp_path / "a.nwb", nwb_file)
    with pytest.raises(InputError, match=r"start_time, stimOn_times\. Set `onset_column`"):
        read_response_file(path, window=WINDOW, intervals="shown")
    assert_file_matches_counts(path, window=WINDOW, intervals="shown", onset_column="stimOn_times")


def test_index_series_names_the_images(tmp_path):
    nwb_file = create_nwb_from_counts()
    images = [pynwb.image.GrayscaleImage(name, np.zeros((2, 2))) for name in IMAGE_NAMES[::-1]]
    order = pynwb.base.ImageReferences("order_of_images", images)
    templates = pynwb.base.Images("templates", images=images, order_of_images=order)
    nwb_file.add_stimulus_template(templates)
    indices = np.array([IMAGE_NAMES[::-1].index(name) for name in TRIAL_IMAGE_NAMES], np.uint32)
    series = pynwb.image.IndexSeries(
        name="shown", data=indices, indexed_images=templates, unit="N/A", timestamps=ONSETS
    )
    nwb_file.add_stimulus(series)
    path = write_nwb(tmp_path / "a.nwb", nwb_file)
    assert_file_matches_counts(path, window=WINDOW, intervals="shown")


def test_unit_region_is_the_location_of_its_electrodes(tmp_path):
    nwb_file = create_empty_nwb()
    nwb_file.add_trial(0.0, 1.0, label=IMAGE_NAMES[0])
    group = nwb_file.create_electrode_group("array", "", "cortex", nwb_file.create_device("probe"))
    for location in ("V1", "V1", "V4"):
        nwb_file.add_electrode(group=group, location=location)
    nwb_file.add_unit(spike_times=[0.1], electrodes=[2])
    nwb_file.add_unit(spike_times=[0.1], electrodes=[0, 1])
    path = write_nwb(tmp_path / "a.nwb", nwb_file)
    assert read_response_file(path, window=WINDOW).regions == ["V4", "V1"]


def test_calcium_trace_is_selected_by_key_and_averaged_in_window(tmp_path):
    nwb_file = create_nwb_from_counts()
    plane = nwb_file.create_imaging_plane(
        name="plane",
        optical_channel=pynwb.ophys.OpticalChannel("green", "green", 510.0),
        description="plane",
        device=nwb_file.create_device("microscope"),
        excitation_lambda=920.0,
        indicator="GCaMP6f",
        location="VISp",
    )
    module = nwb_file.create_processing_module("ophys", "imaging")
    segmentation = module.add(pynwb.ophys.ImageSegmentation())
    rois = segmentation.create_plane_segmentation(name="rois", description="", imaging_plane=plane)
    for _ in range(4):
        rois.add_roi(image_mask=np.ones((2, 2)))
    traces = np.full((len(ONSETS), 20, 4), 99.0)
    traces[:, 1] = 2 * TRIAL_COUNTS - 1
    traces[:, 2] = 2 * TRIAL_COUNTS + 1
    module.add(pynwb.ophys.DfOverF()).create_roi_response_series(
        name="dff",
        data=traces.reshape(-1, 4),
        rois=rois.create_roi_table_region("all", region=list(range(4))),
        unit="a.u.",
        conversion=0.5,
        rate=20.0,
    )
    path = write_nwb(tmp_path / "a.nwb", nwb_file)
    with pytest.raises(InputError, match=r"ophys\.DfOverF\.dff, units\. Set `key`"):
        read_response_file(path, window=WINDOW)
    assert_file_matches_counts(path, window=WINDOW, key="dff", region="VISp")
