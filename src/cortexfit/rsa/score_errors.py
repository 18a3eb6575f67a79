"""The error of held-out RSA scores that is due to sampling both stimuli and subjects.

Each pair of stimuli in each subject has a first-order influence on a score. Two influences are
correlated if they have a stimulus or a subject in common, so the variance is the sum of a part over
subjects and a part over stimuli, less their overlap. A bootstrap of both would instead count the
noise of a pair several times.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cortexfit.rsa.resampling import standardise_targets
from cortexfit.rsa.similarity import compute_signed_square, get_pair_indices, standardise_rows
from cortexfit.statistics import (
    UNDEFINED_ESTIMATE,
    Estimate,
    compute_mean_r2_bounds,
    compute_nan_mean,
    compute_welch_half_width,
    compute_welch_p,
)

# Each fold helps to select the models of the others. That multiplies the variance by 1 if the
# selection is stable, and by up to 2 if it follows noise.
CROSS_VALIDATION_VARIANCE_FACTOR = 1.4
# A single subject both selects and scores, which makes the folds more dependent.
SINGLE_SUBJECT_VARIANCE_FACTOR = 2.0


class ModelBlock(NamedTuple):
    """The standardised (n_models, n_pairs) `rdms` of some `stimuli`, scored on some `subjects`."""

    rdms: np.ndarray
    stimuli: np.ndarray
    subjects: np.ndarray


@dataclass(frozen=True)
class ModelScores:
    """The scores of several models on the same target, with their covariance.

    Attributes
    ----------
    rho
        The (n_models, n_subjects) correlations, averaged over times and blocks.
    ceiling
        The upper noise ceiling, by which scores are divided.
    block_ceiling
        The same ceiling within the blocks. A correlation over few stimuli is biased downwards, so
        intervals are centred on the scores relative to this ceiling, which has a similar bias.
    covariances
        The (3, n_models, n_models) parts of their covariance: over subjects, over stimuli, and the
        overlap of those two.
    rho_covariances
        The same parts of the covariance of the subjects' mean rho.
    degrees_of_freedom
        Those of the first two parts.
    """

    rho: np.ndarray
    ceiling: float
    block_ceiling: float
    covariances: np.ndarray
    rho_covariances: np.ndarray
    degrees_of_freedom: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        """The (n_models,) means of signed rho squared, as fractions of `ceiling`."""
        return compute_nan_mean(compute_signed_square(self.rho), 1) / self.ceiling

    def estimate_score(self, model: int) -> Estimate:
        """Return the score of the model with the index `model`, and its 95% interval."""
        rho = self.rho[model, np.isfinite(self.rho[model])]
        if len(rho) == 0:
            return UNDEFINED_ESTIMATE
        half_width = self._compute_half_width(self.covariances[:, model, model])
        bounds = compute_mean_r2_bounds(rho, half_width * self.block_ceiling)
        return Estimate.from_bounds(self.scores[model], *np.divide(bounds, self.block_ceiling))

    def estimate_difference(self, first: int, second: int) -> Estimate:
        """Return the score of the model `first` minus that of `second`, and its 95% interval."""
        variances = _get_difference_variances(self.covariances, first, second)
        half_width = self._compute_half_width(variances)
        difference = float(self.scores[first] - self.scores[second])
        centre = difference * self.ceiling / self.block_ceiling
        return Estimate.from_bounds(difference, centre - half_width, centre + half_width)

    def compare_rho(self, first: int, second: int) -> tuple[Estimate, float]:
        """Return the mean rho of `first` minus that of `second`, and its two-sided p-value.

        This test has more power than one on the scores, whose errors grow with their size.
        """
        first_rho, second_rho = compute_nan_mean(self.rho[[first, second]], 1)
        difference = float(first_rho - second_rho)
        variances = _get_difference_variances(self.rho_covariances, first, second)
        half_width = self._compute_half_width(variances)
        p_value = compute_welch_p(difference, _remove_overlap(variances), self.degrees_of_freedom)
        return Estimate(difference, difference - half_width, difference + half_width), p_value

    def _compute_half_width(self, variances: np.ndarray) -> float:
        return compute_welch_half_width(_remove_overlap(variances), self.degrees_of_freedom)


def _get_difference_variances(covariances: np.ndarray, first: int, second: int) -> np.ndarray:
    variances = covariances[:, first, first] + covariances[:, second, second]
    return variances - 2 * covariances[:, first, second]


def _remove_overlap(variances: np.ndarray) -> list[float]:
    """Convert the three parts of a variance to two independent ones: subjects, and stimuli."""
    subject_variance, stimulus_variance, overlap = np.maximum(variances, 0)
    # Both parts include the overlap, so a lower estimate of either is a sampling error.
    return [np.maximum(subject_variance, overlap), np.maximum(stimulus_variance - overlap, 0)]


def score_blocks(
    target: np.ndarray,
    stimulus_count: int,
    blocks: Sequence[ModelBlock],
    comparison: str,
    ceiling: float,
) -> ModelScores:
    """Score models against each subject, and estimate the covariance of their scores.

    Parameters
    ----------
    target
        The subjects' RDMs, of shape (n_subjects, n_times, n_pairs).
    stimulus_count
        The number of stimuli in `target`.
    blocks
        The same models' RDMs for each holdout.
    comparison
        "spearman" or "pearson".
    ceiling
        The upper noise ceiling of `target`. Its own error is part of the covariance.
    """
    incidence = _create_incidence_matrix(stimulus_count)
    mean_rdm = compute_nan_mean(compute_nan_mean(target, 1), 0)
    # The last row of the blocks and of these arrays is the mean RDM, whose score is the ceiling.
    blocks = [_append_model(block, mean_rdm, stimulus_count, comparison) for block in blocks]
    row_count = len(blocks[0].rdms)
    rho = np.empty((row_count, len(target)))
    square_errors = _InfluenceSums(row_count, incidence)
    rho_errors = _InfluenceSums(row_count, incidence)
    for subject, rdms in enumerate(target):
        rho[:, subject], influence = _correlate_subject(
            rdms, subject, stimulus_count, blocks, comparison
        )
        rho_errors.add_subject(influence)
        square_errors.add_subject(2 * np.abs(np.nan_to_num(rho[:, [subject]])) * influence)

    subject_counts = np.maximum(np.isfinite(rho).sum(axis=1), 1)
    subject_count = subject_counts.max()
    squared_rho = compute_signed_square(rho)
    means = compute_nan_mean(squared_rho, 1)
    factor = 1.0
    if len(blocks) > 1:
        is_group = subject_count > 1
        factor = CROSS_VALIDATION_VARIANCE_FACTOR if is_group else SINGLE_SUBJECT_VARIANCE_FACTOR
    parts = factor * square_errors.compute_parts(squared_rho, subject_count)
    rho_covariances = factor * rho_errors.compute_parts(rho, subject_count)
    rho_covariances /= np.outer(subject_counts, subject_counts)

    # The derivatives of the scores with respect to each row's sum over subjects.
    jacobian = np.column_stack([np.eye(row_count - 1), -np.nan_to_num(means[:-1]) / means[-1]])
    jacobian /= means[-1] * subject_counts
    scored_stimuli = np.unique(np.concatenate([block.stimuli for block in blocks]))
    degrees_of_freedom = np.array([max(subject_count - 1, 1), len(scored_stimuli) - 3])
    covariances = jacobian @ parts @ jacobian.T
    return ModelScores(
        rho[:-1], ceiling, means[-1], covariances, rho_covariances[:, :-1, :-1], degrees_of_freedom
    )


class _InfluenceSums:
    """Accumulates the pairs' influences on one statistic of each model, subject by subject."""

    def __init__(self, row_count: int, incidence: csr_array) -> None:
        self._incidence = incidence
        self._total = np.zeros((row_count, incidence.shape[1]))
        self._within_subject_products = np.zeros((row_count, row_count))

    def add_subject(self, influence: np.ndarray) -> None:
        self._total += influence
        self._within_subject_products += _sum_adjacent_products(influence, self._incidence)

    def compute_parts(self, values: np.ndarray, subject_count: int) -> np.ndarray:
        """Return the three parts of the covariance of the sums of (n_rows, n_subjects) `values`."""
        deviations = np.nan_to_num(values - compute_nan_mean(values, 1)[:, None])
        # With one subject, the interval is over stimuli alone.
        stimulus_products = _sum_adjacent_products(self._total, self._incidence)
        parts = np.stack(
            [deviations @ deviations.T, stimulus_products, np.zeros_like(stimulus_products)]
        )
        if subject_count > 1:
            parts[2] = self._within_subject_products
            # One factor is Bessel's, and the other allows for each subject's part in the mean RDM.
            parts *= (subject_count / (subject_count - 1)) ** 2
        return parts


