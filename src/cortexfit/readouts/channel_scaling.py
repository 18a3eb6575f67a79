"""The input of the closed-form solvers: selected channels, scaled by their prior s.d."""

import numpy as np
import torch

from cortexfit.readouts.base import CACHED_BATCH_SIZE, Standardise
from cortexfit.storage.array_store import ArrayLike

# The closed-form solvers fit an intercept, so they need only a rough mean and scale of a channel.
CALIBRATION_IMAGES = 200


class ChannelScaling:
    """Converts features so that an isotropic penalty implements the prior `channel_variances`.

    Parameters
    ----------
    standardise : Standardise
        Already calibrated.
    channel_variances : array of shape (n_channels,), or None for equal variances
        Channels of variance 0 are dropped.

    Attributes
    ----------
    indices, prior_sd : arrays of shape (n_selected_channels,)
    """

    def __init__(self, standardise: Standardise, channel_variances: np.ndarray | None) -> None:
        self.channel_count = len(standardise.mean)
        if channel_variances is None:
            channel_variances = np.ones(self.channel_count)
        self.indices = np.flatnonzero(channel_variances)
        self.prior_sd = np.sqrt(channel_variances[self.indices]).astype(np.float32)
        self._mean = standardise.mean.cpu()[self.indices]
        self._scale = standardise.scale.cpu()[self.indices] * torch.as_tensor(self.prior_sd)
        # Copying contiguous runs of channels is several times as fast as indexing them.
        runs = np.split(self.indices, np.flatnonzero(np.diff(self.indices) > 1) + 1)
        self._runs = [slice(run[0], run[-1] + 1) for run in runs]

    def load_features(self, features: ArrayLike, image_indices: np.ndarray) -> np.ndarray:
        """Return float32 features of shape (n_images, height, width, n_selected_channels)."""
        shape = (len(image_indices), *features.shape[1:3], len(self.indices))
        scaled = np.empty(shape, np.float32)
        for start in range(0, len(scaled), CACHED_BATCH_SIZE):
            rows = slice(start, start + CACHED_BATCH_SIZE)
            batch = torch.as_tensor(features[image_indices[rows]])
            if len(self.indices) < self.channel_count:
                batch = torch.cat([batch[..., run] for run in self._runs], dim=3)
            torch.from_numpy(scaled[rows]).copy_(batch).sub_(self._mean).mul_(self._scale)
        return scaled

    def expand_weights(self, weights: np.ndarray) -> np.ndarray:
        """Convert (..., n_selected_channels) weights to ones on all standardised channels."""
        if len(self.indices) == self.channel_count:
            return np.multiply(weights, self.prior_sd, dtype=np.float32)
        expanded = np.zeros((*weights.shape[:-1], self.channel_count), np.float32)
        expanded[..., self.indices] = weights * self.prior_sd
        return expanded
