"""A fit's learning curve, its forecast, and the advice that follows from it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.io.result_tables import write_table
from cortexfit.neurons.response_statistics import compute_noise_ceiling
from cortexfit.readouts.advice import ResidualVariances, iterate_advice
from cortexfit.readouts.evaluation import estimate_mean_r2, jackknife_mean_r2
from cortexfit.readouts.forecast import fit_curves, forecast_scores
from cortexfit.statistics import Estimate, compute_nan_mean, iterate_column_batches
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.held_out import FoldPrediction, iterate_fold_predictions
from cortexfit.studies.fit.splits import Recordings

LEARNING_COLUMNS = ["readout", "session", "kind", "images", "r2", "r2_low", "r2_high"]
ADVICE_COLUMNS = [
    *("readout", "session", "question", "repeats", "new_images"),
    *("trials", "trials_low", "trials_high", "r2", "r2_low", "r2_high"),
]
MIN_TEST_IMAGES = 3
# The default target, as a multiple of the score with all the recorded images.
DEFAULT_TARGET_FACTOR = 1.1


def compute_learning_curve(
    *,
    trial_budget: int | None,
    target_r2: float | None,
    split: Path,
    folds: list[Path],
    points: Path,
    advice: Path,
    workspace: Workspace,
) -> None:
    """Write the score at each training size with a forecast, and what more trials would give."""
    recordings = Recordings(split, workspace)
    curves: dict[tuple[str, str], dict[int, FoldPrediction]] = defaultdict(dict)
    for fold in iterate_fold_predictions(folds, recordings):
        if len(fold.rows) >= MIN_TEST_IMAGES:
            curves[fold.readout, fold.session][fold.training_count] = fold

    point_rows = []
    advice_rows = []
    for (readout, name), fold_by_size in curves.items():
        labels = {"readout": readout, "session": name}
        curve = _MeasuredCurve(fold_by_size, recordings, name)
        for kind, image_count, r2 in curve.list_points():
            point_rows.append(labels | {"kind": kind, "images": image_count} | r2.to_columns("r2"))
        advice_rows += [labels | row for row in curve.iterate_advice(trial_budget, target_r2)]
    write_table(pd.DataFrame(point_rows, columns=LEARNING_COLUMNS), points)
    write_table(pd.DataFrame(advice_rows, columns=ADVICE_COLUMNS), advice)


class _MeasuredCurve:
    """One readout's predictions for one session's test fold, at several training sizes."""

    def __init__(
        self, fold_by_size: dict[int, FoldPrediction], recordings: Recordings, session_name: str
    ) -> None:
        self.sizes = np.array(sorted(fold_by_size))
        self.predictions = [fold_by_size[size].predicted for size in self.sizes]
        self.session = recordings.sessions[session_name]
        self.test_rows = fold_by_size[self.sizes[0]].rows
        self.observed = self.session.means[self.test_rows]
        self.groups = recordings.groups[session_name][self.test_rows]
        # All the scored sessions of these neurons grow together along the curve.
        columns = recordings.neuron_columns
        self.total_image_count = sum(
            len(recordings.sessions[name].ids)
            for name in recordings.scored_names
            if np.isin(columns[session_name], columns[name]).mean() > 0.5
        )

    @cached_property
    def replicates(self) -> np.ndarray:
        """The (n_replicates, n_sizes) jackknife replicates of the mean r2."""
        return np.column_stack(
            [
                jackknife_mean_r2(predicted, self.observed, self.groups)
                for predicted in self.predictions
            ]
        )

    def list_points(self) -> list[tuple[str, int, Estimate]]:
        """Return (kind, this session's image count, r2) for the measured points and forecasts."""
        points = [
            ("measured", size, estimate_mean_r2(predicted, self.observed, self.groups))
            for size, predicted in zip(self.sizes.tolist(), self.predictions, strict=True)
        ]
        size = len(self.session.ids)
        next_size = round(size * (1 + size / self.total_image_count))
        forecast = forecast_scores(self.sizes, self.replicates, (size, next_size))
        return [
            *points,
            ("forecast", size, forecast.first),
            ("forecast", next_size, forecast.second),
            ("gain from another session", next_size, forecast.gain),
        ]

    def iterate_advice(
        self, trial_budget: int | None, target_r2: float | None
    ) -> Iterator[dict[str, object]]:
        """Yield the rows of advice.csv, or none if no curve with a positive score is fitted."""
        total_sizes = self.sizes * self.total_image_count / len(self.session.ids)
        curves = fit_curves(total_sizes, self.replicates)
        if curves is None or curves.measured_score <= 0:
            return
        current_r2 = curves.estimate_score(self.total_image_count).value
        yield from iterate_advice(
            curves,
            self.total_image_count,
            self._estimate_residual_variances(curves.measured_score),
            trial_budget or len(self.session.trial_rows),
            target_r2 or DEFAULT_TARGET_FACTOR * current_r2,
        )

    def _estimate_residual_variances(self, r2: float) -> ResidualVariances:
        """Variances are means over neurons, as fractions of that of the scored responses."""
        session = self.session
        ceilings, trial_noise = np.full((2, len(session.neurons)), np.nan)
        for columns in iterate_column_batches(self.observed):
            observed = self.observed[:, columns]
            noise = session.noise[self.test_rows, columns]
            trial_variances = compute_nan_mean(noise * session.repeats[self.test_rows, columns], 0)
            variances = compute_nan_mean(np.square(observed - compute_nan_mean(observed, 0)), 0)
            trial_noise[columns] = trial_variances / np.where(variances > 0, variances, np.nan)
            ceilings[columns] = compute_noise_ceiling(observed, noise)
        return ResidualVariances(
            recorded_repeats=max(1, round(np.median(session.repeats.max(axis=1)))),
            unexplained_signal=float(np.maximum(compute_nan_mean(ceilings, 0) - r2, 0)),
            trial_noise=float(compute_nan_mean(trial_noise, 0)),
        )
