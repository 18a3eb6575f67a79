"""No sequence of edits, partial runs and crashes leaves a stale result.

CORTEXFIT_SEQUENCE_STEPS and CORTEXFIT_SEQUENCE_SEED select a longer or a different sequence. Run
pytest with -s to see each step.
"""

import os
import random
import shutil
import signal
import subprocess
from contextlib import suppress

import zarr

from helpers.commands import run_command, start_killable_run
from helpers.editable_project import INPUTS, STUDY_INPUTS, create_project, write_versions

STEP_COUNT = int(os.environ.get("CORTEXFIT_SEQUENCE_STEPS", 14))
SEED = int(os.environ.get("CORTEXFIT_SEQUENCE_SEED", 0))
PLAN_TARGET = "plans/tuesday/conditions.csv"
# The compared results of each study, and the rule that writes each.
RESULTS = {
    "simulations": {
        "simulations/tiny/curves.csv": "train_run",
        "simulations/tiny/summary.csv": "evaluate_simulation",
        "simulations/tiny/curves.png": "draw_simulation",
    },
    "searches": {
        "searches/grid/cells.csv": "compute_rdms",
        "searches/grid/cells/lab__second__scale1__none__pool2.csv": "score_one_cell",
        "searches/grid/heldout.csv": "choose_models",
        "searches/grid/rdms.npz": "compute_model_rdms",
        "searches/grid/depth.png": "draw_depth",
    },
    "fits": {
        "fits/lab/neurons.csv": "extract_session",
        "fits/lab/summary.csv": "score_fit",
        "fits/lab/learning.csv": "predict_held_out",
        "fits/lab/models/ridge/readout.safetensors": "fit_model",
        "fits/lab/best_ridge.png": "draw_neurons",
    },
    "plans": {PLAN_TARGET: None},
}
STUDY_BY_RESULT = {name: study for study, names in RESULTS.items() for name in names}


