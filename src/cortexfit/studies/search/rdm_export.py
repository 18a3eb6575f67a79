"""Stages that export a search's brain RDMs and model RDMs in rsatoolbox's format."""

from math import comb
from pathlib import Path

import numpy as np
from scipy.spatial.distance import squareform

from cortexfit.io.rdms.export import write_rsatoolbox
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.grid import Grid


def export_brain_rdms(*, target: str, targets: Path, hdf5: Path) -> None:
    """Write a target's RDMs as they are scored, with the descriptors `subject` and `time`."""
    with np.load(targets) as arrays:
        rdms = arrays[f"target.{target}"]
        subjects = arrays[f"subjects.{target}"]
        times = arrays[f"times.{target}"]
        names = arrays["stimuli"]
    subject_count, time_count, pair_count = rdms.shape
    if not len(subjects):
        subjects = np.arange(1, subject_count + 1).astype(str)
    descriptors = {"subject": np.repeat(subjects, time_count)}
    if time_count > 1:
        descriptors["time"] = np.tile(times if len(times) else np.arange(time_count), subject_count)
    write_rsatoolbox(hdf5, rdms.reshape(-1, pair_count), descriptors, names, "dissimilarity")


def export_model_rdms(
    *, dataset: str, grid: Path, rdms: Path, hdf5: Path, workspace: Workspace
) -> None:
    """Write one dataset's model RDMs, with the descriptor `name`.

    The selected models are named TARGET/MODEL. A dataset with targets also has each layer's RDM of
    plain features, named NETWORK/LAYER/plain, and the user's models under their own names.
    """
    search_grid = Grid.load(grid, workspace)
    with np.load(rdms) as arrays:
        rdm_by_name = {
            key.removeprefix(f"{dataset}/"): squareform(arrays[key], checks=False)
            for key in arrays
            if key.startswith(f"{dataset}/") and key != f"{dataset}/images"
        }
    if search_grid.search.datasets[dataset].target_names:
        for (network, layer), rdm in search_grid.get_plain_rdms(dataset).items():
            rdm_by_name[f"{network}/{layer}/plain" if layer else network] = rdm
    names = search_grid.stimuli[dataset].names
    write_rsatoolbox(
        hdf5,
        np.array(list(rdm_by_name.values()), float).reshape(-1, comb(len(names), 2)),
        {"name": list(rdm_by_name)},
        names,
        search_grid.search.distance,
    )
