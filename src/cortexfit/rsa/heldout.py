"""Evaluation of selected models on stimuli and subjects that were held out from the selection."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cortexfit.config.search import ValidationConfig
from cortexfit.errors import InputError
from cortexfit.rsa import resampling
from cortexfit.rsa.combination import WeightedRdmModel
from cortexfit.rsa.model_selection import (
    MODEL_NAMES,
    Holdout,
    RsaDataset,
    compute_training_scores,
    select_models,
)
from cortexfit.rsa.score_errors import ModelBlock, ModelScores, score_blocks
from cortexfit.rsa.similarity import (
    add_time_axis,
    compute_noise_ceilings,
    find_measured_stimuli,
    get_pair_indices,
    standardise_rdms,
)
from cortexfit.seeds import create_rng
from cortexfit.statistics import compute_nan_mean

MIN_TEST_STIMULI = 4
# Two folds: one to select models on, and one to score them on.
MIN_STIMULI = 2 * MIN_TEST_STIMULI

ScoreRow = dict[str, Any]
# Selects models, given the cells' training scores, the datasets, the target and the holdout.
SelectionFunction = Callable[
    [np.ndarray, list[RsaDataset], str, Holdout], Iterable[WeightedRdmModel]
]


class HeldOutScores(NamedTuple):
    """The models' scores, their (n_models,) p-values against chance, and the lower ceiling."""

    models: ModelScores
    p_values: np.ndarray
    lower_ceiling: float

    def describe_model(self, index: int) -> dict[str, float]:
        """Return the result columns of one model."""
        score = self.models.estimate_score(index)
        return {
            "rho": float(compute_nan_mean(self.models.rho[index], 0)),
            "score": score.value,
            "low": score.low,
            "high": score.high,
            "p": float(self.p_values[index]),
        }


@dataclass(frozen=True)
class HeldOutPrediction:
    """The RDMs that the selected models predict for one set of held-out stimuli.

    Attributes
    ----------
    rdms
        The (n_models, n_pairs) RDMs of `stimuli`.
    stimuli, subjects
        The indices of the held-out stimuli and subjects.
    repeat, fold
        The cross-validation repeat and stimulus fold.
    """

    rdms: np.ndarray
    stimuli: np.ndarray
    subjects: np.ndarray
    repeat: int = 0
    fold: int = 0


def cross_validate(
    datasets: Mapping[str, RsaDataset],
    families: np.ndarray,
    comparison: str,
    validation: ValidationConfig,
    seed: int,
) -> Iterator[ScoreRow]:
    """Run nested cross-validation, holding out each stimulus fold with each subject group.

    Parameters
    ----------
    datasets
        The datasets by name. A target's models are selected jointly on all datasets that have it.
    families
        The (n_cells,) family label of each cell.
    comparison
        "spearman" or "pearson".
    validation
        The numbers of repeats, subject groups and permutations.
    seed
        Seeds the permutation test.

    Yields
    ------
    dict
        The rows of `evaluate_held_out`, with the additional keys `dataset` and `target`.
    """

    def select(
        scores: np.ndarray, target_datasets: list[RsaDataset], target: str, holdout: Holdout
    ) -> Iterable[WeightedRdmModel]:
        return select_models(scores, families, target_datasets, target, holdout).values()

    for name, target, predictions in predict_folds(datasets, select, comparison, validation):
        dataset = datasets[name]
        for row in evaluate_held_out(
            dataset.targets[target],
            dataset.stimulus_count,
            predictions,
            comparison,
            validation,
            seed,
        ):
            yield {"dataset": name, "target": target} | row


def predict_folds(
    datasets: Mapping[str, RsaDataset],
    select: SelectionFunction,
    comparison: str,
    validation: ValidationConfig,
) -> Iterator[tuple[str, str, list[HeldOutPrediction]]]:
    """Yield (dataset, target, predictions) for the models that `select` returns for each holdout.

    The other parameters are those of `cross_validate`.
    """
    for name, dataset in datasets.items():
        for target in dataset.targets:
            check_fold_sizes(name, dataset, target)
    holdouts = _list_holdouts(datasets, validation)
    for target, training_scores in _sum_training_scores(datasets, holdouts, comparison).items():
        target_datasets = {
            name: dataset for name, dataset in datasets.items() if target in dataset.targets
        }
        predictions = _predict_holdouts(target_datasets, target, holdouts, training_scores, select)
        for name in target_datasets:
            yield name, target, predictions[name]


def evaluate_held_out(
    target: np.ndarray,
    stimulus_count: int,
    predictions: Sequence[HeldOutPrediction],
    comparison: str,
    validation: ValidationConfig,
    seed: int,
) -> Iterator[ScoreRow]:
    """Apply `score_predictions`, and yield a result row for each of `MODEL_NAMES`."""
    scores = score_predictions(target, stimulus_count, predictions, comparison, validation, seed)
    for index, model_name in enumerate(MODEL_NAMES):
        difference = scores.models.estimate_difference(index, MODEL_NAMES.index("top5"))
        yield {
            "model": model_name,
            **scores.describe_model(index),
            **difference.to_columns("over_top5"),
            "lower_ceiling": scores.lower_ceiling,
            "comparison": comparison,
        }