def _append_model(
    block: ModelBlock, rdm: np.ndarray, stimulus_count: int, comparison: str
) -> ModelBlock:
    """Add an (n_pairs,) `rdm` of all stimuli to `block`. Its missing pairs become 0."""
    block_rdm = rdm[None, get_pair_indices(stimulus_count, block.stimuli)]
    standardised_rdm = np.nan_to_num(standardise_targets(block_rdm, comparison))
    return block._replace(rdms=np.vstack([block.rdms, standardised_rdm]))


def _correlate_subject(
    rdms: np.ndarray,
    subject: int,
    stimulus_count: int,
    blocks: Sequence[ModelBlock],
    comparison: str,
) -> tuple[np.ndarray, np.ndarray]:
    """Average correlations with the (n_times, n_pairs) `rdms` of `subject` over times and blocks.

    Returns the (n_models,) means, and the (n_models, n_pairs) influence of each pair on them.
    """
    model_count = len(blocks[0].rdms)
    rho_sum = np.zeros(model_count)
    rho_count = np.zeros(model_count)
    influence = np.zeros((model_count, rdms.shape[-1]))
    for block in blocks:
        if subject not in block.subjects:
            continue
        pair_indices = get_pair_indices(stimulus_count, block.stimuli)
        size = len(block.stimuli)
        # Influences sum to zero in each block, which shrinks their products by this factor squared.
        correction = np.sqrt(size * (size - 1) / ((size - 2) * (size - 3)))
        for frame in standardise_targets(rdms[:, pair_indices], comparison):
            is_present = np.isfinite(frame)
            if not is_present.any():
                continue
            observed = frame[is_present]
            models = standardise_rows(block.rdms[:, is_present])
            rho = models @ observed
            terms = models * observed - rho[:, None] * (np.square(models) + np.square(observed)) / 2
            is_defined = np.isfinite(rho)
            terms[~is_defined] = 0
            influence[:, pair_indices[is_present]] += correction * terms
            rho_sum += np.where(is_defined, rho, 0)
            rho_count += is_defined
    mean_rho = rho_sum / np.where(rho_count > 0, rho_count, np.nan)
    return mean_rho, influence / np.maximum(rho_count, 1)[:, None]


def _create_incidence_matrix(stimulus_count: int) -> csr_array:
    """Return the (n_stimuli, n_pairs) matrix that is 1 where a pair contains a stimulus."""
    stimuli = np.concatenate(np.triu_indices(stimulus_count, 1))
    pairs = np.tile(np.arange(len(stimuli) // 2), 2)
    return csr_array((np.ones(len(stimuli)), (stimuli, pairs)))


def _sum_adjacent_products(influence: np.ndarray, incidence: csr_array) -> np.ndarray:
    """Sum the products of (n_rows, n_pairs) `influence` over all pairs with a common stimulus."""
    stimulus_sums = incidence @ influence.T
    return stimulus_sums.T @ stimulus_sums - influence @ influence.T
