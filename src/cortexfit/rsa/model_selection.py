"""Selection of models on training stimuli and training subjects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from cortexfit.errors import InputError
from cortexfit.rsa import combination
from cortexfit.rsa.combination import SufficientStatistics, WeightedRdmModel
from cortexfit.rsa.resampling import WeightedCorrelator, average_standardised_targets
from cortexfit.rsa.similarity import add_time_axis, compute_signed_square, standardise_rdms
from cortexfit.statistics import compute_nan_mean
from cortexfit.storage.array_store import ArrayLike, iterate_batches

MODEL_NAMES = ("best", "top5", "combined")
# The number of RDM values that are scored in one batch.
BATCH_VALUES = 10_000_000


@dataclass(frozen=True)
class RsaDataset:
    """The model RDMs, brain RDMs and stimulus folds of one image set.

    Attributes
    ----------
    rdms
        The cells' RDMs, of shape (n_cells, n_pairs).
    targets
        Target name -> RDMs of shape (n_subjects, n_pairs), or (n_subjects, n_times, n_pairs) if
        correlations are averaged over time.
    folds
        The fold of each stimulus, of shape (n_repeats, n_stimuli).
    subject_ids
        Target name -> (n_subjects,) integers, which are equal for the same subject in different
        datasets. The default is each subject's index.
    image_ranks
        The (n_image_rdms, n_pairs) standardised ranks of `compute_image_rdms`, if the combined
        model is to use them.
    """

    rdms: ArrayLike
    targets: Mapping[str, np.ndarray]
    folds: np.ndarray
    subject_ids: Mapping[str, np.ndarray] = field(default_factory=dict)
    image_ranks: Sequence[np.ndarray] | np.ndarray = ()

    def get_target(self, target: str) -> np.ndarray:
        """Return a target's RDMs as (n_subjects, n_times, n_pairs)."""
        return add_time_axis(self.targets[target])

    def get_subject_ids(self, target: str) -> np.ndarray:
        """Return the (n_subjects,) ids of a target's subjects."""
        return self.subject_ids.get(target, np.arange(len(self.targets[target])))

    @property
    def stimulus_count(self) -> int:
        return self.folds.shape[1]

    @cached_property
    def get_cell_regressor(self) -> Callable[[int], np.ndarray]:
        """A function from a cell index to its (n_pairs,) regressor in a combined model.

        It is memoised per dataset, because consecutive folds have mostly the same candidates.
        """

        @lru_cache(maxsize=2 * combination.MAX_CANDIDATE_COUNT)
        def compute_regressor(cell: int) -> np.ndarray:
            return combination.compute_cell_regressors(self.rdms[[cell]])[0]

        return compute_regressor

    def compute_model_rdm(self, model: WeightedRdmModel) -> np.ndarray:
        """Return the (n_pairs,) RDM of `model`, without ranking any memoised cell again."""
        if model.image_weights is None:
            return model.compute_rdm(self.rdms[model.cells], self.image_ranks)
        regressors = np.stack([*map(self.get_cell_regressor, model.cells)])
        return model.combine_regressors(regressors, self.image_ranks)

    def get_pair_folds(self, repeat: int) -> np.ndarray:
        """Return the (2, n_pairs) folds of each pair's two stimuli."""
        pair_stimuli = np.stack(np.triu_indices(self.stimulus_count, 1))
        return self.folds[repeat][pair_stimuli]


