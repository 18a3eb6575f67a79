"""Reading of checkpoint files as flat state dicts."""

import argparse
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from cortexfit.config.networks import TIMM_WEIGHTS_FILES
from cortexfit.errors import InputError

StateDict = dict[str, torch.Tensor]

CHECKPOINT_SUFFIXES = {".safetensors", ".pth", ".pt", ".bin"}
_WRAPPER_KEYS = ("state_dict", "model_state_dict", "model")
_READ_ERRORS = (
    pickle.UnpicklingError,
    safetensors.SafetensorError,
    RuntimeError,
    EOFError,
    AttributeError,
    KeyError,
    IndexError,
)


def find_checkpoint_file(path: Path, network_name: str) -> Path:
    """Resolve a `checkpoint` setting to one file.

    Parameters
    ----------
    path
        A checkpoint file, or a directory of them.
    network_name
        In a directory, selects the file with the stem `NAME` or `NAME-*`. If no stem matches, the
        directory must contain exactly one checkpoint, or be a model that timm saved.
    """
    if path.is_file():
        return path
    files = sorted(file for file in path.iterdir() if file.suffix in CHECKPOINT_SUFFIXES)
    matches = [
        file
        for file in files
        if file.stem == network_name or file.stem.startswith(f"{network_name}-")
    ]
    timm_files = [path / name for name in TIMM_WEIGHTS_FILES if path / name in files]
    candidates = matches or timm_files[:1] or files
    if len(candidates) != 1:
        raise InputError(
            f"{path} contains {len(candidates)} checkpoints for {network_name}; expected 1. "
            "Set `checkpoint` to a single file."
        )
    return candidates[0]


def read_checkpoint(path: Path) -> StateDict:
    """Read a safetensors or torch checkpoint, without unpickling arbitrary objects.

    Of a training checkpoint, only the `state_dict`, `model_state_dict` or `model` entry is read if
    there is one. Other nested dictionaries become key prefixes.
    """
    content: Any
    try:
        if path.suffix == ".safetensors":
            content = safetensors.torch.load_file(path)
        else:
            # Training scripts store their command-line arguments, which are plain data.
            with torch.serialization.safe_globals([argparse.Namespace]):
                content = torch.load(path, map_location="cpu", weights_only=True)
        for wrapper_key in _WRAPPER_KEYS:
            if isinstance(content.get(wrapper_key), dict):
                content = content[wrapper_key]
    except _READ_ERRORS as error:
        raise InputError(
            f"{path} is not a checkpoint of plain tensors. Save the model's state_dict with "
            "torch.save or safetensors; pickled objects are never loaded."
        ) from error
    state = dict(_iterate_tensors(content))
    if not state:
        raise InputError(f"{path} contains no tensors. Save the model's state_dict.")
    return state


def _iterate_tensors(
    content: dict[Any, Any], prefix: str = ""
) -> Iterator[tuple[str, torch.Tensor]]:
    """Yield the tensors of nested dictionaries, with dotted keys."""
    for key, value in content.items():
        if isinstance(value, dict):
            yield from _iterate_tensors(value, f"{prefix}{key}.")
        elif isinstance(value, torch.Tensor):
            yield f"{prefix}{key}", value
