"""Scoring cells against the targets, and summarising the scores by factor and by layer."""

from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cortexfit.io.result_tables import concatenate_tables, write_table
from cortexfit.progress import report_progress
from cortexfit.rsa.cells import FACTORS
from cortexfit.rsa.effects import EFFECT_COLUMNS, average_over_datasets, compute_factor_effects
from cortexfit.rsa.similarity import (
    RdmComparator,
    compute_noise_ceilings,
    compute_signed_square,
    standardise_rdms,
)
from cortexfit.statistics import compute_nan_mean
from cortexfit.storage.array_store import iterate_batches
from cortexfit.storage.atomic import read_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.grid import Grid
from cortexfit.studies.search.subject_scores import (
    SearchScores,
    read_search_scores,
    write_search_scores,
)

BATCH_VALUE_COUNT = 2_000_000
CELL_TABLE_COLUMNS = ["cell", "dataset", "target", *FACTORS, "rho", "score", "role", "subjects"]
DEPTH_COLUMNS = ["network", "layer", "depth", "score", "target"]
CEILING_COLUMNS = ["dataset", "target", "subjects", "lower", "upper"]


class GridScores(NamedTuple):
    """The cell and ceiling tables, and (n_cells, n_subjects) scores by (dataset, target)."""

    cells: pd.DataFrame
    ceilings: pd.DataFrame
    subject_scores: dict[tuple[str, str], np.ndarray]


def score_cells(
    *, grid: Path, cells: Path, ceilings: Path, subject_scores: Path, workspace: Workspace
) -> None:
    """Score every cell against every subject of every target."""
    search_grid = Grid.load(grid, workspace)
    grid_scores = _score_grid(search_grid, None)
    write_table(grid_scores.cells, cells)
    write_table(grid_scores.ceilings, ceilings)

    datasets = search_grid.search.datasets.values()
    search_scores = SearchScores(
        name=search_grid.name,
        seed=search_grid.seed,
        cells=search_grid.cells,
        scores={
            target: {name: grid_scores.subject_scores[name, target] for name in names}
            for target, names in search_grid.selection_datasets.items()
        },
        simulated_targets=[target for dataset in datasets for target in dataset.simulated],
    )
    write_search_scores(search_scores, subject_scores)


def score_one_cell(*, grid: Path, rdms: Path, table: Path, workspace: Workspace) -> None:
    """Write one cell's rows of cells.csv. A cell that has left the grid has none."""
    cell_indices = read_json(rdms)["cell_indices"]
    rows = pd.DataFrame(columns=CELL_TABLE_COLUMNS)
    if cell_indices:
        rows = _score_grid(Grid.load(grid, workspace), np.array(cell_indices)).cells
    write_table(rows, table)


def _score_grid(grid: Grid, cell_indices: np.ndarray | None) -> GridScores:
    cells = grid.cells if cell_indices is None else grid.cells.iloc[cell_indices]
    cell_tables = []
    ceiling_rows = []
    subject_scores = {}
    for name, targets in grid.targets.items():
        dataset = grid.search.datasets[name]
        for target, rho in _correlate_with_targets(grid, name, cell_indices).items():
            lower, upper = compute_noise_ceilings(targets[target], grid.search.comparison)
            scores = compute_signed_square(rho) / upper
            table = cells.assign(
                dataset=name,
                target=target,
                rho=rho.mean(axis=1),
                score=scores.mean(axis=1),
                role=dataset.role,
                subjects="simulated" if target in dataset.simulated else "recorded",
            )
            cell_tables.append(table)
            ceiling_rows.append((name, target, len(targets[target]), lower, upper))
            subject_scores[name, target] = scores
    return GridScores(
        concatenate_tables(cell_tables, CELL_TABLE_COLUMNS),
        pd.DataFrame(ceiling_rows, columns=CEILING_COLUMNS),
        subject_scores,
    )


def _correlate_with_targets(
    grid: Grid, dataset: str, cell_indices: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Return each target's (n_cells, n_subjects) correlations, averaged over time points."""
    comparison = grid.search.comparison
    rdms = grid.get_rdms(dataset, cell_indices)
    comparators = {
        name: RdmComparator(target, comparison) for name, target in grid.targets[dataset].items()
    }
    correlations: dict[str, list[np.ndarray]] = {name: [] for name in comparators}
    batch_size = max(1, BATCH_VALUE_COUNT // rdms.shape[1])
    batches = iterate_batches(rdms, batch_size)
    for batch in report_progress(
        batches, f"scoring {dataset}", "batch", ceil(len(rdms) / batch_size)
    ):
        standardised_batch = standardise_rdms(batch, comparison)
        for name, comparator in comparators.items():
            by_time = comparator(batch, standardised_batch)
            correlations[name].append(compute_nan_mean(by_time, 2).astype(np.float32))
    return {name: np.concatenate(parts) for name, parts in correlations.items()}


def summarise_factors(*, subject_scores: Path, effects: Path, depths: Path) -> None:
    """Write the effect of each factor's levels, and the best score of each layer."""
    search_scores = read_search_scores(subject_scores)
    cells = search_scores.cells
    effect_tables = []
    depth_tables = []
    for target, scores in search_scores.labelled_scores.items():
        effect_tables.append(compute_factor_effects(cells, scores).assign(target=target))
        scored_cells = cells.assign(score=average_over_datasets(scores))
        layers = scored_cells.groupby(["network", "layer", "depth"], sort=False)
        depth_tables.append(layers.score.max().reset_index().assign(target=target))
    write_table(concatenate_tables(effect_tables, [*EFFECT_COLUMNS, "target"]), effects)
    write_table(concatenate_tables(depth_tables, DEPTH_COLUMNS), depths)
