"""Stages that prepare a simulation's pixels and features before any readout is trained."""

from pathlib import Path

from cortexfit.config.base import ConfigModel
from cortexfit.config.code import CodeReference
from cortexfit.config.networks import FeatureConfig
from cortexfit.config.stimuli import ImagePreprocessing, Transform
from cortexfit.features.sources import FeatureSource, Stimuli
from cortexfit.images.index import ImageIndex
from cortexfit.storage.atomic import write_arrays, write_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.simulation.model_source import ModelSource
from cortexfit.studies.simulation.splits import TUNING_RUN, Split

EXAMPLE_COUNT = 8
EXAMPLE_TRANSFORMS = ("normal", "gaudy", "gaudy_channel", "gaudy_median")


class ExtractionRequest(ConfigModel):
    """The images that a simulation needs under one transform.

    Attributes
    ----------
    session_fraction
        The fraction of each session's images that is presented under the transform.
    includes_test, includes_validation, includes_pool
        Whether all test images, validation images or candidates for selection are needed.
    calibration_count
        The neurons' `calibration_images`, or None if the transform is not used to calibrate.
    training_count
        How many of the first training images are needed by probes or by a generator.
    """

    transform: Transform
    seed: int
    session_count: int
    session_size: int
    pool_size: int | None = None
    run_count: int
    tuning_session_count: int
    session_fraction: float
    includes_test: bool
    includes_validation: bool
    includes_pool: bool
    calibration_count: int | None = None
    training_count: int

    def list_ids(self, split: Split) -> list[str]:
        """Return the pixel ids of the requested images. An id can occur more than once."""
        ids = []
        if self.includes_test:
            ids += split.test
        if self.includes_validation:
            ids += split.validation
        if self.calibration_count is not None:
            ids += split.get_calibration_ids(self.calibration_count)
        ids += split.training[: self.training_count]
        if self.includes_pool:
            ids += split.get_pool(1, self.session_count * self.session_size, self.pool_size)
        for run in range(self.run_count + 1):
            session_count = self.tuning_session_count if run == TUNING_RUN else self.session_count
            sessions = split.draw_sessions(
                self.seed, run, session_count, self.session_size, self.pool_size
            )
            for session_ids in sessions:
                ids += session_ids[: round(self.session_fraction * len(session_ids))]
        return ids


def transform_images(
    *,
    request: ExtractionRequest,
    preprocessing: ImagePreprocessing,
    images: Path,
    split: Path,
    pixels: Path,
    workspace: Workspace,
) -> None:
    """Cache the requested images' pixels, and write their number to `pixels`."""
    ids = request.list_ids(Split.load(split))
    ImageIndex(images, workspace).get_pixels(ids, preprocessing, request.transform)
    write_json(pixels, {"transform": request.transform.label, "image_count": len(set(ids))})


def extract_features(
    *,
    request: ExtractionRequest,
    preprocessing: ImagePreprocessing,
    config: FeatureConfig | None = None,
    saved_model: Path | None = None,
    model_code: list[CodeReference] | None = None,
    trust_code: bool = False,
    images: Path,
    split: Path,
    network: Path | None,
    fitted_model: Path | None,
    features: Path,
    workspace: Workspace,
) -> None:
    """Cache the requested images' features, and write their manifest to `features`.

    Parameters
    ----------
    config, network
        A network's layers and its description. Without them or a model, features are grey levels.
    saved_model, fitted_model
        A model whose responses are the features: a directory, or the model.json of a fit.
    model_code
        The plug-ins that the model imports.
    """
    image_index = ImageIndex(images, workspace)
    model_directory = fitted_model.parent if fitted_model else saved_model
    source: FeatureSource | ModelSource
    if model_directory:
        code = model_code or []
        source = ModelSource(image_index, preprocessing, model_directory, code, trust_code)
    else:
        source = FeatureSource(image_index, preprocessing, config, network)
    source.get_values(Stimuli(request.list_ids(Split.load(split)), request.transform))
    source.write_manifest(features, [request.transform])


def select_examples(
    *,
    preprocessing: ImagePreprocessing,
    images: Path,
    split: Path,
    examples: Path,
    workspace: Workspace,
) -> None:
    """Write the first test images under each transform of EXAMPLE_TRANSFORMS."""
    image_index = ImageIndex(images, workspace)
    ids = Split.load(split).test[:EXAMPLE_COUNT]
    pixels_by_transform = {
        name: image_index.get_pixels(ids, preprocessing, Transform.model_validate(name))[:]
        for name in EXAMPLE_TRANSFORMS
    }
    write_arrays(examples, **pixels_by_transform)
