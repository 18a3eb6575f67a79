"""A result follows every input that it depends on, and nothing else is recomputed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import cortexfit
from cortexfit import bundle
from helpers.commands import run_command
from helpers.configs import TINY_NETWORK, create_fit_config, write_config
from helpers.recordings import write_session

SUMMARY = "results/fits/lab/summary.csv"
NOTHING_TO_DO = "Nothing to be done"


def run_workflow(*arguments, **options):
    exit_code, output = run_command("run", "--cores", 2, *arguments, **options)
    assert exit_code == 0, output
    return output


def list_executed_rules(output):
    lines = [line for line in output.splitlines() if line.startswith(("rule ", "localrule "))]
    return {line.split()[1].rstrip(":") for line in lines}


@pytest.fixture
def counts(project):
    write_config(project, create_fit_config("monday", folds=2))
    return write_session(project / "monday", count=30)


def test_command_line_results_follow_data_and_settings(project, counts):
    run_workflow(SUMMARY)
    os.utime("monday.npy")
    run_workflow("--dry-run", "--config", "seed=1")
    assert NOTHING_TO_DO in run_workflow(SUMMARY)

    np.save("monday.npy", counts[:2])
    config = create_fit_config("monday", folds=2)
    config["fits"]["lab"]["sessions"][0]["exclude"] = "1-5"
    write_config(project, config)
    run_workflow(SUMMARY)
    assert pd.read_csv(SUMMARY)[["neurons", "images"]].values.tolist() == [[2, 25]]


def test_change_upstream_of_deleted_intermediate_file_is_noticed(counts):
    run_workflow(SUMMARY)
    np.save("monday.npy", counts[:2])
    assert run_command("check")[0] == 0
    shutil.rmtree("cache")
    run_workflow(SUMMARY)
    assert pd.read_csv(SUMMARY).neurons.tolist() == [2]


def test_results_written_from_another_working_directory_are_replaced(project, counts):
    config = create_fit_config("monday", folds=2) | {"results": "results", "cache": "cache"}
    write_config(project, config)
    run_workflow(SUMMARY)
    expected = Path(SUMMARY).read_bytes()
    (project / "notebooks").mkdir()
    other_config = write_config(project, config | {"seed": 1}, "other.yaml")
    run_workflow(project / SUMMARY, "--configfile", other_config, cwd=project / "notebooks")
    assert Path(SUMMARY).read_bytes() != expected
    run_workflow(SUMMARY)
    assert Path(SUMMARY).read_bytes() == expected


def test_projects_sharing_a_cache_and_a_study_name_stay_separate(project, counts):
    np.save("other.npy", counts[:2])
    other_config = create_fit_config("monday", folds=2) | {"results": "other"}
    other_config["fits"]["lab"]["sessions"][0]["responses"] = "other.npy"
    run_workflow(SUMMARY)
    shards = set(project.glob("cache/arrays/features/*/*.zarr"))
    cortexfit.run(other_config, ["fits/lab/summary.csv"])
    assert pd.read_csv("other/fits/lab/summary.csv").neurons.tolist() == [2]
    assert set(project.glob("cache/arrays/features/*/*.zarr")) == shards
    assert NOTHING_TO_DO in run_workflow(SUMMARY)


def test_moved_project_is_still_up_to_date(project, counts, monkeypatch):
    run_workflow(SUMMARY)
    moved_project = project.rename(project.with_name("moved"))
    monkeypatch.chdir(moved_project)
    assert NOTHING_TO_DO in run_workflow(SUMMARY)


def test_editing_plot_function_redraws_figure_and_retrains_nothing(project, counts, tmp_path):
    checkout = tmp_path / "checkout"
    ignore = shutil.ignore_patterns("__pycache__", "_bundle")
    shutil.copytree(Path(cortexfit.__file__).parent, checkout / "src/cortexfit", ignore=ignore)
    for name in ("workflow", "profiles"):
        shutil.copytree(bundle.ROOT / name, checkout / name)
    shutil.copy(bundle.SNAKEFILE, checkout)
    figure = Path("results/fits/lab/learning.png")
    run_workflow(figure, SUMMARY, PYTHONPATH=str(checkout / "src"))
    old_figure = figure.read_bytes()

    plots = checkout / "src/cortexfit/studies/fit/plots.py"
    plots.write_text(plots.read_text().replace("training images", "images for training"))
    output = run_workflow(figure, SUMMARY, PYTHONPATH=str(checkout / "src"))
    assert list_executed_rules(output) == {"draw_learning"}
    assert figure.read_bytes() != old_figure

    figure.write_bytes(old_figure)
    output = run_workflow(figure, "--force", PYTHONPATH=str(checkout / "src"))
    assert list_executed_rules(output) == {"draw_learning"}
    assert figure.read_bytes() != old_figure


def test_adding_and_removing_a_readout_leaves_other_models_and_user_files(project, counts):
    models = project / "results/fits/lab/models"
    run_workflow("results/fits/lab/models/ridge/")
    ridge_mtime = (models / "ridge/model.json").stat().st_mtime_ns
    readouts = ["ridge", {"type": "ridge", "name": "second"}]
    write_config(project, create_fit_config("monday", folds=2, readouts=readouts))
    run_workflow("results/fits/lab/models/ridge", "results/fits/lab/models/second")
    assert (models / "ridge/model.json").stat().st_mtime_ns == ridge_mtime

    for name in ("ridge", "second"):
        (models / name / "notes.txt").write_text("mine")
    shutil.copytree(models / "second", models / "backup")
    write_config(project, create_fit_config("monday", folds=2))
    run_workflow("--forcerun", "fit_model")
    assert (models / "ridge/model.json").stat().st_mtime_ns > ridge_mtime
    assert (models / "ridge/notes.txt").read_text() == "mine"
    assert [file.name for file in (models / "second").iterdir()] == ["notes.txt"]
    assert (models / "backup/model.json").exists()
    assert NOTHING_TO_DO in run_workflow()


NETWORK_SOURCE = """
import h5py
import safetensors.torch
import torch
from torch import nn

