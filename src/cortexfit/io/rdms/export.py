"""Writing RDMs in the HDF5 layout that rsatoolbox's `load_rdm` reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import h5py
import numpy as np

from cortexfit.storage.atomic import write_atomically


def write_rsatoolbox(
    output_path: Path,
    rdms: np.ndarray,
    rdm_descriptors: Mapping[str, Sequence[str] | np.ndarray],
    stimulus_names: Sequence[str],
    measure: str,
) -> None:
    """Write RDMs atomically.

    Parameters
    ----------
    output_path : Path
    rdms : (n_rdms, n_pairs) float array
        In SciPy's condensed order.
    rdm_descriptors : mapping
        The strings or numbers that describe each RDM, by descriptor name.
    stimulus_names : sequence of str
        The pattern descriptor `stimulus`.
    measure : str
        The name of the dissimilarity measure.
    """
    groups = {
        "descriptors": {},
        "rdm_descriptors": rdm_descriptors,
        "pattern_descriptors": {"stimulus": stimulus_names},
    }
    with write_atomically(output_path) as temporary_path, h5py.File(temporary_path, "w") as root:
        root["dissimilarities"] = rdms
        root.attrs["dissimilarity_measure"] = measure
        for group_name, descriptors in groups.items():
            # rsatoolbox decodes a dataset of strings as ASCII, and an attribute as UTF-8.
            # `track_order` removes the limit of 64 kB on an attribute.
            group = root.create_group(group_name, track_order=True)
            for name, values in descriptors.items():
                group.attrs[name] = np.asarray(values).tolist()
