"""Held-out scores at each time point of a time-resolved target.

At each time point, and for each holdout, a cell is selected within each layer on the training
stimuli and subjects. A curve is the score over time of one layer or model.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from cortexfit.config.search import ValidationConfig
from cortexfit.rsa.clusters import StimulusPermutationTest
from cortexfit.rsa.heldout import MIN_TEST_STIMULI
from cortexfit.rsa.model_selection import Holdout, RsaDataset
from cortexfit.rsa.resampling import standardise_targets
from cortexfit.rsa.similarity import find_measured_stimuli, get_pair_indices, standardise_rdms
from cortexfit.rsa.time_selection import select_cells_over_time
from cortexfit.seeds import create_rng
from cortexfit.statistics import compute_nan_mean
from cortexfit.storage.array_store import ArrayLike

TIME_COURSE_MODELS = ("best", "top5")


class TimeCourses(NamedTuple):
    """The curves of the layers, followed by those of `TIME_COURSE_MODELS`.

    Attributes
    ----------
    rho
        The (n_curves, n_times, n_subjects) held-out correlations.
    clusters, p_values
        The (n_curves, n_times) results of `find_clusters`.
    lower_ceilings, upper_ceilings
        The (n_times,) noise ceilings, as rho squared.
    """

    rho: np.ndarray
    clusters: np.ndarray
    p_values: np.ndarray
    lower_ceilings: np.ndarray
    upper_ceilings: np.ndarray


class SubjectGroup(NamedTuple):
    """The (n_subjects,) masks of the subjects that select a model, and of those that score it."""

    training_mask: np.ndarray
    test_mask: np.ndarray


def cross_validate_over_time(
    dataset: RsaDataset,
    target: str,
    layer_cells: Sequence[np.ndarray],
    comparison: str,
    validation: ValidationConfig,
    seed: int,
) -> TimeCourses:
    """Score each layer and model at each time point, and test the curves for clusters.

    Parameters
    ----------
    dataset, target
        The cells' RDMs and the folds, and the name of (n_subjects, n_times, n_pairs) RDMs.
    layer_cells
        The indices of each layer's cells.
    comparison
        "spearman" or "pearson".
    validation
        The number of subject groups. `validation.bootstraps` is the number of permutations.
    seed
        Seeds the permutations.
    """
    # The scaling keeps values in physical units, such as tesla squared, in the range of float32.
    rdms = dataset.get_target(target)
    rdms = (rdms / max(np.nanmax(rdms), -np.nanmin(rdms))).astype(np.float32)
    # Ranks over the whole RDM do not depend on which held-out pair has which value.
    subject_rdms = np.stack([standardise_targets(each, comparison) for each in rdms])
    is_measured = find_measured_stimuli(subject_rdms)
    groups = _list_subject_groups(dataset.get_subject_ids(target), validation.subject_folds)
    training_means = [compute_nan_mean(subject_rdms[group.training_mask], 0) for group in groups]
    layer_choices, top_cells = select_cells_over_time(
        dataset, np.stack(training_means), layer_cells, comparison
    )

    cell_counts = [*map(len, layer_cells), *[len(dataset.rdms)] * len(TIME_COURSE_MODELS)]
    test = StimulusPermutationTest(
        compute_nan_mean(subject_rdms, 0),
        is_measured,
        len(cell_counts),
        validation.bootstraps,
        create_rng(seed, "time course"),
    )
    subject_count, time_count, _ = subject_rdms.shape
    rho_sum = np.zeros((time_count, len(cell_counts), subject_count))
    rho_count = np.zeros_like(rho_sum)
    for repeat, fold in product(*map(range, top_cells.shape[1:3])):
        stimuli = np.flatnonzero((dataset.folds[repeat] == fold) & is_measured)
        if len(stimuli) < MIN_TEST_STIMULI:
            continue
        pairs = get_pair_indices(dataset.stimulus_count, stimuli)
        observed = standardise_targets(subject_rdms[..., pairs].reshape(-1, len(pairs)), comparison)
        observed = observed.reshape(subject_count, time_count, -1)
        predictions = _iterate_predictions(
            dataset.rdms,
            pairs,
            layer_choices[:, repeat, fold],
            top_cells[:, repeat, fold],
            comparison,
        )
        prediction_sum = np.zeros((time_count, len(cell_counts), len(pairs)), np.float32)
        for group, predicted in zip(groups, predictions, strict=True):
            rho = _correlate_at_each_time(predicted, observed[group.test_mask])
            rho_sum[:, :, group.test_mask] += np.nan_to_num(rho)
            rho_count[:, :, group.test_mask] += np.isfinite(rho)
            prediction_sum += predicted * np.float32(group.test_mask.sum())
        test.add_predictions(prediction_sum, stimuli)
    mean_rho = rho_sum / np.where(rho_count > 0, rho_count, np.nan)
    return TimeCourses(
        mean_rho.swapaxes(0, 1),
        *test.find_clusters(np.array(cell_counts) > 1),
        *_compute_ceilings(rdms, subject_rdms, comparison),
    )


def _compute_ceilings(
    rdms: np.ndarray, standardised_rdms: np.ndarray, comparison: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper `compute_noise_ceilings` of all time points at once."""
    sums = np.nansum(rdms, axis=0, dtype=float)
    counts = np.isfinite(rdms).sum(axis=0)

    def standardise_mean(total: np.ndarray, count: np.ndarray) -> np.ndarray:
        mean = np.where(count > 0, total / np.maximum(count, 1), np.nan).astype(np.float32)
        return np.nan_to_num(standardise_targets(mean, comparison))[:, None]

    upper_rho = _correlate_at_each_time(standardise_mean(sums, counts), standardised_rdms)[:, 0]
    lower_rho = np.empty_like(upper_rho)
    for subject, subject_rdms in enumerate(rdms):
        is_present = np.isfinite(subject_rdms)
        others = standardise_mean(sums - np.where(is_present, subject_rdms, 0), counts - is_present)
        rho = _correlate_at_each_time(others, standardised_rdms[[subject]])
        lower_rho[:, subject] = rho.ravel()
    return compute_nan_mean(lower_rho**2, 1), compute_nan_mean(upper_rho**2, 1)


