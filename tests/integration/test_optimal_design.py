"""The selector `optimal` in plans and simulations, and the compact V4 model as neurons."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cortexfit
from cortexfit.config.plan import Plan
from helpers.configs import TINY_NETWORK, create_fit_config, create_simulation_config
from helpers.images import create_image
from helpers.plans import read_conditions, record_plan
from helpers.results import compute_table

CORNERS = {"top_right": np.s_[:12, 20:], "bottom_left": np.s_[20:, :12]}
BACKBONE = {"network": TINY_NETWORK, "layer": "second"}
CURVES = "simulations/tiny/curves.csv"


def write_corner_images(directory, count):
    """Write `count` images for each of CORNERS, which have high contrast only there."""
    directory.mkdir()
    for group, (name, corner) in enumerate(CORNERS.items()):
        for index in range(count):
            image = create_image(group * count + index)
            faint_image = image // 8 + 112
            faint_image[corner] = cortexfit.gaudy(image)[corner]
            Image.fromarray(faint_image).save(directory / f"{name}-{index}.png")


def write_plan(config, name):
    return cortexfit.run(config, [f"plans/{name}/conditions.csv"]) / "plans" / name


@pytest.mark.parametrize(("corner", "field"), [("top_right", [5, 0]), ("bottom_left", [1, -4])])
def test_first_plan_selects_by_rig_receptive_field(project, corner, field):
    write_corner_images(project / "photos", 30)
    rig = {"degrees": 6, "pixels_per_degree": 6, "position": [3, -2]}
    plan = {"pool": "photos", "images": 8, "test_images": 0, "strategy": "optimal"}
    plan |= {"backbone": BACKBONE, "rig": rig | {"receptive_field": [*field, 0.6]}}

    directory = write_plan({"images": {"photos": "photos"}, "plans": {"day1": plan}}, "day1")

    assert read_conditions(directory).source.str.startswith(corner).tolist() == [True] * 8


@pytest.mark.usefixtures("photos")
def test_later_plan_shows_each_source_in_one_version():
    plan = {"pool": "photos", "images": 40, "test_images": 12, "rig": {"size": 32}}
    config = {"images": {"photos": "photos"}, "plans": {"day1": plan}}
    first_directory = write_plan(config, "day1")
    config |= create_fit_config(sessions=[record_plan(first_directory)], readouts=["factorised"])
    strategy = {"select": "optimal", "pool": ["normal", "flip"]}
    config["plans"]["day2"] = plan | {"fit": "lab", "strategy": strategy}

    directory = write_plan(config, "day2")

    new_rows = read_conditions(directory).query("role == 'new'")
    assert set(new_rows["transform"]) == {"normal", "flip"}
    assert len(set(new_rows.source) - set(read_conditions(first_directory).source)) == 28
    row = new_rows[new_rows["transform"] == "flip"].iloc[0]
    expected = np.asarray(Image.open(Path("photos", row.source)))[:, ::-1]
    assert np.array_equal(np.asarray(Image.open(directory / row.image)), expected)


@pytest.mark.usefixtures("photos")
def test_compact_neurons_are_learned_better_with_more_repeats(shared):
    neurons = {
        "compact_v4": "190923",
        "checkpoint": str(shared / "v4/shared_compact_model_200filters.keras"),
        "dataset_folder": str(shared / "v4"),
    }
    config = create_simulation_config(
        neurons=neurons, readouts=["ridge"], strategies=["normal", "optimal"], runs=1
    )
    tables = []
    for repeats in (1, 50):
        config["simulations"]["tiny"]["noise"] = {"kind": "recorded", "repeats": repeats}
        tables.append(compute_table(config, CURVES).set_index(["strategy", "session"]).r2)

    assert (tables[1] > tables[0]).all()
    # Unlike the other selectors, it chooses the first session too.
    assert tables[0]["optimal", 1] != tables[0]["normal", 1]


def test_default_strategy_selects_only_with_fit():
    plan = {"pool": "photos", "images": 10}
    assert Plan(**plan).strategy.selector == "random"
    assert Plan(**plan, fit="lab").strategy.selector == "optimal"
    assert Plan(**plan, fit="lab", strategy="normal").strategy.selector == "random"