class ProjectStateMachine:
    """Applies actions to one project, and checks it against runs on new copies of its inputs."""

    def __init__(self, directory, reference_directory, rng):
        self.directory = directory
        self.reference_directory = reference_directory
        self.rng = rng
        self.versions = dict.fromkeys(INPUTS, 0)
        self.history = []
        # A plan is written once, so it follows the inputs of the run that wrote it.
        self.plan_versions = None
        self.shard_mtimes = {}
        self.stored_rows = set()
        create_project(directory, self.versions)

    def edit_input(self):
        self.history.append(dict(self.versions))
        name = self.rng.choice(INPUTS)
        self.versions[name] = 1 - self.versions[name]
        keep_mtime = self.rng.random() < 0.5
        write_versions(self.directory, self.versions, keep_mtime)
        return f"{name}, keep_mtime={keep_mtime}"

    def revert_edit(self):
        if self.history:
            self.versions = self.history.pop()
            write_versions(self.directory, self.versions, keep_mtime=self.rng.random() < 0.5)

    def build_everything(self):
        self._run()
        existing_cells = [name for name in STUDY_BY_RESULT if self._get_path(name).exists()]
        other_results = [name for name in STUDY_BY_RESULT if "/cells/" not in name]
        self._assert_current({*existing_cells, *other_results})

    def build_one_target(self):
        name = self.rng.choice(list(STUDY_BY_RESULT))
        self._run(f"results/{name}")
        self._assert_current([name])
        return name

    def force_rule(self):
        name = self.rng.choice([name for name in STUDY_BY_RESULT if name != PLAN_TARGET])
        rule = RESULTS[STUDY_BY_RESULT[name]][name]
        file = self._get_path(name)
        old_mtime = file.stat().st_mtime_ns if file.exists() else 0
        self._run(f"results/{name}", "--forcerun", rule)
        assert file.stat().st_mtime_ns > old_mtime
        self._assert_current([name])
        return rule

    def start_dry_run(self):
        overrides = self.rng.choice([[], ["--config", "seed=5"]])
        contents = self._read_existing_results()
        self._run("--dry-run", *overrides)
        assert self._read_existing_results() == contents
        return overrides

    def delete_snakemake_directory(self):
        shutil.rmtree(self.directory / ".snakemake", ignore_errors=True)

    def delete_result(self):
        name = self.rng.choice(list(STUDY_BY_RESULT))
        if name == PLAN_TARGET:
            shutil.rmtree(self._get_path("plans"), ignore_errors=True)
        else:
            self._get_path(name).unlink(missing_ok=True)
        return name

    def delete_intermediate_files(self):
        name = self.rng.choice([*STUDY_INPUTS, "images", "networks"])
        shutil.rmtree(self.directory / "cache" / name, ignore_errors=True)
        return name

    def kill_run(self):
        """Kill Snakemake, alone or with its jobs, after a random number of jobs has finished."""
        finished_job_count = self.rng.randrange(12)
        kill = self.rng.choice([os.kill, os.killpg])
        with start_killable_run(
            "--cores", 2, cwd=self.directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            job_starts = (
                line for line in process.stdout if line.startswith((b"rule ", b"localrule "))
            )
            for _ in range(finished_job_count + 1):
                next(job_starts, None)
            with suppress(subprocess.TimeoutExpired):
                process.wait(self.rng.random() / 2)
            with suppress(ProcessLookupError):
                kill(process.pid, signal.SIGKILL)
        self._record_plan()
        return f"{kill.__name__} after {finished_job_count} jobs"

    def _get_path(self, name):
        return self.directory / "results" / name

    def _read_existing_results(self):
        """Return every result but the plan, which even a dry run restores."""
        files = map(self._get_path, STUDY_BY_RESULT.keys() - {PLAN_TARGET})
        return {file: file.read_bytes() for file in files if file.exists()}

    def _run(self, *arguments):
        exit_code, output = run_command("run", "--cores", 2, *arguments, cwd=self.directory)
        assert exit_code == 0, output
        self._record_plan()
        self._assert_no_row_was_recomputed()

    def _record_plan(self):
        record = self.directory / "plan_records/results/tuesday"
        if self.plan_versions is None and record.exists():
            self.plan_versions = dict(self.versions)

    def _assert_current(self, names):
        for name in names:
            study = STUDY_BY_RESULT[name]
            versions = self.plan_versions if study == "plans" else self.versions
            expected_file = self._get_reference_results(study, versions) / name
            assert self._get_path(name).read_bytes() == expected_file.read_bytes(), name

    def _get_reference_results(self, study, versions):
        """Return the results of a run from an empty cache. Each distinct one is made once."""
        key = "".join(str(versions[name]) for name in STUDY_INPUTS[study])
        directory = self.reference_directory / f"{study}{key}"
        if not directory.exists():
            create_project(directory, versions)
            targets = [f"results/{name}" for name in RESULTS[study]]
            exit_code, output = run_command("run", "--cores", 2, *targets, cwd=directory)
            assert exit_code == 0, output
        return directory / "results"

    def _assert_no_row_was_recomputed(self):
        """Features or RDMs that were extracted twice would be stored twice, with equal values."""
        for kind in ("features", "rdms"):
            for shard in self.directory.glob(f"cache/arrays/{kind}/*/*.zarr"):
                mtime = (shard / "zarr.json").stat().st_mtime_ns
                if self.shard_mtimes.setdefault(shard, None) is not None:
                    assert self.shard_mtimes[shard] == mtime
                    continue
                self.shard_mtimes[shard] = mtime
                group = zarr.open_group(shard, mode="r")
                for row_id, row in zip(group.attrs["ids"], group[kind][:], strict=True):
                    assert (row_id, row.tobytes()) not in self.stored_rows, shard
                    self.stored_rows.add((row_id, row.tobytes()))


def test_random_sequence_never_leaves_stale_result(project, tmp_path):
    rng = random.Random(SEED)
    machine = ProjectStateMachine(project, tmp_path / "references", rng)
    # Each round takes every action, so that a short sequence covers them all.
    actions = [
        *[machine.edit_input] * 4,
        machine.revert_edit,
        machine.build_everything,
        *[machine.build_one_target] * 2,
        machine.force_rule,
        machine.start_dry_run,
        machine.delete_snakemake_directory,
        machine.delete_result,
        machine.delete_intermediate_files,
        machine.kill_run,
    ]
    steps = []
    while len(steps) < STEP_COUNT:
        steps += rng.sample(actions, len(actions))
    steps = [machine.build_everything, *steps[:STEP_COUNT], machine.build_everything]
    for number, step in enumerate(steps):
        print(f"step {number}: {step.__name__}", end=" ", flush=True)
        print(step() or "", flush=True)
    assert machine.stored_rows
    assert "Nothing to be done" in run_command("run", cwd=project)[1]
