"""A cluster-mass permutation test of models against a time-resolved RDM."""

import numpy as np
from scipy.spatial.distance import squareform
from scipy.special import ndtri

# A cluster is a run of time points whose z-score has a one-sided p below 0.05.
CLUSTER_THRESHOLD = float(ndtri(0.95))
# The maximum number of pair indices in one batch of permutations.
BATCH_VALUES = 2_000_000


class StimulusPermutationTest:
    """Tests whether the predictions correlate with the target more than for relabelled stimuli.

    One permutation serves all time points, folds and curves, which preserves their dependence.

    Parameters
    ----------
    target
        The (n_times, n_pairs) mean of the subjects' standardised RDMs, NaN where missing.
    is_measured
        The (n_stimuli,) mask of the stimuli to permute.
    curve_count, permutation_count
    rng
        Draws the permutations.
    """

    def __init__(
        self,
        target: np.ndarray,
        is_measured: np.ndarray,
        curve_count: int,
        permutation_count: int,
        rng: np.random.Generator,
    ) -> None:
        self._target = np.nan_to_num(target).astype(np.float32)
        self._pair_indices = squareform(np.arange(target.shape[1]))
        # Row 0 is the identity.
        self._permutations = np.tile(np.arange(len(is_measured)), (1 + permutation_count, 1))
        self._permutations[1:, is_measured] = rng.permuted(
            self._permutations[1:, is_measured], axis=1
        )
        self._products = np.zeros((len(target), curve_count, 1 + permutation_count), np.float32)

    def add_predictions(self, predictions: np.ndarray, stimuli: np.ndarray) -> None:
        """Add the centred (n_times, n_curves, n_pairs) RDMs of one fold's held-out `stimuli`."""
        first, second = stimuli[np.stack(np.triu_indices(len(stimuli), 1))]
        batch_size = max(1, BATCH_VALUES // len(first))
        for start in range(0, len(self._permutations), batch_size):
            batch = slice(start, start + batch_size)
            permutations = self._permutations[batch]
            pairs = self._pair_indices[permutations[:, first], permutations[:, second]]
            for products, models, rdm in zip(
                self._products, predictions, self._target, strict=True
            ):
                products[:, batch] += models @ rdm.take(pairs).T

    def find_clusters(self, is_selected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the results of the function `find_clusters`.

        `is_selected` is the (n_curves,) mask of the curves whose cells were selected. Each fold is
        training data for the other folds, which can double the variance of their sum.
        """
        deviations = self._products[..., 1:].std(axis=-1, keepdims=True)
        z_scores = self._products / np.where(deviations > 0, deviations, np.inf)
        z_scores[:, is_selected, 0] /= np.sqrt(2)
        return find_clusters(z_scores)


def find_clusters(z_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare each cluster's sum of z-scores with each permutation's largest, over all curves.

    Parameters
    ----------
    z_scores
        Of shape (n_times, n_curves, 1 + n_permutations). Index 0 of the last axis is the data.

    Returns
    -------
    clusters : (n_curves, n_times) int array
        The number of each time point's cluster within its curve, from 1, or 0 outside clusters.
    p_values : (n_curves, n_times) float array
        The family-wise corrected p-value of that cluster, or 1 outside clusters.
    """
    masses = np.zeros(z_scores.shape[1:])
    max_masses = np.zeros(z_scores.shape[2])
    for frame in z_scores:
        masses = np.where(frame > CLUSTER_THRESHOLD, masses + frame, 0)
        np.maximum(max_masses, masses.max(axis=0), out=max_masses)

    observed = z_scores[..., 0].T
    is_above = observed > CLUSTER_THRESHOLD
    is_start = np.diff(is_above.astype(int), axis=1, prepend=0) == 1
    clusters = np.where(is_above, is_start.cumsum(axis=1), 0)
    p_values = np.ones(observed.shape)
    for curve, labels in enumerate(clusters):
        cluster_masses = np.bincount(labels, observed[curve])[labels[is_above[curve]]]
        exceedance_counts = (max_masses[1:] >= cluster_masses[:, None]).sum(axis=1)
        p_values[curve, is_above[curve]] = (1 + exceedance_counts) / len(max_masses)
    return clusters, p_values
