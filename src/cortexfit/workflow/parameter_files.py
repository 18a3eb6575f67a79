"""Parameter files: the input through which Snakemake sees that a job is out of date.

A job's file holds its settings, the content digests of the user's files that they name, the
stage's code version, and a digest of the parameter files of all upstream jobs. It is rewritten
only when that content changes.

The upstream digest makes each file sufficient by itself. Without it, Snakemake can miss a change
upstream of an intermediate file that has been deleted.
"""

import json
import os
import sys
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from cortexfit.storage import references
from cortexfit.storage.atomic import read_json, write_text
from cortexfit.storage.digests import digest_bytes, digest_value
from cortexfit.storage.workspace import Workspace
from cortexfit.workflow.code_versions import get_code_version
from cortexfit.workflow.stages import STAGES, Gpu

PARAMETER_DIRECTORY = ".parameters"


def get_parameter_path(results: Path, stage_name: str, wildcard_values: Iterable[str]) -> Path:
    """The files lie with the results that they describe, whichever cache produced those."""
    return results / PARAMETER_DIRECTORY / f"{'/'.join([stage_name, *wildcard_values])}.json"


class Lineage(NamedTuple):
    """What a job's parameter file passes on to those of downstream jobs.

    A job can run the plug-ins of upstream jobs, such as a network, so it inherits `plugins`.
    """

    digest: str
    plugins: list[str]


def digest_contents(
    encoded_settings: Any, plugins: list[str], workspace: Workspace
) -> dict[str, str]:
    """Return the content digests of `plugins`, and of the user's files that the settings name."""
    contents = {}
    plugin_references = [(references.PLUGIN, path) for path in plugins]
    for kind, path in references.list_references(encoded_settings) + plugin_references:
        contents[path] = workspace.digest_reference(kind, path)
        if kind == references.PLUGIN:
            contents[path] += f" {workspace.get_plugin_record(path).get_record_id()}"
    return contents


class ParameterWriter:
    """Writes the parameter files of one results directory, and locks it until exit."""

    def __init__(self, results: Path, workspace: Workspace) -> None:
        self._results = results
        self._workspace = workspace
        self._working_directory = os.path.relpath(Path.cwd(), workspace.project_directory)
        lock_file = (results / PARAMETER_DIRECTORY / ".lock").absolute()
        self._lock = FileLock(lock_file, thread_local=False, is_singleton=True)

    def acquire_lock(self) -> None:
        """Wait until no other run uses the results. The system releases a killed run's lock."""
        if self._lock.is_locked:
            return
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            print(f"cortexfit: waiting for another run that uses {self._results}.", file=sys.stderr)
            self._lock.acquire()

    def write(
        self, path: Path, stage_name: str, settings: Mapping[str, Any], upstream: list[Lineage]
    ) -> Lineage:
        """Write a job's parameter file if its content has changed."""
        encoded_settings = self._workspace.encode_settings(settings)
        plugins = {path for lineage in upstream for path in lineage.plugins}
        for kind, portable_path in references.list_references(encoded_settings):
            if kind == references.PLUGIN:
                plugins.add(portable_path)
        uses_device = STAGES[stage_name].gpu is not Gpu.NEVER
        parameters = {
            "stage": stage_name,
            "code_version": get_code_version(stage_name),
            "precision": self._workspace.precision if uses_device else None,
            "settings": encoded_settings,
            "plugins": sorted(plugins),
            "contents": digest_contents(encoded_settings, sorted(plugins), self._workspace),
            "upstream": digest_value([lineage.digest for lineage in upstream]),
        }
        # Keys are not sorted, because the order of datasets and readouts is that of the results.
        digest = digest_bytes(json.dumps(parameters).encode())
        previous: dict[str, Any] = {}
        with suppress(FileNotFoundError, ValueError):
            previous = read_json(path)
        if previous.get("digest") != digest:
            self.acquire_lock()
            content = {**parameters, "digest": digest, "writer": self._describe_writer(previous)}
            write_text(path, json.dumps(content, indent=1))
        return Lineage(digest, sorted(plugins))

    def _describe_writer(self, previous: Mapping[str, Any]) -> dict[str, str]:
        """Return the working directory, with a nonce that changes when the directory does.

        Snakemake skips a job whose input has the checksum that it recorded at the last run, so a
        setting that was changed and changed back costs nothing. Its records are kept by working
        directory, and miss a run from another one. A new nonce makes those records inapplicable.
        """
        writer = previous.get("writer", {})
        if writer.get("directory") == self._working_directory:
            return writer
        return {"directory": self._working_directory, "nonce": uuid.uuid4().hex}
