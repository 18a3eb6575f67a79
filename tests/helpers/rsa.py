"""Synthetic model RDMs and subjects."""

import numpy as np
from scipy.spatial.distance import pdist

from cortexfit.images.splits import assign_folds
from cortexfit.rsa.model_selection import RsaDataset
from cortexfit.rsa.similarity import get_pair_indices

SUBJECT_COUNT = 6


def create_rsa_dataset(seed, cell_count, stimulus_count=40, true_cells=(7,), shuffle=False):
    """Return a dataset whose target `V1` is the mean RDM of `true_cells` plus noise.

    Cells share features, as in a real grid. `shuffle` permutes the target's stimulus labels.
    """
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(stimulus_count, 60))
    rdms = np.stack(
        [pdist(features[:, rng.choice(60, 6, replace=False)]) for _ in range(cell_count)]
    )
    noise = rng.normal(size=(SUBJECT_COUNT, rdms.shape[1]))
    subject_rdms = rdms[list(true_cells)].mean(axis=0) + noise
    if shuffle:
        permutation = rng.permutation(stimulus_count)
        subject_rdms = subject_rdms[:, get_pair_indices(stimulus_count, permutation)]
    folds = assign_folds({"set": np.arange(stimulus_count)}, 5, 1, seed)["set"]
    return RsaDataset(rdms.astype(np.float32), {"V1": subject_rdms}, folds)
