"""Readers of the study results from which the figures are drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.io.result_tables import read_table
from cortexfit.papers.claims import FigureTables
from cortexfit.plotting.panels import Panel
from cortexfit.studies.simulation.plots import CURVE_TEXT, read_curves

# The columns of a fit's score tables that contain user-defined names.
FIT_TEXT = ("fit", "session", "neuron", "readout")


@dataclass(frozen=True)
class PanelInputs:
    """The result files of the simulations that name a panel in their `panels` setting.

    Attributes
    ----------
    panel
        The name of the panel, such as "fig3a".
    simulations
        The names of the panel's simulations, in drawing order.
    curve_files, example_files, probe_directories
        Simulation name -> path. These can include other simulations. `example_files` is empty if
        no images are to be shown.
    """

    panel: str
    simulations: list[str]
    curve_files: dict[str, Path]
    example_files: dict[str, Path]
    probe_directories: dict[str, Path]

    def read_curves(self) -> pd.DataFrame:
        """Concatenate the learning curves of the simulations."""
        return read_curves(self.curve_files[simulation] for simulation in self.simulations)

    def read_examples(self, simulation: str) -> dict[str, np.ndarray]:
        """Return strategy -> (n_images, size, size, 3) for one simulation."""
        with np.load(self.example_files[simulation]) as archive:
            return {key.removeprefix("strategy/"): images for key, images in archive.items()}

    def read_probe_table(self) -> pd.DataFrame:
        """Concatenate the panel's probe tables; the `condition` column identifies a simulation."""
        tables = []
        for simulation in self.simulations:
            table = read_table(self.probe_directories[simulation] / f"{self.panel}.csv")
            condition = describe_condition(read_curves([self.curve_files[simulation]]))
            tables.append(table.assign(condition=f"{condition}; {simulation}"))
        return pd.concat(tables)


PanelFactory = Callable[[PanelInputs], Panel]


def describe_condition(rows: pd.DataFrame) -> str:
    """Describe the settings of the first of `rows`, which have the label columns of curves.csv."""
    labels = rows.iloc[0]
    description = (
        f"{labels.protocol} protocol; "
        f"{labels.neurons}; {labels.readout} on {labels.backbone}; {labels.rate} rate; "
        f"noise {labels.noise}; {rows.run.nunique()} runs of {labels.schedule}; {labels.images}"
    )
    if labels.variant != "main":
        description += f"; {labels.variant}"
    return description


def read_simulation_table(tables: FigureTables, name: str) -> pd.DataFrame | None:
    """Read the table of a figure or panel of simulations, such as "fig1" or "supp4d", if drawn."""
    return tables.read(f"gaudy_{name}", CURVE_TEXT)


def read_fit_scores(files: list[Path], fits: list[str]) -> pd.DataFrame:
    """Concatenate score tables, with the corresponding name from `fits` in the `fit` column."""
    tables = [
        read_table(file, FIT_TEXT).assign(fit=fit) for file, fit in zip(files, fits, strict=True)
    ]
    return pd.concat(tables, ignore_index=True)
