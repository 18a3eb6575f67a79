"""A plan's PsychoPy files, in PsychoPy itself.

These tests need xvfb-run, and CORTEXFIT_PSYCHOPY_PYTHON set to an interpreter that has PsychoPy.
"""

import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from helpers.configs import create_fit_config
from helpers.plans import export_random_plan
from helpers.results import compute_table

PSYCHOPY_PYTHON = os.environ.get("CORTEXFIT_PSYCHOPY_PYTHON")
pytestmark = pytest.mark.skipif(not PSYCHOPY_PYTHON, reason="CORTEXFIT_PSYCHOPY_PYTHON is not set")

SCREEN_SIZE = 240
TIMEOUT_SECONDS = 300
# The neurons respond to what is on the screen, and fixation breaks at the onset of trial 5.
HARDWARE = """
import numpy as np
from PIL import ImageGrab

NEURONS = ["red", "green", "blue"]
frames = {}
pending_breaks = []

def send_marker(trial_number):
    frame = ImageGrab.grab()
    frame.save(f"frame_{trial_number}.png")
    frames[trial_number] = np.asarray(frame)
    if trial_number == 5:
        pending_breaks.append(trial_number)

def is_fixating():
    return not (pending_breaks and pending_breaks.pop())

def read_responses(trial_number):
    return frames[trial_number][136:168, 152:184].mean(axis=(0, 1))
"""
FIND_NAME_CLASHES = """
from psychopy import data, experiment
_, names = data.importConditions("day1/psychopy.csv", returnFieldNames=True)
namespace = experiment.Experiment().namespace
components = experiment.getAllComponents().values()
defaults = {"trial", "trials"} | {
    component(experiment.Experiment(), "trial").name for component in components
    if component.__name__ != "SettingsComponent"
}
assert "image" in defaults
print([
    name for name in names
    if name in defaults or namespace.exists(name) or namespace.isPossiblyDerivable(name)
])
"""


def run_psychopy(*arguments):
    server_arguments = f"-screen 0 {SCREEN_SIZE}x{SCREEN_SIZE}x24"
    command = ["xvfb-run", "-a", "-s", server_arguments, PSYCHOPY_PYTHON, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)


@pytest.fixture
def plan_directory(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))  # PsychoPy writes its preferences there.
    rig = {"degrees": 2, "pixels_per_degree": 16, "position": [3, -2], "background": 90}
    timing = {"duration": 0.05, "gap": 0.03, "blank_fraction": 0.1, "images_per_fixation": 3}
    return export_random_plan(project / "day1", image_count=36, **rig, **timing)


def test_script_presents_exact_pixels_and_fit_reads_its_log(project, plan_directory):
    (project / "hardware.py").write_text(HARDWARE)
    process = run_psychopy("day1/run_psychopy.py", "--hardware", "hardware.py")
    assert process.returncode == 0, process.stdout + process.stderr

    log_file = plan_directory / "psychopy_log.csv"
    log = pd.read_csv(log_file)
    assert log.image.tolist() == pd.read_csv(plan_directory / "trials.csv").image.tolist()
    assert log.trial[log.aborted == 1].tolist() == [5, 6]
    assert log.trial[log.onset.isna()].tolist() == [6]
    for trial in log.query("aborted == 0").itertuples():
        frame = np.asarray(Image.open(f"frame_{trial.trial}.png"))
        # The centre is 3 x 16 pixels to the right of the screen's, and 2 x 16 below it.
        assert_array_equal(frame[136:168, 152:184], Image.open(plan_directory / trial.image))
        assert (frame[:100] == 90).all()

    session = {"session": "day1", "images": "day1/stimuli", "responses": str(log_file)}
    backbone = {"network": "edges", "layer": "pixels", "grid": 2}
    config = create_fit_config(sessions=[session], backbone=backbone)
    summary = compute_table(config, "fits/lab/summary.csv").iloc[0]
    assert summary.images == 36
    assert summary.r2 > 0.9

    expected_bytes = log_file.read_bytes()
    assert "never overwritten" in run_psychopy("day1/run_psychopy.py").stderr
    assert log_file.read_bytes() == expected_bytes


@pytest.mark.usefixtures("plan_directory")
def test_no_column_has_a_name_that_builder_uses():
    process = run_psychopy("-c", FIND_NAME_CLASHES)
    assert "[]" in process.stdout.splitlines(), process.stdout + process.stderr
