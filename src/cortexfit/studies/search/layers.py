"""The stage that answers which layer matches each target."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cortexfit.io.result_tables import concatenate_tables, write_table
from cortexfit.rsa.effects import average_over_datasets
from cortexfit.rsa.heldout import HeldOutPrediction, predict_folds, score_predictions
from cortexfit.rsa.layer_comparison import (
    SIGNIFICANCE_LEVEL,
    compare_pairs,
    compare_with_best,
    select_layer_models,
)
from cortexfit.rsa.similarity import find_measured_stimuli, get_pair_indices
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.grid import Grid
from cortexfit.studies.search.splits import create_selection_datasets, predict_new_stimuli
from cortexfit.studies.search.subject_scores import read_search_scores

SCORE_COLUMNS = ["rho", "score", "low", "high", "p", "p_vs_best", "tied"]
LAYER_COLUMNS = [
    *["dataset", "target", "network", "layer", "depth"],
    *SCORE_COLUMNS,
    *(f"plain_{column}" for column in SCORE_COLUMNS),
    *["lower_ceiling", "upper_ceiling", "cell", "scheme", "comparison"],
]
PAIR_COLUMNS = [
    *["dataset", "target", "analysis", "network", "layer", "other_network", "other_layer"],
    *["difference", "low", "high", "p", "p_corrected"],
]


class TargetPredictions(NamedTuple):
    """The layers' held-out predictions of one target of one dataset."""

    dataset: str
    target: str
    predictions: list[HeldOutPrediction]
    scheme: str


def compare_layers(
    *, grid: Path, subject_scores: Path, table: Path, pairs: Path, workspace: Workspace
) -> None:
    """Write each layer's scores to `table`, and the paired tests between layers to `pairs`.

    A layer is scored in two analyses: on held-out data, with its other factors chosen on the
    training data; and conventionally, with its plain features on all stimuli.
    """
    search_grid = Grid.load(grid, workspace)
    selection_scores = {
        target: average_over_datasets(scores)
        for target, scores in read_search_scores(subject_scores).scores.items()
    }
    layers = search_grid.layers
    layer_tables = []
    pair_tables = []
    for dataset, target, predictions, scheme in _predict_targets(search_grid, selection_scores):
        scores, held_out_pairs = _score_layers(search_grid, dataset, target, predictions)
        plain_prediction = _predict_with_plain_features(search_grid, dataset, target)
        plain_scores, plain_pairs = _score_layers(search_grid, dataset, target, [plain_prediction])
        models = select_layer_models(selection_scores[target], search_grid.layer_cells)
        layer_table = pd.concat([layers, scores, plain_scores.add_prefix("plain_")], axis=1).assign(
            dataset=dataset,
            target=target,
            upper_ceiling=1.0,
            cell=[search_grid.cells.cell[model.cells[0]] for model in models],
            scheme=scheme,
        )
        layer_tables.append(layer_table)
        for analysis, pair_table in (("held_out", held_out_pairs), ("plain", plain_pairs)):
            pair_table = pair_table.join(layers, on="first")
            pair_table = pair_table.join(layers.add_prefix("other_"), on="second")
            pair_table = pair_table.assign(dataset=dataset, target=target, analysis=analysis)
            pair_tables.append(pair_table)
    write_table(concatenate_tables(layer_tables, LAYER_COLUMNS), table)
    write_table(concatenate_tables(pair_tables, PAIR_COLUMNS), pairs)


def _predict_targets(
    grid: Grid, selection_scores: dict[str, np.ndarray]
) -> Iterator[TargetPredictions]:
    """Cross-validate the selection datasets, and then predict the test datasets."""
    for dataset, target, predictions in predict_folds(
        create_selection_datasets(grid),
        lambda scores, *_: select_layer_models(scores, grid.layer_cells),
        grid.search.held_out_comparison,
        grid.search,
    ):
        yield TargetPredictions(dataset, target, predictions, "folds")
    for dataset, targets in grid.targets.items():
        if grid.search.datasets[dataset].role == "test":
            for target in targets:
                models = select_layer_models(selection_scores[target], grid.layer_cells)
                prediction, scheme = predict_new_stimuli(
                    grid, models, grid.selection_datasets[target], dataset, target
                )
                yield TargetPredictions(dataset, target, [prediction], scheme)


def _predict_with_plain_features(grid: Grid, dataset: str, target: str) -> HeldOutPrediction:
    """Return the layers' plain RDMs of all measured stimuli. A layer of one feature has NaN."""
    subject_rdms = grid.targets[dataset][target]
    is_measured = find_measured_stimuli(subject_rdms)
    stimuli = np.flatnonzero(is_measured)
    plain_rdms = grid.get_plain_rdms(dataset)
    undefined_rdm = np.full(subject_rdms.shape[-1], np.nan, np.float32)
    keys = zip(grid.layers.network, grid.layers.layer, strict=True)
    rdms = np.stack([plain_rdms.get(key, undefined_rdm) for key in keys])
    pairs = get_pair_indices(len(is_measured), stimuli)
    return HeldOutPrediction(rdms[:, pairs], stimuli, np.arange(len(subject_rdms)))


def _score_layers(
    grid: Grid, dataset: str, target: str, predictions: Sequence[HeldOutPrediction]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table with a row for each layer, and one with a row for each pair of layers."""
    search = grid.search
    scores = score_predictions(
        grid.targets[dataset][target],
        len(grid.stimuli[dataset]),
        predictions,
        search.held_out_comparison,
        search,
        grid.seed,
    )
    p_values = compare_with_best(scores.models)
    table = pd.DataFrame(map(scores.describe_model, range(len(p_values)))).assign(
        p_vs_best=p_values,
        tied=p_values >= SIGNIFICANCE_LEVEL,
        lower_ceiling=scores.lower_ceiling,
        comparison=search.held_out_comparison,
    )
    return table, compare_pairs(scores.models)
