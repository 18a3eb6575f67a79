"""The per-subject scores of a search's cells, and the .npz file that stores them.

The file contains `metadata` (zlib-compressed JSON), an integer array `codes_I` for column I of the
cell table, and an array `scores_T_D` for dataset D of target T. Columns are dictionary-encoded,
because a grid has up to 2,000,000 cells and each factor has few levels.
"""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cortexfit.storage.atomic import write_arrays

SIMULATED_SUFFIX = " (simulated subjects)"
# Appended to a column's levels, so that the codes -2 and -1 index them.
MISSING_VALUES = [None, np.nan]
NONE_CODE = -2


@dataclass(frozen=True)
class SearchScores:
    """The selection scores of one search.

    Attributes
    ----------
    name
        The name of the search.
    seed
        The seed of the bootstrap over subjects.
    cells
        One row per cell, with the default index: its name, factors and relative depth. The factors
        of a user-supplied model, except `network`, are missing.
    scores
        Target -> dataset -> (n_cells, n_subjects), for the datasets used for selection.
    simulated_targets
        The targets whose subjects are simulated.
    """

    name: str
    seed: int
    cells: pd.DataFrame
    scores: dict[str, dict[str, np.ndarray]]
    simulated_targets: list[str]

    @property
    def labelled_scores(self) -> dict[str, dict[str, np.ndarray]]:
        """`scores`, with `SIMULATED_SUFFIX` appended to the names of the simulated targets."""
        return {
            target + SIMULATED_SUFFIX if target in self.simulated_targets else target: datasets
            for target, datasets in self.scores.items()
        }


def write_search_scores(search_scores: SearchScores, path: Path) -> None:
    """Write `search_scores` atomically to the .npz file `path`. Equal inputs give equal bytes."""
    arrays = {}
    columns = []
    for column_index, (name, column) in enumerate(search_scores.cells.items()):
        codes, levels = _encode_column(column)
        arrays[f"codes_{column_index}"] = codes
        columns.append({"name": name, "dtype": str(column.dtype), "levels": levels})
    for target_index, datasets in enumerate(search_scores.scores.values()):
        for dataset_index, scores in enumerate(datasets.values()):
            arrays[f"scores_{target_index}_{dataset_index}"] = scores

    metadata = {
        "name": search_scores.name,
        "seed": search_scores.seed,
        "simulated_targets": search_scores.simulated_targets,
        "datasets": {target: list(datasets) for target, datasets in search_scores.scores.items()},
        "columns": columns,
    }
    # An object column can contain NumPy scalars.
    metadata_json = json.dumps(metadata, default=lambda scalar: scalar.item())
    compressed_metadata = np.frombuffer(zlib.compress(metadata_json.encode()), np.uint8)
    write_arrays(path, metadata=compressed_metadata, **arrays)


def read_search_scores(path: Path) -> SearchScores:
    """Read a file that `write_search_scores` wrote."""
    with np.load(path) as archive:
        metadata = json.loads(zlib.decompress(archive["metadata"].tobytes()))
        columns = {
            column["name"]: _decode_column(
                archive[f"codes_{column_index}"], column["levels"], column["dtype"]
            )
            for column_index, column in enumerate(metadata["columns"])
        }
        scores = {}
        for target_index, (target, datasets) in enumerate(metadata["datasets"].items()):
            scores[target] = {
                dataset: archive[f"scores_{target_index}_{dataset_index}"]
                for dataset_index, dataset in enumerate(datasets)
            }
    return SearchScores(
        name=metadata["name"],
        seed=metadata["seed"],
        cells=pd.DataFrame(columns),
        scores=scores,
        simulated_targets=metadata["simulated_targets"],
    )


def _encode_column(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return (n_cells,) indices into `levels + MISSING_VALUES`, and `levels`."""
    codes, levels = pd.factorize(column)  # every missing value has the code -1
    missing_indices = np.flatnonzero(codes < 0)
    for index, value in zip(missing_indices, column.iloc[missing_indices], strict=True):
        if value is None:
            codes[index] = NONE_CODE
    return pd.to_numeric(codes, downcast="signed"), levels.tolist()


def _decode_column(codes: np.ndarray, levels: list[Any], dtype: str) -> pd.Series:
    values = np.array(levels + MISSING_VALUES, dtype=object)[codes]
    return pd.Series(values, dtype=dtype)
