"""What Snakemake's own options show, and the workflow as a module."""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import xarray as xr
import yaml

import cortexfit
from cortexfit import bundle
from cortexfit.workflow.stages import STAGES, Gpu
from helpers.commands import run_command
from helpers.configs import TINY_NETWORK, create_simulation_config, write_config
from helpers.golden import create_golden_project
from helpers.images import create_image, write_images

# Users' copies of the SLURM profile name these rules.
RELEASED_GPU_RULES = """extract_features extract_session compute_rdms tune_rate train_run
train_generator train_classifier probe_simulation predict_held_out fit_model compare_gaudiness
compare_true_gaudy choose_stimuli""".split()  # noqa: SIM905


def run_workflow(*arguments):
    exit_code, output = run_command("run", *arguments)
    assert exit_code == 0, output
    return output


def test_each_stage_has_a_rule_with_a_distinct_description(project):
    descriptions = dict(re.findall(r"^(\w+) \((.+)\)$", run_workflow("--list-rules"), re.MULTILINE))
    assert descriptions.keys() == {*STAGES, "all", "publish_plan"}
    assert len(set(descriptions.values())) == len(descriptions)


def test_slurm_profile_gives_a_gpu_to_every_rule_that_uses_one():
    profile = yaml.safe_load((bundle.ROOT / bundle.SLURM_PROFILE).read_text())
    gpu_rules = {name for name, stage in STAGES.items() if stage.gpu is not Gpu.NEVER}
    assert profile["set-resources"].keys() == gpu_rules
    assert set(RELEASED_GPU_RULES) <= gpu_rules


def test_slurm_profile_submits_no_job_arrays():
    """The SLURM plugin reports a task that finishes before the first of its array as failed."""
    profile = yaml.safe_load((bundle.ROOT / bundle.SLURM_PROFILE).read_text())
    assert not [key for key in profile if "array" in key]


def test_graphs_and_summary_show_names_and_lint_passes(project):
    create_golden_project(project)
    dag = run_workflow("--dag")
    summary = run_workflow("--summary")
    assert "readout: ridge" in dag
    assert "cache/fits/lab/folds/ridge/fold0_100percent.npz" in summary
    assert not re.search(
        "[0-9a-f]{12}", dag[dag.index("digraph") :] + summary[summary.index("output_file") :]
    )

    graph = run_workflow("--rulegraph")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {
        (names[first], names[second]) for first, second in re.findall(r"(\d+) -> (\d+)", graph)
    }
    pipeline = ["index_images", "transform_images", "extract_features", "calibrate_neurons"]
    pipeline += ["train_run", "evaluate_simulation", "draw_gaudy_figure", "write_report"]
    assert set(pairwise(pipeline)) <= edges
    run_workflow("--lint")


@pytest.mark.usefixtures("real_interpreter")
def test_planning_does_not_import_torch(project):
    create_golden_project(project)
    exit_code, output = run_command("run", "--dry-run", PYTHONPROFILEIMPORTTIME="1")
    assert exit_code == 0, output
    modules = set(re.findall(r"\| +([\w.]+)$", output, re.MULTILINE))
    assert "cortexfit.workflow.project" in modules
    assert "torch" not in modules


PRINTING_TRANSFORM = """
import os


def transform(image):
    print("from Python")
    os.system("echo from a child >&2")
    return image
"""


def test_log_holds_what_a_job_prints(project, photos):
    (project / "lab.py").write_text(PRINTING_TRANSFORM)
    write_config(project, create_simulation_config(strategies=[{"transform": "lab:transform"}]))
    output = run_workflow("cache/simulations/tiny/checks/strategies.json")
    log = Path("logs/check_strategies/simulations/tiny.log").read_text()
    for text in ("from Python", "from a child"):
        assert text in log
        assert text in output


@pytest.mark.parametrize("fault", ["image", "key", "weights"])
def test_cause_of_failure_is_printed_once_without_traceback(project, photos, server, fault):
    overrides = {}
    if fault == "image":
        cause = "image_5.png"
        (photos / cause).write_bytes((photos / cause).read_bytes()[:200])
    elif fault == "key":
        cause = "unknown key 'rusn'"
        overrides["rusn"] = 1
    else:
        cause = "Cannot download"
        url = f"{server.url}/missing.pth"
        overrides["backbone"] = {"network": TINY_NETWORK, "layer": "first", "url": url}
    write_config(project, create_simulation_config(**overrides))
    exit_code, output = run_command("run", "--cores", 1)
    assert exit_code != 0
    assert output.count(cause) == 1, output
    assert "Traceback" not in output


