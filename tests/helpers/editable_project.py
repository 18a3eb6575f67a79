"""A project with all four kinds of study, whose every input has two versions."""

import os
from io import BytesIO

import numpy as np
import yaml
from PIL import Image

from helpers.images import create_image, write_images
from helpers.recordings import compute_rates

SESSION_SIZE = 24
STIMULUS_COUNT = 10
# The inputs that each study depends on. Each input is in version 0 or 1.
STUDY_INPUTS = {
    "simulations": ("weights_file", "photo", "transform_module", "session_count"),
    "searches": ("weights_file", "rdms", "scales"),
    "fits": ("weights_file", "session_image", "responses", "fold_count"),
    "plans": ("weights_file", "session_image", "responses", "photo"),
}
INPUTS = sorted({name for names in STUDY_INPUTS.values() for name in names})

NETWORK_SOURCE = """
from collections import OrderedDict

import numpy as np
import torch
from torch import nn


def build_network():
    first = nn.Conv2d(3, 4, 3, 2, 1)
    first.weight.data = torch.as_tensor(np.load("first_layer.npy"))
    second = nn.Conv2d(4, 6, 3, 4, 1)
    return nn.Sequential(OrderedDict(first=first, relu=nn.ReLU(), second=second))
"""
TRANSFORM_SOURCE = """
from lab_constants import MASK


def flip_bits(image):
    return image ^ MASK
"""


def build_config(versions):
    network = "lab_network:build_network"
    backbone = {"network": network, "layer": "second"}
    simulation = {
        "images": "photos",
        "image_size": 32,
        "backbone": backbone,
        "neurons": {"network": network, "layer": "first", "count": 3, "calibration_images": 20},
        "readouts": [{"type": "paper_relu", "options": {"width": 4}}],
        "strategies": ["normal", {"transform": "lab_transform:flip_bits"}],
        "sessions": 1 + versions["session_count"],
        "images_per_session": 12,
        "test_images": 10,
        "validation_images": 5,
        "runs": 1,
        "learning_rate": "shared",
    }
    search = {
        "datasets": {"main": {"images": "stimuli", "targets": {"IT": "rdms.npy"}}},
        "networks": [{"network": network, "name": "lab", "image_size": 32, "layers": ["second"]}],
        "scale": [[1], [0.5, 1]][versions["scales"]],
        "noise": ["none"],
        "pool": ["none", 2],
        "depth_average": [False],
        "pca": [False],
        "repeats": 1,
        "bootstraps": 100,
    }
    fit = {
        "sessions": [{"session": "monday", "images": "monday", "responses": "monday.npy"}],
        "image_size": 32,
        "backbone": backbone,
        "readouts": ["ridge"],
        "folds": 2 + versions["fold_count"],
    }
    plan = {
        "pool": "photos",
        "images": 10,
        "fit": "lab",
        "strategy": "maxdet",
        "rig": {"size": 16, "resize": "stretch"},
    }
    return {
        "device": "cpu",
        "images": {"photos": "photos", "stimuli": "stimuli"},
        "simulations": {"tiny": simulation},
        "searches": {"grid": search},
        "fits": {"lab": fit},
        "plans": {"tuesday": plan},
    }


def create_project(directory, versions):
    write_images(directory / "photos", 44)
    write_images(directory / "stimuli", STIMULUS_COUNT, first_seed=100)
    write_images(directory / "monday", SESSION_SIZE, first_seed=200)
    (directory / "lab_network.py").write_text(NETWORK_SOURCE)
    (directory / "lab_transform.py").write_text(TRANSFORM_SOURCE)
    write_versions(directory, versions)


def write_versions(directory, versions, keep_mtime=False):
    """Rewrite the files whose content differs in `versions`, if asked under their old mtimes."""
    for name, content in _build_files(versions).items():
        file = directory / name
        old_status = file.stat() if file.exists() else None
        if old_status and file.read_bytes() == content:
            continue
        file.write_bytes(content)
        if old_status and keep_mtime:
            os.utime(file, ns=(old_status.st_atime_ns, old_status.st_mtime_ns))


def _build_files(versions):
    images = np.stack([create_image(200 + index) for index in range(SESSION_SIZE)])
    rates = compute_rates(images).T[:3, :, None]
    counts = np.random.default_rng(versions["responses"]).poisson(rates, (3, SESSION_SIZE, 2))
    pair_count = STIMULUS_COUNT * (STIMULUS_COUNT - 1) // 2
    weights = np.random.default_rng(versions["weights_file"]).normal(0, 0.2, (4, 3, 3, 3))
    return {
        "config.yaml": yaml.safe_dump(build_config(versions), sort_keys=False).encode(),
        "lab_constants.py": f"MASK = {[255, 224][versions['transform_module']]}\n".encode(),
        "first_layer.npy": _encode_array(weights.astype(np.float32)),
        "monday.npy": _encode_array(counts),
        "rdms.npy": _encode_array(np.random.default_rng(versions["rdms"]).random((3, pair_count))),
        "photos/image_1.png": _encode_image(create_image(1000 + versions["photo"])),
        "monday/image_1.png": _encode_image(create_image(2000 + versions["session_image"])),
    }


def _encode_array(array):
    buffer = BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def _encode_image(image):
    buffer = BytesIO()
    Image.fromarray(image).save(buffer, "png")
    return buffer.getvalue()
