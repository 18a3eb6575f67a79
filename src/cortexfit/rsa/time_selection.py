"""Selection of cells on training data, for all holdouts and time points at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cortexfit.rsa.combination import TOP_CELL_COUNT
from cortexfit.rsa.model_selection import RsaDataset
from cortexfit.rsa.similarity import standardise_rdms

# The maximum number of values in the RDMs or the scores of one batch of cells.
BATCH_VALUES = 5_000_000


def select_cells_over_time(
    dataset: RsaDataset, targets: np.ndarray, layer_cells: Sequence[np.ndarray], comparison: str
) -> tuple[np.ndarray, np.ndarray]:
    """Select the cells that correlate most with `targets` over each fold's training pairs.

    Parameters
    ----------
    dataset
        The cells' RDMs and the folds.
    targets
        The (n_groups, n_times, n_pairs) mean standardised RDM of each group's training subjects.
    layer_cells
        The indices of each layer's cells.
    comparison
        "spearman" or "pearson".

    Returns
    -------
    layer_choices : (n_layers, n_repeats, n_folds, n_groups, n_times) int array
        Each layer's best cell.
    top_cells : (n_top_cells, n_repeats, n_folds, n_groups, n_times) int array
        The grid's leading cells, from the best.
    """
    rdms = dataset.rdms
    scorer = _TrainingScorer(dataset, targets)
    batch_size = max(1, BATCH_VALUES // max(rdms.shape[1], int(np.prod(scorer.shape))))
    layer_choices = []
    grid_ranking: list[_Ranking] = []
    for cells in layer_cells:
        ranking: list[_Ranking] = []
        for batch in np.split(cells, range(batch_size, len(cells), batch_size)):
            scores = scorer.score_cells(standardise_rdms(rdms[batch], comparison))
            batch_cells = np.broadcast_to(batch.reshape(-1, 1, 1, 1, 1), scores.shape)
            ranking = [_merge_rankings([*ranking, _Ranking(batch_cells, scores)])]
        layer_choices.append(ranking[0].cells[0])
        grid_ranking = [_merge_rankings(grid_ranking + ranking)]
    return np.stack(layer_choices), grid_ranking[0].cells


class _TrainingScorer:
    """Scores cells against the training subjects' mean RDM, for all holdouts and time points.

    A repeat's pairs are partitioned by the folds of their two stimuli. Each fold's training pairs
    are a union of those blocks, so one pass over the pairs serves all folds.

    Attributes
    ----------
    shape
        (n_repeats, n_folds, n_groups, n_times).
    """

    def __init__(self, dataset: RsaDataset, means: np.ndarray) -> None:
        fold_count = dataset.folds.max() + 1
        self.shape = (len(dataset.folds), fold_count, *means.shape[:2])
        # (n_pairs, n_groups * n_times). A missing value takes its RDM's mean, which is 0.
        targets = np.nan_to_num(means.reshape(-1, means.shape[-1]).T).astype(np.float32, order="C")
        is_present = np.isfinite(means).any(axis=(0, 1))
        block_folds = np.stack(np.triu_indices(fold_count))
        folds = np.arange(fold_count)[:, None, None]
        self._training_blocks = (block_folds != folds).all(axis=1).astype(np.float32)
        self._blocks = []
        for repeat in range(len(dataset.folds)):
            pair_folds = np.sort(dataset.get_pair_folds(repeat), axis=0).T
            masks = [(pair_folds == each).all(axis=1) & is_present for each in block_folds.T]
            self._blocks.append([(np.flatnonzero(mask), targets[mask]) for mask in masks])
        self._target_sums = [
            self._sum_blocks([block_targets.sum(axis=0) for _, block_targets in blocks])
            for blocks in self._blocks
        ]

    def score_cells(self, models: np.ndarray) -> np.ndarray:
        """Return (n_cells, *shape) scores of standardised RDMs, with -inf where undefined.

        A score is the correlation, times a factor that is equal for all cells.
        """
        scores = []
        for blocks, target_sums in zip(self._blocks, self._target_sums, strict=True):
            parts = [(models[:, pairs], block_targets) for pairs, block_targets in blocks]
            counts = self._sum_blocks([np.array([len(pairs)]) for pairs, _ in blocks])
            sums = self._sum_blocks([part.sum(axis=1) for part, _ in parts])
            squares = self._sum_blocks([np.square(part).sum(axis=1) for part, _ in parts])
            products = self._sum_blocks([part @ block_targets for part, block_targets in parts])
            means = sums / np.maximum(counts, 1)
            variances = squares - sums * means
            norms = np.sqrt(np.where(variances > 1e-4 * squares, variances, np.nan))
            scores.append((products - means[..., None] * target_sums[:, None]) / norms[..., None])
        by_cell = np.moveaxis(np.stack(scores), 2, 0).reshape(len(models), *self.shape)
        return np.where(np.isnan(by_cell), -np.inf, by_cell)

    def _sum_blocks(self, block_values: list[np.ndarray]) -> np.ndarray:
        """Sum each fold's training blocks, giving a leading axis of folds."""
        return np.tensordot(self._training_blocks, np.stack(block_values, dtype=np.float32), 1)


class _Ranking(NamedTuple):
    """The leading cells and their scores, each of shape (n_cells, *_TrainingScorer.shape)."""

    cells: np.ndarray
    scores: np.ndarray


def _merge_rankings(rankings: Sequence[_Ranking]) -> _Ranking:
    """Keep the `TOP_CELL_COUNT` highest scores, in descending order. A tie keeps the earlier."""
    cells = np.concatenate([ranking.cells for ranking in rankings])
    scores = np.concatenate([ranking.scores for ranking in rankings])
    order = np.argsort(-scores, axis=0, kind="stable")[:TOP_CELL_COUNT]
    return _Ranking(np.take_along_axis(cells, order, 0), np.take_along_axis(scores, order, 0))
