"""The inputs and outputs of a selector, and the state that greedy selectors have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cortexfit.device import DeviceConfig
from cortexfit.errors import InputError
from cortexfit.readouts.base import Readout
from cortexfit.readouts.receptive_fields import ReceptiveFields
from cortexfit.storage.array_store import ArrayLike


class ImageGenerator(NamedTuple):
    """Differentiable maps between features and images.

    Features have shape (n_images, height, width, channels). Images have shape
    (n_images, 3, image_size, image_size), with values in [0, 1].
    """

    generate: Callable[[Tensor], Tensor]
    extract_features: Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class SelectionContext:
    """The first argument of a selector.

    A selector is called as `selector(context, count, **options)`. It returns `count` indices into
    `candidates` that have distinct `sources`, or SynthesisedImages.

    Attributes
    ----------
    model : Readout
        Fitted on the images presented so far. Only `optimal` is called before there are any.
    candidates : array of shape (n_candidates, height, width, channels)
        The features of the images to select from.
    shown : array of shape (n_presented, height, width, channels)
        The features of the images that `model` was fitted on.
    sources : int array of shape (n_candidates,)
        Labels that are equal for transforms of the same source image.
    natural : bool array of shape (n_candidates,)
        The candidates from the distribution that `model` will be tested on.
    compute : DeviceConfig
    rng : np.random.Generator
    image_generator : ImageGenerator, optional
        Present for synthesis only.
    receptive_field : ReceptiveFields, optional
        The field that a plan's rig declares, for use when `model` has located none.
    """

    model: Readout
    candidates: ArrayLike
    shown: ArrayLike
    sources: np.ndarray
    natural: np.ndarray
    compute: DeviceConfig
    rng: np.random.Generator
    image_generator: ImageGenerator | None = None
    receptive_field: ReceptiveFields | None = None

    def embed_images(
        self, embed_batch: Callable[[Tensor], Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Apply `embed_batch`, by default the model, to the candidates and the presented images.

        Returns
        -------
        candidate_points : Tensor of shape (n_candidates, n_dimensions)
        presented_points : Tensor of shape (n_presented, n_dimensions)
        """
        candidate_points = self.model.apply_in_batches(self.candidates, self.compute, embed_batch)
        presented_points = self.model.apply_in_batches(self.shown, self.compute, embed_batch)
        return candidate_points, presented_points

    def create_selection(self, count: int) -> "GreedySelection":
        """Start a greedy selection of `count` candidates."""
        return GreedySelection(self.sources, count, self.compute.device)


class SynthesisedImages(NamedTuple):
    """The result of a selector that generates images.

    Attributes
    ----------
    starts : int array of shape (n_images,)
        The index of the candidate from which each image was initialised.
    pixels : uint8 array of shape (n_images, image_size, image_size, 3)
    """

    starts: np.ndarray
    pixels: np.ndarray


class GreedySelection:
    """Selects `count` candidates one at a time, with at most one per source image.

    Attributes
    ----------
    selected_indices : list of int
        Candidate indices, in order of selection.
    available_mask : bool Tensor of shape (n_candidates,)
        The candidates whose source image is not yet selected.
    """

    def __init__(self, sources: np.ndarray, count: int, device: str) -> None:
        require_candidates(sources, count)
        self.count = count
        self.selected_indices: list[int] = []
        self.available_mask = torch.ones(len(sources), dtype=torch.bool, device=device)
        self._sources = torch.as_tensor(sources, device=device)

    @property
    def is_complete(self) -> bool:
        """Whether `count` candidates are selected."""
        return len(self.selected_indices) >= self.count

    def select_best(self, scores: Tensor) -> int:
        """Select the available candidate with the highest score, and return its index."""
        available_scores = scores.nan_to_num().masked_fill(~self.available_mask, -torch.inf)
        best_index = int(available_scores.argmax())
        self.available_mask &= self._sources != self._sources[best_index]
        self.selected_indices.append(best_index)
        return best_index


def require_candidates(sources: np.ndarray, count: int) -> None:
    """Raise InputError unless `sources` contains at least `count` distinct values."""
    source_count = len(np.unique(sources))
    if source_count < count:
        raise InputError(
            f"The pool is exhausted: {count} images are requested, but {source_count} unused "
            "source images remain. Add images to the pool, or request fewer."
        )


def deduplicate_by_source(candidate_indices: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Keep the first of `candidate_indices` for each source image, preserving their order."""
    _, first_positions = np.unique(sources[candidate_indices], return_index=True)
    return candidate_indices[np.sort(first_positions)]
