"""Archiving the results of readouts that were removed from a fit's config."""

import shutil
from contextlib import suppress
from pathlib import Path

from cortexfit.storage.atomic import write_json


def archive_removed_readouts(
    *, fit_directory: Path, modification_times: dict[str, int], record: Path
) -> None:
    """Move the files that `modification_times` names from `fit_directory` to beside `record`.

    A model's directory is deleted only if that leaves it empty, so a user's own files stay.
    """
    for name in modification_times:
        source = fit_directory / name
        target = record.parent / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
        with suppress(OSError):
            source.parent.rmdir()
    write_json(record, modification_times)
