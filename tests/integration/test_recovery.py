"""Killed runs, concurrent runs and a damaged cache."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest

import cortexfit
from cortexfit.errors import WorkflowError
from cortexfit.storage.atomic import read_json
from helpers.commands import build_command, run_command, start_killable_run
from helpers.configs import create_fit_config, create_simulation_config, write_config
from helpers.images import write_images
from helpers.recordings import write_session

CURVES = "simulations/tiny/curves.csv"
SMALL_SIMULATION = {
    "runs": 1,
    "strategies": ["normal"],
    "readouts": [{"type": "paper_relu", "options": {"width": 16}}],
}


def wait_for_file(process, pattern):
    while not any(Path().glob(pattern)):
        assert process.poll() is None
        time.sleep(0.002)


def kill_when_file_exists(pattern):
    process = start_killable_run("--cores", 2, f"results/{CURVES}")
    wait_for_file(process, pattern)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def test_resume_after_sigkill_matches_uninterrupted_run(project):
    write_images(project / "photos", 1300)
    config = create_simulation_config(**SMALL_SIMULATION, sessions=30)
    write_config(project, config)
    kill_when_file_exists("cache/arrays/features/*/*.zarr")
    assert not any(project.glob("cache/simulations/tiny/neurons.npz"))
    shard_mtimes = {
        path: path.stat().st_mtime_ns for path in project.glob("cache/arrays/*/*/*.zarr")
    }
    kill_when_file_exists("cache/arrays/checkpoints/*/state.safetensors")
    assert not any(project.glob("cache/simulations/tiny/runs/*/run1.json"))

    exit_code, output = run_command("run", "--cores", 2, f"results/{CURVES}")
    assert exit_code == 0, output
    assert shard_mtimes == {path: path.stat().st_mtime_ns for path in shard_mtimes}
    write_config(project, config | {"cache": "other", "results": "uninterrupted"})
    assert run_command("run", "--cores", 1, f"uninterrupted/{CURVES}")[0] == 0
    assert Path("results", CURVES).read_bytes() == Path("uninterrupted", CURVES).read_bytes()


def test_resume_after_job_outlives_snakemake_writes_every_result(project):
    write_session(project / "monday", count=300)
    write_config(project, create_fit_config("monday", folds=2))
    process = start_killable_run("--cores", 1)
    wait_for_file(process, "cache/arrays/identities/*/.lock")
    os.kill(process.pid, signal.SIGSTOP)
    wait_for_file(process, "cache/images/*/index.npz")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()

    exit_code, output = run_command("run", "--cores", 1)
    assert exit_code == 0, output
    assert pd.read_csv("results/fits/lab/summary.csv").images.tolist() == [300]
    assert Path("results/report.html").exists()


def test_damaged_or_freed_cache_changes_no_number(project, photos):
    write_config(project, create_simulation_config(**SMALL_SIMULATION))

    def retrain():
        shutil.rmtree("cache/arrays/checkpoints", ignore_errors=True)
        exit_code, output = run_command("run", f"results/{CURVES}", "--forcerun", "train_run")
        assert exit_code == 0, output
        return Path("results", CURVES).read_bytes()

    expected = retrain()
    first_chunk, second_chunk, *_ = sorted(
        project.glob("cache/arrays/features/*/*/features/c/0/0/0/0")
    )
    first_chunk.unlink()
    second_chunk.write_bytes(second_chunk.read_bytes()[:-9])
    assert retrain() == expected

    assert "arrays/features *" in run_command("cache", "--free")[1]
    assert not (project / "cache/arrays/features").exists()
    assert "Nothing to be done" in run_command("run", f"results/{CURVES}")[1]
    assert retrain() == expected


def test_concurrent_runs_extract_each_image_once(project, photos):
    processes = []
    # The last two runs share their results, so one waits for the other.
    for index, session_count in enumerate((1, 2, 2)):
        config = create_simulation_config(**SMALL_SIMULATION, sessions=session_count)
        file = write_config(
            project, config | {"results": f"results{session_count}"}, f"{index}.yaml"
        )
        command = build_command("run", f"results{session_count}/{CURVES}", "--configfile", file)
        processes.append(subprocess.Popen(command))
    assert [process.wait() for process in processes] == [0, 0, 0]

    short_curve, long_curve = (
        pd.read_csv(f"results{count}/{CURVES}").r2.tolist() for count in (1, 2)
    )
    assert short_curve == long_curve[:1]
    stores = list(project.glob("cache/arrays/features/*"))
    assert len(stores) == 2
    for store in stores:
        shards = [read_json(file)["attributes"] for file in store.glob("*.zarr/zarr.json")]
        ids = [row_id for shard in shards for row_id in shard["ids"]]
        assert len(ids) == len(set(ids))


def test_python_api_raises_and_leaves_process_unchanged(project, photos):
    (project / "crashing.py").write_text("def transform(image):\n    raise SystemExit(3)\n")
    config = create_simulation_config(strategies=[{"transform": "crashing:transform"}])
    environment = dict(os.environ)
    handler = signal.getsignal(signal.SIGTERM)
    with pytest.raises(WorkflowError, match=r"SystemExit: 3\. The log is logs/check_strategies"):
        cortexfit.run(config, [CURVES])
    assert "crashing.py" in Path("logs/check_strategies/simulations/tiny.log").read_text()
    assert dict(os.environ) == environment
    assert signal.getsignal(signal.SIGTERM) is handler
    assert not list(project.glob(".config-*"))
