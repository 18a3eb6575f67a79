"""The documentation's walk-throughs, run as written except for a smaller network."""

import re
import runpy
import shlex

import numpy as np
import pandas as pd
import pytest
import scipy.io
import yaml

from cortexfit.config import fit, plan, search
from cortexfit.config.patterns import UNUSED_KEYS, PatternFile
from helpers.commands import run_command
from helpers.configs import write_config
from helpers.docs import DOCS_DIRECTORY, read_code_blocks
from helpers.images import write_images
from helpers.plans import record_plan
from helpers.recordings import write_session

FIT_OVERRIDES = {
    "backbone": {"network": "edges", "layer": "pixels", "grid": 2},
    "image_size": 32,
    "folds": 2,
}


def run_walkthrough(project, config, commands):
    """Write `config` as config.yaml, and run each line of `commands`."""
    for fit_config in config.get("fits", {}).values():
        fit_config |= FIT_OVERRIDES
    write_config(project, config)
    for program, *arguments in map(shlex.split, commands.splitlines()):
        assert program == "cortexfit"
        exit_code, output = run_command(*arguments)
        assert exit_code == 0, output


def assert_documented_files_exist(page, directory):
    """Check the file names in the table of the page's first section. Capitals are wildcards."""
    section = (DOCS_DIRECTORY / page).read_text().split("\n## ")[1]
    first_column = " ".join(re.findall(r"^\| (`.*?) \|", section, re.M))
    names = [name for name in re.findall("`(.*?)`", first_column) if "CELL" not in name]
    assert names
    for name in names:
        assert any(directory.glob(re.sub("[A-Z]+", "*", name).rstrip("/"))), name


def test_search_walkthrough_writes_documented_files(project):
    write_images(project / "data/stimuli", 10)
    scipy.io.savemat("data/rdms.mat", {"EVC_RDMs": np.random.default_rng(0).random((3, 45))})
    config = yaml.safe_load(read_code_blocks("how_to/search.md", "yaml")[0])
    config["searches"]["mine"]["networks"] = [{"network": "edges", "image_size": 40}]
    config["searches"]["mine"]["repeats"] = 1

    run_walkthrough(project, config, read_code_blocks("how_to/search.md", "sh")[0])

    assert_documented_files_exist("how_to/search.md", project / "results/searches/mine")


def test_fit_walkthrough_writes_documented_files(project):
    write_session(project / "data/day1", count=24, first_seed=100)
    write_session(project / "data/day2", count=24, first_seed=200)
    config = yaml.safe_load(read_code_blocks("how_to/fits.md", "yaml")[0])

    run_walkthrough(project, config, read_code_blocks("how_to/fits.md", "sh")[0])

    assert_documented_files_exist("how_to/fits.md", project / "results/fits/mine")
    assert pd.read_csv("predicted.csv").shape == (24, 9)


def test_plan_walkthrough_writes_documented_files(project):
    write_images(project / "data/photos", 220)
    first_day, second_day = read_code_blocks("how_to/plans.md", "yaml")
    commands = read_code_blocks("how_to/plans.md", "sh")

    run_walkthrough(project, yaml.safe_load(first_day), commands[0])
    record_plan(project / "results/plans/day1")
    run_walkthrough(project, yaml.safe_load(first_day + second_day), commands[1])

    assert_documented_files_exist("how_to/plans.md", project / "results/plans/day2")


def test_plugin_example_darkens_stimuli(project):
    [source] = read_code_blocks("how_to/plugins.md", "python")
    (project / "lab.py").write_text(source)
    [config] = read_code_blocks("how_to/plugins.md", "yaml")

    run_walkthrough(project, yaml.safe_load(config), "cortexfit run")

    conditions = pd.read_csv("results/plans/dark/conditions.csv").query("role == 'new'")
    assert 0 < conditions.luminance.max() < 0.25**2.2


def test_generated_pages_are_up_to_date():
    generator = runpy.run_path(str(DOCS_DIRECTORY / "generate_reference.py"))
    for name, expected in generator["render_pages"]().items():
        assert (DOCS_DIRECTORY / "reference" / name).read_text() == expected, "run `make docs`"


@pytest.mark.parametrize(
    ("model", "page"),
    [
        (fit.Session, "reference/responses.md"),
        (search.RdmFile, "reference/rdms.md"),
        (plan.Rig, "how_to/plans.md"),
    ],
)
def test_page_names_every_key(model, page):
    text = (DOCS_DIRECTORY / page).read_text()
    assert {key for key in model.model_fields if f"`{key}`" not in text} == set()


def test_pattern_reference_names_every_key():
    text = (DOCS_DIRECTORY / "reference/patterns.md").read_text()
    keys = PatternFile.model_fields.keys() - set(UNUSED_KEYS)
    assert {key for key in keys if f"`{key}`" not in text} == set()
