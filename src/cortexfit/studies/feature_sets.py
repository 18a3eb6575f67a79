"""The stage that writes an entry of the config's `features` section."""

from dataclasses import replace
from pathlib import Path

from cortexfit.config.features import FeatureSet
from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.features.export import write_feature_group
from cortexfit.features.sources import FeatureSource, Stimuli
from cortexfit.images.index import ImageIndex
from cortexfit.storage.atomic import read_json
from cortexfit.storage.workspace import Workspace


def extract_feature_set(
    *, feature_set: FeatureSet, images: Path, network: Path, store: Path, workspace: Workspace
) -> None:
    """Extract the features of every image of a set, and write them as the Zarr group `store`."""
    # These features should match other tools' output, so "auto" does not reduce the precision.
    workspace = replace(workspace, precision=workspace.precision.replace("auto", "float32"))
    image_index = ImageIndex(images, workspace)
    image_size = feature_set.image_size or read_json(network)["input_size"]
    preprocessing = ImagePreprocessing(image_size=image_size, resize=feature_set.resize)
    source = FeatureSource(image_index, preprocessing, feature_set.feature_config, network)
    features = source.get_values(Stimuli(image_index.ids, feature_set.transform))
    attributes = source.create_schema(feature_set.transform).attributes
    write_feature_group(store, features, image_index.names, attributes)