from lab.layers import STRIDE


def build():
    with open("builds.log", "a+") as log:
        log.write("built")
    convolution = nn.Conv2d(3, 4, 3, STRIDE)
    convolution.weight.data = safetensors.torch.load_file("first.safetensors")["weight"]
    with h5py.File("bias.h5") as file:
        convolution.bias.data = torch.tensor(file["bias"][:])
    return nn.Sequential(convolution)
"""


def test_network_follows_imported_module_and_loaded_weights(project, counts):
    def write_weights(seed):
        weight = np.random.default_rng(seed).normal(size=(4, 3, 3, 3)).astype(np.float32)
        safetensors.numpy.save_file({"weight": weight}, "first.safetensors")

    def write_bias(value):
        with h5py.File("bias.h5", "w") as file:
            file["bias"] = np.full(4, value, np.float32)

    def compute_summary():
        run_workflow(SUMMARY)
        return Path(SUMMARY).read_text()

    write_weights(0)
    write_bias(0)
    layers = project / "lab/layers.py"
    layers.parent.mkdir()
    layers.write_text("STRIDE = 2\n")
    (project / "network.py").write_text(NETWORK_SOURCE)
    backbone = {"network": "network:build", "layer": "0"}
    write_config(project, create_fit_config("monday", folds=2, backbone=backbone))
    first_summary = compute_summary()
    assert NOTHING_TO_DO in run_workflow(SUMMARY)

    write_weights(1)
    second_summary = compute_summary()
    assert second_summary != first_summary

    write_bias(-1)
    assert "extract_session" in list_executed_rules(run_workflow("--dry-run", SUMMARY))
    write_bias(0)

    # Python's bytecode cache would hide this edit, which keeps the size and the mtime.
    subprocess.run(
        [sys.executable, "-c", "import py_compile as p; p.compile('lab/layers.py')"], check=True
    )
    status = layers.stat()
    layers.write_text("STRIDE = 4\n")
    os.utime(layers, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert compute_summary() not in (first_summary, second_summary)


def test_file_that_changes_during_its_job_is_refused(project, counts):
    source = Path(TINY_NETWORK.removesuffix(":build")).read_text()
    source += "\nimport os\nos.system('echo >> editing_network.py')\n"
    (project / "editing_network.py").write_text(source)
    backbone = {"network": "editing_network:build", "layer": "second"}
    with pytest.raises(cortexfit.InputError, match=r"editing_network\.py changed during the run"):
        cortexfit.run(create_fit_config("monday", backbone=backbone), ["fits/lab/summary.csv"])
    assert not list(project.glob("cache/networks/*/network.json"))
