"""Values for MAT files."""

import numpy as np


def create_cells(values):
    """Return an object array, which is saved as a cell array with one cell for each of `values`."""
    return np.fromiter(values, object, len(values))
