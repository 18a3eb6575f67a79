"""The stage that gathers a simulation's runs into its tables."""

import inspect
from pathlib import Path
from typing import Any

import pandas as pd

from cortexfit.config.registry import TRANSFORMS
from cortexfit.config.stimuli import Transform
from cortexfit.io.result_tables import write_table
from cortexfit.readouts.learning_curves import summarise_curves
from cortexfit.storage.atomic import read_json


def evaluate_simulation(
    *,
    labels: dict[str, str | int],
    strategy_labels: list[dict[str, Any]],
    readout_labels: list[dict[str, Any]],
    runs: list[Path],
    curves: Path,
    summary: Path,
) -> None:
    """Write every run's scores to `curves`, and the strategies' paired gains to `summary`.

    Parameters
    ----------
    labels
        The columns that describe the simulation. `metric` names the score that becomes `r2`.
    strategy_labels, readout_labels
        The columns that describe each strategy, and each readout.
    """
    rows = [row for file in runs for row in read_json(file)]
    curve_table = pd.DataFrame(rows).assign(**labels)
    curve_table = curve_table.merge(pd.DataFrame(map(_add_default_level, strategy_labels)))
    curve_table = curve_table.merge(pd.DataFrame(readout_labels))
    curve_table.insert(
        curve_table.columns.get_loc("session") + 1, "r2", curve_table[labels["metric"]]
    )
    session_counts = curve_table.groupby("readout").session.max()
    schedules = session_counts.astype(str) + f" x {labels['images_per_session']} images"
    curve_table["schedule"] = curve_table.readout.map(schedules)
    summary_table = summarise_curves(curve_table).assign(**labels)
    summary_table["schedule"] = summary_table.readout.map(schedules)
    write_table(curve_table, curves)
    write_table(summary_table, summary)


def _add_default_level(labels: dict[str, Any]) -> dict[str, Any]:
    """Set a missing `level` to the default of a built-in transform's first option, if any."""
    if labels["level"] is not None or labels["transform"] not in TRANSFORMS:
        return labels
    function = Transform.model_validate(labels["transform"]).code.load()
    _, *options = inspect.signature(function).parameters.values()
    is_numeric = options and isinstance(options[0].default, int | float)
    return labels | {"level": options[0].default if is_numeric else None}
