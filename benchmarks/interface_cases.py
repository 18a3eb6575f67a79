"""The jobs of interfaces.py. Each function writes its inputs here, and returns its config."""

from pathlib import Path

import numpy as np

NETWORK = {"network": "resnet18.a1_in1k"}
LAYER = NETWORK | {"layer": "layer3.0"}
IMAGE_SIZE = 112


def link_images(photos, count):
    Path("images").mkdir()
    for file in photos[:count]:
        Path("images", file.name).symlink_to(file)
    return {"images": {"photos": "images"}}


def create_features(photos, image_count):
    feature_set = LAYER | {"images": "photos", "image_size": IMAGE_SIZE}
    return link_images(photos, image_count) | {"features": {"features": feature_set}}


def create_search(photos, image_count):
    pair_count = image_count * (image_count - 1) // 2
    np.save("rdms.npy", np.random.default_rng(0).random((6, pair_count)))
    search = {
        "datasets": {"main": {"images": "photos", "targets": {"area": "rdms.npy"}}},
        "networks": [NETWORK],
        "scale": [1],
        "noise": ["none"],
    }
    return link_images(photos, image_count) | {"searches": {"search": search}}


def create_fit(photos, image_count):
    np.save("responses.npy", np.random.default_rng(0).poisson(3, (40, image_count, 4)))
    session = {
        "session": "day",
        "images": "images",
        "responses": "responses.npy",
        "axes": "neurons images repeats",
    }
    fit = {"sessions": [session], "backbone": LAYER, "image_size": IMAGE_SIZE}
    return link_images(photos, image_count) | {"fits": {"fit": fit}}


def create_plan(photos, image_count):
    plan = {"pool": "photos", "images": image_count}
    return link_images(photos, 10 * image_count) | {"plans": {"plan": plan}}


def create_simulation(photos, session_count):
    simulation = {
        "images": "photos",
        "image_size": IMAGE_SIZE,
        "backbone": LAYER,
        "neurons": NETWORK | {"layer": "layer3.1", "calibration_images": 100},
        "readouts": ["paper_relu"],
        "sessions": session_count,
        "images_per_session": 128,
        "runs": 2,
        "test_images": 100,
        "validation_images": 50,
        "learning_rate": "shared",
    }
    config = link_images(photos, 128 * session_count + 200)
    return config | {"simulations": {"simulation": simulation}}
