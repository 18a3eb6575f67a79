"""Stimulus plans, through the workflow."""

import json
import re
import shutil
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cortexfit
from cortexfit import InputError
from cortexfit.images.identity import compute_thumbnail, has_near_duplicate
from helpers.commands import run_command
from helpers.configs import create_fit_config, write_config
from helpers.images import create_image, write_images
from helpers.plans import create_session_config, read_conditions, record_plan
from helpers.results import compute_table, read_directory

PLAN = {"pool": "photos", "images": 30, "test_images": 12, "repeats": 2, "rig": {"size": 32}}
PLANS_DIRECTORY = Path("results/plans")


def write_plan(name, plan, **other_studies):
    """Run the workflow for one plan, and return the plan's directory."""
    config = {"images": {"photos": "photos"}, "plans": {name: plan}, **other_studies}
    cortexfit.run(config, [f"plans/{name}/conditions.csv"])
    return PLANS_DIRECTORY / name


def get_sources(conditions, role):
    return conditions.source[conditions.role == role]


def test_five_days_of_planning_recording_and_fitting_improve_score(project):
    write_images(project / "photos", 220)
    (project / "rig").mkdir()
    rig = {
        "degrees": 2,
        "pixels_per_degree": 16,
        "position": [3, -2],
        "aperture": "soft",
        "blank_fraction": 0.1,
        "images_per_fixation": 3,
    }
    plan = PLAN | {"images": 50, "test_images": 25, "rig": rig}
    summary = "fits/lab/summary.csv"
    config = {"images": {"photos": "photos"}, "plans": {"day1": plan}}
    cortexfit.run(config, ["plans/day1/conditions.csv"])
    sessions = []
    daily_conditions = []
    scores = []
    for day in range(1, 6):
        directory = Path(shutil.move(PLANS_DIRECTORY / f"day{day}", "rig"))
        conditions = read_conditions(directory)
        daily_conditions.append(conditions)
        aborted_images = conditions.image[conditions.role == "new"][-2:] if day == 2 else ()
        sessions.append(record_plan(directory, aborted_images))
        config |= create_fit_config(sessions=sessions, neurons="same")
        targets = [summary]
        if day < 5:
            config["plans"][f"day{day + 1}"] = plan | {"fit": "lab", "strategy": "lcmd"}
            targets.append(f"plans/day{day + 1}/conditions.csv")
        with pytest.warns(UserWarning, match="has since left"):
            results = cortexfit.run(write_config(project, config), targets)
        scores.append(pd.read_csv(results / summary).iloc[0])

    assert {score.images for score in scores} == {25}
    assert scores[-1].r2 > scores[0].r2 + 0.1
    test_sources = set(get_sources(daily_conditions[0], "test"))
    for conditions in daily_conditions:
        assert set(get_sources(conditions, "test")) == test_sources
    all_conditions = pd.concat(daily_conditions)
    assert get_sources(all_conditions, "new").is_unique
    assert test_sources.isdisjoint(get_sources(all_conditions, "new"))
    aborted_rows = daily_conditions[1].query("role == 'new'")[-2:]
    requeued_rows = all_conditions.query("role == 'requeued'")
    assert requeued_rows.source.tolist() == aborted_rows.source.tolist()
    for aborted, requeued in zip(aborted_rows.image, requeued_rows.image, strict=True):
        assert Path("rig/day2", aborted).read_bytes() == Path("rig/day3", requeued).read_bytes()

    exit_code, output = run_command("check", "config.yaml")
    assert exit_code == 0, output
    assert "50 distinct images of 51" in output  # The blank is not fitted.
    assert output.count("2 degrees wide, centred at (3, -2) degrees") == 5


def test_test_images_and_their_near_duplicates_are_excluded_from_training(project):
    write_images(project / "photos", 40)
    for seed in range(40):
        Image.fromarray(cortexfit.gaudy(create_image(seed))).save(f"photos/gaudy_{seed + 1}.png")
    directory = write_plan("day", PLAN)
    conditions = read_conditions(directory)
    image_numbers = conditions.source.str.extract(r"(\d+)")[0].groupby(conditions.role).agg(set)
    assert image_numbers["test"].isdisjoint(image_numbers["new"])

    session = record_plan(directory)
    log = pd.read_csv(directory / "log.csv")
    log.loc[log.image.str.contains("heldout"), "a"] *= 5
    log.to_csv("scaled.csv", index=False)
    config = create_fit_config(sessions=[session])
    scaled_session = session | {"responses": "scaled.csv"}
    config["fits"]["scaled"] = config["fits"]["lab"] | {"sessions": [scaled_session]}
    results = cortexfit.run(config, ["fits/lab/models/ridge", "fits/scaled/models/ridge"])

    expected = (results / "fits/lab/models/ridge/readout.safetensors").read_bytes()
    assert (results / "fits/scaled/models/ridge/readout.safetensors").read_bytes() == expected


