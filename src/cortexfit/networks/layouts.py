"""Conversion of module outputs of any layout to (n_images, y, x, channel) maps."""

from math import isqrt, prod
from typing import Any

from timm.models.hiera import Hiera
from torch import Tensor, nn

# Version 1 leaves Hiera's tokens in their internal order, and ignores `set_channel_axes`. Saved
# readouts depend on the layout that they were fitted to.
LAYOUT_VERSION = 2
_VERSION_ATTRIBUTE = "_cortexfit_layout_version"
_CHANNEL_AXES_ATTRIBUTE = "_cortexfit_channel_axes"


def set_layout_version(network: nn.Module, version: int) -> None:
    """Make `convert_to_maps` use the layouts of `version` for `network` and its copies."""
    setattr(network, _VERSION_ATTRIBUTE, version)


def set_channel_axes(network: nn.Module, channel_axes: dict[str, int]) -> None:
    """Declare the channel axis (1 or 3), by module name, of outputs with three equal axes."""
    if _get_layout_version(network) > 1:
        setattr(network, _CHANNEL_AXES_ATTRIBUTE, channel_axes)


def convert_to_maps(
    output: Any, image_count: int, network: nn.Module, module_name: str
) -> list[Tensor]:
    """Infer the layout of a module's output, and return views of it with channels last.

    Parameters
    ----------
    output
        The module's return value: vectors, token sequences or spatial maps.
    image_count
        The batch size, which identifies the batch axis.
    network, module_name
        The root module, and the dotted name of the submodule that returned `output`.

    Returns
    -------
    list of Tensor
        The (n_images, y, x, channel) maps, followed by the (n_images, 1, 1, channel) first prefix
        token if there is one. Empty if `output` is not a floating-point tensor with a batch axis.
    """
    tensor = get_primary_output(output)
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        return []
    if not 2 <= tensor.ndim <= 4:
        return []
    if tensor.ndim == 3 and tensor.shape[0] != image_count and tensor.shape[1] == image_count:
        tensor = tensor.transpose(0, 1)  # torch's attention modules put the token axis first
    if tensor.shape[0] != image_count or not tensor.numel():
        return []
    if tensor.ndim == 2:
        return [tensor[:, None, None]]
    if tensor.ndim == 3:
        if hiera := _find_unrolling_hiera(network, module_name):
            return _reroll_tokens(tensor, hiera)
        return _split_tokens(tensor, network, module_name)
    if _is_channels_last(tensor, network, module_name):
        return [tensor]
    return [tensor.permute(0, 2, 3, 1)]


def get_primary_output(output: Any) -> Any:
    """Return the first element of a non-empty tuple or list, and any other value unchanged."""
    if isinstance(output, tuple | list) and output:
        return output[0]
    return output


def has_ambiguous_batch_axis(output: Any, image_count: int) -> bool:
    """Return whether `output` is a token sequence with as many tokens as images."""
    tensor = get_primary_output(output)
    return tensor.ndim == 3 and image_count > 1 and tensor.shape[:2] == (image_count, image_count)


def _get_layout_version(network: nn.Module) -> int:
    return getattr(network, _VERSION_ATTRIBUTE, LAYOUT_VERSION)


def _find_unrolling_hiera(network: nn.Module, module_name: str) -> Hiera | None:
    """Return the Hiera model in whose unrolled token order `module_name` works, if any."""
    if _get_layout_version(network) == 1:
        return None
    module = network
    for child_name in module_name.split("."):
        if isinstance(module, Hiera) and child_name in ("unroll", "blocks"):
            return module
        module = module.get_submodule(child_name)
    return None


def _reroll_tokens(tokens: Tensor, hiera: Hiera) -> list[Tensor]:
    """Restore the spatial order of Hiera's (n_images, n_tokens, channel) tokens."""
    # A block that pools has submodules at two resolutions, so match the token count.
    for block_index, (_, map_shape) in hiera.reroll.schedule.items():
        if prod(map_shape) == tokens.shape[1]:
            # Calling `forward` directly bypasses the hooks on `reroll`.
            return [hiera.reroll.forward(tokens.contiguous(), block_index)]
    return []


def _split_tokens(tokens: Tensor, network: nn.Module, module_name: str) -> list[Tensor]:
    """Split (n_images, n_tokens, channel) into square patch maps and, if any, the class token."""
    token_count = tokens.shape[1]
    map_size = isqrt(token_count)
    # The declared prefix takes precedence, because register tokens can complete a larger square:
    # 2 x 2 patches with 5 prefix tokens are not a 3 x 3 map. Patch embeddings have no prefix yet.
    patch_count = token_count - getattr(network, "num_prefix_tokens", 0)
    is_square = patch_count > 0 and isqrt(patch_count) ** 2 == patch_count
    if is_square and not module_name.startswith("patch_embed"):
        map_size = isqrt(patch_count)
    prefix_count = token_count - map_size**2
    patches = tokens[:, prefix_count:].unflatten(1, (map_size, map_size))
    if prefix_count == 0:
        return [patches]
    return [patches, tokens[:, :1, None]]


def _is_channels_last(maps: Tensor, network: nn.Module, module_name: str) -> bool:
    """Infer the channel axis of a 4-D output, given that its two spatial axes are equal."""
    if maps.shape[1] != maps.shape[2]:
        return False
    if maps.shape[2] != maps.shape[3]:
        return True
    # All three axes are equal, as in Swin-T's first stage at 384 pixels.
    if channel_axis := getattr(network, _CHANNEL_AXES_ATTRIBUTE, {}).get(module_name):
        return channel_axis == 3
    module = network.get_submodule(module_name)
    submodules = list(module.modules())
    has_layer_norm = any(type(submodule).__name__ == "LayerNorm" for submodule in submodules)
    has_convolution = any(isinstance(submodule, nn.Conv2d) for submodule in submodules)
    return isinstance(module, nn.Linear) or (has_layer_norm and not has_convolution)
