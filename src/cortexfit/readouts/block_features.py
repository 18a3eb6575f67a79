"""The features of one block of neurons, in the form that masked ridge regression takes."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from cortexfit.readouts.base import sample_indices
from cortexfit.readouts.channel_prior import compute_prior_projection
from cortexfit.readouts.channel_scaling import ChannelScaling
from cortexfit.readouts.masked_ridge import MaskedRidgeFit, fit_masked_ridge
from cortexfit.readouts.receptive_fields import fit_gaussians
from cortexfit.readouts.trials import ResponseBlock, Trials

# A batch has at most this many neurons, and at most this many neurons x channels.
MAX_BATCH_NEURONS = 1024
MAX_BATCH_WEIGHTS = 1_500_000
# The images from which a receptive field, and a first fit for the prior, are estimated.
MAX_RECEPTIVE_FIELD_IMAGES = 400
MAX_PRIOR_IMAGES = 600


class BlockFeatures:
    """The selected channels, followed by their projections on the directions of a prior.

    Parameters
    ----------
    trials : Trials
    block : ResponseBlock
    validation_mask : bool array of shape (n_trial_images,)
    scaling : ChannelScaling
    prior_weights : array of shape (n_prior_neurons, n_selected_channels)

    Attributes
    ----------
    image_indices : array of shape (n_images,)
        The block's images, with the validation images last.
    values : array of shape (n_images, height, width, n_selected_channels + n_components)
        Centred over images.
    """

    def __init__(
        self,
        trials: Trials,
        block: ResponseBlock,
        validation_mask: np.ndarray,
        scaling: ChannelScaling,
        prior_weights: np.ndarray,
    ) -> None:
        self._block = block
        self._scaling = scaling
        self._order = np.argsort(validation_mask[block.image_indices], kind="stable")
        self.image_indices = block.image_indices[self._order]
        self.values = scaling.load_features(trials.features, self.image_indices)
        self._projection = compute_prior_projection(prior_weights, self.values, scaling.prior_sd)
        if self._projection.size:
            projected = np.tensordot(self.values, self._projection, 1)
            self.values = np.concatenate([self.values, projected], axis=3)
        self._mean = self.values.mean(axis=0)
        self.values -= self._mean

    def iterate_batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield neuron indices, and their responses to `image_indices`."""
        max_size = np.clip(MAX_BATCH_WEIGHTS // self.values.shape[3], 1, MAX_BATCH_NEURONS)
        neuron_count = len(self._block.neuron_indices)
        for columns in np.array_split(np.arange(neuron_count), ceil(neuron_count / max_size)):
            responses = self._block.responses[np.ix_(self._order, columns)]
            yield self._block.neuron_indices[columns], responses

    def expand_weights(self, weights: np.ndarray) -> np.ndarray:
        """Convert weights on the channels of `values` to ones on all standardised channels."""
        direct_weights, component_weights = np.split(weights, [len(self._projection)], axis=-1)
        return self._scaling.expand_weights(direct_weights + component_weights @ self._projection.T)

    def compute_bias(self, fit: MaskedRidgeFit) -> np.ndarray:
        """Return the (n_neurons,) intercepts of `fit` for features that are not centred."""
        pooled_mean = fit.masks @ self._mean.reshape(-1, self._mean.shape[2])
        return fit.response_mean - np.einsum("nrc,nrc->n", pooled_mean, fit.channel_weights)

    def locate_fields(self, fit: MaskedRidgeFit, responses: np.ndarray) -> np.ndarray:
        """Return the (n_neurons, 3) Gaussians that best pool each neuron's main channel weights."""
        values = self.values[:MAX_RECEPTIVE_FIELD_IMAGES]
        maps = np.tensordot(fit.channel_weights[:, -1], values, (1, 3))
        maps -= maps.mean(axis=1, keepdims=True)
        return fit_gaussians(maps, responses[: len(values)])


def fit_main_weights(
    trials: Trials, block: ResponseBlock, scaling: ChannelScaling, max_neuron_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a sample of a block without a prior, to serve as the prior of other blocks.

    Returns
    -------
    neuron_indices : array of shape (n_neurons,)
    weights : array of shape (n_neurons, n_selected_channels)
        On the standardised channels.
    """
    rows = sample_indices(len(block.image_indices), MAX_PRIOR_IMAGES)
    columns = sample_indices(len(block.neuron_indices), max_neuron_count)
    features = scaling.load_features(trials.features, block.image_indices[rows])
    features -= features.mean(axis=0)
    responses = block.responses[np.ix_(rows, columns)]
    fit = fit_masked_ridge(
        features, responses, np.ones(len(rows)), validation_count=0, rank=1, refine=False
    )
    return block.neuron_indices[columns], fit.channel_weights[:, 0] * scaling.prior_sd
