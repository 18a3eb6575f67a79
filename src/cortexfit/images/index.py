"""The index of an image set, and cached pixels of its images."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np

from cortexfit.config.stimuli import NORMAL, ImagePreprocessing, Transform
from cortexfit.errors import InputError
from cortexfit.images.identity import compute_pixel_id, compute_thumbnail
from cortexfit.images.thumbnails import get_records
from cortexfit.images.transforms import convert_to_greyscale
from cortexfit.io.conditions import list_conditions
from cortexfit.io.image_files import CODEC_THREAD_COUNT, ImageFiles, resize_image
from cortexfit.storage.array_store import ArrayStore, LazyArray, ShardSchema
from cortexfit.storage.atomic import write_arrays
from cortexfit.storage.digests import DIGEST_LENGTH, digest_value
from cortexfit.storage.plans import read_source_ids
from cortexfit.storage.workspace import Workspace

IMAGE_DIMENSIONS = ("image", "y", "x", "channel")


def write_image_index(source: Path, index_file: Path, workspace: Workspace) -> None:
    """Write the name, pixel id and thumbnail of each image of a directory or zip.

    Every file that the cache has not seen is decoded, so an unreadable image is reported here.
    A thumbnail's `source_id` is the image's own pixel id, unless a plan's manifest gives a source.
    """
    files = ImageFiles(source)
    file_digests = workspace.get_image_digests(source)
    name_by_digest = {digest: name for name, digest in file_digests.items()}

    def compute_identity(digest: str) -> np.ndarray:
        image = files.read(name_by_digest[digest])
        id_bytes = np.frombuffer(compute_pixel_id(image).encode(), np.uint8)
        return np.concatenate([id_bytes, compute_thumbnail(image)])

    def compute_identities(digests: list[str]) -> np.ndarray:
        with ThreadPoolExecutor(CODEC_THREAD_COUNT) as pool:
            return np.stack(list(pool.map(compute_identity, digests)))

    store = ArrayStore(
        workspace.get_store_directory("identities"),
        f"reading {source.name}",
        ShardSchema("identities", ("file", "byte")),
    )
    identities = store.get_rows([file_digests[name] for name in files.names], compute_identities)[:]
    ids = [row[:DIGEST_LENGTH].tobytes().decode() for row in identities]
    thumbnails = identities[:, DIGEST_LENGTH:].copy()
    source_ids = read_source_ids(source)
    get_records(thumbnails)["source_id"] = [source_ids.get(image_id, image_id) for image_id in ids]
    description = {"source": workspace.encode_settings(source), "names": files.names, "ids": ids}
    write_arrays(
        index_file,
        description=np.frombuffer(json.dumps(description).encode(), np.uint8),
        thumbnails=thumbnails,
    )


class ImageIndex:
    """An image set, opened through the file that `write_image_index` wrote.

    Attributes
    ----------
    source : Path
        The directory or zip.
    names, ids : list of str
        The file names in natural order, and the pixel id of each. Copies share an id.
    """

    def __init__(self, index_file: Path, workspace: Workspace) -> None:
        self.index_file = index_file
        self.workspace = workspace
        with np.load(index_file) as arrays:
            description = json.loads(arrays["description"].tobytes())
        self.source: Path = workspace.decode_settings(description["source"])
        self.names: list[str] = description["names"]
        self.ids: list[str] = description["ids"]
        self._pixel_stores: dict[str, ArrayStore] = {}

    @cached_property
    def index_by_id(self) -> dict[str, int]:
        """The index of the first file that has each distinct pixel id."""
        return {image_id: index for index, image_id in reversed(list(enumerate(self.ids)))}

    @cached_property
    def _files(self) -> ImageFiles:
        return ImageFiles(self.source)

    def list_condition_ids(self, unit: str) -> dict[str, str]:
        """Return the id of each condition by its name. `unit` is "images" or "directories"."""
        conditions = list_conditions(self.names, unit, self.source)
        return {
            name: _compute_condition_id([self.ids[index] for index in indices])
            for name, indices in conditions.items()
        }

    def get_member_ids(self, condition_id: str) -> list[str]:
        """Return the pixel ids of a condition's images. An image is a condition by itself."""
        if condition_id in self.index_by_id:
            return [condition_id]
        return self._member_ids_by_id[condition_id]

    @cached_property
    def _member_ids_by_id(self) -> dict[str, list[str]]:
        conditions = list_conditions(self.names, "directories", self.source)
        members = ([self.ids[index] for index in indices] for indices in conditions.values())
        return {_compute_condition_id(ids): ids for ids in members}

    def get_name(self, image_id: str) -> str:
        """Return the name of the first file whose pixel id is `image_id`."""
        return self.names[self.index_by_id[image_id]]

    def get_thumbnails(self, ids: Sequence[str]) -> np.ndarray:
        """Return the (n_images, n_values) uint8 thumbnails for near-duplicate detection."""
        with np.load(self.index_file) as arrays:
            return arrays["thumbnails"][[self.index_by_id[image_id] for image_id in ids]]

    def read_image(self, image_id: str) -> np.ndarray:
        """Decode an image at its original size, as (height, width, 3) uint8."""
        name = self.get_name(image_id)
        image = self._files.read(name)
        if compute_pixel_id(image) != image_id:
            raise InputError(f"{self.source / name} changed during the run. Run again.")
        return image

    def get_pixels(
        self, ids: Sequence[str], preprocessing: ImagePreprocessing, transform: Transform = NORMAL
    ) -> LazyArray:
        """Return (n_images, size, size, 3) uint8 pixels: resized first, and then transformed."""

        def compute_pixels(shard_ids: list[str]) -> np.ndarray:
            if transform != NORMAL:
                return apply_transform(transform, self.get_pixels(shard_ids, preprocessing)[:])
            images = [self._preprocess(image_id, preprocessing) for image_id in shard_ids]
            return np.stack(images)

        store_name = repr((preprocessing, transform))
        if store_name not in self._pixel_stores:
            attributes = preprocessing.model_dump() | {"transform": transform.label}
            self._pixel_stores[store_name] = ArrayStore(
                self.workspace.get_store_directory("pixels", preprocessing, transform),
                f"{transform.label} images",
                ShardSchema("pixels", IMAGE_DIMENSIONS, attributes),
            )
        return self._pixel_stores[store_name].get_rows(ids, compute_pixels)

    def _preprocess(self, image_id: str, preprocessing: ImagePreprocessing) -> np.ndarray:
        image = self.read_image(image_id)
        image = resize_image(image, preprocessing.image_size, preprocessing.resize)
        return convert_to_greyscale(image) if preprocessing.grey else image


def _compute_condition_id(pixel_ids: Sequence[str]) -> str:
    return pixel_ids[0] if len(pixel_ids) == 1 else digest_value(sorted(pixel_ids))


def apply_transform(transform: Transform, images: np.ndarray) -> np.ndarray:
    """Apply a built-in or plug-in transform to each of (n_images, height, width, 3) images."""
    function = transform.bind_options()
    outputs = [np.asarray(function(image.copy())) for image in images]
    for output in outputs:
        if output.shape != images.shape[1:] or output.dtype != np.uint8:
            raise InputError(
                f"The transform {transform.label} returned {output.dtype} of shape {output.shape}. "
                f"It must return uint8 of its input's shape, {images.shape[1:]}."
            )
    return np.stack(outputs)
