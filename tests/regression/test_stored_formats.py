"""Files that a release wrote must open in every later release. Never regenerate stored/."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

import cortexfit
from helpers.images import create_image, write_images
from helpers.plans import read_conditions
from helpers.recordings import write_session
from helpers.results import read_directory

VERSION_1_DIRECTORY = Path(__file__).parent / "stored" / "version1"
PLANS_DIRECTORY = Path("results/plans")


@pytest.fixture
def selector_config(project):
    """The config of the version 1 plan `selected`, in a project with that plan and its inputs."""
    write_images(project / "photos", 24)
    write_session(project / "monday", count=20, first_seed=400)
    shutil.copytree(VERSION_1_DIRECTORY / "selected", PLANS_DIRECTORY / "selected")
    return yaml.safe_load((VERSION_1_DIRECTORY / "selected.yaml").read_text())


def assert_plan_is_unchanged(name):
    assert read_directory(PLANS_DIRECTORY / name) == read_directory(VERSION_1_DIRECTORY / name)


def assert_plans_share_only_test_images(first_name, second_name):
    first = read_conditions(PLANS_DIRECTORY / first_name)
    second = read_conditions(PLANS_DIRECTORY / second_name)
    assert set(first.source) & set(second.source) == set(first.source[first.role == "test"])


@pytest.mark.parametrize("readout", ["ridge", "factorised", "paper_relu", "paper_ensemble"])
def test_version_1_model_reproduces_stored_predictions(readout):
    model = cortexfit.load_model(VERSION_1_DIRECTORY / readout)
    predicted = model.predict([create_image(seed) for seed in range(3)])
    assert_allclose(predicted, np.loadtxt(VERSION_1_DIRECTORY / f"{readout}.txt"), atol=1e-3)


def test_version_1_plan_is_unchanged_and_later_plan_excludes_its_images(project):
    write_images(project / "photos", 24)
    shutil.copytree(VERSION_1_DIRECTORY / "day1", PLANS_DIRECTORY / "day1")
    plan = {"pool": "photos", "images": 10, "rig": {"size": 32}}

    cortexfit.run({"images": {"photos": "photos"}, "plans": {"day1": plan, "day2": plan}})

    assert_plan_is_unchanged("day1")
    assert_plans_share_only_test_images("day1", "day2")


def test_version_1_selector_plan_opens_without_notice_and_later_plan_excludes_its_images(
    selector_config,
):
    plans = selector_config["plans"]
    # A plan of 18 of the 24 images would very probably repeat one, unless it excludes them.
    plans["later"] = plans["selected"] | {"images": 18}

    with warnings.catch_warnings(action="error", category=UserWarning):
        cortexfit.run(selector_config, [f"plans/{name}/conditions.csv" for name in plans])

    assert_plan_is_unchanged("selected")
    assert_plans_share_only_test_images("selected", "later")
    manifest_text = (PLANS_DIRECTORY / "later/manifest.json").read_text()
    manifest = json.loads(manifest_text)
    assert manifest["format_version"] == 2
    strategy = manifest["settings"]["strategy"]
    assert strategy["select"] == {"name": "bait", "options": {"penalty": 2}}
    assert strategy["pool"] == [
        {"name": "normal", "options": {}},
        {"name": "gaudy_smoothed", "options": {"sigma": 1}},
    ]
    assert "cortexfit." not in manifest_text


def test_version_1_selector_plan_gives_notice_when_option_differs(selector_config):
    selector_config["plans"]["selected"]["strategy"]["select"]["penalty"] = 3
    with pytest.warns(UserWarning, match="selected was written with other settings"):
        cortexfit.run(selector_config, ["plans/selected/conditions.csv"])
    assert_plan_is_unchanged("selected")
