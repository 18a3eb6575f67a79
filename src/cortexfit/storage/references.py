"""JSON encoding of settings that refer to files.

A path is encoded as a one-key mapping, such as `{"$file": "data/day1.npy"}`. The key says how the
content at the path is digested. A path inside the project directory is stored relative to it, so
that moving the project changes no stored setting.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from cortexfit.config.code import CodeReference
from cortexfit.config.stimuli import ImageSet

FILE = "$file"
IMAGE_SET = "$images"
PLUGIN = "$plugin"


def make_portable(path: Path, project_directory: Path) -> str:
    """Return `path` relative to `project_directory` if it is inside, and otherwise absolute."""
    absolute_path = Path(os.path.abspath(path))  # noqa: PTH100 (resolve would follow links)
    if absolute_path.is_relative_to(project_directory):
        return absolute_path.relative_to(project_directory).as_posix()
    return str(absolute_path)


def encode_settings(value: Any, project_directory: Path, path_kind: str = FILE) -> Any:
    """Convert models, containers and paths to JSON values."""
    if isinstance(value, Path):
        return {path_kind: make_portable(value, project_directory)}
    if isinstance(value, ImageSet):
        path_kind = IMAGE_SET
    elif isinstance(value, CodeReference):
        path_kind = PLUGIN
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, Mapping):
        return {
            key: encode_settings(item, project_directory, path_kind) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [encode_settings(item, project_directory, path_kind) for item in value]
    return value


def replace_references(encoded: Any, replace: Callable[[str, str], Any]) -> Any:
    """Return a copy of `encoded` with `replace(kind, portable_path)` for each encoded path."""
    if isinstance(encoded, list):
        return [replace_references(item, replace) for item in encoded]
    if not isinstance(encoded, dict):
        return encoded
    for kind in (FILE, IMAGE_SET, PLUGIN):
        if kind in encoded:
            return replace(kind, encoded[kind])
    return {key: replace_references(item, replace) for key, item in encoded.items()}


def list_references(encoded: Any) -> list[tuple[str, str]]:
    """Return the distinct (kind, portable path) pairs of `encoded`."""
    references: dict[tuple[str, str], None] = {}
    replace_references(encoded, lambda kind, path: references.setdefault((kind, path)))
    return list(references)
