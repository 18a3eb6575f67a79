"""A saved model's cached responses, which serve as simulated neurons."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cortexfit.config.code import CodeReference
from cortexfit.config.stimuli import ImagePreprocessing, Transform
from cortexfit.features.sources import FeatureSource, ImageFunction
from cortexfit.images.index import ImageIndex
from cortexfit.storage.array_store import ShardSchema
from cortexfit.storage.workspace import Workspace

if TYPE_CHECKING:
    from cortexfit.readouts.fitted_model import FittedModel


class ModelSource(ImageFunction):
    """Responses of shape (n_images, n_neurons), in float32. `code` lists the model's plug-ins."""

    def __init__(
        self,
        images: ImageIndex,
        preprocessing: ImagePreprocessing,
        model_directory: Path,
        code: Sequence[CodeReference],
        trust_code: bool,
    ) -> None:
        super().__init__(images, preprocessing, f"model {model_directory.name}")
        self.model_directory = model_directory
        self.code = code
        self.trust_code = trust_code

    def write_manifest(self, manifest: Path, transforms: Sequence[Transform]) -> None:
        content = {
            "images": self.images.index_file,
            "preprocessing": self.preprocessing,
            "model": self.model_directory,
            "code": self.code,
            "trust_code": self.trust_code,
            "stores": [self.get_store(transform).directory for transform in transforms],
        }
        self.workspace.write_manifest(manifest, content)

    @property
    def identity(self) -> object:
        return [self.model_directory, self.code]

    def create_schema(self, transform: Transform) -> ShardSchema:
        attributes = {"model": self.model_directory.name, "transform": transform.label}
        return ShardSchema("responses", ("image", "neuron"), attributes, self._get_image_label)

    @cached_property
    def _model(self) -> "FittedModel":
        from cortexfit.readouts.fitted_model import load_model

        return load_model(self.model_directory, self.workspace.device, self.trust_code)

    def _compute_values(self, pixels: np.ndarray, transform: Transform) -> np.ndarray:
        return self._model.predict(pixels)


def open_neuron_source(manifest: Path, workspace: Workspace) -> ImageFunction:
    """Open the manifest of either a `FeatureSource` or a `ModelSource`."""
    content = workspace.read_manifest(manifest)
    if "model" not in content:
        return FeatureSource.from_manifest(manifest, workspace)
    return ModelSource(
        ImageIndex(content["images"], workspace),
        ImagePreprocessing(**content["preprocessing"]),
        content["model"],
        [CodeReference.model_validate(reference) for reference in content["code"]],
        content["trust_code"],
    )
