"""Simulated recordings of a plan's stimuli."""

from functools import partial

import numpy as np
import pandas as pd
from PIL import Image

from cortexfit.config.plan import Plan
from cortexfit.studies.plan.export import Stimulus, export_plan
from helpers.images import create_image
from helpers.recordings import compute_rates


def read_conditions(plan_directory):
    return pd.read_csv(plan_directory / "conditions.csv")


def create_session_config(plan_directory):
    """Return the entry of a fit's `sessions` that reads a plan's stimuli and log."""
    return {
        "session": plan_directory.name,
        "images": str(plan_directory),
        "responses": str(plan_directory / "log.csv"),
    }


def export_random_plan(directory, image_count=12, **rig):
    """Write a plan of distinct images with 2 repeats, without running the workflow."""
    plan = Plan(pool="photos", images=image_count, repeats=2, rig=rig)
    renderers = [partial(create_image, seed, plan.rig.image_size) for seed in range(image_count)]
    stimuli = [
        Stimulus(f"{index}.png", str(index), "", "normal", "new", render)
        for index, render in enumerate(renderers)
    ]
    header = {"name": directory.name, "number": 1, "settings": {"rig": rig}}
    export_plan(directory, plan, stimuli, header, np.random.default_rng(0))
    return directory


def record_plan(plan_directory, aborted_images=()):
    """Write the counts of the neurons a, b and c into a plan's log. Returns the session config."""
    log_file = plan_directory / "log.csv"
    log = pd.read_csv(log_file)
    images = np.stack([np.asarray(Image.open(plan_directory / name)) for name in log.image])
    log[["a", "b", "c"]] = np.random.default_rng(2).poisson(compute_rates(images)[:, :3])
    log["aborted"] = log.image.isin(aborted_images)
    log.to_csv(log_file, index=False)
    return create_session_config(plan_directory)
