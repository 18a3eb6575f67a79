"""Loading of a checkpoint's state dict into a module whose keys may differ from it."""

import re
from collections import Counter, OrderedDict
from collections.abc import Container
from typing import Any

import torch
import torchvision
from torch import nn

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.networks.checkpoints import StateDict

# The encoder that MoCo and DINO evaluate, of the two that their checkpoints contain.
_EVALUATED_ENCODERS = {"encoder_q", "base_encoder", "teacher"}
# Buffers that do not affect the output in evaluation mode, or that the constructor computes.
_OPTIONAL_BUFFERS = {
    "num_batches_tracked",
    "attn_mask",
    "relative_position_index",
    "relative_coords_table",
    "total_ops",
    "total_params",
}


def load_checkpoint_state(module: nn.Module, state: StateDict, source: str) -> list[str]:
    """Load `state` into `module`, and fill the tensors that it lacks with NaN.

    NaN propagates to every layer that depends on a missing tensor, so no layer can compute with
    the random initial weights. A head of another shape counts as missing, and extra heads are
    ignored.

    Parameters
    ----------
    module
        Modified in place.
    state
        Its keys may have a common prefix, such as `backbone.`.
    source
        The checkpoint's path or URL, for error messages.

    Returns
    -------
    list of str
        The keys of the missing tensors.

    Raises
    ------
    InputError
        If `state` belongs to another architecture.
    """
    targets = module.state_dict()
    state = _rename_legacy_keys(module, state)
    state = _remove_wrapper_names(state, targets)
    state = _remove_key_prefix(state, targets, source)
    matching = {
        key: state[key]
        for key in targets
        if key in state and state[key].shape == targets[key].shape
    }
    absent_keys = [key for key in targets if key not in matching and not _is_optional(key)]
    conflicts = _list_conflicts(module, state, list(matching))
    # NaN cannot mark a missing integer tensor.
    conflicts += [
        f"{key} is missing" for key in absent_keys if not targets[key].is_floating_point()
    ]
    if state and not matching:
        conflicts.append(f"it has keys such as {next(iter(state))}")
    if conflicts:
        raise InputError(
            f"{source} does not match this network: {format_truncated_list(conflicts, 3)}. "
            "Check that `network` names the architecture that was saved."
        )
    # Fill first, so that loading restores a tied tensor that `state` has under one key only.
    for key in absent_keys:
        targets[key].fill_(torch.nan)
    module.load_state_dict(add_version_metadata(matching, module), strict=False)
    return [key for key in absent_keys if targets[key].isnan().any()]


def add_version_metadata(state: StateDict, module: nn.Module) -> StateDict:
    """Copy `state` with the version metadata of `module`, which MNASNet requires for loading."""
    versioned_state: Any = OrderedDict(state)
    versioned_state._metadata = getattr(module.state_dict(), "_metadata", None)
    return versioned_state


def _is_optional(key: str) -> bool:
    return key.rpartition(".")[2] in _OPTIONAL_BUFFERS


def _rename_legacy_keys(module: nn.Module, state: StateDict) -> StateDict:
    """Rename the keys that torchvision's published weights have from earlier releases."""
    replacements = {}
    if isinstance(module, torchvision.models.DenseNet):
        replacements = {r"(norm|conv)\.([12])\.": r"\1\2."}
    elif isinstance(module, torchvision.models.VisionTransformer):
        replacements = {r"mlp\.linear_1\.": "mlp.0.", r"mlp\.linear_2\.": "mlp.3."}
    for pattern, replacement in replacements.items():
        state = {re.sub(pattern, replacement, key): tensor for key, tensor in state.items()}
    return state


def _remove_wrapper_names(state: StateDict, targets: StateDict) -> StateDict:
    """Remove the names that `DataParallel` and `torch.compile` insert at any depth of a key."""
    return {
        key if key in targets else re.sub(r"\b(module|_orig_mod)\.", "", key): tensor
        for key, tensor in state.items()
    }


def _remove_key_prefix(state: StateDict, targets: StateDict, source: str) -> StateDict:
    """Select the keys under the prefix whose removal matches the most keys of `targets`."""
    match_counts: Counter[str] = Counter()
    for key in state:
        starts = [0, *(separator.end() for separator in re.finditer(r"\.", key))]
        match_counts.update(key[:start] for start in starts if key[start:] in targets)
    max_count = max(match_counts.values(), default=0)
    if match_counts[""] == max_count:
        return state
    prefixes = [prefix for prefix, count in match_counts.items() if count == max_count]
    evaluated = [prefix for prefix in prefixes if _EVALUATED_ENCODERS & set(prefix.split("."))]
    prefixes = evaluated or prefixes
    if len(prefixes) > 1:
        raise InputError(
            f"{source} has several sets of weights for this network, under the prefixes "
            f"{format_truncated_list(map(repr, prefixes), 3)}. Save one of them as its own "
            "state dict."
        )
    [prefix] = prefixes
    return {
        key.removeprefix(prefix): tensor for key, tensor in state.items() if key.startswith(prefix)
    }


def _list_conflicts(module: nn.Module, state: StateDict, matching_keys: list[str]) -> list[str]:
    """Describe the tensors of `state` that are extra or of another shape, except in a head.

    The head is whatever follows the last submodule that has a matching tensor.
    """
    targets = module.state_dict()
    module_names = [name for name, _ in module.named_modules(remove_duplicate=False)]
    index_by_name = {name: index for index, name in enumerate(module_names)}
    last_matching_index = max(
        (
            index_by_name[_find_owner(key, index_by_name)]
            for key in matching_keys
            if not _is_optional(key)
        ),
        default=0,
    )
    ignored_keys = {
        *matching_keys,
        *(name for name, _ in module.named_buffers() if name not in targets),
    }
    conflicts = []
    for key, tensor in state.items():
        if key in ignored_keys or _is_optional(key):
            continue
        owner = _find_owner(key, index_by_name)
        if index_by_name[owner] > last_matching_index:
            continue
        if key in targets:
            expected_shape = tuple(targets[key].shape)
            conflicts.append(f"{key} has shape {tuple(tensor.shape)} instead of {expected_shape}")
        # An unknown top-level name is a training-only part, such as a projection head. A known
        # one is a parameter that this variant disables, such as `reg_token`.
        elif owner or hasattr(module, key):
            conflicts.append(f"{key} is not in the network")
    return conflicts


def _find_owner(key: str, module_names: Container[str]) -> str:
    """Return the name of the deepest submodule on the dotted path `key`, or "" for the root."""
    name = key
    while name not in module_names:
        name = name.rpartition(".")[0]
    return name
