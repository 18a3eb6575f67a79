"""Check that SIGKILL, a freed cache and a full disk change no table or model."""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
from timing import time_call, use_temporary_directory, write_config

from cortexfit.errors import InputError
from cortexfit.images.demo import write_crops
from cortexfit.storage.cache_usage import free_cache

MIN_KILL_COUNT = 20
KILLS_PER_PROJECT = 10
MAX_KILL_DELAY_SECONDS = 0.5
METADATA_LOSS_PROBABILITY = 0.3
POLL_INTERVAL_SECONDS = 0.02
FREE_MEGABYTES_BY_RUN = (0.2, 3, 3, 6)
COMMAND = [sys.executable, "-m", "cortexfit", "run", "--cores", "2", "--quiet", "all"]

POOL_IMAGE_COUNT = 900
STIMULUS_COUNT = 40
FEATURES = {"network": "pixels", "layer": "patches"}
SIMULATION = {
    "images": "pool",
    "image_size": 32,
    "backbone": FEATURES,
    "neurons": FEATURES,
    "readouts": [{"type": "paper_relu", "options": {"width": 32}}],
    "learning_rate": "shared",
    "runs": 2,
    "sessions": 6,
    "images_per_session": 64,
    "test_images": 50,
    "validation_images": 30,
}
SEARCH = {
    "datasets": {"d": {"images": "stimuli", "targets": {"t": "rdms.npy"}}},
    "networks": [{"network": "edges", "image_size": 64}],
    "scale": [0.5, 1],
    "repeats": 1,
}
FIT = {
    "sessions": [{"session": "day", "images": "stimuli", "responses": "responses.npy"}],
    "image_size": 32,
    "backbone": FEATURES,
    "readouts": [{"type": "factorised", "options": {"width": 16, "steps": 60}}],
    "folds": 2,
}
CONFIG = {
    "images": {"pool": "pool", "stimuli": "stimuli"},
    "simulations": {"s": SIMULATION},
    "searches": {"s": SEARCH},
    "fits": {"f": FIT},
    "plans": {"p": {"pool": "pool", "images": 30, "fit": "f", "strategy": "bait"}},
}


def create_project():
    """Write the config and its input files to the working directory."""
    write_crops(Path("pool"), POOL_IMAGE_COUNT)
    write_crops(Path("stimuli"), STIMULUS_COUNT)
    rng = np.random.default_rng(0)
    np.save("rdms.npy", rng.random((4, STIMULUS_COUNT * (STIMULUS_COUNT - 1) // 2)))
    np.save("responses.npy", rng.poisson(3, (6, STIMULUS_COUNT)))
    write_config(CONFIG)


def read_results():
    """Return the bytes of each table and model file, by path."""
    files = [*Path("results").rglob("*.csv"), *Path("results").rglob("*.safetensors")]
    return {file: file.read_bytes() for file in files}


def verify_recovery(fault, expected_results):
    """Run the workflow to completion, and compare its results with `expected_results`."""
    subprocess.run(COMMAND, check=True)
    results = read_results()
    changed_files = [
        str(file)
        for file in sorted(results | expected_results)
        if results.get(file) != expected_results.get(file)
    ]
    assert not changed_files, f"{fault}: these differ from an uninterrupted run: {changed_files}"
    print(f"{fault}: all {len(results)} tables and models are byte-identical", flush=True)


def start_workflow():
    """Start the workflow as the leader of a new process group."""
    return subprocess.Popen(COMMAND, start_new_session=True, stderr=subprocess.PIPE, text=True)


def print_exit_status(process):
    """Wait for `process`, and print its exit code with its error message or last line."""
    _, stderr = process.communicate()
    lines = stderr.strip().splitlines() or ["no message"]
    message = next((line for line in lines if line.startswith("cortexfit:")), lines[-1])
    print(f"  exit {process.returncode}: {message}", flush=True)


def count_finished_jobs():
    finished_count = 0
    for log in Path("logs").rglob("*.log"):
        with suppress(FileNotFoundError):  # Snakemake deletes a log before it repeats the job.
            if b"Finished in" in log.read_bytes():
                finished_count += 1
    return finished_count


def kill_workflow_after(job_count):
    """Start the workflow, and kill it shortly after `job_count` jobs in total have finished.

    At least one more job finishes first. Returns False if the workflow exited before the kill.
    """
    job_count = max(job_count, count_finished_jobs() + 1)
    with start_workflow() as process:
        while process.poll() is None and count_finished_jobs() < job_count:
            time.sleep(POLL_INTERVAL_SECONDS)
        time.sleep(random.uniform(0, MAX_KILL_DELAY_SECONDS))
        is_running = process.poll() is None
        if is_running:
            os.killpg(process.pid, signal.SIGKILL)
    if random.random() < METADATA_LOSS_PROBABILITY:
        shutil.rmtree(".snakemake", ignore_errors=True)
    return is_running


def check_kills(expected_results, total_job_count):
    kill_count = 0
    while kill_count < MIN_KILL_COUNT:
        with use_temporary_directory():
            create_project()
            for job_count in sorted(random.sample(range(total_job_count), KILLS_PER_PROJECT)):
                if kill_workflow_after(job_count):
                    kill_count += 1
            verify_recovery(f"{kill_count} kills so far", expected_results)


def check_freed_cache(expected_results, run_seconds):
    with use_temporary_directory():
        create_project()
        process = start_workflow()
        while process.poll() is None:
            time.sleep(random.uniform(0, run_seconds / 4))
            # OSError: a job wrote to a store during its removal. InputError: no cache exists yet.
            with suppress(OSError, InputError):
                free_cache(Path("cache"))
        print_exit_status(process)
        verify_recovery("the cache freed during a run", expected_results)


def check_full_disk(expected_results, directory):
    with chdir(directory):
        create_project()
        padding_path = Path("padding")
        for free_megabytes in FREE_MEGABYTES_BY_RUN:
            with padding_path.open("wb") as padding_file:
                padding_bytes = shutil.disk_usage(".").free - int(free_megabytes * 1e6)
                os.posix_fallocate(padding_file.fileno(), 0, padding_bytes)
            print_exit_status(start_workflow())
        padding_path.unlink()
        verify_recovery("a full disk", expected_results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "small_disk",
        type=Path,
        nargs="?",
        help="an empty directory on a file system of about 200 MB, which this script fills",
    )
    options = parser.parse_args()

    random.seed(0)
    with use_temporary_directory():
        create_project()
        run_seconds, _ = time_call(subprocess.check_call, COMMAND)
        expected_results = read_results()
        total_job_count = count_finished_jobs()
    check_kills(expected_results, total_job_count)
    check_freed_cache(expected_results, run_seconds)
    if options.small_disk:
        check_full_disk(expected_results, options.small_disk)


if __name__ == "__main__":
    main()
