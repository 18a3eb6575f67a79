"""Reading one recorded session, and extracting the features of its images."""

import json
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from cortexfit.config.fit import BLANK_NAME_PATTERN, is_held_out
from cortexfit.config.networks import FeatureConfig
from cortexfit.config.response_files import ResponseFileOptions
from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.errors import InputError, format_truncated_list
from cortexfit.features.sources import Stimuli, create_feature_source
from cortexfit.images.index import ImageIndex
from cortexfit.io.conditions import list_conditions
from cortexfit.io.image_names import NameIndex
from cortexfit.io.responses.image_lists import resolve_image_list
from cortexfit.io.responses.reader import read_recording
from cortexfit.io.responses.recording import ResponseSource, summarise_trials
from cortexfit.storage.atomic import read_json, write_arrays
from cortexfit.storage.workspace import Workspace

MIN_IMAGE_COUNT = 10
# With fewer repeated images than this, the repeats are chance copies, and give no noise estimate.
MIN_REPEATED_FRACTION = 0.1


def read_session(
    *,
    name: str,
    response_file: Path | None,
    options: ResponseFileOptions,
    images: Path,
    download: Path | None,
    responses: Path,
    workspace: Workspace,
) -> None:
    """Join the trials of `response_file`, or else of `download`, to the session's images."""
    file = response_file or download
    assert file
    image_index = ImageIndex(images, workspace)
    id_by_name = image_index.list_condition_ids(options.conditions)
    names = list(id_by_name)
    ids = list(id_by_name.values())
    # Each file or directory maps to the first that has the same pixels.
    _, first_indices, distinct_indices = np.unique(ids, return_index=True, return_inverse=True)
    first_copy = first_indices[distinct_indices]
    name_index = NameIndex(names)
    blank_names = filter(BLANK_NAME_PATTERN.fullmatch, names)
    options = options.model_copy(update={"exclude": [*options.exclude, *blank_names]})
    source = ResponseSource(file, name, options, name_index, image_index.source, first_copy)
    try:
        recording = read_recording(source)
    except InputError as error:
        raise InputError(f"{error}{_suggest_directories(source, error)}") from error

    file_indices, trial_rows = np.unique(first_copy[recording.image_indices], return_inverse=True)
    if len(file_indices) < MIN_IMAGE_COUNT:
        raise InputError(
            f"{file} leaves {len(file_indices)} distinct images with responses; a session needs "
            f"{MIN_IMAGE_COUNT}. Check `exclude` and `min_repeats`."
        )

    conditions = list_conditions(image_index.names, options.conditions, image_index.source)
    held_out_indices = [
        index
        for index, members in enumerate(conditions.values())
        if any(is_held_out(image_index.names[member]) for member in members)
    ]
    held_out_indices += resolve_image_list(source, options.held_out).tolist()
    description = {
        "name": name,
        "images": workspace.encode_settings(images),
        "neurons": recording.neurons,
        "image_names": [names[index] for index in file_indices],
        "ids": [ids[index] for index in file_indices],
        "condition_count": len(names),
        "excluded_ids": [ids[index] for index in recording.excluded_images],
        "regions": recording.regions,
        "notes": recording.notes,
    }
    write_arrays(
        responses,
        description=json.dumps(description),
        trial_responses=recording.values,
        trial_rows=trial_rows,
        trial_files=recording.image_indices,
        trial_numbers=recording.trial_numbers,
        is_gaudy=np.isin(file_indices, first_copy[resolve_image_list(source, options.gaudy)]),
        is_held_out=np.isin(file_indices, first_copy[held_out_indices]),
    )


def _suggest_directories(source: ResponseSource, error: InputError) -> str:
    """Return a further remedy for an `error` about the images, if the rows may be directories."""
    directories = {PurePosixPath(name).parent for name in source.name_index.names}
    is_applicable = source.options.conditions == "images" and str(source.image_set) in str(error)
    if not is_applicable or len(directories) < MIN_IMAGE_COUNT:
        return ""
    return (
        f" If a response is to all images in one of the {len(directories)} directories, set "
        "`conditions: directories`."
    )


class _Responses(NamedTuple):
    trials: np.ndarray
    means: np.ndarray
    repeats: np.ndarray
    noise: np.ndarray