def _list_subject_groups(subject_ids: np.ndarray, group_count: int) -> list[SubjectGroup]:
    holdouts = [Holdout(0, None, group, group_count) for group in range(group_count)]
    return [
        SubjectGroup(
            holdout.get_training_subject_mask(subject_ids),
            holdout.get_test_subject_mask(subject_ids),
        )
        for holdout in holdouts
        if holdout.get_test_subject_mask(subject_ids).any()
    ]


def _iterate_predictions(
    rdms: ArrayLike,
    pairs: np.ndarray,
    layer_choices: np.ndarray,
    top_cells: np.ndarray,
    comparison: str,
) -> Iterator[np.ndarray]:
    """Yield each subject group's (n_times, n_curves, n_pairs) standardised RDMs of `pairs`.

    The choices have the shape (n_layers or n_top_cells, n_groups, n_times). An undefined RDM is 0.
    """
    choices = np.concatenate([layer_choices, top_cells])
    cells, rows = np.unique(choices, return_inverse=True)
    distances = np.concatenate([rdms[[cell]][:, pairs] for cell in cells])
    standardised = standardise_rdms(distances, comparison)
    layer_count = len(layer_choices)
    for group_rows in rows.reshape(choices.shape).swapaxes(0, 1):
        top_means = compute_nan_mean(distances[group_rows[layer_count:]], 0)
        # The first of the top cells is the model "best".
        single_cells = standardised[group_rows[: layer_count + 1].T]
        top_model = standardise_rdms(top_means, comparison)[:, None]
        yield np.nan_to_num(np.concatenate([single_cells, top_model], axis=1), copy=False)


def _correlate_at_each_time(models: np.ndarray, subject_rdms: np.ndarray) -> np.ndarray:
    """Correlate over each subject's finite pairs, giving (n_times, n_curves, n_subjects).

    `models` is (n_times, n_curves, n_pairs). `subject_rdms` is (n_subjects, n_times, n_pairs), and
    standardised.
    """
    targets = subject_rdms.transpose(1, 2, 0)
    is_present = np.isfinite(targets).astype(np.float32)
    squares = np.square(models) @ is_present
    pair_counts = np.maximum(is_present.sum(axis=1, keepdims=True), 1)
    variances = squares - np.square(models @ is_present) / pair_counts
    norms = np.sqrt(np.where(variances > 1e-4 * squares, variances, np.nan))
    return models @ np.nan_to_num(targets) / norms
