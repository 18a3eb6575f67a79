"""The project whose results are stored in regression/golden/."""

import shutil
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist

from helpers.images import create_image, write_images
from helpers.recordings import write_session

REGRESSION_DIRECTORY = Path(__file__).parents[1] / "regression"
GOLDEN_DIRECTORY = REGRESSION_DIRECTORY / "golden"


def create_golden_project(directory):
    """Write config.yaml and every input file that it names into `directory`."""
    write_images(directory / "photos", 140)
    write_images(directory / "stimuli", 20, first_seed=200)
    write_images(directory / "unseen", 6, first_seed=300)
    write_session(directory / "monday", count=40, first_seed=400)
    write_session(directory / "tuesday", count=40, first_seed=500)
    pixels = np.stack([create_image(200 + index)[::4, ::4].ravel() for index in range(20)])
    rdm = pdist(pixels, "correlation")
    noise = np.random.default_rng(0).normal(size=(4, len(rdm)))
    np.save(directory / "rdms.npy", rdm + rdm.std() * noise)
    signal = pixels[:, ::8, None] / pixels.std() * [0, 2, 1]
    epochs = signal + np.random.default_rng(1).normal(size=(3, *signal.shape))
    np.savez(directory / "epochs.npz", responses=epochs, times=[0, 0.1, 0.2])
    shutil.copy(Path(__file__).with_name("tiny_network.py"), directory)
    shutil.copy(REGRESSION_DIRECTORY / "golden.yaml", directory / "config.yaml")