class RecordedSession:
    """A session with one row for each distinct image. Copies of an image count as its repeats.

    Attributes
    ----------
    ids, image_names : list of str
        The id and name of each row's file, or of its directory under `conditions: directories`.
    member_ids : list of list of str
        The pixel ids of each row's images.
    means, repeats, noise : ndarray of shape (n_images, n_neurons)
        The mean response, the number of trials, and the noise variance (NaN if unknown).
    trial_responses, trial_rows : ndarray
        The (n_trials, n_neurons) responses, and the row of each trial.
    trial_files, trial_numbers : ndarray of shape (n_trials,)
        The index of each trial's file, and a number that orders the trials of one file in time.
    is_gaudy, is_held_out : ndarray of shape (n_images,)
    excluded_ids : list of str
        The images that the config excludes, and a plan's blank.
    regions : list of str
        The brain region of each neuron, or "" if it is unknown.
    notes : list of str
        What was understood and assumed in reading the response file.
    """

    def __init__(self, file: Path, workspace: Workspace) -> None:
        with np.load(file) as arrays:
            description = json.loads(arrays["description"].item())
            self.trial_rows = arrays["trial_rows"]
            self.trial_files = arrays["trial_files"]
            self.trial_numbers = arrays["trial_numbers"]
            self.is_gaudy = arrays["is_gaudy"]
            self.is_held_out = arrays["is_held_out"]
        self._file = file
        self.name: str = description["name"]
        self.neurons: list[str] = description["neurons"]
        self.excluded_ids: list[str] = description["excluded_ids"]
        self.regions: list[str] = description["regions"]
        self.notes: list[str] = description["notes"]
        self.images = ImageIndex(workspace.decode_settings(description["images"]), workspace)
        self.image_names: list[str] = description["image_names"]
        self.ids: list[str] = description["ids"]
        self.member_ids = [self.images.get_member_ids(image_id) for image_id in self.ids]
        self._condition_count: int = description["condition_count"]

    @cached_property
    def _responses(self) -> _Responses:
        with np.load(self._file) as arrays:
            trials = arrays["trial_responses"]
        means, repeats, noise = summarise_trials(trials, self.trial_rows, len(self.ids))
        is_repeated = repeats.max(axis=1) > 1
        has_repeated_test_set = (is_repeated & self.is_held_out).sum() >= 2
        if is_repeated.mean() < MIN_REPEATED_FRACTION and not has_repeated_test_set:
            noise[:] = np.nan
        return _Responses(trials, means, repeats, noise)

    def release_responses(self) -> None:
        """Free the memory of the response arrays. They are read again when they are next used."""
        vars(self).pop("_responses", None)

    @property
    def trial_responses(self) -> np.ndarray:
        return self._responses.trials

    @property
    def means(self) -> np.ndarray:
        return self._responses.means

    @property
    def repeats(self) -> np.ndarray:
        return self._responses.repeats

    @property
    def noise(self) -> np.ndarray:
        return self._responses.noise

    @property
    def region_columns(self) -> dict[str, np.ndarray]:
        """The indices of each region's neurons. The region is "" where it is unknown."""
        codes, regions = pd.factorize(np.array(self.regions, object))
        return {region: np.flatnonzero(codes == code) for code, region in enumerate(regions)}

    def describe(self) -> str:
        """Return what `cortexfit check` prints: a summary, and an indented line for each note."""
        is_varying = np.fmax.reduce(self.means) > np.fmin.reduce(self.means)
        silent_neurons = np.array(self.neurons)[~is_varying]
        summary = (
            f"session {self.name}: {len(self.neurons)} neurons "
            f"({format_truncated_list(self.neurons, 3)}), {len(self.ids)} distinct images of "
            f"{self._condition_count}, {len(self.trial_rows) / len(self.ids):.1f} trials an "
            f"image, {np.isnan(self.trial_responses).mean():.1%} of values missing; silent: "
            f"{format_truncated_list(silent_neurons) or 'none'}"
        )
        return "\n  ".join([summary, *self.notes])


def extract_session(
    *,
    preprocessing: ImagePreprocessing,
    backbones: list[FeatureConfig],
    layer_weights: list[float | None] | None,
    responses: Path,
    network: list[Path],
    shapes: Path,
    features: Path,
    workspace: Workspace,
) -> None:
    """Extract the stacked features of `backbones`, for the images that have responses.

    `layer_weights` is None for a fixed backbone. Otherwise it has each candidate layer's weight,
    which is None if the training data determines it.
    """
    session = RecordedSession(responses, workspace)
    source = create_feature_source(session.images, preprocessing, backbones, network)
    source.get_values(Stimuli(session.ids))
    layers = read_json(shapes)
    source.write_manifest(
        features,
        layer_channels=layers["backbone layer channels"],
        layer_offsets=layers["backbone layer offsets"],
        layer_weights=layer_weights,
    )
