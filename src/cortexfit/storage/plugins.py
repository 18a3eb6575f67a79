"""The content identity of a user's plug-in: its source, its local imports and the files it reads.

Imports are found by parsing the source. Other files are known only after the plug-in has run, so
`workflow.plugin_tracing` adds them to the plug-in's record as a job opens them.
"""

import ast
import site
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from cortexfit.storage.atomic import lock_directory, read_json, write_json
from cortexfit.storage.digests import digest_files, digest_value
from cortexfit.storage.references import make_portable

_LIBRARY_DIRECTORIES = [
    Path(__file__).resolve().parents[1],
    Path(ast.__file__).resolve().parent,
    Path(site.getusersitepackages()).resolve(),
    *(Path(directory).resolve() for directory in site.getsitepackages()),
]


def is_library_file(file: Path) -> bool:
    """Return whether `file` belongs to Python, to an installed package or to cortexfit."""
    return any(file.is_relative_to(directory) for directory in _LIBRARY_DIRECTORIES)


def list_source_files(plugin_file: Path) -> list[Path]:
    """Return `plugin_file` and the local modules that it imports, directly or indirectly."""
    source_files = [plugin_file]
    if is_library_file(plugin_file) or plugin_file.suffix != ".py":
        return source_files
    import_roots = [plugin_file.parent]
    while (import_roots[-1] / "__init__.py").is_file():
        import_roots.append(import_roots[-1].parent)
    for source_file in source_files:  # The list grows during the loop.
        for candidate in _list_import_candidates(source_file, import_roots):
            is_new = candidate not in source_files
            if is_new and candidate.is_file() and not is_library_file(candidate):
                source_files.append(candidate)
    return source_files


def _list_import_candidates(source_file: Path, import_roots: list[Path]) -> Iterator[Path]:
    """Yield every file that an import statement of `source_file` could refer to."""
    try:
        tree = ast.parse(source_file.read_bytes())
    except (SyntaxError, ValueError):
        return  # The job that imports the file reports the error.
    for node in ast.walk(tree):
        roots = import_roots
        if isinstance(node, ast.Import):
            module_names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module_names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
            if node.level:
                roots = list(source_file.parents[node.level - 1 : node.level])
        else:
            continue
        for root in roots:
            for module_name in module_names:
                path = root
                for part in filter(None, module_name.split(".")):
                    path = path / part
                    yield path.with_name(f"{part}.py")
                    yield path / "__init__.py"


class PluginRecord:
    """The files that one version of a plug-in's source has read, with their digests at that time.

    The record is a JSON file in the cache. The plug-in's digest covers only the recorded files
    that have changed since. It therefore stays the same when a file is first recorded, and a
    second run does not repeat the first.
    """

    def __init__(self, portable_path: str, project_directory: Path, cache: Path) -> None:
        self._project_directory = project_directory
        self._memo_directory = cache / "digests"
        self.source_files = list_source_files(project_directory / portable_path)
        source_digests = [self._digest_file(file) for file in self.source_files]
        self._source_digest = digest_value([portable_path, source_digests])
        self._record_file = cache / "plugins" / f"{self._source_digest}.json"

    def compute_digest(self) -> str:
        """Return a digest of the source, and of the recorded files that have since changed."""
        changed_files = {}
        for portable_path, recorded_digest in self._read()["files"].items():
            file = self._project_directory / portable_path
            if recorded_digest is not None and file.is_file():
                digest = self._digest_file(file)
                if digest != recorded_digest:
                    changed_files[portable_path] = digest
        return digest_value([self._source_digest, changed_files])

    def get_record_id(self) -> str:
        """Return a random id. It changes if the record is deleted, when edits can go unnoticed."""
        return self._read()["id"]

    def add_input_file(self, file: Path) -> None:
        """Record a file that the plug-in reads."""
        portable_path = make_portable(file, self._project_directory)
        if portable_path not in self._read()["files"]:
            self._update({portable_path: self._digest_file(file)})

    def exclude_output_file(self, file: Path) -> None:
        """Ignore a recorded file that the plug-in itself writes, such as its log."""
        portable_path = make_portable(file, self._project_directory)
        if self._read()["files"].get(portable_path) is not None:
            self._update({portable_path: None})

    def _read(self) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError):
            return read_json(self._record_file)
        return self._update({})

    def _update(self, files: dict[str, str | None]) -> dict[str, Any]:
        with lock_directory(self._record_file.parent):
            record: dict[str, Any] = {"id": uuid.uuid4().hex, "files": {}}
            with suppress(FileNotFoundError, ValueError):
                record = read_json(self._record_file)
            record["files"] |= files
            write_json(self._record_file, record)
        return record

    def _digest_file(self, file: Path) -> str:
        return digest_files(file.parent, [file.name], self._memo_directory)[0]
