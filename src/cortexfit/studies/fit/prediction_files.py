"""The stage that writes a fit's held-out predictions, as arrays and as a table."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from cortexfit.io.result_tables import write_table_batches
from cortexfit.storage.atomic import write_arrays
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.held_out import iterate_pooled_predictions
from cortexfit.studies.fit.prediction_tables import COLUMNS, iterate_prediction_tables
from cortexfit.studies.fit.splits import Recordings

# About 1.5 GB of text, and several minutes of formatting.
MAX_TABLE_ROWS = 25_000_000


def export_predictions(
    *, split: Path, folds: list[Path], arrays: Path, table: Path, workspace: Workspace
) -> None:
    """Write all held-out predictions to `arrays`, and to `table` if they fit MAX_TABLE_ROWS."""
    content = _collect_arrays(Recordings(split, workspace), folds)
    write_arrays(arrays, **content)
    row_count = sum(content[f"predicted{index}"].size for index in range(len(content["sessions"])))
    if row_count > MAX_TABLE_ROWS:
        print(
            f"{table} has only its header, since {row_count:,} predictions exceed its limit of "
            f"{MAX_TABLE_ROWS:,} rows. Read them from {arrays.name}."
        )
        write_table_batches([], COLUMNS, table)
    else:
        write_table_batches(iterate_prediction_tables(content), COLUMNS, table)


def _collect_arrays(recordings: Recordings, folds: list[Path]) -> dict[str, np.ndarray]:
    """Return the arrays of predictions.npz. A name's suffix is an index into `sessions`."""
    content = {"sessions": np.array(recordings.scored_names)}
    arrays_by_readout = defaultdict(list)
    readouts = []
    for pooled in iterate_pooled_predictions(folds, recordings):
        index = recordings.scored_names.index(pooled.session)
        session = recordings.sessions[pooled.session]
        arrays_by_readout[f"predicted{index}"].append(pooled.predicted)
        arrays_by_readout[f"baselines{index}"].append(pooled.baselines)
        readouts.append(pooled.readout)
        if f"recorded{index}" not in content:
            content[f"images{index}"] = np.array(session.image_names)[pooled.rows]
            content[f"neurons{index}"] = np.array(session.neurons)
            content[f"folds{index}"] = pooled.fold_indices
            content[f"recorded{index}"] = session.means[pooled.rows]
    content["readouts"] = np.array(list(dict.fromkeys(readouts)))
    return content | {name: np.stack(arrays) for name, arrays in arrays_by_readout.items()}
