"""Small configs, which run in seconds."""

from pathlib import Path

import yaml

TINY_NETWORK = f"{Path(__file__).with_name('tiny_network.py')}:build"
LINEAR_NETWORK = f"{Path(__file__).with_name('linear_network.py')}:build"


def write_config(directory, config, name="config.yaml"):
    """Write `config` as YAML, and return the file's path."""
    (directory / name).write_text(yaml.safe_dump(config, sort_keys=False))
    return directory / name


def create_simulation_config(**overrides):
    """Return a config with the simulation `tiny`, on the images in photos/."""
    simulation = {
        "images": "photos",
        "image_size": 32,
        "backbone": {"network": TINY_NETWORK, "layer": "second"},
        "neurons": {
            "network": TINY_NETWORK,
            "layer": "third",
            "count": 6,
            "calibration_images": 60,
        },
        "readouts": [{"type": "paper_relu", "options": {"width": 16}}, "ridge"],
        "sessions": 2,
        "images_per_session": 40,
        "test_images": 30,
        "validation_images": 20,
        "runs": 2,
        "learning_rate": "shared",
    }
    return {"images": {"photos": "photos"}, "simulations": {"tiny": simulation | overrides}}


def create_fit_config(*session_names, **overrides):
    """Return a config with the fit `lab`, on sessions that `write_session` wrote."""
    fit = {
        "sessions": [
            {"session": name, "images": name, "responses": f"{name}.npy"} for name in session_names
        ],
        "image_size": 32,
        "backbone": {"network": TINY_NETWORK, "layer": "second"},
        "readouts": ["ridge"],
        "folds": 3,
    }
    return {"fits": {"lab": fit | overrides}}
