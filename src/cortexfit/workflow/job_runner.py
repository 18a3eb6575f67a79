"""Snakemake's side of a job: it starts a worker, logs its output, and reports its result."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cortexfit.errors import WorkflowError
from cortexfit.progress import TERMINAL_VARIABLE
from cortexfit.storage.workspace import Workspace
from cortexfit.workflow.fork_server import ForkServer
from cortexfit.workflow.launcher import report_error
from cortexfit.workflow.stages import STAGES, Gpu

NETWORK_MODULES = ("cortexfit.features.extraction", "cortexfit.readouts.building")
READ_SIZE = 2**16


class JobRunner:
    """Runs jobs from any number of threads."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._server = ForkServer()

    def run_job(
        self,
        stage_name: str,
        files: Mapping[str, str | list[str]],
        outputs: Sequence[str],
        log: Path,
        thread_count: int,
    ) -> None:
        """Run a stage on its named input and output `files`. Raises WorkflowError on failure."""
        stage = STAGES[stage_name]
        device = self._workspace.device
        if device == "cuda" and stage.gpu is not Gpu.REQUIRED:
            device = "auto"
        request = {
            "files": files,
            "outputs": outputs,
            "thread_count": thread_count,
            "environment": {TERMINAL_VARIABLE: "1"} if sys.stderr.isatty() else {},
            "cache": str(self._workspace.cache),
            "project_directory": str(self._workspace.project_directory),
            "device": device,
            "precision": self._workspace.precision,
        }
        modules = ["cortexfit.storage.zarr_groups", f"cortexfit.{stage.module}"]
        if stage.loads_network:
            modules += NETWORK_MODULES
        result = self._run_worker(modules, request, log)

        with log.open("a", errors="replace") as log_file:
            log_file.write(result.get("traceback") or result["message"] + "\n")
        if not result["is_success"]:
            message = result["message"]
            if not result.get("is_input_error"):
                message += f" The log is {log}."
            report_error(message, result.get("is_input_error", False))
            raise WorkflowError(f"{stage_name} failed. The cause is printed above.")

    def _run_worker(self, modules: list[str], request: dict[str, Any], log: Path) -> dict[str, Any]:
        """Copy the worker's output to `log` and to stderr, and return its result."""
        request_reader, request_writer = os.pipe()
        result_reader, result_writer = os.pipe()
        output_reader, output_writer = os.pipe()
        worker_streams = [request_reader, result_writer, output_writer]
        self._server.start_worker(modules, worker_streams)
        for stream in worker_streams:
            os.close(stream)

        # The worker exits when the request pipe closes, so it cannot outlive a killed Snakemake.
        with (
            os.fdopen(request_writer, "w") as request_pipe,
            os.fdopen(result_reader, "rb") as result_pipe,
            os.fdopen(output_reader, "rb", buffering=0) as output_pipe,
            log.open("wb", buffering=0) as log_file,
        ):
            print(json.dumps(request), file=request_pipe, flush=True)
            while chunk := output_pipe.read(READ_SIZE):
                log_file.write(chunk)
                print(chunk.decode(errors="replace"), end="", file=sys.stderr, flush=True)
            result = result_pipe.read()
        if not result:
            return {"is_success": False, "message": "A job was killed, perhaps for lack of memory."}
        return json.loads(result)
