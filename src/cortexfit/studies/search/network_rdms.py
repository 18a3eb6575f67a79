"""One network's cached model RDMs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cortexfit.config.search import Factors, RdmMethod, SearchedNetwork
from cortexfit.features.sources import get_network_identity
from cortexfit.images.background import infer_background
from cortexfit.images.index import ImageIndex
from cortexfit.io.image_files import resize_image
from cortexfit.progress import report_progress
from cortexfit.rsa.cells import Reduction, iterate_reductions
from cortexfit.rsa.distances import compute_rdms_from_gram
from cortexfit.storage.array_store import ArrayStore, LazyArray, Shard, ShardSchema
from cortexfit.storage.atomic import read_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.stimuli import StimulusSet

if TYPE_CHECKING:
    from torch import Tensor

    from cortexfit.features.extraction import FeatureExtractor

BATCH_SIZE = 16
RDM_DIMENSIONS = ("cell", "pair")
# The levels of a conventional RSA.
PLAIN_FACTORS = Factors(
    scale=[1.0], noise=["none"], pool=["none"], depth_average=[False], pca=["false"]
)


class NetworkRdms:
    """Computes the RDMs that the cache lacks, with one forward pass for all layers and poolings.

    Parameters
    ----------
    network, layers
        The outputs of `fetch_weights` and `list_layers`.
    pca_images
        The images that PCA is fitted on. None fits it on the stimuli.
    """

    def __init__(
        self,
        config: SearchedNetwork,
        network: Path,
        layers: Path,
        pca_images: StimulusSet | None,
        method: RdmMethod,
        seed: int,
        workspace: Workspace,
    ) -> None:
        self.config = config
        self.network = network
        self.pca_images = pca_images
        self.method = method
        self.seed = seed
        self.workspace = workspace
        layer_list = read_json(layers)
        self.image_size: int = layer_list["image_size"]
        self.layer_shapes = {layer: tuple(shape) for layer, shape in layer_list["shapes"].items()}
        # Scores should match other tools' to four places, so "auto" does not reduce the precision.
        self.precision = workspace.precision.replace("auto", "float32")
        self._extractor: FeatureExtractor | None = None

    def get_rdms(
        self, stimuli: StimulusSet, scale: float, noise: str, reductions: Sequence[Reduction]
    ) -> LazyArray:
        """Return float32 RDMs of shape (len(reductions), n_pairs)."""
        variance = str(self.method.pca_variance)
        reductions = [
            reduction._replace(pca=variance) if reduction.pca == "true" else reduction
            for reduction in reductions
        ]
        reduction_by_id = {reduction.id: reduction for reduction in reductions}

        def compute_shards(missing_ids: list[str]) -> Iterator[Shard]:
            missing_reductions = [reduction_by_id[row_id] for row_id in missing_ids]
            return self._compute_shards(stimuli, scale, noise, missing_reductions)

        ids = [reduction.id for reduction in reductions]
        return self.get_store(stimuli, scale, noise).get_rows_from_shards(ids, compute_shards)

    def get_plain_rdms(self, stimuli: StimulusSet) -> dict[str, np.ndarray]:
        """Return each layer's (n_pairs,) RDM of all its features, for unaltered images."""
        reductions = list(iterate_reductions(self.layer_shapes, PLAIN_FACTORS))
        rdms = self.get_rdms(stimuli, PLAIN_FACTORS.scale[0], PLAIN_FACTORS.noise[0], reductions)
        return {reduction.layer: rdm for reduction, rdm in zip(reductions, rdms[:], strict=True)}

    def get_store(self, stimuli: StimulusSet, scale: float, noise: str) -> ArrayStore:
        """Return the store of the RDMs at this scale and noise, with a row per `Reduction.id`."""
        method = self.method
        noise_settings = {
            "blur": method.blur_sd,
            "jitter": [method.jitter_pixels, method.jitter_shifts, self.seed],
        }
        directory = self.workspace.get_store_directory(
            "rdms",
            [get_network_identity(self.config, self.network), self.image_size, self.precision],
            [stimuli.image_ids, self.pca_images and self.pca_images.image_ids],
            [scale, noise, noise_settings.get(noise), method.background, method.distance],
        )
        attributes = {
            "network": self.config.network,
            "scale": scale,
            "noise": noise,
            "distance": method.distance,
        }
        schema = ShardSchema("rdms", RDM_DIMENSIONS, attributes)
        return ArrayStore(directory, self.config.short_name, schema)

    def _get_extractor(self, layers: list[str]) -> "FeatureExtractor":
        from cortexfit.device import DeviceConfig
        from cortexfit.features.extraction import FeatureExtractor
        from cortexfit.networks.loading import load_network

        if self._extractor is None or self._extractor.layers != layers:
            device_config = DeviceConfig.choose(self.workspace.device, self.precision)
            network = load_network(self.config, self.network.parent)
            self._extractor = FeatureExtractor(network, layers, self.image_size, device_config)
        return self._extractor

    def _compute_shards(
        self, stimuli: StimulusSet, scale: float, noise: str, reductions: list[Reduction]
    ) -> Iterator[Shard]:
        """Yield one shard for each layer."""
        from cortexfit.device import create_thread_pool
        from cortexfit.rsa.grams import allocate_activation_buffers

        # Reductions that differ only in PCA share a Gram matrix.
        grouped: dict[str, dict[tuple[str, bool], list[Reduction]]] = defaultdict(dict)
        for reduction in reductions:
            pooling = (reduction.pool, reduction.depth_average)
            grouped[reduction.layer].setdefault(pooling, []).append(reduction)
        stimulus_sets = [stimuli, self.pca_images] if self.pca_images else [stimuli]
        image_counts = [len(ids) for stimuli in stimulus_sets for ids in stimuli.image_ids]
        shapes = {layer: self.layer_shapes[layer] for layer in grouped}

        with ExitStack() as open_files:
            buffers = allocate_activation_buffers(
                len(image_counts), shapes, self.workspace.cache, open_files
            )
            batches = self._iterate_activations(stimulus_sets, list(grouped), scale, noise)
            if max(image_counts) > 1:
                batches = _average_over_images(batches, image_counts)
            for activations in batches:
                for layer, maps in activations.items():
                    buffers[layer].add(maps)

            def reduce_layer(layer: str) -> Shard:
                ids = []
                rdms = []
                for pooling, gram in buffers.pop(layer).compute_grams(grouped[layer]).items():
                    ids += [reduction.id for reduction in grouped[layer][pooling]]
                    pca_levels = [reduction.pca for reduction in grouped[layer][pooling]]
                    rdms += compute_rdms_from_gram(gram, len(stimuli), pca_levels, self.method)
                return ids, np.stack(rdms)

            with create_thread_pool() as pool:
                # Buffers in memory come first, which frees space to read the others from disk.
                yield from pool.map(reduce_layer, list(buffers))

    def _iterate_activations(
        self, stimulus_sets: list[StimulusSet], layers: list[str], scale: float, noise: str
    ) -> Iterator[dict[str, "Tensor"]]:
        """Yield each batch's maps by layer, averaged over the presentations of each image.

        The first of `stimulus_sets` is the stimuli, whose background applies to the others too.
        """
        from cortexfit.rsa.preprocessing import create_presentations

        extractor = self._get_extractor(layers)
        background = resolve_background(self.method, stimulus_sets[0].images)
        sources = [
            (stimuli.images, image_id)
            for stimuli in stimulus_sets
            for ids in stimuli.image_ids
            for image_id in ids
        ]
        scaled_size = max(1, round(self.image_size * scale))
        label = f"{self.config.short_name}, scale {scale:g}, {noise}"
        for start in report_progress(range(0, len(sources), BATCH_SIZE), label, "batch"):
            scaled_images = [
                resize_image(images.read_image(image_id), scaled_size)
                for images, image_id in sources[start : start + BATCH_SIZE]
            ]
            presentations = create_presentations(
                np.stack(scaled_images), self.image_size, background, noise, self.method, self.seed
            )
            for batches in zip(*map(extractor.iterate_activations, presentations), strict=True):
                yield _average_activations(batches)


def _average_over_images(
    batches: Iterator[dict[str, "Tensor"]], image_counts: list[int]
) -> Iterator[dict[str, "Tensor"]]:
    """Yield a batch of one for each stimulus: the mean maps of its `image_counts` images."""
    images = (
        dict(zip(batch, maps, strict=True))
        for batch in batches
        for maps in zip(*(layer_maps.split(1) for layer_maps in batch.values()), strict=True)
    )
    for image_count in image_counts:
        means: dict[str, Tensor] = {}
        for image in islice(images, image_count):
            for layer, maps in image.items():
                means[layer] = maps.float() / image_count + means.get(layer, 0)
        yield means


def resolve_background(method: RdmMethod, stimuli: ImageIndex) -> int:
    """Return the grey level around the scaled `stimuli`."""
    return infer_background(stimuli) if method.background == "auto" else method.background


def _average_activations(batches: Sequence[dict[str, "Tensor"]]) -> dict[str, "Tensor"]:
    first, *others = batches
    if not others:
        return first
    return {
        layer: sum((batch[layer] for batch in others), maps.float()) / len(batches)
        for layer, maps in first.items()
    }
