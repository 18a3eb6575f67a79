"""A direct test of the paper's thesis, on sessions that presented true gaudy images."""

from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.config.readouts import ReadoutConfig
from cortexfit.errors import InputError
from cortexfit.images.splits import assign_folds
from cortexfit.io.result_tables import write_table
from cortexfit.readouts.evaluation import jackknife_mean_r2
from cortexfit.readouts.jackknife import summarise_jackknife
from cortexfit.seeds import create_rng
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.training import ReadoutFitter

FOLD_COUNT = 5
MIN_TRAINING_IMAGES = 4


def compare_true_gaudy(
    *, readout: ReadoutConfig, split: Path, features: list[Path], scores: Path, workspace: Workspace
) -> None:
    """Fit on equally many normal, mixed or gaudy images, and predict held-out normal images."""
    fitter = ReadoutFitter(split, features, workspace)
    rows = []
    for name, session in fitter.sessions.items():
        if session.is_gaudy.any():
            rows += _score_session(fitter, readout, name)
    write_table(pd.DataFrame(rows), scores)


def _score_session(fitter: ReadoutFitter, config: ReadoutConfig, name: str) -> list[dict]:
    session = fitter.sessions[name]
    groups = fitter.groups[name]
    normal_rows = np.flatnonzero(~session.is_gaudy)
    folds = assign_folds({name: groups[normal_rows]}, FOLD_COUNT, 1, fitter.seed)[name][0]
    predictions: dict[float, np.ndarray] = {}
    for fold in np.unique(folds):
        test_rows = normal_rows[folds == fold]
        available_rows = fitter.get_training_indices({name: test_rows})[name]
        available_rows = create_rng(fitter.seed, name, fold).permutation(available_rows)
        training_sets = _build_training_sets(available_rows, session.is_gaudy, groups, name)
        for fraction, training_rows in training_sets.items():
            readout = fitter.fit(config, {name: training_rows}, [name], "true gaudy", fold)
            predicted = fitter.predict(readout, name, normal_rows)
            # Each fold's baseline is subtracted before pooling; see `evaluate_predictions`.
            tuning = predictions.setdefault(fraction, np.zeros(predicted.shape))
            tuning[folds == fold] = predicted[folds == fold] - predicted.mean(axis=0)

    observed = session.means[normal_rows]
    r2_by_fraction = {
        fraction: jackknife_mean_r2(tuning, observed, groups[normal_rows])
        for fraction, tuning in predictions.items()
    }
    return [
        {"readout": config.name, "session": name, "images": len(training_rows), "share": fraction}
        | summarise_jackknife(r2).to_columns("r2")
        | summarise_jackknife(r2 - r2_by_fraction[0.0]).to_columns("gain")
        for fraction, r2 in r2_by_fraction.items()
    ]


def _build_training_sets(
    rows: np.ndarray, is_gaudy: np.ndarray, groups: np.ndarray, session_name: str
) -> dict[float, np.ndarray]:
    """Return equally large sets by gaudy fraction. The mix avoids two versions of one image."""
    normal_rows = rows[~is_gaudy[rows]]
    gaudy_rows = rows[is_gaudy[rows]]
    size = min(len(normal_rows), len(gaudy_rows))
    if size < MIN_TRAINING_IMAGES:
        raise InputError(
            f"Session {session_name} leaves {len(normal_rows)} normal and {len(gaudy_rows)} gaudy "
            f"training images, and a comparison needs {MIN_TRAINING_IMAGES} of each. Check `gaudy`."
        )
    gaudy_half = gaudy_rows[: size // 2]
    has_gaudy_version = np.isin(groups[normal_rows], groups[gaudy_half])
    preferred_rows = normal_rows[np.argsort(has_gaudy_version, kind="stable")]
    normal_half = preferred_rows[: size - len(gaudy_half)]
    return {
        0.0: normal_rows[:size],
        0.5: np.concatenate([gaudy_half, normal_half]),
        1.0: gaudy_rows[:size],
    }
