"""Ground-truth neurons for simulations: the Gabor GLM, units of a network, and trial noise."""

import numpy as np
from scipy.special import expit

from cortexfit.config.neurons import Noise
from cortexfit.config.simulation import GABOR_SIZE
from cortexfit.errors import InputError
from cortexfit.storage.array_store import ArrayLike, iterate_batches

GABOR_FREQUENCY = 0.1  # cycles per pixel
GABOR_SIGMA = 10.922  # pixels; a bandwidth of half an octave at GABOR_FREQUENCY
GABOR_GAIN = 1000  # the integral of the envelope
SIGMOID_SCALE = 1000
BATCH_SIZE = 128
# These are typical of the V4 release: the variance of a spike count over its mean, and the fraction
# of the variance of a neuron's repeat means that is signal.
FANO_FACTOR = 1.3
SIGNAL_FRACTION = 0.75


def create_gabor_filter(image_size: int) -> np.ndarray:
    """Return the paper's 45-degree Gabor, zero-padded and centred in (image_size, image_size)."""
    y, x = np.indices((GABOR_SIZE, GABOR_SIZE)) - GABOR_SIZE // 2
    gaussian = np.exp(-(x**2 + y**2) / (2 * GABOR_SIGMA**2))
    envelope = gaussian * GABOR_GAIN / (2 * np.pi * GABOR_SIGMA**2)
    carrier = np.cos(2 * np.pi * GABOR_FREQUENCY * (x + y) / np.sqrt(2))
    padding_before = (image_size - GABOR_SIZE) // 2
    padding_after = image_size - GABOR_SIZE - padding_before
    return np.pad(envelope * carrier, (padding_before, padding_after))


def compute_gabor_responses(pixels: ArrayLike, activation: str) -> np.ndarray:
    """Compute the responses of a GLM neuron whose weights are the Gabor filter.

    Parameters
    ----------
    pixels : (n_images, image_size, image_size, 1) array
        Grey levels.
    activation : {"linear", "relu", "sigmoid"}

    Returns
    -------
    (n_images, 1) array
    """
    weights = create_gabor_filter(pixels.shape[1]).reshape(-1, 1).astype(np.float32)
    preactivations = np.concatenate(
        [_flatten_batch(batch) @ weights for batch in iterate_batches(pixels, BATCH_SIZE)]
    )
    if activation == "sigmoid":
        return expit(preactivations / SIGMOID_SCALE)
    if activation == "relu":
        return np.maximum(preactivations, 0)
    return preactivations


