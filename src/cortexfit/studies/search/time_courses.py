"""The stage that scores a search's time-resolved targets at each time point."""

from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.io.result_tables import concatenate_tables, write_table
from cortexfit.rsa.heldout import check_fold_sizes
from cortexfit.rsa.layer_comparison import SIGNIFICANCE_LEVEL
from cortexfit.rsa.model_selection import RsaDataset
from cortexfit.rsa.similarity import compute_signed_square
from cortexfit.rsa.time_courses import TIME_COURSE_MODELS, cross_validate_over_time
from cortexfit.statistics import compute_nan_mean
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.grid import Grid
from cortexfit.studies.search.splits import assign_stimulus_folds

TIME_COURSE_COLUMNS = [
    *["dataset", "target", "model", "network", "layer", "time", "rho", "score"],
    *["lower_ceiling", "upper_ceiling", "cluster", "p", "significant", "comparison"],
]


def compute_time_courses(*, grid: Path, table: Path, workspace: Workspace) -> None:
    """Write a row for each time point of each layer and model, for each time-resolved target."""
    search_grid = Grid.load(grid, workspace)
    tables = [
        _score_target(search_grid, dataset, target)
        for dataset, target_times in search_grid.target_times.items()
        for target in target_times
    ]
    write_table(concatenate_tables(tables, TIME_COURSE_COLUMNS), table)


def _score_target(grid: Grid, name: str, target: str) -> pd.DataFrame:
    """Cross-validate within the dataset `name`, because other datasets may have other times."""
    comparison = grid.search.held_out_comparison
    targets = {target: grid.read_target(name, target)}
    folds = assign_stimulus_folds(grid, {name: targets})[name]
    dataset = RsaDataset(grid.get_rdms(name), targets, folds)
    check_fold_sizes(name, dataset, target)
    courses = cross_validate_over_time(
        dataset, target, grid.layer_cells, comparison, grid.search, grid.seed
    )
    # Dividing each time point by its own ceiling would flatten the peaks.
    peak_ceiling = np.nanmax(courses.upper_ceilings)

    layers = grid.layers[["network", "layer"]]
    layer_names = (layers.network + "/" + layers.layer).str.removesuffix("/")
    curves = pd.concat(
        [layers.assign(model=layer_names), pd.DataFrame({"model": TIME_COURSE_MODELS})]
    )
    time_points = pd.DataFrame(
        {
            "time": grid.target_times[name][target],
            "lower_ceiling": courses.lower_ceilings / peak_ceiling,
            "upper_ceiling": courses.upper_ceilings / peak_ceiling,
        }
    )
    return curves.merge(time_points, how="cross").assign(
        dataset=name,
        target=target,
        rho=compute_nan_mean(courses.rho, 2).ravel(),
        score=compute_nan_mean(compute_signed_square(courses.rho), 2).ravel() / peak_ceiling,
        cluster=courses.clusters.ravel(),
        p=courses.p_values.ravel(),
        significant=courses.p_values.ravel() < SIGNIFICANCE_LEVEL,
        comparison=comparison,
    )
