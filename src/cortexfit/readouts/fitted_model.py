"""A saved model with its networks, as a module from images to responses."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cortexfit.config.networks import FeatureConfig
from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.device import DeviceConfig, use_exact_cudnn
from cortexfit.errors import InputError
from cortexfit.features.extraction import FeatureExtractor, stack_maps
from cortexfit.io.image_files import resize_image
from cortexfit.io.read_errors import wrap_read_errors
from cortexfit.networks.loading import load_network
from cortexfit.readouts.base import Readout
from cortexfit.readouts.serialization import load_readout, require_trust
from cortexfit.storage.models import (
    READ_ERROR_REMEDY,
    get_network_directory,
    read_model_metadata,
)

PREDICTION_BATCH_SIZE = 16


class FittedModel(nn.Module):
    """A frozen, differentiable model from images to responses.

    Attributes
    ----------
    neurons : list of str
        The name of each output column.
    """

    def __init__(
        self,
        extractors: Sequence[FeatureExtractor],
        readout: Readout,
        backbones: Sequence[FeatureConfig],
        preprocessing: ImagePreprocessing,
        neurons: list[str],
    ) -> None:
        super().__init__()
        self.extractors: Any = nn.ModuleList(extractors)
        self.readout = readout
        self.backbones = backbones
        self.preprocessing = preprocessing
        self.neurons = neurons

    def train(self, mode: bool = True) -> "FittedModel":
        """Stay in evaluation mode, even inside a parent module that is being trained."""
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        """Map (n_images, 3, height, width) floats in [0, 1] to (n_images, n_neurons) responses."""
        if images.ndim != 4 or images.shape[1] != 3 or not images.is_floating_point():
            raise InputError(
                "Expected float images in [0, 1] of shape (n_images, 3, height, width), but "
                f"received {images.dtype} of shape {tuple(images.shape)}."
            )
        images = _resize_batch(images, self.preprocessing)
        features = stack_maps(
            [
                extractor.extract_features(images, backbone.pool, backbone.grid)
                for extractor, backbone in zip(self.extractors, self.backbones, strict=True)
            ]
        )
        with use_exact_cudnn() if features.is_cuda else nullcontext():
            return self.readout(features)

    @torch.no_grad()
    def predict(self, images: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Predict responses in batches, without gradients.

        Parameters
        ----------
        images : sequence of uint8 arrays of shape (height, width, 3)
            Their sizes may differ.

        Returns
        -------
        float32 array of shape (n_images, n_neurons)
        """
        predictions = [np.empty((0, len(self.neurons)), np.float32)]
        for start in range(0, len(images), PREDICTION_BATCH_SIZE):
            batch = images[start : start + PREDICTION_BATCH_SIZE]
            pixels = np.stack([self._preprocess_image(np.asarray(image)) for image in batch])
            inputs = torch.as_tensor(pixels, device=self.extractors[0].mean.device)
            predictions.append(self(inputs.permute(0, 3, 1, 2) / 255).cpu().numpy())
        return np.concatenate(predictions)

    def _preprocess_image(self, image: np.ndarray) -> np.ndarray:
        if image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(
                "Expected uint8 images of shape (height, width, 3), but received "
                f"{image.dtype} of shape {image.shape}."
            )
        return resize_image(image, self.preprocessing.image_size, self.preprocessing.resize)


def _resize_batch(images: Tensor, preprocessing: ImagePreprocessing) -> Tensor:
    """Crop and resize channels-first `images` differentiably, as `preprocessing` specifies."""
    if preprocessing.resize == "crop":
        height, width = images.shape[2:]
        crop_size = min(height, width)
        top = (height - crop_size) // 2
        left = (width - crop_size) // 2
        images = images[:, :, top : top + crop_size, left : left + crop_size]
    output_size = (preprocessing.image_size, preprocessing.image_size)
    if images.shape[2:] == output_size:
        return images
    if preprocessing.resize == "nearest":
        return nn.functional.interpolate(images, output_size, mode="nearest-exact")
    return nn.functional.interpolate(images, output_size, mode="bicubic", antialias=True)


def load_model(directory: str | Path, device: str = "cpu", trust_code: bool = False) -> FittedModel:
    """Load a saved model.

    Parameters
    ----------
    directory : str or Path
        A model directory, such as results/fits/NAME/models/READOUT.
    device : {"cpu", "cuda", "mps", "auto"}
    trust_code : bool
        Whether to import a user-defined network or readout that the model names.

    Raises
    ------
    InputError
        If the files are unreadable or of a newer format, or the model requires `trust_code`.
    """
    directory = Path(directory)
    compute = DeviceConfig.choose(device, "float32")
    readout = load_readout(directory, trust_code).to(compute.device)
    with wrap_read_errors(directory, READ_ERROR_REMEDY):
        metadata = read_model_metadata(directory)
        preprocessing = ImagePreprocessing(**metadata["view"])
        backbones = []
        extractors = []
        for record in metadata["backbones"]:
            backbone = FeatureConfig.model_validate(record["config"])
            if backbone.builder:
                require_trust(directory, backbone.network, trust_code)
            network_directory = get_network_directory(directory, record["network_index"])
            network = load_network(backbone, network_directory)
            image_size = backbone.image_size or preprocessing.image_size
            backbones.append(backbone)
            extractors.append(FeatureExtractor(network, backbone.layer, image_size, compute))
    model = FittedModel(extractors, readout, backbones, preprocessing, metadata["neurons"])
    return model.eval().requires_grad_(False)