@dataclass(frozen=True)
class Holdout:
    """The stimuli and subjects that are excluded from a selection. The default excludes none.

    Attributes
    ----------
    repeat
        The row of `RsaDataset.folds` to use.
    fold
        The held-out stimulus fold, or None.
    subject_group, subject_group_count
        The subject with the id `i` is held out if `i % subject_group_count == subject_group`.
    """

    repeat: int = 0
    fold: int | None = None
    subject_group: int = 0
    subject_group_count: int = 1

    def get_training_pair_mask(self, dataset: RsaDataset) -> np.ndarray:
        """Return the (n_pairs,) mask of the pairs that have neither stimulus in `fold`."""
        return (dataset.get_pair_folds(self.repeat) != self.fold).all(axis=0)

    def get_test_subject_mask(self, subject_ids: np.ndarray) -> np.ndarray:
        """Return the (n_subjects,) mask of the subjects in `subject_group`."""
        return subject_ids % self.subject_group_count == self.subject_group

    def get_training_subject_mask(self, subject_ids: np.ndarray) -> np.ndarray:
        """Return the mask of the other subjects. If there is none, only stimuli are held out."""
        test_mask = self.get_test_subject_mask(subject_ids)
        return test_mask if test_mask.all() else ~test_mask


def assign_subject_ids(names_by_dataset: Mapping[str, Sequence[str]]) -> dict[str, np.ndarray]:
    """Number the subjects of one target, so that a name has the same id in every dataset.

    A dataset that shares no name with an earlier one is numbered by position.
    """
    id_by_name: dict[str, int] = {}
    subject_ids = {}
    for dataset, names in names_by_dataset.items():
        first_id = 0 if id_by_name.keys().isdisjoint(names) else max(id_by_name.values()) + 1
        new_names = [name for name in names if name not in id_by_name]
        id_by_name.update({name: index for index, name in enumerate(new_names, first_id)})
        subject_ids[dataset] = np.array([id_by_name[name] for name in names])
    return subject_ids


