"""The training data of a readout."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from cortexfit.statistics import compute_nan_mean
from cortexfit.storage.array_store import ArrayLike, LazyArray

# A neuron joins a block if it was recorded for this fraction of the reference neuron's images.
MIN_BLOCK_OVERLAP = 0.85


class ResponseBlock(NamedTuple):
    """Neurons that were recorded together, with (n_images, n_neurons) responses free of NaN."""

    image_indices: np.ndarray
    neuron_indices: np.ndarray
    responses: np.ndarray


@dataclass(frozen=True)
class Trials:
    """Features and the responses to them.

    Attributes
    ----------
    features : array of shape (n_images, height, width, channels)
    responses : array of shape (n_images, n_neurons)
        Mean responses, NaN where a neuron was not recorded.
    repeats : array of shape (n_images, n_neurons), optional
        The number of trials in each mean.
    groups : array of shape (n_images,), optional
        Labels that near-duplicate images have in common. No internal split may divide a group.
    target_mask : bool array of shape (n_neurons,), optional
        The neurons that need predictions; by default, all. The others are auxiliary data.
    channel_variances : array of shape (n_channels,), optional
        The relative prior variance of the weight on each standardised channel; by default, equal.
        It is 0 for the layers that were not selected.
    prior_weights : array of shape (n_prior_neurons, n_channels), optional
        The channel weights of neurons that were fitted elsewhere, on unstandardised features.
    """

    features: ArrayLike
    responses: np.ndarray
    repeats: np.ndarray | None = None
    groups: np.ndarray | None = None
    target_mask: np.ndarray | None = None
    channel_variances: np.ndarray | None = None
    prior_weights: np.ndarray | None = None

    def select_images(self, image_indices: np.ndarray) -> "Trials":
        """Return the trials of some images. Features that are on disk stay there."""
        features: ArrayLike
        if isinstance(self.features, LazyArray):
            features = self.features.select_rows(image_indices)
        else:
            features = self.features[image_indices]
        return replace(
            self,
            features=features,
            responses=self.responses[image_indices],
            repeats=None if self.repeats is None else self.repeats[image_indices],
            groups=None if self.groups is None else self.groups[image_indices],
        )

    def standardise_responses(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Z-score each neuron's responses.

        Returns
        -------
        z_scores : float32 array of shape (n_images, n_neurons)
        mean, sd : arrays of shape (n_neurons,)
            A constant neuron has an `sd` of 0 and `z_scores` of 0.
        """
        mean = np.nan_to_num(compute_nan_mean(self.responses, 0))
        centred = np.subtract(self.responses, mean, out=np.empty(self.responses.shape, np.float32))
        sd = np.sqrt(np.nan_to_num(compute_nan_mean(np.square(centred), 0)))
        sd = np.where(sd > 1e-6 * np.abs(mean), sd, 0)
        centred /= np.where(sd > 0, sd, np.inf)
        return centred, mean, sd

    def compute_weights(self) -> np.ndarray:
        """Return (n_images, n_neurons) loss weights: about 1 on average, 0 where not recorded.

        A weight grows sublinearly with `repeats`, which do not reduce the model's own error.
        """
        is_recorded = np.isfinite(self.responses)
        if self.repeats is None:
            return is_recorded.astype(np.float32)
        recorded_repeats = np.where(is_recorded, self.repeats, np.nan)
        mean_repeats = np.nan_to_num(compute_nan_mean(recorded_repeats, 0), nan=1)
        weights = 2 * self.repeats / (self.repeats + mean_repeats)
        return np.where(is_recorded, weights, 0).astype(np.float32)

    def sample_validation_mask(self, fraction: float) -> np.ndarray:
        """Return an (n_images,) mask of `fraction` of the groups, using torch's random state."""
        groups = np.arange(len(self.features)) if self.groups is None else self.groups
        labels = np.unique(groups)
        shuffled_labels = labels[torch.randperm(len(labels)).numpy()]
        return np.isin(groups, shuffled_labels[: int(fraction * len(labels))])

    def iterate_blocks(self, values: np.ndarray) -> Iterator[ResponseBlock]:
        """Partition the target neurons into blocks that were recorded for nearly the same images.

        A neuron's missing values are imputed with its mean. Its other values are scaled about the
        mean by the inverse of the recorded fraction, which compensates for the shrinkage.

        Parameters
        ----------
        values : array of shape (n_images, n_neurons)
            `responses`, or a transform of them with the same missing entries.
        """
        is_recorded = np.isfinite(self.responses)
        image_counts = is_recorded.sum(axis=0)
        is_pending = is_recorded.any(axis=0)
        if self.target_mask is not None:
            is_pending = is_pending & self.target_mask
        while is_pending.any():
            reference_neuron = np.argmax(np.where(is_pending, image_counts, 0))
            overlap_counts = is_recorded[is_recorded[:, reference_neuron]].sum(axis=0)
            has_overlap = overlap_counts >= MIN_BLOCK_OVERLAP * image_counts[reference_neuron]
            neuron_indices = np.flatnonzero(is_pending & has_overlap)
            image_indices = np.flatnonzero(is_recorded[:, neuron_indices].any(axis=1))

            # In-place operations avoid float64 copies of the responses of many voxels.
            imputed = values[np.ix_(image_indices, neuron_indices)].astype(np.float32, copy=False)
            mean = compute_nan_mean(imputed, 0).astype(np.float32)
            imputed -= mean
            np.nan_to_num(imputed, copy=False)
            imputed *= len(image_indices) / image_counts[neuron_indices]
            imputed += mean
            yield ResponseBlock(image_indices, neuron_indices, imputed)
            is_pending[neuron_indices] = False
