"""Responses of 100 neurons to 200 or 2,000 images, 5 times each; 15 RDMs of 100 or 316 stimuli.

A peer reads the same values from the file, without validating them or joining them to images.
"""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import hdf5storage
import numpy as np
import pandas as pd
import pynwb
import rsatoolbox
import scipy.io
import xarray
from scipy.spatial.distance import squareform

from cortexfit.config.fit import ResponseFileOptions
from cortexfit.config.search import RdmFile
from cortexfit.io.image_names import NameIndex
from cortexfit.io.rdms.reader import read_rdms
from cortexfit.io.responses.reader import read_recording
from cortexfit.io.responses.recording import ResponseSource

NEURON_COUNT = 100
REPEAT_COUNT = 5
SUBJECT_COUNT = 15
AXES = "neurons images repeats"
TRIAL_SECONDS = 0.5


def generate_cases(factor):
    yield from generate_response_cases(200 * factor)
    # The size of an RDM is quadratic in the number of stimuli.
    yield from generate_rdm_cases(round(100 * factor**0.5))


def generate_response_cases(image_count):
    image_names = [f"image{index}.png" for index in range(image_count)]
    shape = (NEURON_COUNT, image_count, REPEAT_COUNT)
    spike_counts = np.random.default_rng(0).poisson(4, shape).astype(float)
    trial_responses = spike_counts.T.reshape(-1, NEURON_COUNT)
    trial_images = image_names * REPEAT_COUNT

    def create_case(name, file, read_with_peer, **options):
        source = ResponseSource(
            Path(file), "day", ResponseFileOptions(**options), NameIndex(image_names), "images"
        )
        return f"responses {name}", partial(read_with_peer, file), partial(read_recording, source)

    np.save("responses.npy", spike_counts)
    yield create_case(".npy", "responses.npy", read_npy_trials, axes=AXES)

    scipy.io.savemat("responses5.mat", {"responses": spike_counts}, do_compression=True)
    yield create_case(".mat 5", "responses5.mat", scipy.io.loadmat, axes=AXES)

    hdf5storage.savemat("responses7.mat", {"responses": spike_counts})
    yield create_case(".mat 7.3", "responses7.mat", hdf5storage.loadmat, axes=AXES)

    wide_table = pd.DataFrame(trial_responses).add_prefix("n")
    wide_table = wide_table.assign(image=trial_images, trial=range(len(trial_images)))
    wide_table.to_csv("wide.csv", index=False)
    yield create_case(".csv, wide", "wide.csv", pd.read_csv)

    long_table = wide_table.melt(["image", "trial"], var_name="neuron", value_name="count")
    long_table.to_csv("long.csv", index=False)
    yield create_case(".csv, long", "long.csv", read_long_table)

    write_brainio("responses.nc", trial_responses, trial_images)
    yield create_case("BrainIO", "responses.nc", xarray.load_dataarray)

    write_nwb("responses.nwb", trial_responses, trial_images)
    yield create_case("NWB", "responses.nwb", read_nwb, window=(0, TRIAL_SECONDS))


def read_npy_trials(file):
    return np.load(file).T.reshape(-1, NEURON_COUNT)


def read_long_table(file):
    return pd.read_csv(file).pivot_table(values="count", index=["image", "trial"], columns="neuron")


def write_brainio(file, trial_responses, trial_images):
    coordinates = {
        "stimulus_id": ("presentation", trial_images),
        "neuroid_id": ("neuroid", range(NEURON_COUNT)),
    }
    xarray.DataArray(trial_responses, coordinates, ("presentation", "neuroid")).to_netcdf(file)


def write_nwb(file, trial_responses, trial_images):
    """Write one trial a second, with all of its spikes 0.1 s after its start."""
    nwb_file = pynwb.NWBFile("benchmark", "benchmark", datetime(2020, 1, 1, tzinfo=UTC))
    nwb_file.add_trial_column("image", "the image shown")
    start_times = np.arange(len(trial_images), dtype=float)
    for start_time, image_name in zip(start_times, trial_images, strict=True):
        nwb_file.add_trial(start_time, start_time + TRIAL_SECONDS, image=image_name)
    for spike_counts in trial_responses.T.astype(int):
        nwb_file.add_unit(spike_times=np.repeat(start_times + 0.1, spike_counts))
    with pynwb.NWBHDF5IO(file, "w") as writer:
        writer.write(nwb_file)


def read_nwb(file):
    """Return each unit's spike count in each trial."""
    with pynwb.NWBHDF5IO(file) as reader:
        nwb_file = reader.read()
        windows = nwb_file.trials.to_dataframe()[["start_time", "stop_time"]].to_numpy()
        return [np.diff(times.searchsorted(windows)) for times in nwb_file.units["spike_times"][:]]


def generate_rdm_cases(stimulus_count):
    image_names = [f"image{index}.png" for index in range(stimulus_count)]
    pair_count = stimulus_count * (stimulus_count - 1) // 2
    condensed_rdms = np.random.default_rng(0).random((SUBJECT_COUNT, pair_count))
    square_rdms = np.stack([squareform(rdm) for rdm in condensed_rdms])

    def create_case(name, file, read_with_peer):
        run_cortexfit = partial(read_rdms, RdmFile(path=file), image_names, "images")
        return name, partial(read_with_peer, file), run_cortexfit

    scipy.io.savemat("rdms5.mat", {"rdms": square_rdms}, do_compression=True)
    yield create_case("RDMs .mat 5", "rdms5.mat", partial(read_mat_rdms, scipy.io.loadmat))

    hdf5storage.savemat("rdms7.mat", {"rdms": square_rdms})
    yield create_case("RDMs .mat 7.3", "rdms7.mat", partial(read_mat_rdms, hdf5storage.loadmat))

    rsatoolbox.rdm.RDMs(condensed_rdms, pattern_descriptors={"image": image_names}).save("rdms.h5")
    yield create_case("RDMs of rsatoolbox", "rdms.h5", rsatoolbox.rdm.load_rdm)

    pd.DataFrame(square_rdms[0], index=image_names, columns=image_names).to_csv("rdm.csv")
    yield create_case("an RDM .csv", "rdm.csv", partial(pd.read_csv, index_col=0))


def read_mat_rdms(load_mat, file):
    return rsatoolbox.rdm.RDMs(load_mat(file)["rdms"])
