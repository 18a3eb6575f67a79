from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cortexfit.storage.atomic import read_json
from cortexfit.storage.workspace import Workspace
from cortexfit.workflow.job_runner import JobRunner
from cortexfit.workflow.parameter_files import ParameterWriter

JOB_COUNT = 1000


@pytest.mark.usefixtures("real_interpreter")  # A small process forks faster.
def test_short_concurrent_jobs_never_fail_spuriously(project):
    workspace = Workspace(project / "cache", project)
    stage_name = "archive_removed_readouts"
    settings = {"fit_directory": "fit", "modification_times": {}}
    parameter_file = Path("parameters.json")
    ParameterWriter(Path("results"), workspace).write(parameter_file, stage_name, settings, [])
    runner = JobRunner(workspace)

    def run_job(number):
        files = {"parameters": str(parameter_file), "record": f"{number}.json"}
        runner.run_job(stage_name, files, [files["record"]], Path(f"{number}.log"), 1)
        return read_json(Path(files["record"]))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run_job, range(JOB_COUNT))) == [{}] * JOB_COUNT
