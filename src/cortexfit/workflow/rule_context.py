"""What the rules call: it loads the config, writes parameter files, and runs stages."""

import atexit
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cortexfit.config.loader import load_workflow_config
from cortexfit.errors import InputError
from cortexfit.workflow import resources
from cortexfit.workflow.job_runner import JobRunner
from cortexfit.workflow.launcher import ERROR_FILE_VARIABLE, report_error
from cortexfit.workflow.parameter_files import Lineage, ParameterWriter, get_parameter_path
from cortexfit.workflow.project import Project
from cortexfit.workflow.snakemake_adapter import SnakemakeAdapter
from cortexfit.workflow.stages import STAGES, Gpu

# Snakemake's Wildcards and InputFiles objects, whose attributes a rule names.
Wildcards = Any
NamedFiles = Any
SettingsFunction = Callable[[Wildcards], Mapping[str, Any]]

MAX_EXTRACTION_THREADS = 8
CLUSTER_EXTRACTION_THREADS = 2


class JobSettings(NamedTuple):
    stage_name: str
    settings: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class ParameterFunction:
    """A Snakemake input function that returns a job's parameter file, after updating it."""

    context: "RuleContext"
    stage_name: str
    get_settings: SettingsFunction

    def __call__(self, wildcards: Wildcards) -> str:
        with exit_on_input_error():
            return self.context.update_parameter_file(self, wildcards)


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """Stop Snakemake with the error's message alone, instead of a traceback."""
    try:
        yield
    except InputError as error:
        report_error(str(error), is_input_error=True)
        raise SystemExit(1) from None


class RuleContext:
    """Created once by common.smk, from the Snakefile's `config` and `workflow`."""

    def __init__(self, config: Mapping[str, Any], workflow: Any) -> None:
        self._snakemake = SnakemakeAdapter(workflow)
        overrides = self._snakemake.get_config_overrides(config)
        with exit_on_input_error():
            self.project = Project(
                load_workflow_config(config, self._snakemake.config_files, overrides)
            )
        # The Python API issues the notices as warnings.
        if self._snakemake.is_main_process and ERROR_FILE_VARIABLE not in os.environ:
            for notice in self.project.plans.notices:
                print(f"cortexfit: {notice}", file=sys.stderr)
        self._writer = ParameterWriter(self.project.results, self.project.workspace)
        self._runner = JobRunner(self.project.workspace)
        # Both are keyed by the path of the job's parameter file.
        self._jobs: dict[str, JobSettings] = {}
        self._lineages: dict[str, Lineage] = {}

    def prepare_execution(self) -> None:
        """Call this from `onstart`, which a dry run skips."""
        self._snakemake.disable_local_rate_limit()
        for name in self.project.figures.list_withheld_results():
            (self.project.results / name).unlink(missing_ok=True)

    def announce_results(self) -> None:
        """Say where the results are, after Snakemake's own last lines."""
        if self._snakemake.is_main_process and not self._snakemake.is_silent:
            message = f"The results are in {self.project.results.absolute()}."
            if self._snakemake.is_default_target:
                message += f" Open {self.project.results / 'report.html'} first."
            atexit.register(print, message, file=sys.stderr)

    def create_parameter_function(
        self, stage_name: str, get_settings: SettingsFunction = lambda wildcards: {}
    ) -> ParameterFunction:
        """Return the `parameters` input of a rule. `get_settings` maps wildcards to settings."""
        return ParameterFunction(self, stage_name, get_settings)

    def update_parameter_file(self, function: Any, wildcards: Wildcards) -> str:
        """Bring a job's parameter file and all upstream ones up to date, and return its path."""
        path = get_parameter_path(self.project.results, function.stage_name, _get_values(wildcards))
        if str(path) in self._jobs:
            return str(path)
        job = JobSettings(function.stage_name, function.get_settings(wildcards))
        if self._snakemake.is_main_process:
            # A dry run can inspect a running workflow, as long as it has nothing to write.
            if not self._snakemake.is_dry_run:
                self._writer.acquire_lock()
            upstream_jobs = self._snakemake.iterate_upstream_jobs(function, wildcards)
            upstream_paths = [self.update_parameter_file(*upstream) for upstream in upstream_jobs]
            lineages = [self._lineages[upstream_path] for upstream_path in upstream_paths]
            self._lineages[str(path)] = self._writer.write(path, *job, lineages)
            self._snakemake.mark_file_as_existing(path)
        self._jobs[str(path)] = job
        return str(path)

    def run_stage(
        self, inputs: NamedFiles, outputs: NamedFiles, log: NamedFiles, threads: int
    ) -> None:
        """Call a job's stage function in a new process, with its named files and settings."""
        files = {
            name: str(value) if isinstance(value, str) else [str(file) for file in value]
            for name, value in (*inputs.items(), *outputs.items())
        }
        stage_name = self._jobs[inputs.parameters].stage_name
        self._runner.run_job(stage_name, files, list(map(str, outputs)), Path(log[0]), threads)

    @property
    def resource_functions(self) -> dict[str, Callable[..., int]]:
        """The resources of every rule. Snakemake passes arguments to these by parameter name."""

        def get_memory(wildcards: Wildcards, input: NamedFiles, attempt: int) -> int:
            return attempt * resources.estimate_memory_mb(self._get_workload(wildcards, input))

        def get_runtime(wildcards: Wildcards, input: NamedFiles, attempt: int) -> int:
            minutes = resources.estimate_minutes(self._get_workload(wildcards, input))
            return min(attempt * minutes, resources.MAX_MINUTES)

        def count_local_gpu_jobs(wildcards: Wildcards, input: NamedFiles) -> int:
            uses_gpu = STAGES[self._jobs[input.parameters].stage_name].gpu is not Gpu.NEVER
            return int(uses_gpu and self._has_gpu and self._snakemake.is_local_execution)

        return {"mem_mb": get_memory, "runtime": get_runtime, "gpu_jobs": count_local_gpu_jobs}

    def divide_cores(self, job_count: int) -> int:
        """Return the threads of each of `job_count` extraction jobs, which later jobs wait for."""
        core_count = self._snakemake.core_count
        if core_count is None:
            return CLUSTER_EXTRACTION_THREADS
        return max(1, min(core_count // job_count, MAX_EXTRACTION_THREADS))

    def _get_workload(self, wildcards: Wildcards, inputs: NamedFiles) -> resources.Workload:
        job = self._jobs[inputs.parameters]
        size = self.project.measure_study(dict(wildcards.items()), inputs.get("split"))
        return resources.Workload(job.stage_name, job.settings, size)

    @cached_property
    def _has_gpu(self) -> bool:
        return self.project.config.device in ("auto", "cuda") and bool(shutil.which("nvidia-smi"))


def _get_values(wildcards: Wildcards) -> list[str]:
    """Return the wildcards' values, in the order of their names."""
    return [value for _, value in sorted(wildcards.items())]