def select_variable_units(features: ArrayLike, count: int) -> np.ndarray:
    """Select network units at evenly spaced ranks in the upper half of the variance ranking.

    Parameters
    ----------
    features : (n_images, ...) array
        The activations of one layer.
    count : int
        The number of units to select.

    Returns
    -------
    (count,) int array
        Indices into the flattened layer, in order of increasing variance.
    """
    squared_deviations = _sum_squared_deviations(features)
    ranking = np.argsort(squared_deviations, kind="stable")
    upper_half = ranking[len(ranking) // 2 :]
    candidates = upper_half[squared_deviations[upper_half] > 0]
    if len(candidates) < count:
        raise InputError(
            f"The neurons' layer has only {len(candidates)} units in the upper half of its "
            f"variance ranking that vary across images, but `neurons.count` is {count}. Lower "
            "`neurons.count`, or use a larger layer."
        )
    return _select_evenly_spaced(candidates, count)


def select_spread_units(responses: ArrayLike, count: int) -> np.ndarray:
    """Select a fitted model's neurons at evenly spaced indices, omitting constant ones.

    Parameters
    ----------
    responses : (n_images, n_neurons) array
    count : int
        The maximum number of neurons to select.

    Returns
    -------
    (n_selected,) int array
    """
    candidates = np.flatnonzero(np.ptp(responses[:], axis=0) > 0)
    if not len(candidates):
        raise InputError(
            "Every fitted neuron has a constant response across images. Check that fit's scores."
        )
    return _select_evenly_spaced(candidates, min(count, len(candidates)))


def get_unit_responses(features: ArrayLike, unit_indices: np.ndarray) -> np.ndarray:
    """Return (n_images, n_units) float32 activations at `unit_indices` of the flattened layer."""
    batches = [
        _flatten_batch(batch)[:, unit_indices] for batch in iterate_batches(features, BATCH_SIZE)
    ]
    return np.concatenate(batches).astype(np.float32)


def add_noise(
    responses: np.ndarray, mean: np.ndarray, sd: np.ndarray, noise: Noise, rng: np.random.Generator
) -> np.ndarray:
    """Simulate the mean of `noise.repeats` noisy trials.

    Gaussian noise has a standard deviation of `noise.sd` * `sd` per trial. Poisson noise has an
    expected spike count of `noise.rate` * max(1 + z / 2, 0) per trial, for a z-scored response z.

    Parameters
    ----------
    responses : (n_images, n_neurons) array
        Noise-free responses.
    mean, sd : (n_neurons,) array
        The mean and standard deviation of each neuron's noise-free responses.
    noise : Noise
    rng : numpy.random.Generator

    Returns
    -------
    (n_images, n_neurons) float32 array
        In the units of `responses`.
    """
    if noise.kind == "gaussian":
        errors = rng.standard_normal(responses.shape) * noise.sd / np.sqrt(noise.repeats)
        return (responses + errors * sd).astype(np.float32)
    z_scores = (responses - mean) / sd
    rates = noise.rate * np.maximum(1 + z_scores / 2, 0)
    mean_counts = rng.poisson(rates * noise.repeats) / noise.repeats
    return (mean + 2 * sd * (mean_counts / noise.rate - 1)).astype(np.float32)


def estimate_rates(repeat_means: np.ndarray) -> np.ndarray:
    """Return the (2, n_neurons) mean and s.d. of the rates behind (n_neurons, n_images) means."""
    signal_sd = np.sqrt(SIGNAL_FRACTION * np.nanvar(repeat_means, axis=1))
    return np.stack([np.nanmean(repeat_means, axis=1), signal_sd])


def add_recorded_noise(
    z_scores: np.ndarray, rates: np.ndarray, repeats: int, rng: np.random.Generator
) -> np.ndarray:
    """Simulate the mean of `repeats` spike counts, and convert it to the units of `z_scores`.

    `z_scores` is (n_images, n_neurons), and `rates` is the output of `estimate_rates`. The counts
    are negative binomial, with a variance of FANO_FACTOR times their mean.
    """
    mean, sd = rates
    expected_counts = repeats * np.maximum(mean + sd * z_scores, 1e-6)
    counts = rng.negative_binomial(expected_counts / (FANO_FACTOR - 1), 1 / FANO_FACTOR)
    return ((counts / repeats - mean) / sd).astype(np.float32)


def _sum_squared_deviations(features: ArrayLike) -> np.ndarray:
    """Return each unit's sum of squared deviations from its mean over images, in one pass."""
    # Subtracting the first image's activations avoids catastrophic cancellation.
    offset = features[:1].astype(np.float32).ravel()
    sums = np.zeros(len(offset))
    sums_of_squares = np.zeros(len(offset))
    for batch in iterate_batches(features, BATCH_SIZE):
        values = _flatten_batch(batch).astype(np.float32) - offset
        sums += values.sum(axis=0)
        sums_of_squares += np.square(values).sum(axis=0)
    return sums_of_squares - sums**2 / len(features)


def _select_evenly_spaced(candidates: np.ndarray, count: int) -> np.ndarray:
    """Return `count` evenly spaced elements of `candidates`, starting with the first."""
    indices = np.linspace(0, len(candidates) - 1, count).round().astype(int)
    return candidates[indices]


def _flatten_batch(batch: np.ndarray) -> np.ndarray:
    return batch.reshape(len(batch), -1)
