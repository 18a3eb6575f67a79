"""Rig settings: the aperture, the rig's files, and the geometry that a fit inherits."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.signal.windows import tukey

from cortexfit.config.loader import load_config
from cortexfit.config.plan import Rig
from cortexfit.images.presentation import apply_aperture
from cortexfit.workflow.project import Project
from helpers.configs import create_fit_config
from helpers.images import write_images
from helpers.plans import export_random_plan, read_conditions

VERSION_1_PLAN = Path(__file__).parents[3] / "regression/stored/version1/day1"
RIG = {
    "degrees": 2,
    "pixels_per_degree": 16,
    "position": [3, -2.5],
    "background": 90,
    "duration": 0.15,
    "gap": 0,
    "blank_fraction": 0.2,
    "images_per_fixation": 4,
}


@pytest.fixture(scope="module")
def plan_directory(tmp_path_factory):
    return export_random_plan(tmp_path_factory.mktemp("plans") / "day1", **RIG)


def test_soft_aperture_has_profile_of_tukey_window():
    rig = Rig(size=101, aperture="soft", edge_fraction=0.4, background=50)
    image = apply_aperture(np.full((101, 101, 3), 250, np.uint8), rig)
    # The odd samples of this window lie at the centres of 101 pixels.
    expected = 50 + 200 * tukey(203, 0.4)[1::2]
    assert_allclose(image[50, :, 0], expected, atol=0.51)
    assert_allclose(image[:, 50, 2], expected, atol=0.51)
    assert (image[:10, :10] == 50).all()


def test_blank_trials_show_background_and_fill_last_fixation(plan_directory):
    blank = read_conditions(plan_directory).iloc[-1]
    is_blank = pd.read_csv(plan_directory / "trials.csv").image == blank.image
    # 24 trials of images need 6 blanks for a fifth, and 2 more to fill 8 fixations.
    assert (blank.role, blank.repeats, is_blank.sum(), len(is_blank)) == ("blank", 8, 8, 32)
    assert (np.asarray(Image.open(plan_directory / blank.image)) == 90).all()


def test_psychopy_and_monkeylogic_files_describe_same_trials(plan_directory):
    images = pd.read_csv(plan_directory / "trials.csv").image
    psychopy = pd.read_csv(plan_directory / "psychopy.csv")
    assert psychopy.image_file.tolist() == images.tolist()
    assert psychopy.fixation_number.tolist() == np.repeat(range(1, 9), 4).tolist()
    settings = psychopy[["x_degrees", "y_degrees", "duration_seconds", "gap_seconds"]]
    assert (settings == [3, -2.5, 0.15, 0]).all(axis=None)

    header, *lines = (plan_directory / "stimuli/monkeylogic.txt").read_text().splitlines()
    objects = [f"TaskObject#{number}" for number in range(1, 6)]
    assert header.split("\t") == [
        "Condition",
        "Info",
        "Frequency",
        "Block",
        "Timing File",
        *objects,
    ]
    info = "'duration_ms',150,'gap_ms',0,'image_count',4"
    for number, line in enumerate(lines, start=1):
        assert line.split("\t")[:6] == [str(number), info, "1", "1", "fixate", "fix(0,0)"]
    stems = re.findall(r"\tpic\((\w+),3,-2\.5\)", "\n".join(lines))
    assert [f"stimuli/{stem}.png" for stem in stems] == images.tolist()


@pytest.mark.parametrize(
    ("settings", "planned", "version_1", "unplanned"),
    [
        ({}, (2, (3, -2.5)), (None, (0, 0)), (None, None)),
        ({"stimulus_degrees": 5}, (5, (3, -2.5)), (5, (0, 0)), (5, None)),
        ({"stimulus_position": [0, 0]}, (2, (0, 0)), (None, (0, 0)), (None, (0, 0))),
    ],
)
def test_fit_inherits_geometry_of_each_sessions_plan(
    project, plan_directory, settings, planned, version_1, unplanned
):
    shutil.copytree(plan_directory, "results/plans/day1")
    image_sets = {
        "in_place": "results/plans/day1/stimuli",
        "zipped": shutil.make_archive("copy", "zip", plan_directory / "stimuli"),
        "version_1": VERSION_1_PLAN,
        "unplanned": write_images(project / "results/plans/day1/other", 3),
    }
    sessions = [
        {"session": name, "images": images, "responses": "results/plans/day1/log.csv"}
        for name, images in image_sets.items()
    ]

    fit = Project(load_config(create_fit_config(sessions=sessions, **settings))).fits["lab"]

    assert list(fit.geometries.values()) == [planned, planned, version_1, unplanned]
