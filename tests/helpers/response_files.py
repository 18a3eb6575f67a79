"""One session of spike counts, for tests of the response readers."""

import numpy as np
from numpy.testing import assert_allclose

from cortexfit.config.fit import ResponseFileOptions
from cortexfit.io.image_names import NameIndex
from cortexfit.io.responses.reader import read_recording
from cortexfit.io.responses.recording import ResponseSource, summarise_trials

IMAGE_NAMES = [f"{number:03}.png" for number in range(1, 13)]
# (neurons, images, repeats). Every second image lacks its last repeat.
COUNTS = np.random.default_rng(0).poisson(3, (4, 12, 3)).astype(float)
COUNTS[:, ::2, -1] = np.nan
# The (image, repeat) indices of each trial, in the reverse of the image order.
TRIALS = [
    (image, repeat)
    for repeat in range(3)
    for image in reversed(range(12))
    if np.isfinite(COUNTS[0, image, repeat])
]
TRIAL_COUNTS = np.array([COUNTS[:, image, repeat] for image, repeat in TRIALS])
TRIAL_IMAGE_NAMES = [IMAGE_NAMES[image] for image, _ in TRIALS]
WINDOW = (0.05, 0.15)


def read_response_file(path, image_names=IMAGE_NAMES, **options):
    """Read `path` as the session "day" of the image set "stimuli"."""
    name_index = NameIndex(image_names)
    source = ResponseSource(path, "day", ResponseFileOptions(**options), name_index, "stimuli")
    return read_recording(source)


def summarise_response_file(path, **options):
    """Return the means, repeat counts and variances of the means, each (12, n_neurons)."""
    recording = read_response_file(path, **options)
    return summarise_trials(recording.values, recording.image_indices, len(IMAGE_NAMES))


def assert_file_matches_counts(path, **options):
    """Assert that the file's statistics equal those of `COUNTS`."""
    means, repeat_counts, mean_variances = summarise_response_file(path, **options)
    assert_allclose(means, np.nanmean(COUNTS, axis=2).T)
    assert_allclose(repeat_counts, np.isfinite(COUNTS).sum(axis=2).T)
    expected_variances = np.nanvar(COUNTS, axis=2, ddof=1).T / repeat_counts
    assert_allclose(mean_variances, expected_variances, atol=1e-12)
