"""Selecting each target's models, and scoring them on data that had no part in the selection."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.io.result_tables import concatenate_tables, write_table
from cortexfit.rsa import resampling
from cortexfit.rsa.combination import WeightedRdmModel, rank_cells
from cortexfit.rsa.effects import average_over_datasets
from cortexfit.rsa.heldout import ScoreRow, cross_validate, evaluate_held_out
from cortexfit.rsa.model_selection import Holdout, select_models
from cortexfit.rsa.similarity import compute_noise_ceilings, standardise_rdms
from cortexfit.seeds import create_rng
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.grid import Grid
from cortexfit.studies.search.model_export import write_models
from cortexfit.studies.search.splits import create_selection_datasets, predict_new_stimuli
from cortexfit.studies.search.subject_scores import read_search_scores

# Ties are tested among this many leading cells, or fewer if their RDMs exceed MAX_TIE_VALUES.
MAX_TIE_CELLS = 1000
MIN_TIE_CELLS = 5
MAX_TIE_VALUES = 50_000_000
TIE_RESAMPLE_COUNT = 200
TIE_COLUMNS = ["target", "cell", "selection_score", "tied"]
SCORE_COLUMNS = ["dataset", "target", "model", "rho", "score", "low", "high"]


def choose_models(
    *,
    grid: Path,
    subject_scores: Path,
    heldout: Path,
    transfer: Path,
    ties: Path,
    models: Path,
    weights: Path,
    workspace: Workspace,
) -> None:
    """Select each target's models, and write their held-out scores.

    `models` is the table of their cells, and `weights` holds the same at full precision.
    """
    search_grid = Grid.load(grid, workspace)
    selector = ModelSelector(search_grid, read_search_scores(subject_scores).scores)
    selection_datasets = search_grid.selection_datasets
    models_by_target = {
        target: selector.select_models(target, datasets)
        for target, datasets in selection_datasets.items()
    }

    held_out_rows = [row | {"scheme": "folds"} for row in selector.cross_validate()]
    for dataset, targets in search_grid.targets.items():
        if search_grid.search.datasets[dataset].role == "test":
            for target in targets:
                held_out_rows += selector.score_on_new_stimuli(
                    models_by_target[target], selection_datasets[target], dataset, target
                )
    _write_scores(held_out_rows, heldout)
    _write_scores(list(selector.score_transfer()), transfer)
    write_table(concatenate_tables(map(selector.find_ties, selection_datasets), TIE_COLUMNS), ties)
    write_models(search_grid, models_by_target, models, weights)


def _write_scores(rows: list[ScoreRow], file: Path) -> None:
    write_table(pd.DataFrame(rows, columns=None if rows else SCORE_COLUMNS), file)


class ModelSelector:
    """Selects a grid's models. `scores` is (n_cells, n_subjects) by target and dataset."""

    def __init__(self, grid: Grid, scores: dict[str, dict[str, np.ndarray]]) -> None:
        self.grid = grid
        self.scores = scores
        self.comparison = grid.search.held_out_comparison
        family_columns = ["network", "layer", "depth_average"]
        families = grid.cells.groupby(family_columns, dropna=False, sort=False)
        self.families = families.ngroup().to_numpy()
        self.datasets = {
            name: replace(dataset, image_ranks=grid.get_image_ranks(name))
            for name, dataset in create_selection_datasets(grid).items()
        }

    def select_models(self, target: str, dataset_names: list[str]) -> dict[str, WeightedRdmModel]:
        """Select each of `MODEL_NAMES` on all stimuli and subjects of these datasets."""
        scores = average_over_datasets({name: self.scores[target][name] for name in dataset_names})
        datasets = [self.datasets[name] for name in dataset_names]
        return select_models(scores, self.families, datasets, target, Holdout())

    def cross_validate(self) -> Iterator[ScoreRow]:
        """Yield the held-out scores of each selection dataset, target and model."""
        return cross_validate(
            self.datasets, self.families, self.comparison, self.grid.search, self.grid.seed
        )

    def score_on_new_stimuli(
        self,
        models: dict[str, WeightedRdmModel],
        selection_datasets: list[str],
        dataset: str,
        target: str,
    ) -> Iterator[ScoreRow]:
        """Score `models` on the stimuli of `dataset` that are new to `selection_datasets`."""
        grid = self.grid
        prediction, scheme = predict_new_stimuli(
            grid, models.values(), selection_datasets, dataset, target
        )
        subject_rdms = grid.targets[dataset][target]
        stimulus_count = len(grid.stimuli[dataset])
        for row in evaluate_held_out(
            subject_rdms, stimulus_count, [prediction], self.comparison, grid.search, grid.seed
        ):
            yield {"dataset": dataset, "target": target, **row, "scheme": scheme}

    def score_transfer(self) -> Iterator[ScoreRow]:
        """Score each selection dataset with the models that the other datasets select."""
        for target, datasets in self.grid.selection_datasets.items():
            for dataset in datasets:
                other_datasets = [name for name in datasets if name != dataset]
                if not other_datasets:
                    continue
                models = self.select_models(target, other_datasets)
                for row in self.score_on_new_stimuli(models, other_datasets, dataset, target):
                    yield row | {"chosen_on": "+".join(other_datasets)}

    def find_ties(self, target: str) -> pd.DataFrame:
        """List the leading cells, and mark those that the best cell does not reliably beat."""
        scores = average_over_datasets(self.scores[target])
        dataset_names = self.grid.selection_datasets[target]
        pair_count = max(self.datasets[name].rdms.shape[1] for name in dataset_names)
        cell_count = min(MAX_TIE_CELLS, max(MIN_TIE_CELLS, MAX_TIE_VALUES // pair_count))
        cells = rank_cells(scores)[:cell_count]
        resampled_scores = np.zeros((len(cells), TIE_RESAMPLE_COUNT))
        for name in dataset_names:
            resampled_scores += self._resample_scores(name, target, cells) / len(dataset_names)
        return pd.DataFrame(
            {
                "target": target,
                "cell": self.grid.cells.cell.iloc[cells],
                "selection_score": scores[cells],
                "tied": resampling.find_ties_with_best(scores[cells], resampled_scores),
            }
        )

    def _resample_scores(self, dataset_name: str, target: str, cells: np.ndarray) -> np.ndarray:
        """Return (n_cells, TIE_RESAMPLE_COUNT) scores, resampling stimuli and subjects."""
        dataset = self.datasets[dataset_name]
        subject_rdms = dataset.get_target(target)
        rng = create_rng(self.grid.seed, "ties", dataset_name)
        correlations = resampling.compute_time_averaged_correlations(
            standardise_rdms(dataset.rdms[cells], self.comparison),
            subject_rdms,
            resampling.draw_bootstrap_counts(dataset.stimulus_count, TIE_RESAMPLE_COUNT, rng),
            self.comparison,
        )
        subject_counts = resampling.draw_bootstrap_counts(
            len(subject_rdms), TIE_RESAMPLE_COUNT, rng
        )
        _, upper_ceiling = compute_noise_ceilings(subject_rdms, self.comparison)
        return resampling.compute_resampled_scores(correlations, subject_counts, upper_ceiling)
