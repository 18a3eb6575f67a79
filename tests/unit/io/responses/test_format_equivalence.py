"""One random recording, written in every format with shuffled order and extra metadata."""

from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import hdf5storage
import numpy as np
import pandas as pd
import pynwb
import pytest
import scipy.io
import xarray
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cortexfit import InputError
from helpers.response_files import WINDOW, read_response_file

NAME_PATTERNS = ["image_{}.png", "{}.png", "{:03}.jpg", "set/caf\u00e9 {}.png"]
LABEL_COLUMNS = ["image", "stimulus_id", "picture", "stimFile", "shown"]
EXTRA_COLUMNS = ["reaction_time", "eye_x", "block", "Condition", "temperature", "x1", "correct"]


class Experiment(NamedTuple):
    """`trials` has a row for each row of `counts`, including failed and blank trials."""

    counts: np.ndarray
    trials: pd.DataFrame
    neurons: list[str]
    regions: list[str]
    label_column: str
    image_names: list[str]
    expected_rows: list[tuple]


@st.composite
def create_experiments(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    image_count = draw(st.integers(3, 7))
    neuron_count = draw(st.integers(2, 7))
    pattern = draw(st.sampled_from(NAME_PATTERNS))
    first_number = draw(st.integers(0, 1))
    names = [pattern.format(first_number + index) for index in range(image_count)]
    labels = [name.rpartition(".")[0] for name in names] if draw(st.booleans()) else names
    repeat_counts = rng.integers(1, draw(st.integers(2, 4)), image_count)
    images = [*np.repeat(np.arange(image_count), repeat_counts)]
    is_failed = [False] * len(images)
    if draw(st.booleans()):
        images += [0, -1]  # a failed trial and a blank
        is_failed += [True, False]
    order = rng.permutation(len(images))
    images = np.array(images)[order]
    is_failed = np.array(is_failed)[order]

    label_column = draw(st.sampled_from(LABEL_COLUMNS))
    columns = {label_column: np.array([*labels, "blank"])[images]}
    columns[draw(st.sampled_from(["aborted", "TrialError"]))] = np.where(is_failed, 3, 0)
    for name in draw(st.lists(st.sampled_from(EXTRA_COLUMNS), unique=True, max_size=3)):
        columns[name] = rng.integers(1, image_count, len(images))
    trials = pd.DataFrame(columns)[list(rng.permutation(list(columns)))]

    counts = rng.poisson(4, (len(images), neuron_count)).astype(float)
    is_v4 = rng.permutation(neuron_count) % 2 == 0
    expected_rows = [
        (image, *row[is_v4])
        for image, row, has_failed in zip(images, counts, is_failed, strict=True)
        if image >= 0 and not has_failed
    ]
    neurons = [f"unit_{number}" for number in rng.permutation(neuron_count)]
    regions = np.where(is_v4, "V4", "IT").tolist()
    return Experiment(counts, trials, neurons, regions, label_column, names, sorted(expected_rows))


# Each writer returns the options that its format always requires, and those that resolve any doubt.
def write_wide_table(path, experiment):
    table = experiment.trials.join(pd.DataFrame(experiment.counts, columns=experiment.neurons))
    write = table.to_excel if path.suffix == ".xlsx" else table.to_csv
    write(path)
    regions = pd.DataFrame({"neuron": experiment.neurons, "region": experiment.regions})
    regions[::-1].to_csv(path.with_name("regions.csv"), index=False)
    return {"regions": path.with_name("regions.csv")}, {"neuron_columns": "unit_*"}


def write_long_table(path, experiment):
    tables = [
        experiment.trials.assign(
            trial=range(len(counts)), unit=name, area=region, count=counts
        ).sample(frac=1, random_state=0)
        for name, region, counts in zip(
            experiment.neurons, experiment.regions, experiment.counts.T, strict=True
        )
    ]
    pd.concat(tables).to_csv(path, sep=";", index=False)
    return {}, {}


def write_array(path, experiment):
    variables = {name: np.array(cells.tolist()) for name, cells in experiment.trials.items()}
    variables |= {"responses": experiment.counts.T, "area": np.array(experiment.regions)}
    if path.suffix == ".npz":
        np.savez(path, **variables)
    else:
        for name in (experiment.label_column, "area"):
            variables[name] = np.array(variables[name].tolist(), object)
        save = (
            scipy.io.savemat
            if path.stem == "v5"
            else partial(hdf5storage.savemat, store_python_metadata=False)
        )
        save(str(path), {"session": variables})
    return {}, {"axes": "neurons images"}


def write_brainio(path, experiment):
    coordinates = {
        name: ("presentation", cells.tolist()) for name, cells in experiment.trials.items()
    }
    coordinates["region"] = ("neuroid", experiment.regions)
    xarray.DataArray(experiment.counts.T, coordinates, ("neuroid", "presentation")).to_netcdf(path)
    return {}, {}


def write_nwb(path, experiment):
    nwb_file = pynwb.NWBFile("test", "test", datetime(2020, 1, 1, tzinfo=UTC))
    onsets = np.arange(len(experiment.trials), dtype=float)
    table = experiment.trials.assign(start_time=onsets, stop_time=onsets + 0.5)
    nwb_file.add_time_intervals(pynwb.epoch.TimeIntervals.from_dataframe(table, "presentations"))
    nwb_file.add_unit_column("location", "the brain region")
    for counts, region in zip(experiment.counts.T, experiment.regions, strict=True):
        spike_times = np.r_[np.repeat(onsets + 0.1, counts.astype(int)), onsets + 0.3]
        nwb_file.add_unit(spike_times=np.sort(spike_times), location=region)
    with pynwb.NWBHDF5IO(path, "w") as nwb_io:
        nwb_io.write(nwb_file)
    return {"window": WINDOW}, {}


WRITERS = {
    "wide.csv": write_wide_table,
    "wide.xlsx": write_wide_table,
    "long.csv": write_long_table,
    "trials.npz": write_array,
    "v5.mat": write_array,
    "v73.mat": write_array,
    "assembly.nc": write_brainio,
    "spikes.nwb": write_nwb,
}


def read_rows(path, experiment, **options):
    """Return the sorted (image index, *responses) of each trial."""
    recording = read_response_file(
        path, experiment.image_names, region="V4", exclude="blank", **options
    )
    return sorted(map(tuple, np.column_stack([recording.image_indices, recording.values])))


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=20)
@given(experiment=create_experiments())
def test_every_format_gives_the_same_array_or_an_input_error(tmp_path_factory, name, experiment):
    path = tmp_path_factory.mktemp("recording") / name
    options, explicit_options = WRITERS[name](path, experiment)
    try:
        rows = read_rows(path, experiment, **options)
    except InputError:
        options |= explicit_options | {"stimulus_column": experiment.label_column}
        rows = read_rows(path, experiment, **options)
    assert_array_equal(rows, experiment.expected_rows)
