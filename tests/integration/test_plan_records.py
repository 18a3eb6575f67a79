"""A log is joined to the images that were presented, whatever is deleted, changed or moved."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cortexfit
from cortexfit import InputError
from cortexfit.config.loader import load_config
from helpers.configs import create_fit_config, write_config
from helpers.images import write_images
from helpers.plans import read_conditions, record_plan
from helpers.results import read_directory

PLAN = {"pool": "photos", "images": 14, "test_images": 2, "rig": {"size": 32}}
CONFIG = {"images": {"photos": "photos"}, "plans": {"day1": PLAN}}
DAY1_DIRECTORY = Path("results/plans/day1")
SUMMARY = "fits/lab/summary.csv"
VERSION_1_PLAN = Path(__file__).parents[1] / "regression/stored/version1/day1"


def write_plans(config):
    return cortexfit.run(config, [f"plans/{name}/conditions.csv" for name in config["plans"]])


@pytest.fixture(scope="module")
def planned_project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("planned")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        write_images(directory / "photos", 30)
        write_plans(CONFIG)
    return directory


@pytest.fixture
def expected_files(project, planned_project):
    """The files of day1, in a copy of the project that wrote it. The pool has since grown."""
    shutil.copytree(planned_project, project, dirs_exist_ok=True)
    write_images(project / "photos", 60)
    return read_directory(DAY1_DIRECTORY)


@pytest.mark.parametrize("deleted", [["results"], ["results/plans"], ["results", "cache"]])
def test_deleted_plan_is_restored(expected_files, deleted):
    for directory in deleted:
        shutil.rmtree(directory)

    write_plans(CONFIG | {"seed": 1})

    assert read_directory(DAY1_DIRECTORY) == expected_files


@pytest.mark.usefixtures("expected_files")
def test_fit_of_filled_log_is_reproduced_after_results_and_cache_are_deleted(project):
    config = CONFIG | create_fit_config(sessions=[record_plan(DAY1_DIRECTORY)], folds=2)
    config["plans"] = {"day1": PLAN, "day2": PLAN | {"fit": "lab"}}
    config_file = write_config(project, config)
    results = cortexfit.run(config_file, [SUMMARY, "plans/day2/conditions.csv"])
    expected_summary = (results / SUMMARY).read_text()
    expected_day2 = read_directory(results / "plans/day2")
    shutil.rmtree("results")
    shutil.rmtree("cache")
    write_images(project / "photos", 90)

    cortexfit.run(config_file, [SUMMARY, "plans/day2/conditions.csv"])

    assert (results / SUMMARY).read_text() == expected_summary
    assert read_directory(results / "plans/day2") == expected_day2


@pytest.mark.usefixtures("expected_files")
def test_log_is_refused_for_plan_redrawn_without_any_record():
    session = record_plan(DAY1_DIRECTORY) | {"responses": "recorded.csv"}
    shutil.copyfile(DAY1_DIRECTORY / "log.csv", "recorded.csv")
    for path in Path().iterdir():
        if path.is_dir() and path.name != "photos":
            shutil.rmtree(path)
    write_plans(CONFIG)

    with pytest.raises(InputError, match="names images that are not in"):
        cortexfit.run(create_fit_config(sessions=[session]), [SUMMARY])


def test_renamed_plan_is_restored_and_its_images_are_not_reused(expected_files):
    renamed_directory = DAY1_DIRECTORY.rename("results/plans/monday")
    write_plans(CONFIG | {"plans": {"monday": PLAN}})
    shutil.rmtree("results")

    write_plans(CONFIG | {"plans": {"monday": PLAN, "tuesday": PLAN}})

    assert read_directory(renamed_directory) == expected_files
    monday = read_conditions(renamed_directory)
    tuesday = read_conditions(Path("results/plans/tuesday"))
    assert np.intersect1d(monday.source, tuesday.source).tolist() == sorted(monday.source[:2])


@pytest.mark.usefixtures("expected_files")
def test_withdrawn_plan_is_redrawn_and_the_new_one_is_restored():
    shutil.rmtree(DAY1_DIRECTORY)
    Path("results/plans/.written/day1.json").unlink()
    config = CONFIG | {"plans": {"day1": PLAN | {"images": 11}}}
    write_plans(config)
    shutil.rmtree("results")

    write_plans(config)

    assert len(pd.read_csv(DAY1_DIRECTORY / "conditions.csv")) == 11


@pytest.mark.usefixtures("expected_files")
def test_log_of_psychopy_script_is_restored():
    log_file = DAY1_DIRECTORY / "psychopy_log.csv"
    log_file.write_text("trial,image,onset,aborted\n")
    load_config(CONFIG)
    shutil.rmtree("results")

    load_config(CONFIG)

    assert log_file.read_text() == "trial,image,onset,aborted\n"


def test_version_1_plan_in_nested_results_directory_is_restored(project):
    write_images(project / "photos", 24)
    plan_directory = Path("results/monkey_a/plans/day1")
    shutil.copytree(VERSION_1_PLAN, plan_directory)
    plan = {"pool": "photos", "images": 10, "rig": {"size": 32}}
    config = CONFIG | {"results": "results/monkey_a", "plans": {"day1": plan}}
    write_plans(config)
    shutil.rmtree("results")

    write_plans(config)

    assert read_directory(plan_directory) == read_directory(VERSION_1_PLAN)