def score_predictions(
    target: np.ndarray,
    stimulus_count: int,
    predictions: Sequence[HeldOutPrediction],
    comparison: str,
    validation: ValidationConfig,
    seed: int,
) -> HeldOutScores:
    """Score each model, with an interval over stimuli and subjects and a permutation test.

    A subject's rho is averaged over times and predictions before it is squared, so that small folds
    do not inflate the score. The permutation test uses only the first repeat, as repeats overlap.

    Parameters
    ----------
    target
        The subjects' RDMs, of shape (n_subjects, n_pairs) or (n_subjects, n_times, n_pairs).
    stimulus_count
        The number of stimuli in `target`.
    predictions
        The models' predictions for each holdout.
    comparison
        "spearman" or "pearson".
    validation
        `validation.bootstraps` is the number of permutations.
    seed
        Seeds the permutations.
    """
    target = add_time_axis(target)
    blocks = [
        ModelBlock(standardise_rdms(each.rdms, comparison), each.stimuli, each.subjects)
        for each in predictions
    ]
    lower_ceiling, upper_ceiling = compute_noise_ceilings(target, comparison)
    scores = score_blocks(target, stimulus_count, blocks, comparison, upper_ceiling)

    # Along the permutation axis, index 0 is the original data.
    test_statistics = np.zeros((len(blocks[0].rdms), 1 + validation.bootstraps))
    for prediction, block in zip(predictions, blocks, strict=True):
        if prediction.repeat == 0:
            pair_indices = get_pair_indices(stimulus_count, prediction.stimuli)
            observed_rdms = target[:, :, pair_indices][prediction.subjects]
            # Seeded by the fold alone, so that all subject groups use the same permutations.
            permutation_rng = create_rng(seed, "permutation", prediction.fold)
            subject_rdms = resampling.average_standardised_targets(observed_rdms, comparison)
            test_statistics += resampling.compute_permuted_products(
                block.rdms, np.nansum(subject_rdms, axis=0), validation.bootstraps, permutation_rng
            )
    # Each fold is training data for the other folds, which can double the variance of their sum.
    if len({prediction.fold for prediction in predictions}) > 1:
        test_statistics[:, 0] /= np.sqrt(2)
    p_values = (test_statistics >= test_statistics[:, :1]).mean(axis=1)
    return HeldOutScores(scores, p_values, lower_ceiling / upper_ceiling)


def check_fold_sizes(name: str, dataset: RsaDataset, target: str) -> None:
    """Raise InputError unless some fold has enough stimuli, and leaves enough for training."""
    folds = dataset.folds[:, find_measured_stimuli(dataset.targets[target])]
    stimulus_count = folds.shape[1]
    fold_sizes = np.concatenate([np.bincount(repeat_folds) for repeat_folds in folds])
    if (np.minimum(fold_sizes, stimulus_count - fold_sizes) >= MIN_TEST_STIMULI).any():
        return
    cause = f"has {stimulus_count} stimuli"
    if stimulus_count >= MIN_STIMULI:
        cause += ", too many of which are near-duplicates that must share a fold"
    raise InputError(
        f"Target {target} of dataset {name} {cause}. Held-out scores require at least "
        f"{MIN_STIMULI} distinct stimuli. Add stimuli, or request only cells.csv."
    )


def _list_holdouts(
    datasets: Mapping[str, RsaDataset], validation: ValidationConfig
) -> list[Holdout]:
    folds = sorted({fold for dataset in datasets.values() for fold in dataset.folds.flat})
    group_count = validation.subject_folds
    return [
        Holdout(repeat, int(fold), group, group_count)
        for repeat, fold, group in product(range(validation.repeats), folds, range(group_count))
    ]


def _sum_training_scores(
    datasets: Mapping[str, RsaDataset], holdouts: Sequence[Holdout], comparison: str
) -> dict[str, np.ndarray]:
    """Return each target's (n_holdouts, n_cells) training scores, summed over datasets."""
    totals: dict[str, np.ndarray] = {}
    for dataset in datasets.values():
        for target, scores in compute_training_scores(dataset, holdouts, comparison).items():
            totals[target] = totals.get(target, 0) + scores
    return totals


def _predict_holdouts(
    datasets: Mapping[str, RsaDataset],
    target: str,
    holdouts: Sequence[Holdout],
    training_scores: np.ndarray,
    select: SelectionFunction,
) -> dict[str, list[HeldOutPrediction]]:
    """Select the models for each holdout, and predict each dataset's held-out stimuli."""
    predictions: dict[str, list[HeldOutPrediction]] = {name: [] for name in datasets}
    is_measured = {
        name: find_measured_stimuli(dataset.targets[target]) for name, dataset in datasets.items()
    }
    for holdout, scores in zip(holdouts, training_scores, strict=True):
        test_subjects = {
            name: np.flatnonzero(holdout.get_test_subject_mask(dataset.get_subject_ids(target)))
            for name, dataset in datasets.items()
        }
        if not any(len(subjects) for subjects in test_subjects.values()):
            continue
        models = select(scores, list(datasets.values()), target, holdout)
        for name, dataset in datasets.items():
            is_in_fold = dataset.folds[holdout.repeat] == holdout.fold
            stimuli = np.flatnonzero(is_in_fold & is_measured[name])
            subjects = test_subjects[name]
            if len(stimuli) < MIN_TEST_STIMULI or len(subjects) == 0:
                continue
            rdms = np.stack([dataset.compute_model_rdm(model) for model in models])
            test_rdms = rdms[:, get_pair_indices(dataset.stimulus_count, stimuli)]
            predictions[name].append(
                HeldOutPrediction(test_rdms, stimuli, subjects, holdout.repeat, holdout.fold or 0)
            )
    return predictions
