"""Synthetic time-resolved RDMs, for tests and benchmarks."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import pdist

from cortexfit.config.search import ValidationConfig
from cortexfit.images.splits import assign_folds
from cortexfit.rsa.model_selection import RsaDataset
from cortexfit.rsa.time_courses import cross_validate_over_time

LAYER_COUNT = 4
CELLS_PER_LAYER = 6
LAYER_CELLS = np.arange(LAYER_COUNT * CELLS_PER_LAYER).reshape(LAYER_COUNT, -1)


def create_cell_rdms(rng, stimulus_count):
    """Return the (n_cells, n_pairs) RDMs of `LAYER_CELLS`. A layer's cells share features."""
    rdms = []
    for _ in range(LAYER_COUNT):
        features = rng.normal(size=(stimulus_count, 12))
        rdms += [pdist(features[:, rng.permutation(12)[:4]]) for _ in range(CELLS_PER_LAYER)]
    return np.float32(rdms)


def create_noise_rdms(rng, subject_count, time_count, stimulus_count, shared_weight=1.0):
    """Return (n_subjects, n_times, n_pairs) RDMs of random patterns that are smooth in time.

    `shared_weight` scales a component that all subjects have, which no model explains.
    """
    patterns = rng.normal(size=(1 + subject_count, time_count, stimulus_count, 8))
    patterns = gaussian_filter1d(patterns, 2, axis=1, mode="wrap")
    patterns = patterns[1:] + shared_weight * patterns[0]
    rdms = np.array([[pdist(frame) for frame in frames] for frames in patterns])
    return rdms / rdms.std()


def create_peak(time_count, peak_index, rdm, width=2):
    """Return the (n_times, n_pairs) standardised `rdm`, under a Gaussian envelope."""
    envelope = np.exp(-0.5 * ((np.arange(time_count) - peak_index) / width) ** 2)
    return envelope[:, None] * (rdm - rdm.mean()) / rdm.std()


def compute_time_courses(cell_rdms, subject_rdms, seed=0, layer_cells=LAYER_CELLS, **options):
    """Return the `TimeCourses` of `subject_rdms`, and the (n_repeats, n_stimuli) folds."""
    validation = ValidationConfig(**options)
    stimuli = np.arange(int(np.sqrt(2 * cell_rdms.shape[1])) + 1)
    folds = assign_folds({"set": stimuli}, validation.stimulus_folds, validation.repeats, seed)
    dataset = RsaDataset(cell_rdms, {"MEG": subject_rdms}, folds["set"])
    courses = cross_validate_over_time(dataset, "MEG", layer_cells, "spearman", validation, seed)
    return courses, dataset.folds
