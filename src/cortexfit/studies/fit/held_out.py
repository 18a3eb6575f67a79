"""Reading the folds' held-out predictions, and pooling them by readout and session."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cortexfit.studies.fit.splits import Recordings


class FoldPrediction(NamedTuple):
    """One readout's predictions for the held-out `rows` of one session."""

    readout: str
    session: str
    rows: np.ndarray
    predicted: np.ndarray
    # The model's (n_neurons,) mean prediction over the whole session.
    baseline: np.ndarray
    training_count: int


class PooledPrediction(NamedTuple):
    """One readout's predictions for all the scored `rows` of one session.

    Attributes
    ----------
    predicted : array of shape (n_rows, n_neurons)
    fold_indices : int array of shape (n_rows,)
        The row of `baselines` that belongs to each prediction.
    baselines : array of shape (n_folds, n_neurons)
    """

    readout: str
    session: str
    rows: np.ndarray
    predicted: np.ndarray
    fold_indices: np.ndarray
    baselines: np.ndarray


def iterate_fold_predictions(
    files: Sequence[Path], recordings: Recordings
) -> Iterator[FoldPrediction]:
    """Yield the predictions of each scored session, from each file of `predict_held_out`."""
    for file in files:
        with np.load(file) as arrays:
            for index, name in enumerate(recordings.scored_names):
                yield FoldPrediction(
                    arrays["readout"].item(),
                    name,
                    np.flatnonzero(recordings.folds[name] == arrays["fold"]),
                    arrays[f"predicted{index}"],
                    arrays[f"baseline{index}"],
                    int(arrays["training_counts"][index]),
                )


def iterate_pooled_predictions(
    files: Sequence[Path], recordings: Recordings
) -> Iterator[PooledPrediction]:
    """Yield each readout's predictions for each session. One readout is in memory at a time."""
    files_by_readout = defaultdict(list)
    for file in files:
        with np.load(file) as arrays:
            files_by_readout[arrays["readout"].item()].append(file)
    for readout_files in files_by_readout.values():
        folds_by_session = defaultdict(list)
        for fold in iterate_fold_predictions(readout_files, recordings):
            folds_by_session[fold.session].append(fold)
        for name in recordings.scored_names:
            yield _pool_folds(folds_by_session.pop(name))


def _pool_folds(folds: Sequence[FoldPrediction]) -> PooledPrediction:
    return PooledPrediction(
        folds[0].readout,
        folds[0].session,
        np.concatenate([fold.rows for fold in folds]),
        np.concatenate([fold.predicted for fold in folds]),
        np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds]),
        np.stack([fold.baseline for fold in folds]),
    )
