"""The trials of one recording session, joined to its images, and their statistics."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cortexfit.config.response_files import ResponseFileOptions
from cortexfit.errors import InputError
from cortexfit.io.image_names import NameIndex
from cortexfit.io.responses.stimulus_ids import StimulusLookup
from cortexfit.statistics import iterate_column_batches

# The limit on images x neurons.
MAX_RESPONSES = 100_000_000


@dataclass(frozen=True)
class ResponseSource:
    """The input of a response reader.

    Attributes
    ----------
    file : Path
        The response file.
    session : str
        The session's name.
    options : ResponseFileOptions
    name_index : NameIndex
        The images to which the trials are joined.
    image_set : object
        The path or description of those images, for error messages.
    first_copies : (n_images,) int array, optional
        The index of the first image that has the same pixels. Copies share their repeat count.
    """

    file: Path
    session: str
    options: ResponseFileOptions
    name_index: NameIndex
    image_set: object
    first_copies: np.ndarray | None = None

    @property
    def image_count(self) -> int:
        return len(self.name_index.names)

    @cached_property
    def lookup(self) -> StimulusLookup:
        """The lookup from a label to an image, through the `stimuli` table if there is one."""
        return StimulusLookup(self.name_index, self.options.stimuli)

    def require_window(self) -> tuple[float, float]:
        """Return the `window` option, or raise InputError if it is not set."""
        if self.options.window is None:
            raise InputError(
                f"{self.file} requires a counting window. Set `window` for session {self.session}, "
                "in seconds after stimulus onset, such as 0.05 0.15."
            )
        return self.options.window


@dataclass(frozen=True)
class Recording:
    """The single-trial responses of one session.

    Attributes
    ----------
    values : (n_trials, n_neurons) float array
        NaN where missing.
    image_indices : (n_trials,) int array
        The index of each trial's image in the image set.
    trial_numbers : (n_trials,) array
        Of two trials of one image, the later has the higher number.
    neurons : list of str
        The neurons' names.
    regions : list of str
        The brain region of each neuron, or "" if it is unknown.
    excluded_images : int array
        The indices of the images that `exclude` lists.
    notes : list of str
        What was understood and assumed in reading the file.
    """

    values: np.ndarray
    image_indices: np.ndarray
    trial_numbers: np.ndarray
    neurons: list[str]
    regions: list[str]
    excluded_images: np.ndarray
    notes: list[str]


def summarise_trials(
    values: np.ndarray, image_indices: np.ndarray, image_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Average trials by image, and estimate the noise of the averages.

    Parameters
    ----------
    values : (n_trials, n_neurons) float array
        NaN where missing.
    image_indices : (n_trials,) int array
    image_count : int

    Returns
    -------
    means : (image_count, n_neurons) float array
    repeat_counts : (image_count, n_neurons) float array
    mean_variances : (image_count, n_neurons) float array
        The variance of each mean. An image with one repeat uses the neuron's pooled variance,
        which is NaN if no image was repeated.
    """
    means, repeat_counts, mean_variances = np.empty((3, image_count, values.shape[1]))
    for columns in iterate_column_batches(values):
        summaries = _summarise_batch(values[:, columns], image_indices, image_count)
        means[:, columns], repeat_counts[:, columns], mean_variances[:, columns] = summaries
    return means, repeat_counts, mean_variances


def _summarise_batch(
    values: np.ndarray, image_indices: np.ndarray, image_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    is_present = np.isfinite(values)
    repeat_counts, sums, squared_deviations = np.zeros((3, image_count, values.shape[1]))
    np.add.at(repeat_counts, image_indices, is_present)
    np.add.at(sums, image_indices, np.where(is_present, values, 0))
    with np.errstate(invalid="ignore", divide="ignore"):
        means = sums / repeat_counts
        deviations = np.where(is_present, values - means[image_indices], 0)
        np.add.at(squared_deviations, image_indices, np.square(deviations, out=deviations))
        degrees_of_freedom = np.maximum(repeat_counts - 1, 0)
        pooled_variances = squared_deviations.sum(axis=0) / degrees_of_freedom.sum(axis=0)
        trial_variances = np.where(
            repeat_counts > 1, squared_deviations / degrees_of_freedom, pooled_variances
        )
        return means, repeat_counts, trial_variances / repeat_counts


def compute_split_half_means(
    values: np.ndarray, image_indices: np.ndarray, image_count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Average two random, equal-sized halves of each image's trials.

    The parameters are those of `summarise_trials`. An image with an odd trial count loses one.

    Returns
    -------
    list of two (image_count, n_neurons) float arrays
    """
    trial_count = len(image_indices)
    order = np.lexsort((rng.random(trial_count), image_indices))
    values = values[order]
    image_indices = image_indices[order]
    repeat_indices = np.arange(trial_count) - image_indices.searchsorted(image_indices)
    even_counts = np.bincount(image_indices) // 2 * 2
    is_paired = repeat_indices < even_counts[image_indices]
    half_means = []
    for parity in (0, 1):
        mask = is_paired & (repeat_indices % 2 == parity)
        means, _, _ = summarise_trials(values[mask], image_indices[mask], image_count)
        half_means.append(means)
    return half_means