def test_init_check_and_layers_commands(project, photos):
    assert run_command("init")[0] == 0
    assert "already exists" in run_command("init")[1]
    assert "data/photos does not exist" in run_command("check")[1]
    exit_code, output = run_command(
        "check", write_config(project, create_simulation_config(), "tiny.yaml")
    )
    assert exit_code == 0, output
    assert "140 distinct" in output
    assert "4 train_run" in output
    assert not (project / "cache/arrays/features").exists()
    assert "20 x 4 x 4" in run_command("layers", TINY_NETWORK, "--image-size", 32)[1]


def test_feature_store_equals_timm_without_importing_cortexfit(project):
    write_images(project / "photos", 5, size=64)
    model = timm.create_model("resnet18").eval()
    torch.save(model.state_dict(), "resnet.pt")
    options = {"checkpoint": "resnet.pt", "image_size": 64}
    feature_set = {"images": "photos", "network": "resnet18", "layer": "layer2.1", **options}
    config = {"images": {"photos": "photos"}, "features": {"mid": feature_set}}
    cortexfit.run(config, ["features/mid.zarr"])
    program = (
        "import sys, numpy, xarray; store = xarray.open_zarr('results/features/mid.zarr');"
        "numpy.save('values.npy', store.features.values); assert 'cortexfit' not in sys.modules"
    )
    subprocess.run([sys.executable, "-W", "error::RuntimeWarning", "-c", program], check=True)

    images = np.stack([create_image(seed, 64) for seed in range(5)])
    normalised = (images / 255 - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
    inputs = torch.tensor(normalised).float().permute(0, 3, 1, 2)
    with torch.no_grad():
        (expected,) = model.forward_intermediates(inputs, [2], intermediates_only=True)
    np.testing.assert_allclose(np.load("values.npy"), expected.permute(0, 2, 3, 1), 2**-10, 1e-5)

    store = xr.open_zarr("results/features/mid.zarr")
    assert store.features.dims == ("image", "y", "x", "channel")
    assert store.image.values.tolist() == [f"image_{number}.png" for number in range(1, 6)]
    assert (store.attrs["network"], store.attrs["layer"]) == ("resnet18", "layer2.1")
    assert re.fullmatch("[0-9a-f]{64}", store.attrs["weights_sha256"])
    for source in ("photos", images):
        features = cortexfit.extract_features(
            source, "resnet18", "layer2.1", device="cpu", **options
        )
        np.testing.assert_array_equal(features, store.features)
        assert features.attrs["weights_sha256"] == store.attrs["weights_sha256"]


MODULE_SNAKEFILE = """
from cortexfit.bundle import SNAKEFILE

configfile: "lab.yaml"

module cortexfit:
    snakefile: str(SNAKEFILE)
    config: config["cortexfit"]

use rule * from cortexfit as cortexfit_*

rule average_features:
    input:
        "results/features/mid.zarr",
    output:
        "mean.npy",
    run:
        import numpy, xarray

        numpy.save(output[0], xarray.open_zarr(input[0]).features.astype(float).mean("image"))
"""


def test_user_rule_of_importing_workflow_follows_feature_store(project):
    (project / "Snakefile").write_text(MODULE_SNAKEFILE)
    options = {"image_size": 32, "grid": 2}
    feature_set = {"images": "photos", "network": TINY_NETWORK, "layer": "second", **options}
    config = {"images": {"photos": "photos"}, "features": {"mid": feature_set}}
    write_config(project, {"cortexfit": config}, "lab.yaml")
    for image_count, flags in ((3, []), (4, ["--force-use-threads"])):
        write_images(project / "photos", image_count)
        subprocess.run([sys.executable, "-m", "snakemake", "-c2", "mean.npy", *flags], check=True)
        features = cortexfit.extract_features("photos", TINY_NETWORK, "second", **options)
        np.testing.assert_allclose(
            np.load("mean.npy"), features.astype(float).mean("image"), atol=1e-3
        )
