"""The code version of each stage, which is part of its jobs' parameter files."""

import re
from functools import cache
from pathlib import Path

from cortexfit.storage.digests import digest_bytes, digest_value
from cortexfit.storage.workspace import STORE_VERSIONS
from cortexfit.workflow.stages import STAGES

PACKAGE_DIRECTORY = Path(__file__).parents[1]
RESOURCE_SUFFIXES = (".html", ".js", ".yaml")
# Parsing every module with `ast` would add a third of a second to each run.
IMPORT_PATTERN = re.compile(rb"^ *from cortexfit([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def get_numerical_version(stage_name: str) -> list[int]:
    """Return a stage's manual version, and those of the array stores that it can read."""
    version = STAGES[stage_name].version
    assert version is not None
    return [version, *STORE_VERSIONS.values()]


@cache
def get_code_version(stage_name: str) -> list[int] | str:
    """Return a numerical stage's versions, or a digest of a plotting stage's source."""
    stage = STAGES[stage_name]
    if stage.version is not None:
        return get_numerical_version(stage_name)
    files = [PACKAGE_DIRECTORY.joinpath(*stage.module.split(".")).with_suffix(".py")]
    for file in files:  # The list grows during the loop.
        files += [imported for imported in _list_imported_files(file) if imported not in files]
    files += sorted(file for file in files[0].parent.iterdir() if file.suffix in RESOURCE_SUFFIXES)
    return digest_value([digest_bytes(file.read_bytes()) for file in files])


@cache
def _list_imported_files(file: Path) -> list[Path]:
    """Return the cortexfit modules that `file` imports."""
    candidates = []
    for module, names in IMPORT_PATTERN.findall(file.read_bytes()):
        path = PACKAGE_DIRECTORY.joinpath(*module.decode().split("."))
        candidates.append(path.with_name(f"{path.name}.py"))
        candidates += [path / f"{name.decode()}.py" for name in re.findall(rb"\b[a-z]\w*", names)]
    return [candidate for candidate in dict.fromkeys(candidates) if candidate.is_file()]
