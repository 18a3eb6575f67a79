"""Content digests of values and files."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cortexfit.errors import InputError
from cortexfit.storage.atomic import read_json, write_json

DIGEST_LENGTH = 24
# A file that is younger than this could change again within one tick of the file system's clock,
# so its digest is not memoised.
MIN_MEMOISED_AGE_NS = 2_000_000_000


def digest_bytes(data: bytes) -> str:
    """Return the first `DIGEST_LENGTH` hexadecimal digits of the SHA-256 digest."""
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]


def digest_value(value: Any) -> str:
    """Return the digest of a JSON-serialisable value. The order of dict keys is ignored."""
    return digest_bytes(json.dumps(value, sort_keys=True).encode())


def compute_file_sha256(path: Path) -> str:
    """Return the full hexadecimal SHA-256 digest, or raise InputError if `path` is unreadable."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def digest_files(directory: Path, names: Sequence[str], memo_directory: Path) -> list[str]:
    """Return the content digests of files.

    Parameters
    ----------
    directory, names
        The files, as paths relative to `directory`.
    memo_directory
        Holds earlier digests. A file is read again only if its size, mtime or ctime has changed.
        The ctime detects an edit that restores the mtime.
    """
    memo_file = memo_directory / f"{digest_value(str(directory))}.json"
    memo: dict[str, list[str]] = {}
    with suppress(OSError, ValueError):
        memo = read_json(memo_file)

    digests = []
    new_entries = {}
    current_time = time.time_ns()
    for name in names:
        try:
            status = os.stat(f"{directory}/{name}")  # noqa: PTH116 (pathlib triples the time)
        except OSError as error:
            raise InputError(f"Cannot read {directory / name}: {error.strerror}.") from error
        signature = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        memoised_signature, digest = memo.get(name, ("", ""))
        if memoised_signature != signature:
            digest = compute_file_sha256(directory / name)[:DIGEST_LENGTH]
            if current_time - status.st_ctime_ns > MIN_MEMOISED_AGE_NS:
                new_entries[name] = [signature, digest]
        digests.append(digest)
    if new_entries:
        write_json(memo_file, memo | new_entries)
    return digests


def compute_git_blob_id(file: Path) -> str:
    """Return the SHA-1 digest that `git hash-object` prints for `file`."""
    content = file.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
