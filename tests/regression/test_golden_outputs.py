"""Numerical stages must reproduce the stored results of golden.yaml.

After an intended change, increase the versions of the affected stages in `workflow.stages`, and
run this test with CORTEXFIT_UPDATE_GOLDEN=1. It refuses to store new results under old versions.
"""

import json
import os
import shutil

import pandas as pd

from cortexfit.workflow.code_versions import get_numerical_version
from cortexfit.workflow.stages import STAGES
from helpers.commands import run_command
from helpers.golden import GOLDEN_DIRECTORY, create_golden_project

VERSIONS_FILE = GOLDEN_DIRECTORY / "versions.json"
# Processors round differently, and features are stored as float16.
TOLERANCE = 2e-3


def test_results_equal_golden_outputs(project):
    create_golden_project(project)
    exit_code, output = run_command("run", "--cores", 2)
    assert exit_code == 0, output
    names = [file.relative_to(GOLDEN_DIRECTORY) for file in GOLDEN_DIRECTORY.rglob("*.csv")]
    versions = {
        name: get_numerical_version(name) for name, stage in STAGES.items() if stage.version
    }
    if os.environ.get("CORTEXFIT_UPDATE_GOLDEN"):
        assert versions != json.loads(VERSIONS_FILE.read_text()), "no stage version has changed"
        VERSIONS_FILE.write_text(json.dumps(versions) + "\n")
        for name in names:
            shutil.copyfile(project / "results" / name, GOLDEN_DIRECTORY / name)

    for name in names:
        actual = pd.read_csv(project / "results" / name)
        expected = pd.read_csv(GOLDEN_DIRECTORY / name)
        pd.testing.assert_frame_equal(actual, expected, atol=TOLERANCE, obj=str(name))
    assert versions == json.loads(VERSIONS_FILE.read_text()), "update the golden outputs"
