"""Layer names, layer shapes and the capture of activations.

A layer name is a module's dotted name. A module that is called more than once has one layer per
call: `NAME-t0`, `NAME-t1` and so on. A transformer block's map consists of its patch tokens, and
`NAME:cls` is its class token. `NAME:softmax` is the last layer's output as class probabilities.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.networks.hooks import register_hooks
from cortexfit.networks.layouts import (
    convert_to_maps,
    get_primary_output,
    has_ambiguous_batch_axis,
    set_channel_axes,
)
from cortexfit.networks.loading import LoadedNetwork
from cortexfit.networks.nan_propagation import PropagateNan

CLASS_TOKEN_SUFFIX = ":cls"
SOFTMAX_SUFFIX = ":softmax"
IMAGENET_CLASS_COUNT = 1000

_LAYER_NAME_PATTERN = re.compile(
    rf"(?P<module>.*?)(?:-t(?P<call>\d+))?(?:{CLASS_TOKEN_SUFFIX}|{SOFTMAX_SUFFIX})?", re.DOTALL
)
_CONTAINER_TYPES = (nn.Sequential, nn.ModuleList, nn.ModuleDict)
_NON_BLOCK_TYPES = (nn.Conv2d, nn.Dropout, nn.Identity, nn.Flatten, nn.BatchNorm2d, nn.LayerNorm)

Shape = tuple[int, int, int]


class ModuleCall(NamedTuple):
    """One call of a module during a forward pass."""

    module_name: str
    call_index: int


class _Layer(NamedTuple):
    shape: Shape
    has_weights: bool  # false if the layer depends on a tensor that the checkpoint lacks


class _CaptureComplete(Exception):
    """Ends a forward pass once every requested layer has run."""


class _AmbiguousBatchAxis(Exception):
    """An output has as many tokens as images, so its shape does not identify the batch axis."""


def parse_layer_name(layer: str) -> ModuleCall:
    """Return the module call that produces `layer`."""
    match = _LAYER_NAME_PATTERN.fullmatch(layer)
    assert match  # the pattern matches every string
    return ModuleCall(match["module"], int(match["call"] or 0))


def capture_activations(
    network: nn.Module, layers: Sequence[str], images: Tensor
) -> dict[str, Tensor]:
    """Run `network` up to the last of `layers`, and return their activations.

    Parameters
    ----------
    network
        The root module.
    layers
        Layer names.
    images
        Normalised images of shape (n_images, 3, height, width).

    Returns
    -------
    dict
        Layer name -> maps of shape (n_images, y, x, channel), in execution order.
    """
    layer_calls = {layer: parse_layer_name(layer) for layer in layers}
    activations: dict[str, Tensor] = {}

    def record_output(module_name: str, call_index: int, _inputs: Any, output: Any) -> None:
        for layer, call in layer_calls.items():
            if call != (module_name, call_index):
                continue
            if has_ambiguous_batch_axis(output, len(images)):
                raise _AmbiguousBatchAxis
            output_maps = convert_to_maps(output, len(images), network, module_name)
            maps = output_maps[1] if layer.endswith(CLASS_TOKEN_SUFFIX) else output_maps[0]
            if layer.endswith(SOFTMAX_SUFFIX):
                maps = maps.softmax(dim=3)
            # Copy the output, because a later in-place ReLU would overwrite it.
            activations[layer] = maps.clone(memory_format=torch.contiguous_format)
        if len(activations) == len(layer_calls):
            raise _CaptureComplete

    module_names = {call.module_name for call in layer_calls.values()}
    try:
        with register_hooks(network, module_names, record_output), suppress(_CaptureComplete):
            network(images)
    except _AmbiguousBatchAxis:
        padded_images = torch.cat([images, images[:1]])
        padded_activations = capture_activations(network, layers, padded_images)
        return {layer: maps[:-1] for layer, maps in padded_activations.items()}
    return activations


@torch.no_grad()
def resolve_channel_axes(network: nn.Module, layers: Sequence[str], image_size: int) -> None:
    """Find the channel axis of each of `layers` that has as many channels as rows and columns.

    The channel axis is the one that keeps its length for images of half of `image_size`. It is
    recorded on `network`, which must be on the CPU, for later calls of `capture_activations`.
    """
    activations = capture_activations(network, layers, torch.zeros(1, 3, image_size, image_size))
    ambiguous_layers = [name for name, maps in activations.items() if len(set(maps.shape[1:])) == 1]
    if not ambiguous_layers:
        return
    channel_axes = {}

    def record_axis(module_name: str, _call_index: int, _inputs: Any, output: Any) -> None:
        shape = get_primary_output(output).shape
        if len(shape) == 4 and shape[1] != shape[3]:
            channel_axes[module_name] = 3 if shape[1] == shape[2] else 1

    module_names = {parse_layer_name(layer).module_name for layer in ambiguous_layers}
    small_images = torch.zeros(1, 3, image_size // 2, image_size // 2)
    # If the network accepts only one size, `convert_to_maps` infers the axis from module types.
    with (
        register_hooks(network, module_names, record_axis),
        suppress(RuntimeError, AssertionError, ValueError),
    ):
        capture_activations(network, ambiguous_layers, small_images)
    set_channel_axes(network, channel_axes)


def get_layer_shapes(network: LoadedNetwork, image_size: int | None = None) -> dict[str, Shape]:
    """Run `network` on blank images to list its layers.

    Parameters
    ----------
    network
        The network to inspect.
    image_size
        The input height and width in pixels. The default is `network.input_size`.

    Returns
    -------
    dict
        Layer name -> (y, x, channel), in order of completion. Layers that require a larger
        `image_size`, or that depend on `network.missing_tensors`, are omitted.

    Raises
    ------
    InputError
        If no layer can run at `image_size`, or every layer depends on a missing tensor.
    """
    layers = _probe_layers(network, image_size or network.input_size)
    shapes = {name: layer.shape for name, layer in layers.items() if layer.has_weights}
    if network.missing_tensors and not shapes:
        raise InputError(
            f"The checkpoint of {network.name} lacks "
            f"{format_truncated_list(network.missing_tensors, 3)}, on which every layer depends. "
            "Check that `network` names the architecture that was saved."
        )
    return shapes


def require_layers(
    network: LoadedNetwork, layers: Iterable[str], shapes: dict[str, Shape], image_size: int
) -> None:
    """Raise `InputError` unless `shapes`, from `get_layer_shapes`, contains all `layers`."""
    for layer in layers:
        if layer in shapes:
            continue
        if network.missing_tensors and layer in _probe_layers(network, image_size):
            raise InputError(
                f"The layer {layer!r} of {network.name} depends on weights that its checkpoint "
                f"lacks or has in another shape: "
                f"{format_truncated_list(network.missing_tensors, 3)}. Choose an earlier layer, "
                f"such as {next(reversed(shapes))!r}, or check that `network` names the "
                "architecture that was saved."
            )
        raise InputError(
            f"{network.name} has no layer {layer!r} for {image_size}-pixel images. "
            f"{suggest_names(layer, shapes)} `cortexfit layers {network.name}` lists them all."
        )


def list_block_layers(network: nn.Module, shapes: dict[str, Shape]) -> list[str]:
    """Return the layers in `shapes` that are block outputs or the softmax: a search's default."""
    # CORnets mark the output of each area with a module named `output`.
    block_names = {name for name, _ in network.named_modules() if name.endswith(".output")}
    if not block_names:
        block_names = set(_iterate_block_names(network))
    return [
        layer
        for layer in shapes
        if parse_layer_name(layer).module_name in block_names or layer.endswith(SOFTMAX_SUFFIX)
    ]


