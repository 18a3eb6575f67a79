"""Small recording sessions of neurons with known tuning."""

import numpy as np

from helpers.images import create_image, write_images


def compute_rates(images):
    """Return (n_images, 4) rates: three neurons tuned to one colour in one quadrant, one silent."""
    half = images.shape[1] // 2
    quadrants = (
        images[:, :half, :half, 0],
        images[:, half:, :half, 1],
        images[:, half:, half:, 2],
    )
    drive = np.stack([quadrant.mean(axis=(1, 2)) for quadrant in quadrants], axis=1)
    return np.pad(np.maximum(10 + (drive - 128) / 2, 0), [(0, 0), (0, 1)])


def write_session(directory, count=120, first_seed=0, repeats=5):
    """Write images to `directory` and (neurons, images, repeats) counts to DIRECTORY.npy.

    The last repeat of every third image is missing. Returns the counts.
    """
    write_images(directory, count, first_seed=first_seed)
    images = np.stack([create_image(first_seed + index) for index in range(count)])
    rates = compute_rates(images).T[:, :, None]
    counts = np.random.default_rng(first_seed).poisson(rates, (4, count, repeats)).astype(float)
    counts[:, ::3, -1] = np.nan
    np.save(f"{directory}.npy", counts)
    return counts
