"""The image sets, networks and downloads that studies share, under readable names."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from cortexfit.config.networks import NetworkConfig
from cortexfit.config.root import Config
from cortexfit.config.slugs import create_slug
from cortexfit.config.stimuli import ImageSet
from cortexfit.storage.workspace import Workspace

MAX_SLUG_LENGTH = 100
# The number of images that is assumed for an archive that has not been downloaded yet.
TYPICAL_SESSION_SIZE = 2000

Settings = dict[str, Any]


def create_unique_slug(text: str, existing_slugs: Iterable[str]) -> str:
    """Return a wildcard value for `text`, with a number appended if it is already in use."""
    slug = create_slug(text).lstrip(".")[:MAX_SLUG_LENGTH] or "unnamed"
    used_slugs = {existing.lower() for existing in existing_slugs}  # Some file systems ignore case.
    candidate = slug
    number = 1
    while candidate.lower() in used_slugs:
        number += 1
        candidate = f"{slug}-{number}"
    return candidate


def build_name_pattern(names: Iterable[str]) -> str:
    """Return a wildcard constraint that matches exactly `names`."""
    return "|".join(map(re.escape, names)) or "(?!)"


def list_figure_files(stem: str) -> list[str]:
    """Return the names of a figure's table and its two image files."""
    return [f"{stem}.{suffix}" for suffix in ("csv", "pdf", "png")]


class SharedInputs:
    """Studies register their inputs here, and get the wildcard values that name them.

    Attributes
    ----------
    image_sets, networks, downloads : dict
        By wildcard value: each image set (None if it is downloaded), each network, and the
        settings of each download.
    used_image_sets : list of str
        The image sets that some study reads.
    """

    def __init__(self, config: Config, workspace: Workspace) -> None:
        self._workspace = workspace
        self.image_sets: dict[str, ImageSet | None] = dict(config.images)
        self.used_image_sets: list[str] = []
        self.networks: dict[str, NetworkConfig] = {}
        self.downloads: dict[str, Settings] = {}
        self._archives: dict[str, str] = {}

    def register_image_set(self, name: str) -> str:
        """Mark an image set as used, and return its `name`."""
        if name not in self.used_image_sets:
            self.used_image_sets.append(name)
        return name

    def add_image_set(self, label: str, image_set: ImageSet | None, archive: str | None) -> str:
        """Add a session's images, which are `image_set` or else the download `archive`."""
        name = create_unique_slug(label, self.image_sets)
        self.image_sets[name] = image_set
        if archive:
            self._archives[name] = archive
        return self.register_image_set(name)

    def add_network(self, config: NetworkConfig) -> str:
        """Return the name of a network's weights. Equal networks get the same name."""
        network = config.select_fields(NetworkConfig)
        for name, registered_network in self.networks.items():
            if registered_network == network:
                return name
        # A plug-in's label can start with a long directory.
        label = network.label.rpartition("/")[2] if network.builder else network.label
        name = create_unique_slug(label, self.networks)
        self.networks[name] = network
        return name

    def add_download(self, sources: list[tuple[str, str]]) -> str:
        """Return the file name of a download. `sources` are alternative (URL, git blob id)."""
        settings = {"sources": sources}
        for name, registered_settings in self.downloads.items():
            if registered_settings == settings:
                return name
        path = PurePosixPath(sources[0][0])
        stems = [PurePosixPath(name).stem for name in self.downloads]
        name = create_unique_slug(path.stem, stems) + path.suffix
        self.downloads[name] = settings
        return name

    def list_archives(self, image_set: str) -> list[str]:
        """Return the image set's download as a list of one, or none for a local set."""
        return [self._archives[image_set]] if image_set in self._archives else []

    def list_image_names(self, name: str) -> list[str]:
        """Return the file names of an image set that is on disk, and otherwise none."""
        image_set = self.image_sets[name]
        if image_set is None or image_set.path is None:
            return []
        return list(self._workspace.get_image_digests(image_set.path))

    def count_images(self, name: str) -> int:
        """Return the size of an image set, which is an estimate if it has to be downloaded."""
        image_set = self.image_sets[name]
        if image_set is None:
            return TYPICAL_SESSION_SIZE
        return image_set.demo_count or len(self.list_image_names(name))

    def describe_images(self, name: str) -> str:
        """Return the label of an image set in tables and figures."""
        image_set = self.image_sets[name]
        if not (image_set and image_set.demo_count):
            return name
        return f"{'crops' if image_set.demo_crops else 'collages'} of scikit-image's photographs"

    def describe_source(self, name: str) -> str:
        """Return the label of an image set in error messages."""
        image_set = self.image_sets[name]
        return f"images.{name}" if image_set and image_set.path else "the demo set"
