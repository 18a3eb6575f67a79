"""Held-out scores of a session, with jackknife intervals over images."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cortexfit.readouts import score_intervals as intervals
from cortexfit.readouts.jackknife import MIN_GROUP_COUNT, Jackknife
from cortexfit.readouts.score_intervals import CorrelationError
from cortexfit.readouts.scores import Moments, NoiseCorrection, compute_r2
from cortexfit.statistics import UNDEFINED_ESTIMATE, Estimate, extend_bounds, iterate_column_batches


class _BatchScores(NamedTuple):
    """The scores of a batch of neurons.

    Attributes
    ----------
    columns
        The batch's part of each column of the neuron table.
    error
        The error of each neuron's correlation.
    has_repeats
        Whether each neuron is scored and has an estimate of its noise.
    replicate_sums
        The (4, n_replicates) sums over the batch of r2, the explained variance, and the two terms
        of `NoiseCorrection`.
    """

    columns: dict[str, np.ndarray]
    error: CorrelationError
    has_repeats: np.ndarray
    replicate_sums: np.ndarray


def evaluate_predictions(
    predicted: np.ndarray,
    observed: np.ndarray,
    noise_variance: np.ndarray,
    baseline: np.ndarray | float = 0,
    *,
    groups: np.ndarray | None = None,
    is_cross_validated: bool = False,
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Score held-out predictions by `r2`, `explained_variance` and `r2_corrected`.

    Parameters
    ----------
    predicted, observed, noise_variance : arrays of shape (n_images, n_neurons)
    baseline : array of shape (n_images, n_neurons), or float
        The mean prediction of each image's fold, subtracted before correlating. It is the mean of
        the other folds' responses, so it is low where the fold's responses are high, and would
        bias a pooled correlation downwards.
    groups : array of shape (n_images,), optional
        Labels that near-duplicate images have in common. By default, all images are independent.
    is_cross_validated : bool
        Whether the predictions are pooled from models that trained on each other's test images.

    Returns
    -------
    neuron_table : DataFrame
        One row per neuron: each score with its interval, `images` and `note`.
    mean_scores : dict
        Each score's mean over the scored neurons, with its interval. That of `r2_corrected` weights
        neurons by their signal fractions, and is over the `neurons_with_repeats`.
    """
    jackknife = _create_jackknife(groups, len(observed))
    baseline = np.broadcast_to(baseline, observed.shape)
    batches = []
    replicate_sums = np.zeros((4, jackknife.replicate_count))
    for columns in iterate_column_batches(observed):
        arrays = (predicted, observed, noise_variance, baseline)
        batch = _score_batch(
            [np.array(array[:, columns], float) for array in arrays], jackknife, is_cross_validated
        )
        replicate_sums += batch.replicate_sums
        batches.append((batch.columns, batch.error, batch.has_repeats))
    tables, errors, repeat_masks = zip(*batches, strict=True)

    neuron_table = pd.DataFrame(
        {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    )
    error = CorrelationError(*np.concatenate(errors, axis=1))
    is_scored = neuron_table.r2.notna().to_numpy()
    return neuron_table, _summarise_means(
        replicate_sums, error, is_scored, np.concatenate(repeat_masks)
    )


def estimate_mean_r2(
    predicted: np.ndarray, observed: np.ndarray, groups: np.ndarray | None = None
) -> Estimate:
    """Return the mean r2 of `evaluate_predictions` for a single split, with its interval."""
    unknown_noise = np.broadcast_to(np.nan, observed.shape)
    _, mean_scores = evaluate_predictions(predicted, observed, unknown_noise, groups=groups)
    return Estimate(mean_scores["r2"], mean_scores["r2_low"], mean_scores["r2_high"])


def jackknife_mean_r2(
    predicted: np.ndarray, observed: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """Return the (n_replicates,) jackknife replicates of the mean r2 over the scored neurons.

    The parameters are those of `evaluate_predictions`. Replicates of the same images are paired, so
    `summarise_jackknife` of a difference gives the interval of that difference.
    """
    jackknife = _create_jackknife(groups, len(observed))
    total = np.zeros(jackknife.replicate_count)
    scored_count = 0
    for columns in iterate_column_batches(observed):
        r2 = compute_r2(predicted[:, columns], observed[:, columns], jackknife.sum_images)
        total += np.nansum(r2, axis=1)
        scored_count += np.isfinite(r2[0]).sum()
    return total / (scored_count or np.nan)


def _create_jackknife(groups: np.ndarray | None, image_count: int) -> Jackknife:
    return Jackknife(np.arange(image_count) if groups is None else groups)


def _score_batch(
    arrays: list[np.ndarray], jackknife: Jackknife, is_cross_validated: bool
) -> _BatchScores:
    """Score the neurons of `arrays`, which are the four arrays of `evaluate_predictions`."""
    predicted, observed, noise_variance, baseline = arrays
    with np.errstate(invalid="ignore"):  # an infinite prediction has an infinite baseline
        moments = Moments(predicted - baseline, observed, jackknife.sum_images)
    correlations = moments.compute_correlation()
    r2 = correlations * np.abs(correlations)
    explained_variance = moments.compute_explained_variance(predicted - observed)
    correction = moments.compute_noise_correction(noise_variance)
    corrected_r2 = NoiseCorrection(*(term[0] for term in correction)).compute_ratio()

    error = intervals.estimate_correlation_error(correlations, is_cross_validated)
    estimates = {
        "r2": (r2[0], intervals.compute_r2_bounds(error)),
        "explained_variance": (
            explained_variance[0],
            intervals.compute_explained_variance_bounds(explained_variance, error),
        ),
        "r2_corrected": (
            corrected_r2,
            intervals.compute_corrected_r2_bounds(correlations, correction.signal_fraction, error),
        ),
    }
    is_recorded = np.isfinite(observed)
    image_counts = is_recorded.sum(axis=0)
    has_interval = image_counts >= MIN_GROUP_COUNT
    columns: dict[str, np.ndarray] = {}
    for name, (values, bounds) in estimates.items():
        low, high = np.where(has_interval, extend_bounds(values, *bounds), np.nan)
        # A view of the first replicate would keep all replicates in memory.
        columns |= {name: values.copy(), f"{name}_low": low, f"{name}_high": high}

    has_repeats = np.isfinite(correction.signal_fraction[0])
    is_valid = np.isfinite(predicted) & np.isfinite(baseline)
    notes = {
        "not scored: not recorded for the held-out images": image_counts < 2,
        "not scored: a prediction is NaN or infinite": (is_recorded & ~is_valid).any(axis=0),
        "not scored: silent or constant": np.isnan(r2[0]),
        "r2_corrected is unavailable without repeats": ~has_repeats,
        "r2_corrected is unavailable: too little reliable signal": np.isnan(corrected_r2),
    }
    columns["images"] = image_counts
    columns["note"] = np.select(list(notes.values()), list(notes), default="")
    sums = [np.nansum(values, axis=1) for values in (r2, explained_variance, *correction)]
    return _BatchScores(columns, error, has_repeats, np.array(sums))


def _summarise_means(
    replicate_sums: np.ndarray,
    error: CorrelationError,
    is_scored: np.ndarray,
    has_repeats: np.ndarray,
) -> dict[str, float]:
    """Return the summary's columns from all neurons' `_BatchScores`."""
    r2 = explained_variance = corrected_r2 = UNDEFINED_ESTIMATE
    if is_scored.any():
        r2_means, explained_variance_means = replicate_sums[:2] / is_scored.sum()
        scored_error = error.select_neurons(is_scored)
        r2 = intervals.summarise_mean_r2(r2_means, scored_error)
        explained_variance = intervals.summarise_mean_explained_variance(
            explained_variance_means, scored_error
        )
    if has_repeats.any():
        corrected_r2 = intervals.summarise_pooled_corrected_r2(
            NoiseCorrection(*replicate_sums[2:] / has_repeats.sum()),
            error.select_neurons(has_repeats),
        )
    return {
        **r2.to_columns("r2"),
        **explained_variance.to_columns("explained_variance"),
        **corrected_r2.to_columns("r2_corrected"),
        "neurons_with_repeats": int(has_repeats.sum()),
    }
