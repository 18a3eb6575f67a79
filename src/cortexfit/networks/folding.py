"""Folding of batch norms into the preceding convolutions, for any architecture."""

from collections import Counter, OrderedDict
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from cortexfit.networks.hooks import register_hooks
from cortexfit.networks.layers import capture_activations, parse_layer_name

RELATIVE_TOLERANCE = 1e-3


@torch.no_grad()
def fold_batch_norms(network: nn.Module, layers: Sequence[str], image_size: int) -> nn.Module:
    """Copy `network` with its batch norms folded, which reduces memory traffic.

    Parameters
    ----------
    network
        A network in evaluation mode, on the CPU. It is not modified.
    layers
        The layers whose activations must be preserved.
    image_size
        The height and width of the random images that trace and verify the network.

    Returns
    -------
    nn.Module
        The folded copy, or an unmodified copy if folding changes the activations of `layers`.
    """
    generator = torch.Generator().manual_seed(0)
    probe_images = torch.randn(2, 3, image_size, image_size, generator=generator)
    pairs, expected = _trace_conv_norm_pairs(network, layers, probe_images)
    captured_modules = {parse_layer_name(layer).module_name for layer in layers}
    folded = deepcopy(network)
    for conv_name, norm_name in pairs:
        if conv_name not in captured_modules:
            _fold_pair(folded, conv_name, norm_name)
    # Hooks cannot detect every use of a convolution's output, so verify the result.
    for layer, maps in capture_activations(folded, layers, probe_images).items():
        error = (maps - expected[layer]).norm()
        is_close = error <= RELATIVE_TOLERANCE * expected[layer].norm()
        if not is_close:
            return deepcopy(network)
    return folded


def _trace_conv_norm_pairs(
    network: nn.Module, layers: Sequence[str], images: Tensor
) -> tuple[list[tuple[str, str]], dict[str, Tensor]]:
    """Return the foldable (convolution, batch norm) names, and the activations of `layers`.

    A pair is foldable if the norm's input is the convolution's output and each runs only once.
    """
    call_counts: Counter[str] = Counter()
    pairs: list[tuple[str, str]] = []
    last_conv_name = ""
    last_conv_output = None

    def record_call(module_name: str, _call_index: int, inputs: Any, output: Any) -> None:
        nonlocal last_conv_name, last_conv_output
        call_counts[module_name] += 1
        if isinstance(network.get_submodule(module_name), nn.Conv2d):
            last_conv_name = module_name
            last_conv_output = output
        elif inputs[0] is last_conv_output:
            pairs.append((last_conv_name, module_name))

    module_names = [
        name
        for name, module in network.named_modules()
        if isinstance(module, nn.Conv2d | nn.BatchNorm2d)
    ]
    with register_hooks(network, module_names, record_call):
        activations = capture_activations(network, layers, images)
    foldable_pairs = [pair for pair in pairs if all(call_counts[name] == 1 for name in pair)]
    return foldable_pairs, activations


def _fold_pair(network: nn.Module, conv_name: str, norm_name: str) -> None:
    """Fold one batch norm into its convolution in place, if it has running statistics."""
    conv: Any = network.get_submodule(conv_name)
    norm: Any = network.get_submodule(norm_name)
    if norm.running_mean is None:
        return
    conv.weight, conv.bias = fuse_conv_bn_weights(
        conv.weight,
        conv.bias,
        norm.running_mean,
        norm.running_var,
        norm.eps,
        norm.weight,
        norm.bias,
    )
    # Retain the norm's children, because timm's norms contain the activation function.
    network.set_submodule(norm_name, nn.Sequential(OrderedDict(norm.named_children())))
