"""Most-exciting images and advice in trials, as results of a fit and as stimuli of a plan."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cortexfit
from cortexfit import InputError
from helpers.configs import LINEAR_NETWORK, create_fit_config
from helpers.images import create_image, write_images
from helpers.plans import read_conditions
from helpers.recordings import compute_rates, write_session

BACKBONE = {"network": LINEAR_NETWORK, "layer": "0", "grid": 2}


def compute_natural_maxima():
    return compute_rates(np.stack([create_image(seed) for seed in range(300)])).max(axis=0)


def read_images(files):
    return np.stack([np.asarray(Image.open(file)) for file in files])


def test_fit_writes_exciting_images_and_advice(project):
    write_session(project / "day")
    config = create_fit_config(
        "day", backbone=BACKBONE, exciting_images={"count": 3}, trial_budget=400, target_r2=0.1
    )

    directory = cortexfit.run(config) / "fits/lab"

    table = pd.read_csv(directory / "exciting_images.csv").sort_values("neuron")
    assert table.neuron.tolist() == ["day/1", "day/2", "day/3"]
    with ZipFile(directory / "exciting_images.zip") as archive:
        images = read_images(map(archive.open, table.image))
    assert (compute_rates(images).diagonal() > compute_natural_maxima()[:3]).all()
    assert (table.predicted > table.highest_recorded).all()

    advice = pd.read_csv(directory / "advice.csv").set_index(["question", "repeats"])
    assert advice.new_images["budget"].to_dict() == {1: 400, 2: 200, 4: 100, 5: 80}
    assert advice.r2["budget"].is_monotonic_decreasing
    assert advice.r2["budget"].min() > pd.read_csv(directory / "summary.csv").r2[0]
    assert (advice.trials["target"] == 0).all()
    report = Path("results/report.html").read_text()
    assert "fits/lab/exciting_images.png" in report
    assert "fits/lab/advice.csv" in report


def test_plan_includes_exciting_image_of_named_neuron_within_rig_limits(project):
    write_session(project / "day")
    write_images(project / "photos", 20, first_seed=500)
    exciting_images = {"neurons": ["day/9"], "levels": [40, 200]}
    rig = {"size": 64, "aperture": "circle", "background": 110}
    plan = {"pool": "photos", "images": 10, "test_images": 2, "fit": "lab", "rig": rig}
    config = create_fit_config("day", backbone=BACKBONE) | {"images": {"photos": "photos"}}
    config["plans"] = {"next": plan | {"exciting_images": exciting_images}}
    with pytest.raises(InputError, match="names the neuron 'day/9'"):
        cortexfit.run(config, ["plans/next/conditions.csv"])

    exciting_images["neurons"] = ["day/2"]
    directory = cortexfit.run(config, ["plans/next/conditions.csv"]) / "plans/next"

    conditions = read_conditions(directory)
    assert conditions.role.value_counts().to_dict() == {"new": 7, "test": 2, "exciting": 1}
    row = conditions[conditions.role == "exciting"].iloc[0]
    assert row.source == "day/2"
    images = read_images([directory / row.image])
    assert images[0, 0, 0].tolist() == [110] * 3
    assert 40 <= images.min() <= images.max() <= 200
    # At best, the neuron's colour is at 200 in the part of its quadrant inside the aperture.
    best_level = 110 + np.pi / 4 * (200 - 110)
    assert compute_rates(images)[0, 1] == pytest.approx(10 + (best_level - 128) / 2, rel=0.02)
