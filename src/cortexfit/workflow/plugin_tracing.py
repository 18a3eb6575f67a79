"""Recording which files a user's plug-in reads while a job runs it.

This installs an audit hook and patches the import system, so it is only for a job's own process.
"""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from cortexfit.storage.plugins import PluginRecord, is_library_file
from cortexfit.storage.workspace import Workspace

SYSTEM_DIRECTORIES = ("/dev", "/etc", "/proc", "/sys", "/usr")
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR


def trace_plugins(portable_paths: Sequence[str], workspace: Workspace) -> None:
    """From now on, add each file that these plug-ins open to their records."""
    if not portable_paths:
        return
    tracer = FileTracer([workspace.get_plugin_record(path) for path in portable_paths], workspace)
    sys.addaudithook(tracer.handle_audit_event)
    _trace_safetensors(tracer)
    _trace_h5py(tracer)
    _disable_local_bytecode()


class FileTracer:
    """Attributes an opened file to every plug-in that has a frame on the call stack."""

    def __init__(self, records: Sequence[PluginRecord], workspace: Workspace) -> None:
        self._records_by_source: dict[str, list[PluginRecord]] = defaultdict(list)
        for record in records:
            for source_file in record.source_files:
                self._records_by_source[str(source_file)].append(record)
        self._ignored_directories = [workspace.cache.resolve(), *map(Path, SYSTEM_DIRECTORIES)]
        self._handled_events: set[tuple[PluginRecord, str, bool]] = set()
        self._written_files: set[Path] = set()
        self._state = threading.local()

    def handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            self.record_file(os.fsdecode(arguments[0]), is_write=bool(arguments[2] & WRITE_FLAGS))

    def record_file(self, name: str, is_write: bool = False) -> None:
        if getattr(self._state, "is_recording", False):
            return  # Updating a record opens files too.
        self._state.is_recording = True
        try:
            for record in self._find_running_plugins():
                if (record, name, is_write) not in self._handled_events:
                    self._handled_events.add((record, name, is_write))
                    self._update_record(record, Path(name), is_write)
        finally:
            self._state.is_recording = False

    def _find_running_plugins(self) -> set[PluginRecord]:
        records: set[PluginRecord] = set()
        frame: FrameType | None = sys._getframe()
        while frame:
            records.update(self._records_by_source.get(frame.f_code.co_filename, ()))
            frame = frame.f_back
        return records

    def _update_record(self, record: PluginRecord, file: Path, is_write: bool) -> None:
        real_file = file.resolve()
        is_ignored = any(map(real_file.is_relative_to, self._ignored_directories))
        if is_ignored or is_library_file(real_file):
            return
        if is_write:
            self._written_files.add(real_file)
            record.exclude_output_file(file)
        elif real_file not in self._written_files and os.access(file, os.R_OK) and file.is_file():
            record.add_input_file(file)


def _trace_safetensors(tracer: FileTracer) -> None:
    """safetensors opens files in native code, which raises no audit event."""
    import safetensors

    original_open = safetensors.safe_open

    def open_and_record(filename: Any, *arguments: Any, **options: Any) -> Any:
        tracer.record_file(os.fsdecode(filename))
        return original_open(filename, *arguments, **options)

    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "safetensors" and hasattr(module, "safe_open"):
            setattr(module, "safe_open", open_and_record)  # noqa: B010


def _trace_h5py(tracer: FileTracer) -> None:
    """HDF5 also opens files in native code. Keras weights and MAT 7.3 files are read through it."""
    import h5py

    original_init = h5py.File.__init__

    def init_and_record(file: Any, name: Any, mode: str = "r", *args: Any, **options: Any) -> None:
        if isinstance(name, str | bytes | os.PathLike):
            tracer.record_file(os.fsdecode(name), is_write=mode != "r")
        original_init(file, name, mode, *args, **options)

    h5py.File.__init__ = init_and_record


def _disable_local_bytecode() -> None:
    """Compile users' modules from source: bytecode hides an edit that keeps the size and mtime."""
    original_get_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if is_library_file(Path(loader.path).resolve()):
            return original_get_code(loader, name)
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]
