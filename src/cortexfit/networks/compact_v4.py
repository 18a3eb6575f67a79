"""The shared compact V4 model of Cowley, Stan, Pillow & Smith (2023), from its Keras file."""

import io
import zipfile
from collections import OrderedDict
from pathlib import Path

import h5py
import torch
from torch import Tensor, nn

from cortexfit.config import compact_v4
from cortexfit.errors import InputError
from cortexfit.networks.checkpoints import StateDict
from cortexfit.storage.digests import compute_file_sha256

# The model takes 0-255 values minus these means.
PREPROCESSING = {
    "mean": (116.222 / 255, 109.270 / 255, 100.381 / 255),
    "std": (1 / 255,) * 3,
    "input_size": (compact_v4.IMAGE_SIZE,),
}
KERNEL_SIZE = 5
# The channel count and stride of each separable convolution.
SEPARABLE_LAYERS = ((200, 2), (200, 2), (100, 1), (100, 1))
STEM_CHANNELS = 200
NEURON_COUNT = 219
MAP_SIZE = 28
BATCH_NORM_TENSORS = ("weight", "bias", "running_mean", "running_var")


class CompactBlock(nn.Sequential):
    """Convolutions, a batch norm and a ReLU."""

    def __init__(self, channel_count: int, **layers: nn.Module) -> None:
        norm = nn.BatchNorm2d(channel_count, eps=1e-3)
        super().__init__(OrderedDict(**layers, norm=norm, relu=nn.ReLU()))


def build_compact_v4() -> nn.Module:
    """Build the hidden layers `layer0` to `layer4`, and the output `neurons` of 219 channels."""
    layers: dict[str, nn.Module] = {
        "layer0": CompactBlock(
            STEM_CHANNELS, conv=nn.Conv2d(3, STEM_CHANNELS, KERNEL_SIZE, padding="same")
        )
    }
    input_count = STEM_CHANNELS
    for index, (output_count, stride) in enumerate(SEPARABLE_LAYERS, start=1):
        layers[f"layer{index}"] = CompactBlock(
            output_count,
            # Keras pads a strided convolution less before than after.
            pad=nn.ZeroPad2d((1, 2, 1, 2) if stride == 2 else 2),
            depthwise=nn.Conv2d(
                input_count, input_count, KERNEL_SIZE, stride, groups=input_count, bias=False
            ),
            conv=nn.Conv2d(input_count, output_count, 1),
        )
        input_count = output_count
    layers["mixing"] = nn.Conv2d(input_count, NEURON_COUNT, 1)
    layers["neurons"] = nn.Conv2d(NEURON_COUNT, NEURON_COUNT, MAP_SIZE, groups=NEURON_COUNT)
    return nn.Sequential(OrderedDict(layers))


def read_released_weights(file: Path, source: str) -> StateDict:
    """Read the released Keras file as a state dict. `source` names it in the error message.

    Raises
    ------
    InputError
        If the file's checksum is not the release's.
    """
    digest = compute_file_sha256(file)
    if digest != compact_v4.SHA256:
        raise InputError(
            f"{source} is not the released {compact_v4.NAME}: its SHA-256 checksum is {digest}, "
            f"but the release's is {compact_v4.SHA256}. Download it again from {compact_v4.URL}."
        )
    with zipfile.ZipFile(file) as archive:
        content = io.BytesIO(archive.read("model.weights.h5"))
    with h5py.File(content) as weights:
        return _convert_layers(weights["layers"])


def _convert_layers(layers: h5py.Group) -> StateDict:
    """Keras stores a kernel as (y, x, input, output), and a depthwise one as (y, x, channel, 1)."""

    def read_tensors(kind: str, index: int = 0) -> list[Tensor]:
        variables = layers[f"{kind}_{index}" if index else kind]["vars"]
        return [torch.as_tensor(variables[str(number)][()]) for number in range(len(variables))]

    state = {}
    for index, name in enumerate(("layer0.conv", "mixing")):
        kernel, state[f"{name}.bias"] = read_tensors("conv2d", index)
        state[f"{name}.weight"] = kernel.permute(3, 2, 0, 1)
    for index in range(len(SEPARABLE_LAYERS)):
        name = f"layer{index + 1}"
        depthwise, kernel, state[f"{name}.conv.bias"] = read_tensors("separable_conv2d", index)
        state[f"{name}.depthwise.weight"] = depthwise.permute(2, 3, 0, 1)
        state[f"{name}.conv.weight"] = kernel.permute(3, 2, 0, 1)
    for index in range(1 + len(SEPARABLE_LAYERS)):
        tensors = read_tensors("batch_normalization", index)
        for name, tensor in zip(BATCH_NORM_TENSORS, tensors, strict=True):
            state[f"layer{index}.norm.{name}"] = tensor
    depthwise, state["neurons.bias"] = read_tensors("depthwise_conv2d")
    state["neurons.weight"] = depthwise.permute(2, 3, 0, 1)
    return state
