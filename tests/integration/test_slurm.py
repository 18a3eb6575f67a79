"""Opt-in: set CORTEXFIT_SLURM_PARTITION, and give pytest a --basetemp that all nodes share."""

import os
import subprocess
import time

import pandas as pd
import pytest
import yaml

import cortexfit
from helpers.commands import build_command, run_command
from helpers.configs import TINY_NETWORK, create_simulation_config, write_config
from helpers.images import write_images

PARTITION = os.environ.get("CORTEXFIT_SLURM_PARTITION")
TARGETS = ["simulations/tiny/curves.csv", "searches/tiny/cells.csv"]
# The first job to train waits until another has finished, so the jobs finish out of order.
READOUT_SOURCE = """
import os
import time
from pathlib import Path

from cortexfit.readouts.ridge import Ridge


class WaitingRidge(Ridge):
    def fit(self, trials, compute):
        job_id = os.environ.get("SLURM_JOB_ID")
        if job_id and not Path("waiting").exists():
            os.symlink(job_id, "waiting_job")
            os.mkdir("waiting")
            while not list(Path().glob("cache/simulations/tiny/runs/*/run?.json")):
                time.sleep(0.2)
            os.mkdir("overtaken")
            time.sleep(600)
        super().fit(trials, compute)
"""


def write_profile(project):
    assert run_command("init", "slurm")[0] == 0
    file = project / "profiles/slurm/config.yaml"
    profile = yaml.safe_load(file.read_text())
    profile["default-resources"]["slurm_partition"] = PARTITION
    del profile["set-resources"]
    profile |= {
        # These two suit a cluster that keeps no accounts.
        "slurm-no-account": True,
        "slurm-status-command": "squeue",
        "slurm-init-seconds-before-status-checks": 2,
        "seconds-between-status-checks": 2,
        "set-threads": {"score_cells": 1, "extract_features": 1},
    }
    file.write_text(yaml.safe_dump(profile))


@pytest.mark.skipif(not PARTITION, reason="needs a SLURM cluster")
def test_cluster_run_with_overtaken_and_cancelled_job_matches_local_run(project, photos):
    write_images(project / "stimuli", 12)
    (project / "lab.py").write_text(READOUT_SOURCE)
    config = create_simulation_config(readouts=["lab:WaitingRidge"], strategies=["normal"])
    config["device"] = "cpu"
    config["images"]["stimuli"] = "stimuli"
    planted = {"V1": {"cell": "tiny__first__scale1__none__poolnone"}}
    search = {
        "datasets": {"few": {"images": "stimuli", "simulated": planted}},
        "networks": [{"network": TINY_NETWORK, "name": "tiny", "image_size": 32}],
        "scale": [0.5, 1],
    }
    config["searches"] = {"tiny": search}
    write_config(project, config)
    write_profile(project)

    targets = [f"results/{target}" for target in TARGETS]
    with (project / "run.log").open("w") as log:
        command = build_command("run", *targets, "--profile", "profiles/slurm")
        process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)
    while not (project / "overtaken").exists():
        assert process.poll() is None, (project / "run.log").read_text()
        time.sleep(0.2)
    subprocess.run(["scancel", str((project / "waiting_job").readlink())], check=True)
    exit_code = process.wait()
    output = (project / "run.log").read_text()
    assert exit_code == 0, output
    # Only the cancelled job is retried: the one that overtook it is not reported as failed.
    assert output.count("Trying to restart job") == 1, output

    local_results = cortexfit.run(config | {"cache": "other", "results": "local"}, TARGETS)
    for target in TARGETS:
        expected = pd.read_csv(local_results / target)
        pd.testing.assert_frame_equal(pd.read_csv(f"results/{target}"), expected, atol=1e-4)
