"""Batched comparison of condensed RDMs. NaN marks a missing pair or an undefined RDM."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import squareform

from cortexfit.statistics import compute_nan_mean

# A correlation over fewer pairs than this is treated as undefined.
MIN_PAIR_COUNT = 3


class _TargetGroup(NamedTuple):
    """The target RDMs that have the same missing pairs."""

    indices: list[int]
    pair_mask: np.ndarray
    standardised_rdms: np.ndarray


class RdmComparator:
    """Correlates model RDMs with fixed target RDMs, which are ranked only once.

    Parameters
    ----------
    targets
        RDMs of shape (n_subjects, n_times, n_pairs). Each is compared over its finite pairs.
    comparison
        "spearman", "pearson" or "kendall" (tau-a).
    """

    def __init__(self, targets: np.ndarray, comparison: str = "spearman") -> None:
        self.comparison = comparison
        self._batch_shape = targets.shape[:2]
        self._targets = targets.reshape(-1, targets.shape[-1])
        self._groups = _group_by_missing_pairs(self._targets, comparison)

    def __call__(
        self, models: np.ndarray, standardised_models: np.ndarray | None = None
    ) -> np.ndarray:
        """Correlate each model with each target.

        Parameters
        ----------
        models
            RDMs of shape (n_models, n_pairs).
        standardised_models
            `standardise_rdms(models, comparison)`, if it is shared between comparators.

        Returns
        -------
        np.ndarray
            Float32 correlations of shape (n_models, n_subjects, n_times).
        """
        rho = np.full((len(models), len(self._targets)), np.nan, np.float32)
        for indices, pair_mask, standardised_targets in self._groups:
            if self.comparison == "kendall":
                targets = self._targets[indices][:, pair_mask]
                rho[:, indices] = compute_tau_a(models[:, pair_mask], targets)
            elif standardised_models is not None and pair_mask.all():
                rho[:, indices] = standardised_models @ standardised_targets.T
            else:
                masked_models = standardise_rdms(models[:, pair_mask], self.comparison)
                rho[:, indices] = masked_models @ standardised_targets.T
        return rho.reshape(len(models), *self._batch_shape)


def add_time_axis(rdms: np.ndarray) -> np.ndarray:
    """View RDMs as (n_subjects, n_times, n_pairs). Those without a time axis have one time."""
    return rdms[:, None] if rdms.ndim == 2 else rdms


def find_measured_stimuli(rdms: np.ndarray) -> np.ndarray:
    """Return the (n_stimuli,) mask of the stimuli in a finite pair of any (..., n_pairs) RDM."""
    is_measured_pair = np.isfinite(rdms).reshape(-1, rdms.shape[-1]).any(axis=0)
    return squareform(is_measured_pair).any(axis=0)


def get_pair_indices(stimulus_count: int, stimuli: np.ndarray) -> np.ndarray:
    """Return the indices that select the RDM of `stimuli` from a condensed RDM.

    Parameters
    ----------
    stimulus_count
        The number of stimuli in the full RDM.
    stimuli
        Distinct stimulus indices, in any order.
    """
    rows, columns = np.triu_indices(len(stimuli), 1)
    lower = np.minimum(stimuli[rows], stimuli[columns])
    upper = np.maximum(stimuli[rows], stimuli[columns])
    row_starts = stimulus_count * lower - lower * (lower + 1) // 2
    return row_starts + upper - lower - 1


def compute_ranks(rdms: np.ndarray) -> np.ndarray:
    """Rank each row of (n_rdms, n_pairs) from 0, in float32. Ties are averaged; NaN stays NaN."""
    pair_count = rdms.shape[1]
    ranks = np.empty(rdms.shape, np.float32)
    ordinal_ranks = np.arange(pair_count, dtype=np.float32)
    pair_indices = np.arange(pair_count, dtype=np.int64)
    for row, row_ranks in zip(rdms, ranks, strict=True):
        order, sorted_keys = _sort_row(row, pair_indices)
        row_ranks[order] = ordinal_ranks
        equals_next = np.flatnonzero(sorted_keys[1:] == sorted_keys[:-1])
        if len(equals_next):
            tied_positions = np.concatenate([equals_next, equals_next + 1])
            tie_starts = sorted_keys.searchsorted(sorted_keys[tied_positions], "left")
            tie_stops = sorted_keys.searchsorted(sorted_keys[tied_positions], "right")
            row_ranks[order[tied_positions]] = (tie_starts + tie_stops - 1) / 2
        if np.isnan(sorted_keys[-1]):  # NaN sorts last
            row_ranks[np.isnan(row)] = np.nan
    return ranks


def standardise_rows(values: np.ndarray) -> np.ndarray:
    """Centre each row and scale it to unit norm, so that inner products are correlations.

    A constant row becomes NaN.
    """
    centred = values - values[:, :1]  # makes a constant row exactly zero
    centred -= centred.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred /= np.sqrt(np.einsum("ij,ij->i", centred, centred))[:, None]
    return centred


def standardise_rdms(rdms: np.ndarray, comparison: str) -> np.ndarray:
    """Apply `standardise_rows` to the values for "pearson", and otherwise to their ranks."""
    values = rdms if comparison == "pearson" else compute_ranks(rdms)
    return standardise_rows(values).astype(np.float32, copy=False)


def compute_tau_a(models: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the (n_models, n_targets) Kendall's tau-a: SciPy's tau-b without tie correction."""
    from scipy.stats import kendalltau  # slow to import

    # SciPy sorts both arguments in every call, which is fastest for small, presorted integers.
    model_ranks, model_corrections = _compute_dense_ranks(models)
    target_ranks, target_corrections = _compute_dense_ranks(targets)
    tau_b = np.empty((len(models), len(targets)))
    for index, ranks in enumerate(target_ranks):
        order = ranks.argsort()
        tau_b[:, index] = [kendalltau(row, ranks[order]).statistic for row in model_ranks[:, order]]
    return tau_b * np.outer(model_corrections, target_corrections)