def _probe_layers(network: LoadedNetwork, image_size: int) -> dict[str, _Layer]:
    """Describe every layer that runs at `image_size`, by name and in order of completion."""
    outputs = _record_outputs(network, image_size)
    call_counts = Counter(call.module_name for call in outputs)
    # timm sets `cls_token` to None in a transformer whose prefix tokens are all registers.
    has_only_registers = hasattr(network.module, "cls_token") and network.module.cls_token is None
    suffixes = [""] if has_only_registers else ["", CLASS_TOKEN_SUFFIX]
    layers = {}
    for (module_name, call_index), call_layers in outputs.items():
        name = f"{module_name}-t{call_index}" if call_counts[module_name] > 1 else module_name
        for suffix, layer in zip(suffixes, call_layers, strict=False):
            layers[name + suffix] = layer
    if layers:
        last_name = next(reversed(layers))
        if layers[last_name].shape == (1, 1, IMAGENET_CLASS_COUNT):
            layers[last_name + SOFTMAX_SUFFIX] = layers[last_name]
    return layers


def _record_outputs(network: LoadedNetwork, image_size: int) -> dict[ModuleCall, list[_Layer]]:
    """Describe the maps that `convert_to_maps` gives for every module call of a forward pass."""
    image_count = 2
    outputs: dict[ModuleCall, list[_Layer]] = {}

    def record_output(module_name: str, call_index: int, _inputs: Any, output: Any) -> None:
        outputs[ModuleCall(module_name, call_index)] = [
            _Layer(
                shape=(maps.shape[1], maps.shape[2], maps.shape[3]),
                # Missing tensors are NaN, which propagates to the layers that depend on them.
                has_weights=not (network.missing_tensors and maps.isnan().any()),
            )
            for maps in convert_to_maps(output, image_count, network.module, module_name)
        ]

    module_names = [name for name, _ in network.module.named_modules() if name]
    try:
        with (
            torch.no_grad(),
            PropagateNan() if network.missing_tensors else nullcontext(),
            register_hooks(network.module, module_names, record_output),
        ):
            network.module(torch.zeros(image_count, 3, image_size, image_size))
    except (RuntimeError, AssertionError) as error:
        # The layers that ran before the error remain usable at this size.
        if not any(outputs.values()):
            raise InputError(
                f"{network.name} cannot process {image_size}-pixel images: {error}. "
                f"Set `image_size: {network.input_size}`."
            ) from error
    return outputs


def _iterate_block_names(module: nn.Module, prefix: str = "") -> Iterator[str]:
    """Yield the dotted names of the blocks in `module`, descending into containers."""
    for name, child in module.named_children():
        if _is_block_container(child):
            yield from _iterate_block_names(child, f"{prefix}{name}.")
        # timm's normalisation layers with an `act` attribute include the activation function.
        elif not isinstance(child, _NON_BLOCK_TYPES) or hasattr(child, "act"):
            yield prefix + name


def _is_block_container(module: nn.Module) -> bool:
    """Return whether `module` groups several blocks, judging by its type and class name."""
    class_name = type(module).__name__
    if re.search("Stage|^Encoder$", class_name):
        return True
    is_single_block = re.search("Block|Transition|Activation", class_name)
    return isinstance(module, _CONTAINER_TYPES) and not is_single_block
