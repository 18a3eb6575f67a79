"""The stage behind `cortexfit check`: what was read from each input, and the disk space needed."""

from collections import defaultdict
from math import prod
from pathlib import Path

import numpy as np

from cortexfit.config.base import ConfigModel
from cortexfit.errors import format_truncated_list
from cortexfit.images.identity import group_near_duplicates
from cortexfit.images.index import ImageIndex
from cortexfit.storage.atomic import read_json, write_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.sessions import RecordedSession
from cortexfit.studies.search.grid import Grid
from cortexfit.studies.search.network_rdms import resolve_background
from cortexfit.studies.simulation.extraction import ExtractionRequest
from cortexfit.studies.simulation.splits import Split

FEATURE_VALUE_BYTES = 2
RDM_VALUE_BYTES = 4
# Grouping takes quadratic time, so only this many images of a set are compared.
MAX_GROUPED_IMAGE_COUNT = 5000
MAX_LISTED_COUNT = 3


class StoreEstimate(ConfigModel):
    """One array store that a study fills.

    Attributes
    ----------
    key
        Equal for studies that share the store.
    study, role
        The study as KIND/NAME, and the role of its features. A role of None stands for pixels.
    request, image_count
        A simulation's images, or a number of images. With neither, they are a fit's images.
    """

    key: str
    study: str
    role: str | None = None
    image_size: int | None = None
    request: ExtractionRequest | None = None
    image_count: int | None = None


def summarise_inputs(
    *,
    stores: list[StoreEstimate],
    images: list[Path],
    networks: list[Path],
    shapes: list[Path],
    simulation_splits: list[Path],
    sessions: list[Path],
    fit_splits: list[Path],
    targets: list[Path],
    grids: list[Path],
    summary: Path,
    workspace: Workspace,
) -> None:
    """Write a line of text for each input, and the size of the arrays that will be cached."""
    lines = []
    for file in images:
        image_index = ImageIndex(file, workspace)
        lines += [_describe_images(image_index), describe_near_duplicates(image_index)]
    lines += map(_describe_network, networks)
    lines += map(_describe_split, simulation_splits)
    lines += [RecordedSession(file, workspace).describe() for file in sessions]
    for file in targets:
        with np.load(file) as arrays:
            lines += arrays["descriptions"].tolist()

    byte_count = _estimate_store_bytes(stores, shapes, simulation_splits + fit_splits)
    for file in grids:
        grid = Grid.load(file, workspace)
        lines.append(
            f"search {grid.name}: {len(grid.cells):,} distinct cells, such as "
            f"{grid.cells.cell.iloc[0]}"
        )
        for dataset, stimuli in grid.stimuli.items():
            background = resolve_background(grid.search, stimuli.images)
            lines.append(f"  dataset {dataset}: scaled onto the grey level {background}")
            pair_count = len(stimuli) * (len(stimuli) - 1) // 2
            byte_count += RDM_VALUE_BYTES * len(grid.cells) * pair_count
    write_json(summary, {"lines": lines, "byte_count": byte_count})


def _describe_images(images: ImageIndex) -> str:
    return (
        f"images {images.index_file.parent.name}: {len(images.names)} in {images.source}, "
        f"{len(images.index_by_id)} distinct, from {images.names[0]} to {images.names[-1]}"
    )


def describe_near_duplicates(images: ImageIndex) -> str:
    """Return a line that counts the near-duplicate groups of a set, and lists the largest."""
    ids = list(dict.fromkeys(images.ids))
    subject = f"near-duplicates in {images.index_file.parent.name}"
    if len(ids) > MAX_GROUPED_IMAGE_COUNT:
        ids = ids[:MAX_GROUPED_IMAGE_COUNT]
        subject += f" (first {len(ids):,} distinct images only)"
    names_by_label = defaultdict(list)
    for image_id, label in zip(ids, group_near_duplicates(images.get_thumbnails(ids)), strict=True):
        names_by_label[label].append(images.get_name(image_id))
    groups = [names for names in names_by_label.values() if len(names) > 1]
    if not groups:
        return f"{subject}: none"
    groups.sort(key=len, reverse=True)
    examples = "; ".join(
        format_truncated_list(names, MAX_LISTED_COUNT) for names in groups[:MAX_LISTED_COUNT]
    )
    return (
        f"{subject}: {sum(map(len, groups)):,} images in {len(groups):,} "
        f"{'group' if len(groups) == 1 else 'groups'}; largest: {examples}"
    )


def _describe_network(description_file: Path) -> str:
    network = read_json(description_file)
    return (
        f"network {network['label']}: weights {network['sha256'][:12]}, mean {network['mean']}, "
        f"std {network['std']}"
    )


def _describe_split(split_file: Path) -> str:
    split = Split.load(split_file)
    return (
        f"split of {split_file.parent.name}: {len(split.test)} test, {len(split.validation)} "
        f"validation, {len(split.training)} training"
    )


def _estimate_store_bytes(
    stores: list[StoreEstimate], shapes: list[Path], splits: list[Path]
) -> int:
    shapes_by_study = {_get_study(file): read_json(file) for file in shapes}
    split_by_study = {_get_study(file): file for file in splits}
    bytes_by_key: dict[str, int] = {}
    for store in stores:
        if store.request:
            image_count = len(set(store.request.list_ids(Split.load(split_by_study[store.study]))))
        else:
            image_count = store.image_count or read_json(split_by_study[store.study])["image_count"]
        if store.role:
            row_bytes = FEATURE_VALUE_BYTES * prod(shapes_by_study[store.study][store.role])
        else:
            row_bytes = 3 * (store.image_size or 0) ** 2
        bytes_by_key[store.key] = max(bytes_by_key.get(store.key, 0), image_count * row_bytes)
    return sum(bytes_by_key.values())


def _get_study(file: Path) -> str:
    """Return KIND/NAME, the last two directories of a study's intermediate file."""
    return "/".join(file.parent.parts[-2:])
