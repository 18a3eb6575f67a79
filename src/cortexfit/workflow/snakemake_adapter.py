"""The only module that uses Snakemake's internals. pyproject.toml bounds Snakemake's version."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import is_callable
from snakemake.iocontainers import Wildcards
from snakemake.settings.enums import Quietness

InputFunction = Callable[[Any], Any]


class SnakemakeAdapter:
    """Answers questions about `workflow`, the object of that name in a Snakefile."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._producers: dict[str, tuple[InputFunction, Wildcards] | None] = {}

    @property
    def is_main_process(self) -> bool:
        """False where the Snakefile is parsed again to run one job, as on a cluster node."""
        return self._workflow.is_main_process

    @property
    def is_dry_run(self) -> bool:
        return self._workflow.output_settings.dryrun

    @property
    def is_silent(self) -> bool:
        return Quietness.ALL in (self._workflow.output_settings.quiet or ())

    @property
    def is_default_target(self) -> bool:
        return not self._workflow.dag_settings.targets

    @property
    def is_local_execution(self) -> bool:
        return self._workflow.local_exec

    @property
    def core_count(self) -> int | None:
        """The value of --cores. A cluster run has none."""
        return self._workflow.resource_settings.cores

    @property
    def config_files(self) -> list[Path]:
        return list(self._workflow.config_settings.configfiles)

    def get_config_overrides(self, config: Mapping[str, Any]) -> Mapping[str, Any] | None:
        """Return what --config says, or None if `config` is part of another workflow's config."""
        settings = self._workflow.config_settings
        return settings.config if config == settings.overwrite_config else None

    def disable_local_rate_limit(self) -> None:
        """Stop limiting how often local jobs start. Call it from `onstart`.

        Under a limit, each finished job leaves a timer that wakes the scheduler every second, so
        that after a few hundred jobs the scheduler occupies a whole core. No option disables it.
        """
        if self.is_local_execution:
            self._workflow.scheduler.job_rate_limiter = None

    def mark_file_as_existing(self, file: Path) -> None:
        """Snakemake lists a directory once, and would miss a file that is created after that."""
        self._workflow.iocache.exists_local[str(file)] = True

    def iterate_upstream_jobs(
        self, parameter_function: InputFunction, wildcards: Wildcards
    ) -> Iterator[tuple[InputFunction, Wildcards]]:
        """Yield the jobs that produce a job's inputs.

        A job is identified by the function that is its rule's `parameters` input, and by its
        wildcards. Jobs of rules without such an input are skipped.
        """
        rule = self._rule_by_parameter_function[parameter_function]
        for item in rule.input:
            if not is_callable(item):
                files = [item.apply_wildcards(dict(wildcards.items()))]
            elif _get_function(item) is not parameter_function:
                files = _get_function(item)(wildcards)
            else:
                continue
            for file in files:
                producer = self._find_producer(str(file))
                if producer:
                    yield producer

    @cached_property
    def _rule_by_parameter_function(self) -> dict[InputFunction, Any]:
        return {
            _get_function(rule.input.parameters): rule
            for rule in self._workflow.rules
            if hasattr(_get_function(rule.input.get("parameters")), "stage_name")
        }

    def _find_producer(self, file: str) -> tuple[InputFunction, Wildcards] | None:
        if file not in self._producers:
            self._producers[file] = None
            for function, rule in self._rule_by_parameter_function.items():
                if rule.is_producer(file):
                    self._producers[file] = (function, Wildcards(fromdict=rule.get_wildcards(file)))
                    break
        return self._producers[file]


def _get_function(item: Any) -> Any:
    """Return the function of a rule's input, which Snakemake may have wrapped in a file object."""
    return getattr(getattr(item, "_file", item), "callable", None) or item
