"""Models that are weighted sums of cells: plain means, and a non-negative ridge combination."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.optimize import nnls
from scipy.spatial.distance import num_obs_y

from cortexfit.rsa.similarity import compute_ranks, standardise_rows

TOP_CELL_COUNT = 5
MAX_CANDIDATE_COUNT = 200
PENALTIES = (0.03, 0.3, 1.0, 3.0)
# A stimulus's main effect is its mean distance from the others. That part of a cell's RDM transfers
# to other image sets worse than the rest does, so this fraction of it is removed.
MAIN_EFFECT_SHRINKAGE = 0.4


@dataclass(frozen=True)
class WeightedRdmModel:
    """A weighted sum of cells' RDMs.

    Attributes
    ----------
    cells
        Indices of the cells in the grid.
    weights
        One weight per element of `cells`.
    image_weights
        In a combined model, one weight per RDM of `compute_image_rdms`. Its sum is over the
        `compute_cell_regressors` of the cells, and the standardised ranks of the image RDMs.
    """

    cells: np.ndarray
    weights: np.ndarray
    image_weights: np.ndarray | None = None

    def compute_rdm(
        self, rdms: np.ndarray, image_ranks: Sequence[np.ndarray] | np.ndarray
    ) -> np.ndarray:
        """Return the model's (n_pairs,) RDM from the (len(cells), n_pairs) RDMs of an image set.

        `image_ranks` holds the standardised ranks of that set's image RDMs.
        """
        if self.image_weights is None:
            return self.weights @ rdms
        return self.combine_regressors(compute_cell_regressors(rdms), image_ranks)

    def combine_regressors(
        self, cell_regressors: np.ndarray, image_ranks: Sequence[np.ndarray] | np.ndarray
    ) -> np.ndarray:
        """Return a combined model's (n_pairs,) RDM from its cells' `compute_cell_regressors`."""
        assert self.image_weights is not None
        return self.weights @ cell_regressors + self.image_weights @ image_ranks


class Correlations(NamedTuple):
    """The correlations of the candidate cells with each other and with the target."""

    between_candidates: np.ndarray  # (n_candidates, n_candidates)
    with_target: np.ndarray  # (n_candidates,)


class SufficientStatistics:
    """Sums of products over one dataset's training pairs, grouped by the folds of their stimuli.

    They give the correlations within any union of groups without another pass over the pairs.

    Parameters
    ----------
    regressors
        The (n_pairs,) standardised regressor of each candidate.
    target
        The (n_pairs,) mean RDM of the subjects, NaN for pairs that are missing or held out.
    pair_folds
        The (2, n_pairs) folds of each pair's two stimuli.

    Attributes
    ----------
    group_folds
        The (2, n_groups) lower and higher fold of each group of pairs.
    """

    def __init__(
        self, regressors: Sequence[np.ndarray], target: np.ndarray, pair_folds: np.ndarray
    ) -> None:
        training_pairs = np.flatnonzero(np.isfinite(target))
        training_folds = pair_folds[:, training_pairs]
        fold_count = pair_folds.max() + 1
        pair_codes = training_folds.min(axis=0) * fold_count + training_folds.max(axis=0)
        group_codes = np.unique(pair_codes)
        self.group_folds = np.stack(np.divmod(group_codes, fold_count))

        # The variables are the candidates, the target and a constant, which gives sums and counts.
        variable_count = len(regressors) + 2
        self._products = np.zeros((len(group_codes), variable_count, variable_count))
        for group_index, group_code in enumerate(group_codes):
            pairs = training_pairs[pair_codes == group_code]
            rows = [regressor[pairs] for regressor in regressors]
            variables = np.stack([*rows, target[pairs], np.ones(len(pairs), np.float32)])
            self._products[group_index] = variables @ variables.T

    def compute_correlations(self, group_mask: np.ndarray | None = None) -> Correlations:
        """Correlate over the groups in `group_mask`, or over all. Undefined correlations are 0."""
        group_products = self._products if group_mask is None else self._products[group_mask]
        total = group_products.sum(axis=0)
        pair_count = total[-1, -1]
        sums = total[-1, :-1]
        products = total[:-1, :-1]
        centred = products - np.outer(sums, sums / max(pair_count, 1))
        has_variance = (centred.diagonal() > 1e-4 * products.diagonal()) & (pair_count > 2)
        inverse_norms = 1 / np.sqrt(np.where(has_variance, centred.diagonal(), np.inf))
        correlations = centred * inverse_norms * inverse_norms[:, None]
        return Correlations(correlations[:-1, :-1], correlations[:-1, -1])

    def split_fold(self, fold: int) -> tuple[Correlations, Correlations]:
        """Return the correlations over pairs with neither stimulus in `fold`, and with both."""
        training_mask = (self.group_folds != fold).all(axis=0)
        validation_mask = (self.group_folds == fold).all(axis=0)
        return self.compute_correlations(training_mask), self.compute_correlations(validation_mask)


def compute_standardised_ranks(rdms: np.ndarray) -> np.ndarray:
    """Rank, centre and normalise each row of (n_rdms, n_pairs). Undefined rows become zeros."""
    return np.nan_to_num(standardise_rows(compute_ranks(rdms)))


def compute_cell_regressors(rdms: np.ndarray) -> np.ndarray:
    """Return the standardised ranks of (n_rdms, n_pairs), with the main effects shrunk."""
    ranks = compute_standardised_ranks(rdms)
    for row in ranks:
        stimulus_count = num_obs_y(row)
        first, second = _get_pair_stimuli(stimulus_count)
        sums = np.bincount(first, row, stimulus_count) + np.bincount(second, row, stimulus_count)
        # The least-squares fit of a centred RDM by effects[first] + effects[second].
        effects = sums / (stimulus_count - 2)
        row -= MAIN_EFFECT_SHRINKAGE * (effects[first] + effects[second])
    return np.nan_to_num(standardise_rows(ranks))


@lru_cache(maxsize=4)
def _get_pair_stimuli(stimulus_count: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(stimulus_count, 1)


def rank_cells(scores: np.ndarray) -> np.ndarray:
    """Return cell indices in descending order of `scores`, without the cells whose score is NaN."""
    defined_count = np.isfinite(scores).sum()
    return np.argsort(-scores, kind="stable")[:defined_count]


def create_mean_model(cells: np.ndarray) -> WeightedRdmModel:
    """Return the model that weights the distances of `cells` equally."""
    return WeightedRdmModel(cells, np.full(len(cells), 1 / len(cells)))


def select_candidates(ranked_cells: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Select the best cells of each family in round-robin order, so that they are diverse.

    Parameters
    ----------
    ranked_cells
        Cell indices in descending order of score.
    families
        The (n_cells,) family label of every cell in the grid.

    Returns
    -------
    np.ndarray
        At most `MAX_CANDIDATE_COUNT` cell indices: each family's best, then each second best, etc.
    """
    ranked_families = families[ranked_cells]
    overall_ranks = np.argsort(ranked_families, kind="stable")
    sorted_families = ranked_families[overall_ranks]
    family_starts = np.searchsorted(sorted_families, sorted_families)
    within_family_ranks = np.arange(len(ranked_cells)) - family_starts
    order = np.lexsort((overall_ranks, within_family_ranks))
    return ranked_cells[overall_ranks[order[:MAX_CANDIDATE_COUNT]]]