def test_export_matches_rig_settings_and_escapes_file_names(project):
    names = ["a, b.png", "café.png", "[x] (1).png", "=SUM(A1).png", "-2.png", "plain.png"]
    (project / "photos").mkdir()
    for seed, name in enumerate(names):
        Image.fromarray(create_image(seed)).save(project / "photos" / name)
    plan = {
        "pool": "photos",
        "trials": 15,
        "repeats": 2,
        "test_images": 2,
        "test_repeats": 3,
        "strategy": {"name": "gaudy", "share": 1},
        "rig": {"degrees": 2, "pixels_per_degree": 30, "aperture": "circle", "background": 77},
    }

    directory = write_plan("1.a", plan)

    conditions = read_conditions(directory)
    trials = pd.read_csv(directory / "trials.csv")
    assert sorted(Path(source).name for source in conditions.source) == sorted(names)
    assert not conditions.source.str.match(r"[=+@'-]").any()
    assert all(re.fullmatch(r"[A-Za-z]\w*", column) for column in [*conditions, *trials])
    assert trials.image.value_counts()[conditions.image].tolist() == [3, 3, 2, 2, 2, 2]

    image = np.asarray(Image.open(directory / conditions.image.iloc[-1]))
    assert image.shape == (60, 60, 3)
    assert image[0, 0].tolist() == [77, 77, 77]
    assert set(image[10:50, 10:50].flat) == {0, 255}

    header, *lines = (directory / "stimuli/monkeylogic.txt").read_text().splitlines()
    assert header == "Condition\tFrequency\tBlock\tTiming File\tTaskObject#1\tTaskObject#2"
    for number, (line, image_name) in enumerate(zip(lines, trials.image, strict=True), start=1):
        match = re.fullmatch(rf"{number}\t1\t1\tfixate\tfix\(0,0\)\tpic\(([a-z]\w+),0,0\)", line)
        assert f"stimuli/{match[1]}.png" == image_name

    digests = json.loads((directory / "manifest.json").read_text())["sha256"]
    assert set(conditions.image) < set(digests)
    for name, digest in digests.items():
        assert sha256((directory / name).read_bytes()).hexdigest() == digest


@pytest.mark.usefixtures("photos")
def test_written_plan_is_never_modified_or_deleted(project):
    config = {"images": {"photos": "photos"}, "plans": {"one": PLAN, "two": PLAN}}
    write_config(project, config)
    exit_code, output = run_command("run", "-c1")
    assert exit_code == 0, output
    assert "Nothing to be done" in run_command("run", "-c1")[1]
    first_sources = get_sources(read_conditions(PLANS_DIRECTORY / "one"), "new")
    second_sources = get_sources(read_conditions(PLANS_DIRECTORY / "two"), "new")
    assert set(first_sources).isdisjoint(second_sources)
    record_plan(PLANS_DIRECTORY / "one")
    expected_files = read_directory(PLANS_DIRECTORY)

    config["plans"]["one"] = PLAN | {"images": 31}
    write_config(project, config | {"seed": 1})
    shutil.rmtree("cache")  # A plan must also survive the loss of the cache.
    target = PLANS_DIRECTORY / "one/conditions.csv"
    exit_code, output = run_command("run", "-c1", target)
    assert exit_code == 0, output
    assert "Give a new plan a new name" in output
    for arguments in ([target, "--forceall"], ["--delete-all-output"]):
        exit_code, output = run_command("run", "-c1", *arguments)
        assert exit_code == 0, output

    assert read_directory(PLANS_DIRECTORY) == expected_files


def test_exhausted_pool_and_empty_log_are_rejected(project):
    write_images(project / "photos", 40)
    session = create_session_config(write_plan("one", PLAN))
    with pytest.raises(InputError, match="18 more images, but 10 have not been shown"):
        write_plan("two", PLAN)
    with pytest.raises(InputError, match="no responses yet"):
        compute_table(create_fit_config(sessions=[session]), "fits/lab/neurons.csv")


@pytest.mark.usefixtures("photos")
def test_synthesis_strategy_exports_synthesised_images():
    session = record_plan(write_plan("one", PLAN))
    strategy = {"select": {"name": "synthesis", "steps": 2}, "generator": {"steps": 5, "width": 16}}
    ensemble = {"type": "factorised", "options": {"members": 2, "width": 4, "steps": 10}}
    fit_config = create_fit_config(sessions=[session], readouts=[ensemble])

    directory = write_plan("two", PLAN | {"fit": "lab", "strategy": strategy}, **fit_config)

    assert read_conditions(directory)["transform"].value_counts()["synthesised normal"] == 9


def test_later_plan_excludes_resized_copies_of_images_shown_behind_aperture(project):
    write_images(project / "photos", 30, size=64)
    directory = write_plan("one", PLAN | {"rig": {"size": 64, "aperture": "circle"}})
    source_thumbnails = [compute_thumbnail(create_image(seed, 64)) for seed in range(30)]
    stimulus_thumbnails = [
        compute_thumbnail(np.asarray(Image.open(directory / name)))
        for name in read_conditions(directory).image
    ]
    is_matched = has_near_duplicate(np.stack(source_thumbnails), np.stack(stimulus_thumbnails))
    assert is_matched.mean() > 0.8

    for file in list(write_images(project / "photos", 35, size=64).iterdir()):
        Image.open(file).resize((96, 96)).save(file)
    directory = write_plan("two", PLAN | {"images": 5, "test_images": 0})

    expected_sources = {f"image_{number}.png" for number in range(31, 36)}
    assert set(read_conditions(directory).source) == expected_sources
