"""Cached features of an image set. Torch is imported only when a feature has to be computed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cortexfit.config.networks import FeatureConfig, NetworkConfig
from cortexfit.config.stimuli import NORMAL, ImagePreprocessing, Transform
from cortexfit.features.grey_levels import compute_grey_levels
from cortexfit.images.identity import compute_pixel_id
from cortexfit.images.index import IMAGE_DIMENSIONS, ImageIndex
from cortexfit.storage.array_store import ArrayLike, ArrayStore, LazyArray, ShardSchema
from cortexfit.storage.atomic import lock_directory, read_json, write_text
from cortexfit.storage.workspace import STORE_VERSIONS, Workspace

if TYPE_CHECKING:
    from torch import Tensor

    from cortexfit.features.extraction import FeatureExtractor


def get_network_identity(config: NetworkConfig, description_file: Path) -> list[object]:
    """Identify a network by the content of its weights, wherever they came from."""
    description = read_json(description_file)
    del description["label"]
    return [config.network, config.builder, description]


class Stimuli(NamedTuple):
    """Images of a set under a transform, or else `pixels` that were synthesised from them."""

    ids: Sequence[str]
    transform: Transform = NORMAL
    pixels: np.ndarray | None = None


class Backbone(NamedTuple):
    """The layers of one forward pass, and the network.json file beside the network's weights."""

    config: FeatureConfig
    network: Path


class ImageFunction(ABC):
    """A function of preprocessed images, whose values are cached by pixel id."""

    def __init__(self, images: ImageIndex, preprocessing: ImagePreprocessing, label: str) -> None:
        self.images = images
        self.preprocessing = preprocessing
        self.label = label
        self.workspace = images.workspace
        self._stores: dict[str, ArrayStore] = {}

    @property
    @abstractmethod
    def identity(self) -> object:
        """Everything besides the pixels that determines the values."""

    @abstractmethod
    def create_schema(self, transform: Transform) -> ShardSchema:
        """Describe the values for Zarr readers."""

    @abstractmethod
    def _compute_values(self, pixels: np.ndarray, transform: Transform) -> np.ndarray: ...

    def get_values(self, stimuli: Stimuli) -> LazyArray:
        """Return a row for each stimulus. Rows that the cache lacks are computed and stored."""
        if stimuli.pixels is not None:
            return self._get_synthesised_values(stimuli.pixels)
        self._store_condition_means(stimuli)

        def compute_rows(ids: list[str]) -> np.ndarray:
            pixels = self._get_input_pixels(Stimuli(ids, stimuli.transform))[:]
            return self._compute_values(pixels, stimuli.transform)

        return self.get_store(stimuli.transform).get_rows(stimuli.ids, compute_rows)

    def _get_input_pixels(self, stimuli: Stimuli) -> ArrayLike:
        """Return the `pixels` argument of `_compute_values`."""
        return self.get_pixels(stimuli)

    def _store_condition_means(self, stimuli: Stimuli) -> None:
        """Store a row for each id that denotes a directory: the mean of its images' rows."""
        condition_ids = [name for name in stimuli.ids if name not in self.images.index_by_id]
        if not condition_ids:
            return
        members = {name: self.images.get_member_ids(name) for name in condition_ids}
        # One call fills whole shards, which a call for each condition would not.
        self.get_values(Stimuli(list(chain(*members.values())), stimuli.transform))
        values = {
            name: self.get_values(Stimuli(ids, stimuli.transform)) for name, ids in members.items()
        }

        def compute_means(ids: list[str]) -> np.ndarray:
            means = [values[name][:].mean(axis=0, dtype=np.float32) for name in ids]
            return np.array(means, values[ids[0]].dtype)

        self.get_store(stimuli.transform).get_rows(condition_ids, compute_means)

    def _get_synthesised_values(self, pixels: np.ndarray) -> LazyArray:
        ids = [compute_pixel_id(image) for image in pixels]
        image_by_id = dict(zip(ids, pixels, strict=True))

        def compute_rows(missing_ids: list[str]) -> np.ndarray:
            images = np.stack([image_by_id[image_id] for image_id in missing_ids])
            return self._compute_values(images, NORMAL)

        return self.get_store(NORMAL).get_rows(ids, compute_rows)

    def get_pixels(self, stimuli: Stimuli) -> ArrayLike:
        """Return the (n_images, size, size, 3) uint8 pixels of `stimuli`, after their transform."""
        if stimuli.pixels is not None:
            return stimuli.pixels
        return self.images.get_pixels(stimuli.ids, self.preprocessing, stimuli.transform)

    def get_store(self, transform: Transform) -> ArrayStore:
        """Return the store that caches the values of images under `transform`."""
        store_name = repr(transform)
        if store_name not in self._stores:
            directory = self.workspace.get_store_directory(
                "features", STORE_VERSIONS["pixels"], self.preprocessing, transform, self.identity
            )
            label = f"{self.label}, {transform.label}"
            self._stores[store_name] = ArrayStore(directory, label, self.create_schema(transform))
        return self._stores[store_name]

    def _get_image_label(self, image_id: str) -> str:
        is_file = image_id in self.images.index_by_id
        return self.images.get_name(image_id) if is_file else f"synthesised/{image_id}"