def compute_signed_square(rho: np.ndarray) -> np.ndarray:
    """Square `rho` and preserve its sign."""
    return rho * np.abs(rho)


def compute_noise_ceilings(target: np.ndarray, comparison: str = "spearman") -> tuple[float, float]:
    """Compute the noise ceilings of a target, as rho squared averaged over subjects.

    Parameters
    ----------
    target
        RDMs of shape (n_subjects, n_times, n_pairs).
    comparison
        "spearman", "pearson" or "kendall".

    Returns
    -------
    lower
        Each subject against the mean RDM of the other subjects. NaN if there is only one subject.
    upper
        Each subject against the mean RDM of all subjects, as in the Algonauts 2019 challenge.
    """
    subject_rdms = compute_nan_mean(target, 1)
    lower = np.empty(len(target))
    upper = np.empty(len(target))
    for subject, rdms in enumerate(target):
        other_rdms = np.delete(subject_rdms, subject, axis=0)
        lower[subject] = _score_against_mean(rdms, other_rdms, comparison)
        upper[subject] = _score_against_mean(rdms, subject_rdms, comparison)
    return float(compute_nan_mean(lower, 0)), float(compute_nan_mean(upper, 0))


def _group_by_missing_pairs(targets: np.ndarray, comparison: str) -> list[_TargetGroup]:
    """Group and standardise (n_targets, n_pairs) RDMs, omitting those with too few pairs."""
    indices_by_mask: defaultdict[bytes, list[int]] = defaultdict(list)
    for index, target in enumerate(targets):
        indices_by_mask[np.isfinite(target).tobytes()].append(index)
    groups = []
    for indices in indices_by_mask.values():
        pair_mask = np.isfinite(targets[indices[0]])
        if pair_mask.sum() >= MIN_PAIR_COUNT:
            standardised_rdms = standardise_rdms(targets[indices][:, pair_mask], comparison)
            groups.append(_TargetGroup(indices, pair_mask, standardised_rdms))
    return groups


def _sort_row(row: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the argsort of `row`, and sorted keys that are equal where its values are equal.

    `indices` is `arange(len(row))` in int64, which the caller allocates once for all rows.
    """
    if row.dtype == np.float32 and row.min() > 0:
        # Positive floats have the order of their bit patterns. Sorting the bits with the index
        # packed into the low 32 bits is much faster than argsort.
        packed = (row.view(np.int32).astype(np.int64) << 32) | indices
        packed.sort()
        return packed & 0xFFFFFFFF, packed >> 32
    order = row.argsort()
    return order, row[order]


def _compute_dense_ranks(rdms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the integer ranks of (n_rdms, n_pairs), and each row's factor from tau-b to tau-a.

    That is the square root of the fraction of comparisons without a tie, or NaN for a row with NaN.
    """
    pair_count = rdms.shape[1]
    ranks = np.empty(rdms.shape, np.min_scalar_type(pair_count))
    tied_fractions = np.empty(len(rdms))
    for index, rdm in enumerate(rdms):
        _, ranks[index], counts = np.unique(rdm, return_inverse=True, return_counts=True)
        tied_fractions[index] = np.sum(counts * (counts - 1.0)) / pair_count / (pair_count - 1)
    return ranks, np.where(np.isnan(rdms).any(axis=1), np.nan, np.sqrt(1 - tied_fractions))


def _score_against_mean(rdms: np.ndarray, group_rdms: np.ndarray, comparison: str) -> float:
    """Correlate one subject's (n_times, n_pairs) RDMs with a group's mean; square the mean rho."""
    if len(group_rdms) == 0:
        return np.nan
    mean_rdm = compute_nan_mean(group_rdms, 0)
    masked_rdms = np.where(np.isfinite(mean_rdm), rdms[None], np.nan)
    rho = RdmComparator(masked_rdms, comparison)(mean_rdm[None])
    return float(rho.mean()) ** 2
