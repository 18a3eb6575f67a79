"""Feature extraction without the workflow or its cache."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr

from cortexfit import __version__
from cortexfit.config.base import parse_config
from cortexfit.config.features import FeatureSet
from cortexfit.device import DeviceConfig
from cortexfit.errors import InputError
from cortexfit.features.extraction import FeatureExtractor, extract_pooled_features
from cortexfit.features.sources import describe_features
from cortexfit.images.index import IMAGE_DIMENSIONS, apply_transform
from cortexfit.io.image_files import open_images, resize_image
from cortexfit.networks.file_names import DESCRIPTION_FILE
from cortexfit.networks.layers import get_layer_shapes, require_layers
from cortexfit.networks.loading import fetch_network, load_network
from cortexfit.progress import report_progress

BATCH_SIZE = 128

ImageSource = str | Path | np.ndarray | Sequence[np.ndarray]


def extract_features(
    images: ImageSource,
    network: str,
    layer: str | Sequence[str],
    *,
    device: str = "auto",
    precision: str = "float32",
    **options: Any,
) -> xr.DataArray:
    """Compute a network's features for a set of images.

    Parameters
    ----------
    images
        The path of an image, a directory or a zip; or uint8 arrays of shape (height, width, 3).
    network
        A network's name, such as "resnet18.a1_in1k".
    layer
        A layer's name, or several names whose channels are concatenated.
    device, precision
        As in a config.
    **options
        The other keys of a config's `features` entry, such as `image_size`, `grid` or `checkpoint`.

    Returns
    -------
    xarray.DataArray
        float16 features with dimensions (image, y, x, channel). The coordinate `image` holds the
        file names, or the indices of arrays. The attributes identify the network and its weights.
    """
    settings = {"images": "images", "network": network, "layer": layer, **options}
    feature_set = parse_config(FeatureSet, settings, "extract_features")
    config = feature_set.feature_config
    device_config = DeviceConfig.choose(device, precision)
    labels, read_image = _open_image_source(images)

    with TemporaryDirectory() as directory:
        fetch_network(config, Path(directory))
        loaded_network = load_network(config, Path(directory))
        attributes = describe_features(config, Path(directory) / DESCRIPTION_FILE)
    image_size = config.image_size or loaded_network.input_size
    layer_shapes = get_layer_shapes(loaded_network, image_size)
    require_layers(loaded_network, config.layer, layer_shapes, image_size)
    extractor = FeatureExtractor(loaded_network, config.layer, image_size, device_config)

    batches = []
    for start in report_progress(range(0, len(labels), BATCH_SIZE), config.label, "batch"):
        resized_images = [
            resize_image(read_image(label), image_size, feature_set.resize)
            for label in labels[start : start + BATCH_SIZE]
        ]
        pixels = apply_transform(feature_set.transform, np.stack(resized_images))
        batches.append(extract_pooled_features(extractor, pixels, config.pool, config.grid))
    attributes |= {
        "precision": device_config.precision,
        "image_size": image_size,
        "resize": feature_set.resize,
        "transform": feature_set.transform.label,
        "cortexfit": __version__,
    }
    return xr.DataArray(
        np.concatenate(batches),
        coords={"image": labels},
        dims=IMAGE_DIMENSIONS,
        name="features",
        attrs=attributes,
    )


def _open_image_source(images: ImageSource) -> tuple[list[Any], Callable[[Any], np.ndarray]]:
    """Return the images' labels, and a function that reads an image by its label."""
    if isinstance(images, str | Path):
        files, names = open_images(Path(images).expanduser())
        return list(names), files.read
    if len(images) == 0:
        raise InputError("extract_features: `images` is empty. Give at least one image.")
    arrays = [np.asarray(image) for image in images]
    for index, array in enumerate(arrays):
        if array.dtype != np.uint8 or array.shape[2:] != (3,):
            raise InputError(
                f"extract_features: images[{index}] is {array.dtype} of shape {array.shape}. "
                "Give a sequence of uint8 arrays, each of shape (height, width, 3)."
            )
    return list(range(len(arrays))), arrays.__getitem__
