"""Converting the arrays of a fit's predictions.npz to rows of predictions.csv."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

COLUMNS = ["readout", "session", "image", "neuron", "predicted", "recorded", "baseline"]
BATCH_ROWS = 200_000


def read_neuron_predictions(file: Path, readout: str, neurons: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of predictions.csv for some neurons, in their order.

    Parameters
    ----------
    file
        The fit's predictions.npz.
    readout
        The name of the readout.
    neurons
        A table with the columns `session` and `neuron`.
    """
    with np.load(file) as archive:
        content = dict(archive)
    readout_index = content["readouts"].tolist().index(readout)
    tables = [pd.DataFrame(columns=COLUMNS)] if neurons.empty else []
    for session, neuron in zip(neurons.session, neurons.neuron, strict=True):
        index = content["sessions"].tolist().index(session)
        column = content[f"neurons{index}"].tolist().index(neuron)
        tables.append(
            _create_table(content, readout_index, index, slice(None), slice(column, column + 1))
        )
    return pd.concat(tables, ignore_index=True)


def iterate_prediction_tables(content: Mapping[str, np.ndarray]) -> Iterator[pd.DataFrame]:
    """Yield all the predictions in `content`, in tables of about `BATCH_ROWS` rows."""
    for readout_index, index in np.ndindex(len(content["readouts"]), len(content["sessions"])):
        image_count, neuron_count = content[f"recorded{index}"].shape
        batch_size = max(1, BATCH_ROWS // neuron_count)
        for start in range(0, image_count, batch_size):
            rows = slice(start, start + batch_size)
            yield _create_table(content, readout_index, index, rows, slice(None))


def _create_table(
    content: Mapping[str, np.ndarray], readout_index: int, index: int, rows: slice, columns: slice
) -> pd.DataFrame:
    """Return a row for each of the images `rows` and neurons `columns` of session `index`."""
    images = content[f"images{index}"][rows].astype(object)
    neurons = content[f"neurons{index}"][columns].astype(object)
    fold_indices = content[f"folds{index}"][rows]
    return pd.DataFrame(
        {
            "readout": content["readouts"][readout_index].item(),
            "session": content["sessions"][index].item(),
            "image": np.repeat(images, len(neurons)),
            "neuron": np.tile(neurons, len(images)),
            "predicted": content[f"predicted{index}"][readout_index, rows, columns].ravel(),
            "recorded": content[f"recorded{index}"][rows, columns].ravel(),
            "baseline": content[f"baselines{index}"][readout_index, fold_indices, columns].ravel(),
        }
    )
