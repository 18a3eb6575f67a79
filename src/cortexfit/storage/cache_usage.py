"""Measuring the cache, and freeing the parts that are recomputed on demand."""

import shutil
from pathlib import Path
from typing import NamedTuple

from cortexfit.errors import InputError


class CachePart(NamedTuple):
    """A directory of the cache. `free_cache` deletes it if it `is_removable`."""

    name: str
    byte_count: int
    is_removable: bool


def measure_cache(cache: Path) -> list[CachePart]:
    """Return the parts of the cache, largest first."""
    store_directories = _list_store_directories(cache)
    other_directories = [
        path for path in cache.iterdir() if path.is_dir() and path.name != "arrays"
    ]
    parts = [
        CachePart(
            directory.relative_to(cache).as_posix(),
            sum(file.stat().st_size for file in directory.rglob("*") if file.is_file()),
            directory in store_directories,
        )
        for directory in (*store_directories, *other_directories)
    ]
    return sorted(parts, key=lambda part: -part.byte_count)


def free_cache(cache: Path) -> None:
    """Delete the array stores and the checkpoints."""
    for directory in _list_store_directories(cache):
        shutil.rmtree(directory)


def _list_store_directories(cache: Path) -> list[Path]:
    if not (cache / "digests").is_dir():
        raise InputError(
            f"{cache} is not a cortexfit cache. Give the `cache` directory of a config."
        )
    # Results that exist were computed at the recorded precision, so the record stays.
    return [path for path in cache.glob("arrays/*/") if path.name != "precision"]
