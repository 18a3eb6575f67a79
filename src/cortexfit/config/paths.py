"""Resolution of relative paths against the directory of the file that gives them.

Config files are merged before they are validated, so each string is tagged with its file's
directory when it is read. Pydantic copies a tagged string to a plain `str` during validation.
"""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any


class TaggedString(str):
    """A string read from a file in `directory`.

    `str()` and string methods drop the tag, so a validator must pass on the original object
    wherever the value can be a path or a `module:callable`.
    """

    directory: Path


def tag_strings(value: Any, directory: Path) -> Any:
    """Return a copy of a nested config with every string or date value tagged with `directory`."""
    if isinstance(value, Mapping):
        return {key: tag_strings(item, directory) for key, item in value.items()}
    if isinstance(value, list):
        return [tag_strings(item, directory) for item in value]
    if isinstance(value, str | date):
        tagged = TaggedString(value)
        tagged.directory = directory
        return tagged
    return value


def convert_to_string(value: object) -> str:
    """Return `str(value)`, but preserve the tag of a `TaggedString`."""
    return value if isinstance(value, str) else str(value)


def get_base_directory(value: object) -> Path:
    """Return the directory of a `TaggedString`, or the working directory for any other value."""
    return value.directory if isinstance(value, TaggedString) else Path.cwd()


def resolve_path(value: str | Path) -> Path:
    """Return the absolute path that a config value names, with `~` expanded."""
    return (get_base_directory(value) / Path(value).expanduser()).resolve()
