"""Converting the failures of file-format libraries to InputError."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from cortexfit.errors import InputError


@contextmanager
def wrap_read_errors(file: Path, remedy: str) -> Iterator[None]:
    """Re-raise any exception as an InputError that names `file`, the cause and `remedy`."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(
            f"{file} does not fit in memory when decompressed. Reduce its size, or raise the "
            "memory limit."
        ) from error
    except Exception as error:
        cause = str(error).rstrip(".")
        raise InputError(f"Cannot read {file}: {cause}. {remedy}") from error


def import_optional_dependency(module_name: str, extra_name: str, file: Path) -> ModuleType:
    """Import a library that `file` requires, or raise an InputError that names the extra."""
    try:
        return import_module(module_name)
    except ImportError:
        raise InputError(
            f"Reading {file} requires {module_name}. Install cortexfit[{extra_name}]."
        ) from None
