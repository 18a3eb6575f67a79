"""Writing each plan once, and keeping a copy from which deleted results are restored.

A plan is a laboratory record, so no function here deletes one. The files of a plan NAME are:

- `PLANS/NAME/`, the published directory, which the user can move to the rig;
- `PLANS/.written/NAME.json`, a copy of its manifest, which stays when that directory moves;
- `RECORDS/NAME/`, the record: a copy of the published directory, outside the results;
- `PLANS/.written/.recorded/NAME`, an empty marker. Deleting the results deletes it too, which
  distinguishes that from withdrawing the plan by deleting the first two.
"""

from dataclasses import dataclass
from pathlib import Path

from cortexfit.storage.atomic import copy_atomically, lock_directory, write_atomically, write_text
from cortexfit.storage.digests import compute_file_sha256
from cortexfit.storage.plans import CONDITIONS_FILE, LOG_FILE, MANIFEST_FILE, read_plan_manifest

MANIFEST_PATTERN = f"[!.]*/{MANIFEST_FILE}"
# Matches the log that the user fills in, and the one that run_psychopy.py writes.
LOG_PATTERN = f"*{LOG_FILE}"


@dataclass(frozen=True)
class PlanRecords:
    """The written plans of one results directory.

    Parameters
    ----------
    results_directory, records_directory
        The config's `results` and `plan_records`.
    """

    results_directory: Path
    records_directory: Path

    @property
    def plans_directory(self) -> Path:
        return self.results_directory / "plans"

    @property
    def _written_directory(self) -> Path:
        return self.plans_directory / ".written"

    def list_manifests(self) -> dict[str, Path]:
        """Map the name of every written plan to its manifest, as of the last `synchronise`."""
        return {file.stem: file for file in sorted(self._written_directory.glob("*.json"))}

    def add_plan(self, name: str, source_directory: Path) -> None:
        """Record and publish a new plan, unless a plan called `name` was written."""
        with lock_directory(self.records_directory):
            if not (self.records_directory / name).exists():
                self._create_record(name, source_directory)
        self.synchronise()

    def synchronise(self) -> None:
        """Record each published plan and its log, and restore those deleted with the results."""
        names = {
            *(file.parent.name for file in self.plans_directory.glob(MANIFEST_PATTERN)),
            *(file.parent.name for file in self.records_directory.glob(MANIFEST_PATTERN)),
            *self.list_manifests(),
            *(marker.name for marker in self._written_directory.glob(".recorded/[!.]*")),
        }
        if names:
            with lock_directory(self.records_directory):
                for name in sorted(names):
                    self._synchronise_plan(name)

    def _synchronise_plan(self, name: str) -> None:
        published = self.plans_directory / name
        record = self.records_directory / name
        manifest_copy = self._written_directory / f"{name}.json"
        marker = self._written_directory / ".recorded" / name
        if (published / MANIFEST_FILE).exists():
            self._update_record(name, published)
        elif manifest_copy.exists():
            if not (record / MANIFEST_FILE).exists():
                copy_atomically(manifest_copy, record / MANIFEST_FILE)
        elif marker.exists():
            self._withdraw_record(name)
            marker.unlink()
            return
        elif (record / CONDITIONS_FILE).exists():
            _copy_missing_files(record, published)
        _copy_if_different(record / MANIFEST_FILE, manifest_copy)
        if not marker.exists():
            write_text(marker, "")

    def _update_record(self, name: str, published: Path) -> None:
        record = self.records_directory / name
        if not _have_equal_content(published / MANIFEST_FILE, record / MANIFEST_FILE):
            self._withdraw_record(name)
            self._create_record(name, published)
            # The name that a renamed plan was written under is never given to another plan.
            original_name = Path(read_plan_manifest(record / MANIFEST_FILE)["name"]).name
            if original_name not in self.list_manifests():
                manifest_copy = self._written_directory / f"{original_name}.json"
                copy_atomically(record / MANIFEST_FILE, manifest_copy)
        elif not (record / CONDITIONS_FILE).exists():  # The plan had moved when it was recorded.
            _copy_missing_files(published, record)
        for log_file in published.glob(LOG_PATTERN):
            _copy_if_different(log_file, record / log_file.name)

    def _create_record(self, name: str, source_directory: Path) -> None:
        with write_atomically(self.records_directory / name) as temporary_path:
            _copy_missing_files(source_directory, temporary_path)

    def _withdraw_record(self, name: str) -> None:
        """Move a record to `.withdrawn/`, under a name that includes a digest of its manifest."""
        record = self.records_directory / name
        if (record / MANIFEST_FILE).exists():
            digest = compute_file_sha256(record / MANIFEST_FILE)[:8]
            withdrawn = self.records_directory / ".withdrawn" / f"{name}.{digest}"
            with write_atomically(withdrawn) as temporary_path:
                record.rename(temporary_path)


def _copy_missing_files(source: Path, target: Path) -> None:
    """Copy a plan's own files and logs, but no other file that the user added.

    The manifest is copied last, so that an interrupted copy is not taken for a whole plan.
    """
    plan_files = set(read_plan_manifest(source / MANIFEST_FILE)["sha256"])
    plan_files.update(log_file.name for log_file in source.glob(LOG_PATTERN))
    # The manifest only filters the listing, so none of its paths can lead outside `source`.
    names = [file.relative_to(source).as_posix() for file in source.rglob("*")]
    for name in (*filter(plan_files.__contains__, names), MANIFEST_FILE):
        if not (target / name).exists():
            copy_atomically(source / name, target / name)


def _have_equal_content(source: Path, target: Path) -> bool:
    return target.exists() and source.read_bytes() == target.read_bytes()


def _copy_if_different(source: Path, target: Path) -> None:
    if not _have_equal_content(source, target):
        copy_atomically(source, target)
