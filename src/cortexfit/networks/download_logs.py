"""The log messages and exceptions of the download clients. Does not import torch."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import pooch

from cortexfit.errors import InputError


@contextmanager
def suppress_download_logs() -> Iterator[None]:
    """Drop pooch's messages below WARNING and huggingface_hub's below ERROR, inside the context."""

    def is_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    hub_logger = logging.getLogger("huggingface_hub")
    hub_level = hub_logger.level
    hub_logger.setLevel(logging.ERROR)
    # pooch's logger is outside the logging hierarchy, so `setLevel` would not clear its cache of
    # enabled levels, and restoring the level would have no effect.
    pooch.get_logger().addFilter(is_warning)
    try:
        yield
    finally:
        pooch.get_logger().removeFilter(is_warning)
        hub_logger.setLevel(hub_level)


@contextmanager
def wrap_download_errors(subject: str, remedy: str) -> Iterator[None]:
    """Suppress download logs, and convert any error to an InputError about `subject`."""
    try:
        with suppress_download_logs():
            yield
    except InputError:
        raise
    except Exception as error:  # each download client has its own exception types
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(f"Cannot download {subject} ({cause}). {remedy}") from error