def fit_combined_model(
    cells: np.ndarray, statistics: Sequence[SufficientStatistics]
) -> WeightedRdmModel:
    """Fit one non-negative ridge regression to all datasets.

    Parameters
    ----------
    cells
        The candidates' cell indices, with the best first.
    statistics
        The statistics on each dataset, of `cells` and then of the image RDMs.

    Returns
    -------
    WeightedRdmModel
        The cells with positive weights, or else the first cell. All weights sum to 1.
    """
    penalty = _select_penalty(statistics)
    weights = _solve_ridge([dataset.compute_correlations() for dataset in statistics], penalty)
    if not weights.any():
        weights[0] = 1
    cell_weights, image_weights = np.split(weights / weights.sum(), [len(cells)])
    is_used = cell_weights > 0
    if not is_used.any():
        is_used[0] = True
    return WeightedRdmModel(cells[is_used], cell_weights[is_used], image_weights)


def _select_penalty(statistics: Sequence[SufficientStatistics]) -> float:
    """Cross-validate `PENALTIES` over stimulus folds. Ties resolve to the largest penalty."""
    folds = np.unique(np.concatenate([dataset.group_folds.ravel() for dataset in statistics]))
    scores = np.zeros(len(PENALTIES))
    for fold in folds:
        splits = [dataset.split_fold(fold) for dataset in statistics]
        training, validation = zip(*splits, strict=True)
        for index, penalty in enumerate(PENALTIES):
            weights = _solve_ridge(training, penalty)
            scores[index] += sum(_score_weights(weights, dataset) for dataset in validation)
    last_best_index = len(scores) - 1 - scores[::-1].argmax()
    return PENALTIES[last_best_index]


def _score_weights(weights: np.ndarray, correlations: Correlations) -> float:
    """Return the correlation of the weighted sum of the candidates with the target."""
    variance = weights @ correlations.between_candidates @ weights
    return weights @ correlations.with_target / np.sqrt(max(variance, 1e-30))


def _solve_ridge(correlations: Sequence[Correlations], penalty: float) -> np.ndarray:
    """Solve non-negative ridge regression on the mean of the datasets' normal equations."""
    gram = np.mean([dataset.between_candidates for dataset in correlations], axis=0)
    with_target = np.mean([dataset.with_target for dataset in correlations], axis=0)
    cholesky_factor = scipy.linalg.cholesky(gram + penalty * np.eye(len(gram)))
    right_hand_side = scipy.linalg.solve_triangular(cholesky_factor, with_target, trans="T")
    weights, _ = nnls(cholesky_factor, right_hand_side, maxiter=50 * len(gram))
    return weights
