"""`cortexfit check`: run the validation rules, and say what the config means and needs."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from cortexfit.config.loader import load_config
from cortexfit.storage.atomic import read_json
from cortexfit.workflow.launcher import run_snakemake
from cortexfit.workflow.project import Project

# A row of the table that a dry run prints.
JOB_COUNT_PATTERN = re.compile(r"^(\w+) +(\d+)$", re.MULTILINE)


def check_config(file: Path) -> Iterator[str]:
    """Yield the lines of the report. Raises InputError for the first invalid input."""
    project = Project(load_config(file))
    config_argument = f"--configfile={file}"
    run_snakemake([config_argument, "--quiet=all", "--", str(project.input_summary_file)])
    summary = read_json(project.input_summary_file)
    yield from summary["lines"]
    for simulation in project.simulations.values():
        yield simulation.describe()
    yield from project.plans.describe()
    for fit in project.fits.values():
        yield fit.describe()
    yield from project.plans.notices

    yield _describe_pending_jobs(run_snakemake([config_argument, "--dry-run", "--quiet=rules"]))
    cache = project.config.cache
    yield (
        f"disk: about {summary['byte_count'] / 1e9:.2f} GB of cached arrays in {cache}; "
        f"{shutil.disk_usage(cache).free / 1e9:.0f} GB is free"
    )


def _describe_pending_jobs(dry_run_output: str) -> str:
    job_counts = {
        rule: int(count)
        for rule, count in JOB_COUNT_PATTERN.findall(dry_run_output)
        if rule not in ("all", "total")
    }
    if not job_counts:
        return "jobs to run: 0"
    listing = ", ".join(f"{count} {rule}" for rule, count in job_counts.items())
    return f"jobs to run: {sum(job_counts.values())} ({listing})"
