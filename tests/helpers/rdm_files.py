"""Three subjects' RDMs of six images, for tests of the RDM readers."""

import numpy as np
from scipy.spatial.distance import squareform

from cortexfit.config.search import RdmFile
from cortexfit.io.rdms.reader import read_rdms

IMAGE_NAMES = [f"image_{number}.png" for number in range(1, 7)]
CONDENSED_RDMS = np.random.default_rng(0).uniform(-0.2, 2, (3, 15)).round(4)
SQUARE_RDMS = np.stack([squareform(rdm) for rdm in CONDENSED_RDMS])
PERMUTATION = np.array([3, 0, 5, 1, 4, 2])
PERMUTED_RDMS = SQUARE_RDMS[:, PERMUTATION][:, :, PERMUTATION]
PERMUTED_NAMES = [IMAGE_NAMES[index] for index in PERMUTATION]


def read_rdm_file(path, image_names=IMAGE_NAMES, **options):
    """Return the (n_subjects, n_times, n_pairs) RDMs of the image set "the set"."""
    return read_rdms(RdmFile(path=path, **options), image_names, "the set")
