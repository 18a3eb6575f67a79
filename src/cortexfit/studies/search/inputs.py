"""Stages that read a search's brain data and list its networks' layers."""

from pathlib import Path

import numpy as np

from cortexfit.config.patterns import PatternFile
from cortexfit.config.search import MIN_RDM_STIMULI, DataFile, SearchedNetwork
from cortexfit.errors import InputError
from cortexfit.images.index import ImageIndex
from cortexfit.io.rdms.reader import SubjectRdms, read_subject_rdms
from cortexfit.io.rdms.roles import normalise_subject_name
from cortexfit.rsa.heldout import MIN_STIMULI
from cortexfit.rsa.similarity import find_measured_stimuli, get_pair_indices
from cortexfit.storage.atomic import write_arrays, write_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.pattern_targets import compute_subject_rdms
from cortexfit.studies.search.stimuli import StimulusSet

NOTE_INDENT = "  "


def read_targets(
    *,
    dataset: str,
    conditions: str,
    target_files: dict[str, DataFile],
    model_files: dict[str, DataFile],
    images: Path,
    targets: Path,
    workspace: Workspace,
) -> None:
    """Read a dataset's brain RDMs and the user's model RDMs.

    `targets` receives the (subjects, times, pairs) arrays `target.NAME` and `model.NAME`, the
    subjects' names `subjects.NAME`, the `times.NAME` of `SubjectRdms`, the names `stimuli`, and the
    lines `descriptions` that `cortexfit check` prints.
    """
    stimuli = StimulusSet(ImageIndex(images, workspace), conditions)
    if len(stimuli) < MIN_RDM_STIMULI:
        raise InputError(
            f"Dataset {dataset} has {len(stimuli)} {conditions}, and an RDM requires "
            f"{MIN_RDM_STIMULI}. Add some, or correct `conditions`."
        )
    arrays = {"stimuli": np.array(stimuli.names)}
    descriptions = []
    for name, file in target_files.items():
        target = _read_data_file(file, name, stimuli)
        arrays[f"target.{name}"] = target.values
        arrays[f"subjects.{name}"] = np.array(_list_subject_keys(target), str)
        arrays[f"times.{name}"] = target.times
        descriptions += _describe_rdms(f"target {dataset}.{name}", target)
        descriptions += _describe_limits(target, file)
    target_rdms = [arrays[f"target.{name}"] for name in target_files]
    for name, file in model_files.items():
        model = _read_data_file(file, name, stimuli)
        arrays[f"model.{name}"] = _complete_model(file, model, target_rdms)
        descriptions += _describe_rdms(f"model {dataset}.{name}", model)
    write_arrays(targets, descriptions=np.array(descriptions, str), **arrays)


def _read_data_file(file: DataFile, name: str, stimuli: StimulusSet) -> SubjectRdms:
    images = stimuli.images
    try:
        if isinstance(file, PatternFile):
            return compute_subject_rdms(file, name, stimuli.names, images.source)
        return read_subject_rdms(file, stimuli.names, images.source)
    except InputError as error:
        directory_count = len({image.rpartition("/")[0] for image in images.names})
        is_about_images = str(images.source) in str(error)
        if is_about_images and MIN_RDM_STIMULI <= directory_count < len(stimuli):
            raise InputError(
                f"{error} If each of the {directory_count} directories of images is one condition, "
                "set `conditions: directories` for the dataset."
            ) from error
        raise


def _list_subject_keys(target: SubjectRdms) -> list[str]:
    """Return a distinct string for each subject, or [] if the subjects have no names."""
    keys = [normalise_subject_name(name) for name in target.subject_names]
    return keys if len(set(keys)) == len(keys) else target.subject_names


def _complete_model(file: DataFile, model: SubjectRdms, targets: list[np.ndarray]) -> np.ndarray:
    """Return a (1, 1, n_pairs) model RDM, with its mean for missing pairs that no target has."""
    rdms = model.values
    if rdms.shape[:2] != (1, 1):
        raise InputError(
            f"The model {file.path[0]} must be one RDM, but has {len(rdms)} subjects x "
            f"{rdms.shape[1]} time points. Choose one with `key`, `select` or `window`."
        )
    is_missing = np.isnan(rdms[0, 0])
    is_needed = any(np.isfinite(target[..., is_missing]).any() for target in targets)
    if is_missing.any() and (is_needed or not targets):
        raise InputError(
            f"The model {file.path[0]} lacks {is_missing.sum()} pairs. It must have every pair "
            "that the dataset's targets have. Add them."
        )
    return np.where(is_missing, np.nanmean(rdms), rdms)


def _describe_rdms(title: str, rdms: SubjectRdms) -> list[str]:
    """Return a line with the size of the RDMs, followed by the reader's notes."""
    subject_count, time_count, _ = rdms.values.shape
    is_measured = find_measured_stimuli(rdms.values)
    pair_indices = get_pair_indices(len(is_measured), np.flatnonzero(is_measured))
    missing_fraction = np.isnan(rdms.values)[..., pair_indices].mean()
    notes = list(rdms.notes)
    if not is_measured.all():
        notes.append(f"covers {is_measured.sum()} of the {len(is_measured)} images")
    heading = (
        f"{title}: {subject_count} subjects x {time_count} time points x {is_measured.sum()} "
        f"stimuli, {missing_fraction:.1%} of pairs missing"
    )
    return [heading, *(NOTE_INDENT + note for note in notes)]


def _describe_limits(target: SubjectRdms, file: DataFile) -> list[str]:
    """Return lines on how a target limits the held-out scores."""
    notes = []
    if len(target.times):
        other_tables = "omit it" if isinstance(file, PatternFile) else "score the mean of them all"
        notes.append(
            f"timecourse.csv scores each time point from {target.times[0]:g} to "
            f"{target.times[-1]:g}; the other tables {other_tables} unless `window` is set"
        )
    if len(target.values) > 1 and not target.subject_names:
        notes.append("subjects have no names, so they are matched across datasets by position")
    if find_measured_stimuli(target.values).sum() < MIN_STIMULI:
        notes.append(f"cross-validated scores require at least {MIN_STIMULI} stimuli")
    return [NOTE_INDENT + note for note in notes]


def list_layers(*, config: SearchedNetwork, network: Path, layers: Path) -> None:
    """Write the input size, and the shape of each layer to search, in the network's order."""
    # These import torch, which `read_targets` does not need.
    from cortexfit.networks.layers import get_layer_shapes, list_block_layers, require_layers
    from cortexfit.networks.loading import load_network

    loaded_network = load_network(config, network.parent)
    image_size = config.image_size or loaded_network.input_size
    shapes = get_layer_shapes(loaded_network, image_size)
    names = config.layers or list_block_layers(loaded_network.module, shapes) or list(shapes)
    require_layers(loaded_network, names, shapes, image_size)
    searched_shapes = {layer: shape for layer, shape in shapes.items() if layer in names}
    write_json(layers, {"image_size": image_size, "shapes": searched_shapes})
