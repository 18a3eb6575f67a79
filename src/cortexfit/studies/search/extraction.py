"""Stages that run a search's networks, and cache the cells' RDMs."""

from pathlib import Path

import numpy as np

from cortexfit.rsa.cells import iterate_reductions
from cortexfit.storage.atomic import write_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.grid import Grid


def compute_rdms(
    *, network_name: str, scale: float, grid: Path, rdms: Path, workspace: Workspace
) -> None:
    """Cache the RDMs of one network at one scale, and list their Zarr stores in `rdms`."""
    search_grid = Grid.load(grid, workspace)
    search = search_grid.search
    network = search_grid.networks[network_name]
    reductions = list(iterate_reductions(network.layer_shapes, search))
    stores = []
    for name, dataset in search.datasets.items():
        if dataset.target_names:
            stimuli = search_grid.stimuli[name]
            for noise in search.noise:
                network.get_rdms(stimuli, scale, noise, reductions)
                stores.append(network.get_store(stimuli, scale, noise).directory)
    workspace.write_manifest(rdms, {"stores": stores})


def compute_plain_rdms(*, network_name: str, grid: Path, rdms: Path, workspace: Workspace) -> None:
    """Cache the RDMs of one network's plain features, and list their layers in `rdms`."""
    search_grid = Grid.load(grid, workspace)
    network = search_grid.networks[network_name]
    layers = {
        name: list(network.get_plain_rdms(search_grid.stimuli[name]))
        for name, dataset in search_grid.search.datasets.items()
        if dataset.target_names
    }
    write_json(rdms, {"layers": layers})


def compute_cell_rdms(
    *, cell: str, result_name: str, grid: Path, rdms: Path, workspace: Workspace
) -> None:
    """Cache the RDMs of one cell, and write its row of the grid to `rdms`.

    A cell that is not in the grid is an error, unless an earlier run wrote its table at the path
    `result_name`. It has then left the grid, and has no row.
    """
    search_grid = Grid.load(grid, workspace)
    was_scored = (workspace.project_directory / result_name).exists()
    cell_indices = []
    if not was_scored or (search_grid.cells.cell == cell).any():
        cell_indices = [search_grid.find_cell(cell)]
        for dataset in search_grid.targets:
            search_grid.get_rdms(dataset, np.array(cell_indices))
    write_json(rdms, {"cell_indices": cell_indices})
