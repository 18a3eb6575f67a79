"""The title, description and columns of each result file, which results.yaml lists."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from typing import NamedTuple

from ruamel.yaml import YAML


class ResultDescription(NamedTuple):
    """One kind of file under `directory`. A capitalised word of `file_name` is a wildcard."""

    directory: str
    file_name: str
    title: str
    description: str
    columns: Mapping[str, str] = {}


@cache
def read_descriptions() -> list[ResultDescription]:
    """Return every description, in the order in which the report shows results."""
    content = YAML(typ="safe").load((files("cortexfit.report") / "results.yaml").read_bytes())
    return [
        ResultDescription(directory, file_name, **fields)
        for directory, results in content.items()
        for file_name, fields in results.items()
    ]


def find_description(name: str) -> ResultDescription:
    """Return the description of `name`, a POSIX path relative to the results directory."""
    path = PurePosixPath(name)
    directory = path.parts[0] if len(path.parts) > 1 else "."
    for description in read_descriptions():
        pattern = re.sub("[A-Z]+", ".+", re.escape(description.file_name))
        if description.directory == directory and re.fullmatch(pattern, path.name):
            return description
    raise KeyError(f"results.yaml does not describe {name}.")
