"""Running a selector on a pool of images, for a simulation or for a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cortexfit.config.stimuli import NORMAL
from cortexfit.config.strategies import DEFAULT_CANDIDATE_COUNT, Strategy
from cortexfit.device import DeviceConfig
from cortexfit.errors import InputError
from cortexfit.features.sources import FeatureSource, Stimuli
from cortexfit.images.index import apply_transform
from cortexfit.readouts.base import Readout
from cortexfit.readouts.receptive_fields import ReceptiveFields
from cortexfit.selection.context import SelectionContext, SynthesisedImages, require_candidates
from cortexfit.storage.array_store import ArrayLike, concatenate_arrays
from cortexfit.storage.atomic import write_arrays
from cortexfit.studies.generators import load_generator


def list_candidates(strategy: Strategy, pool: Sequence[str], count: int) -> list[str]:
    """Return the first images of a shuffled pool, from which `strategy` selects `count`."""
    limit = count if strategy.is_synthesis else strategy.candidates or DEFAULT_CANDIDATE_COUNT
    return list(pool[: max(count, limit // len(strategy.transforms))])


@dataclass(frozen=True)
class Selection:
    """The images that a selector chose.

    Attributes
    ----------
    ids
        The pixel ids of the source images.
    transform_indices
        For each image, the index of its transform in `Strategy.transforms`.
    pixels
        The images that a selector synthesised, or an empty array.
    """

    ids: np.ndarray
    transform_indices: np.ndarray
    pixels: np.ndarray

    def to_stimuli(self, strategy: Strategy) -> list[Stimuli]:
        """Return the images grouped by transform, or the synthesised ones as one group."""
        if len(self.pixels):
            return [Stimuli(self.ids.tolist(), strategy.transform, self.pixels)]
        return [
            Stimuli(self.ids[self.transform_indices == index].tolist(), transform)
            for index, transform in enumerate(strategy.transforms)
        ]

    def save(self, file: Path) -> None:
        write_arrays(file, **vars(self))

    @classmethod
    def load(cls, file: Path) -> "Selection":
        with np.load(file) as arrays:
            return cls(**arrays)


@dataclass(frozen=True)
class StimulusSelector:
    """A strategy that selects, with the features and the generator that it needs."""

    strategy: Strategy
    backbone: FeatureSource
    generator_file: Path | None
    device_config: DeviceConfig
    receptive_field: ReceptiveFields | None = None

    def select(
        self,
        pool: Sequence[str],
        count: int,
        model: Readout,
        training_features: ArrayLike | None,
        rng: np.random.Generator,
    ) -> Selection:
        """Select `count` images of a shuffled `pool`, for a model fitted on `training_features`.

        Before the first session, `model` is unfitted and `training_features` is None.
        """
        strategy = self.strategy
        assert strategy.select
        ids = np.array(list_candidates(strategy, pool, count))
        require_candidates(ids, count)
        context = self._create_context(ids.tolist(), model, training_features, rng)
        result = strategy.select.bind_options()(context, count)
        if isinstance(result, SynthesisedImages):
            indices = result.starts
            pixels = apply_transform(strategy.transform, result.pixels)
        else:
            indices = np.asarray(result, int)
            pixels = np.empty(0, np.uint8)

        source_indices = context.sources[indices]
        distinct_count = len(set(source_indices))
        if len(indices) != count or distinct_count != count:
            raise InputError(
                f"The selector {strategy.select.label} returned {len(indices)} indices of "
                f"{distinct_count} source images. It must choose {count} different source images."
            )
        return Selection(ids[source_indices], indices // len(ids), pixels)

    def _create_context(
        self,
        ids: list[str],
        model: Readout,
        training_features: ArrayLike | None,
        rng: np.random.Generator,
    ) -> SelectionContext:
        transforms = self.strategy.transforms
        candidates = concatenate_arrays(
            [self.backbone.get_values(Stimuli(ids, transform)) for transform in transforms]
        )
        source_indices = np.tile(np.arange(len(ids)), len(transforms))
        is_natural = [transform == NORMAL or NORMAL not in transforms for transform in transforms]
        generator = None
        if self.generator_file:
            generator = load_generator(
                self.generator_file,
                self.strategy,
                self.backbone,
                candidates.row_shape,
                self.device_config.device,
            )
        return SelectionContext(
            model,
            candidates,
            candidates.select_rows(slice(0)) if training_features is None else training_features,
            source_indices,
            np.repeat(is_natural, len(ids)),
            self.device_config,
            rng,
            generator,
            self.receptive_field,
        )