def compute_training_scores(
    dataset: RsaDataset, holdouts: Sequence[Holdout], comparison: str
) -> dict[str, np.ndarray]:
    """Score every cell on the training pairs and training subjects of each holdout.

    Cells are ranked over the whole RDM, which does not depend on brain data, so that one matrix
    product covers all folds. Subjects are ranked within the training pairs.

    Parameters
    ----------
    dataset
        The cells' RDMs and the targets.
    holdouts
        The data to exclude from each score.
    comparison
        "spearman" or "pearson".

    Returns
    -------
    dict
        Target name -> scores of shape (n_holdouts, n_cells), NaN where the RDM is undefined.
    """
    # Holdouts that differ only in their subject group have the same split of the stimuli.
    masks_by_split = {
        (holdout.repeat, holdout.fold): holdout.get_training_pair_mask(dataset)
        for holdout in holdouts
    }
    splits = list(masks_by_split)
    split_indices = [splits.index((holdout.repeat, holdout.fold)) for holdout in holdouts]
    pair_masks = np.stack(list(masks_by_split.values()))
    subject_rdms = np.concatenate(
        [
            _standardise_splits(dataset.get_target(target), pair_masks, comparison)
            for target in dataset.targets
        ],
        axis=1,
    )
    score_weights = _compute_score_weights(dataset, holdouts, split_indices, subject_rdms)
    correlator = WeightedCorrelator(subject_rdms, pair_masks.astype(np.float32))

    score_batches: dict[str, list[np.ndarray]] = {target: [] for target in dataset.targets}
    batch_size = max(1, BATCH_VALUES // dataset.rdms.shape[1])
    for batch in iterate_batches(dataset.rdms, batch_size):
        model_rdms = standardise_rdms(batch, comparison)
        rho = np.nan_to_num(correlator.correlate(model_rdms))
        squared_rho = compute_signed_square(rho).reshape(len(batch), -1)
        is_undefined = np.isnan(model_rdms[:, 0])
        squared_rho[is_undefined] = np.nan
        for target, weights in score_weights.items():
            score_batches[target].append(weights @ squared_rho.T)
    return {target: np.hstack(batches) for target, batches in score_batches.items()}


# NumPy and SciPy have separate BLAS thread pools, which would busy-wait against each other.
@threadpool_limits.wrap(1, "blas")
def select_models(
    scores: np.ndarray,
    families: np.ndarray,
    datasets: Sequence[RsaDataset],
    target: str,
    holdout: Holdout,
) -> dict[str, WeightedRdmModel]:
    """Select the best cell, the mean of the top five cells, and a fitted combination.

    Parameters
    ----------
    scores
        The (n_cells,) training scores, averaged or summed over `datasets`.
    families
        The (n_cells,) family label of each cell.
    datasets
        The datasets to which the combination is fitted.
    target
        A key of every dataset's `targets`.
    holdout
        The data to exclude from the fit.

    Returns
    -------
    dict
        The models, keyed by `MODEL_NAMES` in that order.
    """
    ranked_cells = combination.rank_cells(scores)
    if len(ranked_cells) == 0:
        raise InputError(f"No cell has a defined RDM for {target}. Check the images and layers.")
    candidates = combination.select_candidates(ranked_cells, families)
    statistics = [_compute_statistics(dataset, target, candidates, holdout) for dataset in datasets]
    return {
        "best": combination.create_mean_model(ranked_cells[:1]),
        "top5": combination.create_mean_model(ranked_cells[: combination.TOP_CELL_COUNT]),
        "combined": combination.fit_combined_model(candidates, statistics),
    }


def _standardise_splits(rdms: np.ndarray, pair_masks: np.ndarray, comparison: str) -> np.ndarray:
    """Standardise subjects' RDMs within each mask, giving (n_splits, n_subjects, n_pairs)."""
    return np.stack(
        [
            average_standardised_targets(np.where(mask, rdms, np.nan), comparison)
            for mask in pair_masks
        ]
    )


def _compute_score_weights(
    dataset: RsaDataset,
    holdouts: Sequence[Holdout],
    split_indices: Sequence[int],
    subject_rdms: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return each target's (n_holdouts, n_splits * n_subjects) weights from rho squared to scores.

    `subject_rdms` is (n_splits, n_subjects, n_pairs), with all targets' subjects concatenated. The
    weights average over a holdout's training subjects and divide by their noise ceiling.
    """
    score_weights = {}
    subject_offset = 0
    for target, rdms in dataset.targets.items():
        weights = np.zeros((len(holdouts), *subject_rdms.shape[:2]), np.float32)
        for holdout_index, holdout in enumerate(holdouts):
            split_index = split_indices[holdout_index]
            subject_mask = holdout.get_training_subject_mask(dataset.get_subject_ids(target))
            subjects = subject_offset + np.flatnonzero(subject_mask)
            training_rdms = np.nan_to_num(subject_rdms[split_index, subjects])
            mean_rdm = training_rdms.mean(axis=0)
            squared_norm = max(mean_rdm @ mean_rdm, 1e-12)
            ceiling = compute_signed_square(training_rdms @ mean_rdm).mean() / squared_norm
            subject_weights = weights[holdout_index, split_index]
            subject_weights[subjects] = 1 / (len(subjects) * max(ceiling, 1e-6))
            if dataset.get_target(target).shape[1] > 1:
                # The mean rho over time is the rho of the mean standardised RDM times its norm.
                subject_weights[subjects] *= np.square(training_rdms).sum(axis=1)
        score_weights[target] = weights.reshape(len(holdouts), -1)
        subject_offset += len(rdms)
    return score_weights


def _compute_statistics(
    dataset: RsaDataset, target: str, candidates: np.ndarray, holdout: Holdout
) -> SufficientStatistics:
    """Compute the statistics of `candidates` against the training subjects' mean ranks."""
    subject_mask = holdout.get_training_subject_mask(dataset.get_subject_ids(target))
    subject_rdms = dataset.get_target(target)[subject_mask]
    training_rdms = np.where(holdout.get_training_pair_mask(dataset), subject_rdms, np.nan)
    mean_ranks = compute_nan_mean(average_standardised_targets(training_rdms, "spearman"), 0)
    regressors = [*map(dataset.get_cell_regressor, candidates), *dataset.image_ranks]
    pair_folds = dataset.get_pair_folds(holdout.repeat)
    return SufficientStatistics(regressors, mean_ranks.astype(np.float32), pair_folds)