class FeatureSource(ImageFunction):
    """Features of shape (n_images, height, width, channels), in float16.

    Parameters
    ----------
    config
        The network and its layers. None gives grey levels as the only channel.
    network
        The network.json file that `fetch_network` wrote beside the weights.
    """

    def __init__(
        self,
        images: ImageIndex,
        preprocessing: ImagePreprocessing,
        config: FeatureConfig | None,
        network: Path | None,
    ) -> None:
        super().__init__(images, preprocessing, config.label if config else "grey levels")
        self.config = config
        self.network = network
        self.backbones = [Backbone(config, network)] if config and network else []

    @classmethod
    def from_manifest(cls, manifest: Path, workspace: Workspace) -> "FeatureSource":
        """Open the features that an extraction rule declared with `write_manifest`."""
        content = workspace.read_manifest(manifest)
        images = ImageIndex(content["images"], workspace)
        preprocessing = ImagePreprocessing(**content["preprocessing"])
        if not content["backbones"]:
            return cls(images, preprocessing, None, None)
        configs = [FeatureConfig.model_validate(config) for config, _ in content["backbones"]]
        networks = [network for _, network in content["backbones"]]
        return create_feature_source(images, preprocessing, configs, networks)

    def write_manifest(
        self, manifest: Path, transforms: Sequence[Transform] = (NORMAL,), **extra_content: Any
    ) -> None:
        """Write what identifies these features, and the Zarr stores that hold them."""
        content = {
            **extra_content,
            "images": self.images.index_file,
            "preprocessing": self.preprocessing,
            "backbones": self.backbones,
            "stores": [self.get_store(transform).directory for transform in transforms],
        }
        self.workspace.write_manifest(manifest, content)

    @property
    def identity(self) -> object:
        if self.config is None or self.network is None:
            return "grey levels, centred before the transform"
        pooling = {"pool": self.config.pool} if self.config.pool else {"grid": self.config.grid}
        return [
            get_network_identity(self.config, self.network),
            [self.config.layer, self._input_size, pooling],
            self._precision,
        ]

    def create_schema(self, transform: Transform) -> ShardSchema:
        attributes: dict[str, Any] = {"network": self.label}
        if self.config and self.network:
            attributes = describe_features(self.config, self.network)
            attributes["precision"] = self._precision
        attributes["image_size"] = self._input_size
        attributes["resize"] = self.preprocessing.resize
        attributes["transform"] = transform.label
        return ShardSchema("features", IMAGE_DIMENSIONS, attributes, self._get_image_label)

    def extract_features(self, images: "Tensor") -> "Tensor":
        """Return the features of (n_images, 3, height, width) images in 0-1, differentiably."""
        assert self.config
        return self._extractor.extract_features(images, self.config.pool, self.config.grid)

    @property
    def _input_size(self) -> int:
        return (self.config and self.config.image_size) or self.preprocessing.image_size

    @cached_property
    def _precision(self) -> str:
        """The first job resolves "auto", so that nodes with different hardware share one store."""
        if self.workspace.precision != "auto":
            return self.workspace.precision
        record_file = self.workspace.cache / "arrays" / "precision" / "auto.txt"
        with lock_directory(record_file.parent):
            if not record_file.exists():
                from cortexfit.device import DeviceConfig

                write_text(record_file, DeviceConfig.choose(self.workspace.device).precision)
        return record_file.read_text()

    @cached_property
    def _extractor(self) -> "FeatureExtractor":
        from cortexfit.device import DeviceConfig
        from cortexfit.features.extraction import FeatureExtractor
        from cortexfit.networks.loading import load_network

        assert self.config and self.network
        network = load_network(self.config, self.network.parent)
        device_config = DeviceConfig.choose(self.workspace.device, self._precision)
        return FeatureExtractor(network, self.config.layer, self._input_size, device_config)

    def _get_input_pixels(self, stimuli: Stimuli) -> ArrayLike:
        """`compute_grey_levels` applies the transform itself, after centring."""
        return self.get_pixels(stimuli if self.config else Stimuli(stimuli.ids))

    def _compute_values(self, pixels: np.ndarray, transform: Transform) -> np.ndarray:
        if self.config is None:
            return compute_grey_levels(pixels, transform)

        from cortexfit.features.extraction import extract_pooled_features

        return extract_pooled_features(self._extractor, pixels, self.config.pool, self.config.grid)


