"""A job's own process: it calls one stage function.

The request arrives as one line of JSON on stdin, and the result leaves as JSON on stdout.
Everything that the stage prints goes to stderr.
"""

import errno
import inspect
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn, get_origin

from pydantic import TypeAdapter

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.storage.atomic import read_json, remove_interrupted_writes
from cortexfit.storage.workspace import Workspace
from cortexfit.workflow.parameter_files import digest_contents
from cortexfit.workflow.plugin_tracing import trace_plugins
from cortexfit.workflow.process_setup import configure_process, limit_threads
from cortexfit.workflow.stages import STAGES


def main() -> NoReturn:
    request_pipe = os.fdopen(os.dup(0), "rb")
    result_pipe = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        request = json.loads(request_pipe.readline())
        threading.Thread(target=_exit_at_eof, args=[request_pipe.fileno()], daemon=True).start()
        result = _handle_request(request)
        sys.stdout.flush()
        sys.stderr.flush()
        # The runner reads the output to its end first, and a long result would fill the pipe.
        os.close(1)
        os.close(2)
        json.dump(result, result_pipe)
        result_pipe.flush()
    finally:
        os._exit(0)  # A forked process must never return into the server's loop.


def _exit_at_eof(descriptor: int) -> None:
    os.read(descriptor, 1)
    os._exit(1)


def _handle_request(request: dict[str, Any]) -> dict[str, Any]:
    workspace = Workspace(
        Path(request["cache"]),
        Path(request["project_directory"]),
        request["device"],
        request["precision"],
    )
    start_time = time.perf_counter()
    try:
        os.environ.update(request["environment"])
        limit_threads(request["thread_count"])
        run_stage(request["files"], list(map(Path, request["outputs"])), workspace)
    except (Exception, SystemExit) as error:
        return {
            "is_success": False,
            "is_input_error": isinstance(error, InputError),
            "message": _describe_error(error, workspace),
            "traceback": traceback.format_exc(),
        }
    return {"is_success": True, "message": f"Finished in {time.perf_counter() - start_time:.2f} s."}


def run_stage(files: Mapping[str, Any], outputs: list[Path], workspace: Workspace) -> None:
    """Call the stage that `files["parameters"]` names, with its settings and its files."""
    parameter_file = Path(files["parameters"])
    parameters = read_json(parameter_file)
    settings = parameters["settings"]
    trace_plugins(parameters["plugins"], workspace)
    for output in outputs:
        remove_interrupted_writes(output)

    module = import_module(f"cortexfit.{STAGES[parameters['stage']].module}")
    if "torch" in sys.modules:
        import_module("cortexfit.device").configure_cudnn()
    function = getattr(module, parameters["stage"])
    function(**_bind_arguments(function, workspace.decode_settings(settings), files, workspace))

    # `replace` gives a workspace that has memoised no digest.
    contents = digest_contents(settings, parameters["plugins"], replace(workspace))
    changed_paths = [path for path in contents if contents[path] != parameters["contents"][path]]
    if read_json(parameter_file)["digest"] != parameters["digest"]:
        changed_paths.append("The config")
    if changed_paths:
        raise InputError(
            f"{format_truncated_list(changed_paths)} changed during the run. Run again."
        )


def _bind_arguments(
    function: Callable[..., None],
    settings: Mapping[str, Any],
    files: Mapping[str, Any],
    workspace: Workspace,
) -> dict[str, Any]:
    """Convert settings and file names to the types that `function` annotates.

    Files that it has no parameter for are inputs that it reads through a manifest, or checks that
    only have to pass first.
    """
    parameters = inspect.signature(function).parameters
    values = dict(settings)
    for name in parameters.keys() & files.keys():
        values[name] = files[name]
        # Snakemake expands an optional file to a list of zero or one.
        if isinstance(files[name], list) and get_origin(parameters[name].annotation) is not list:
            values[name] = next(iter(files[name]), None)
    arguments = {
        name: TypeAdapter(parameters[name].annotation).validate_python(value)
        for name, value in values.items()
    }
    if "workspace" in parameters:
        arguments["workspace"] = workspace
    return arguments


def _describe_error(error: BaseException, workspace: Workspace) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk of the cache or of the results is full. Free space, and run again."
    if isinstance(error, FileNotFoundError):
        missing_file = Path(str(error.filename)).absolute()
        if missing_file.is_relative_to(workspace.cache.absolute() / "arrays"):
            return (
                f"{error.filename} is missing, as if the cache was freed during the run. Run again."
            )
    return f"A job failed with {type(error).__name__}: {error}."


if __name__ == "__main__":
    configure_process()
    main()
