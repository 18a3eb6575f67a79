"""Atomic writes: a reader sees either the previous content or all of the new content."""

import json
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

TEMPORARY_PREFIX = ".partial-"


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, which replaces `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = _get_temporary_prefix(target)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=target.parent) as temporary_directory:
        temporary_path = Path(temporary_directory) / target.name
        yield temporary_path
        if target.is_dir():
            target.rename(Path(temporary_directory) / f"{target.name}.old")
        temporary_path.replace(target)


def remove_interrupted_writes(target: Path) -> None:
    """Delete the temporary directories that killed writers of `target` left."""
    for directory in target.parent.glob(f"{_get_temporary_prefix(target)}*"):
        shutil.rmtree(directory, ignore_errors=True)


def _get_temporary_prefix(target: Path) -> str:
    return f"{TEMPORARY_PREFIX}{zlib.crc32(target.name.encode(errors='replace')):08x}-"


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Become the only writer of `directory`, and delete what killed writers left in it."""
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / ".lock"):
        for temporary_directory in directory.glob(f"{TEMPORARY_PREFIX}*"):
            shutil.rmtree(temporary_directory)
        yield


def write_text(target: Path, text: str) -> None:
    """Write `text` as UTF-8, without translating line endings."""
    with write_atomically(target) as temporary_path:
        temporary_path.write_bytes(text.encode())


def write_json(target: Path, value: Any) -> None:
    """Write `value` as JSON. A value that JSON lacks, such as a path, becomes a string."""
    write_text(target, json.dumps(value, default=str))


def read_json(source: Path) -> Any:
    return json.loads(source.read_bytes())


def write_arrays(target: Path, /, **arrays: Any) -> None:
    """Write `arrays` as an uncompressed .npz file."""
    import numpy as np  # Snakemake's own process imports this module, and does not need NumPy.

    with write_atomically(target) as temporary_path:
        np.savez(temporary_path, **arrays)


def copy_atomically(source: Path, target: Path) -> None:
    """Copy a file, or a directory tree."""
    with write_atomically(target) as temporary_path:
        if source.is_dir():
            shutil.copytree(source, temporary_path, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(source, temporary_path)