class StackedFeatureSource(FeatureSource):
    """The features of several backbones in one store, concatenated along the channel axis."""

    def __init__(
        self, images: ImageIndex, preprocessing: ImagePreprocessing, backbones: Sequence[Backbone]
    ) -> None:
        super().__init__(images, preprocessing, *backbones[0])
        self.backbones = list(backbones)
        self.label = f"{len(backbones)} backbones"
        self._parts = [FeatureSource(images, preprocessing, *backbone) for backbone in backbones]

    @property
    def identity(self) -> object:
        return [part.identity for part in self._parts]

    def create_schema(self, transform: Transform) -> ShardSchema:
        attributes = {
            "backbones": [part.create_schema(transform).attributes for part in self._parts]
        }
        return ShardSchema("features", IMAGE_DIMENSIONS, attributes, self._get_image_label)

    def extract_features(self, images: "Tensor") -> "Tensor":
        from cortexfit.features.extraction import stack_maps

        return stack_maps([part.extract_features(images) for part in self._parts])

    def _compute_values(self, pixels: np.ndarray, transform: Transform) -> np.ndarray:
        import torch

        from cortexfit.features.extraction import stack_maps

        values = [torch.as_tensor(part._compute_values(pixels, transform)) for part in self._parts]
        return stack_maps(values).contiguous().numpy()


def create_feature_source(
    images: ImageIndex,
    preprocessing: ImagePreprocessing,
    configs: Sequence[FeatureConfig],
    networks: Sequence[Path],
) -> FeatureSource:
    """Return the features of one backbone or of several. `networks` has a file for each config."""
    backbones = [Backbone(*pair) for pair in zip(configs, networks, strict=True)]
    if len(backbones) == 1:
        return FeatureSource(images, preprocessing, *backbones[0])
    return StackedFeatureSource(images, preprocessing, backbones)


def describe_features(config: FeatureConfig, description_file: Path) -> dict[str, Any]:
    """Return the Zarr attributes that identify a network's layers."""
    description = read_json(description_file)
    return {
        "network": config.network,
        "layer": "+".join(config.layer),
        "weights_sha256": description["sha256"],
        "mean": description["mean"],
        "std": description["std"],
    }
