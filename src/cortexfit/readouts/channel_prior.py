"""A prior on a neuron's channel weights, from the weights of neurons that were fitted elsewhere."""

import numpy as np

from cortexfit.readouts.base import sample_indices

MIN_PRIOR_NEURONS = 10
MAX_PRIOR_NEURONS = 2000
MAX_COMPONENTS = 384
# For n neurons, the prior is n / (n + HALF_FRACTION_NEURONS) of the kernel, up to MAX_FRACTION.
HALF_FRACTION_NEURONS = 200
MAX_FRACTION = 0.55
SAMPLE_IMAGES = 32


def compute_prior_projection(
    neuron_weights: np.ndarray, features: np.ndarray, prior_sd: np.ndarray
) -> np.ndarray:
    """Return a projection whose outputs, as further channels, add the prior to a linear kernel.

    Parameters
    ----------
    neuron_weights : array of shape (n_prior_neurons, n_channels)
        Other neurons' weights on the standardised channels. Only their directions matter.
    features : array of shape (n_images, height, width, n_channels)
        The standardised channels times `prior_sd`.
    prior_sd : array of shape (n_channels,)

    Returns
    -------
    float32 array of shape (n_channels, n_components)
        It applies to `features`, and has no columns if the neurons are too few to help.
    """
    directions = neuron_weights[neuron_weights.any(axis=1)]
    neuron_count = len(directions)
    if neuron_count < MIN_PRIOR_NEURONS:
        return np.zeros((len(prior_sd), 0), np.float32)
    directions = directions[sample_indices(neuron_count, MAX_PRIOR_NEURONS)]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    components = np.linalg.eigh(directions @ directions.T).eigenvectors[:, -MAX_COMPONENTS:]
    projection = (directions.T @ components / prior_sd[:, None]).astype(np.float32)

    sample = features[sample_indices(len(features), SAMPLE_IMAGES)]
    sample = (sample - sample.mean(axis=0)).reshape(-1, len(prior_sd))
    power_ratio = np.square(sample).sum() / (np.square(sample @ projection).sum() + 1e-12)
    fraction = min(neuron_count / (neuron_count + HALF_FRACTION_NEURONS), MAX_FRACTION)
    return projection * np.float32(np.sqrt(power_ratio * fraction / (1 - fraction)))
