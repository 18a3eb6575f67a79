"""The stages that draw the figures of Cowley & Pillow.

In every stage, `pdf`, `png` and `table` are the output paths of the figure and of its data.
`panel` is "" for the whole figure, or a letter for that panel alone, with that panel's data.
`letters` lists the panels of the whole figure.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.io.result_tables import write_table
from cortexfit.papers.claims import Claim, FigureTables
from cortexfit.papers.cowley2020 import (
    figure_1,
    figure_2,
    figure_3,
    figure_4,
    figure_5,
    supplementary_1,
    supplementary_2,
    supplementary_3,
    supplementary_4,
    supplementary_5,
    supplementary_6,
    supplementary_7,
    true_gaudy,
)
from cortexfit.papers.cowley2020.inputs import PanelInputs, read_fit_scores
from cortexfit.plotting.panels import Panel, save_panels
from cortexfit.plotting.style import save_figure
from cortexfit.storage.atomic import read_json
from cortexfit.studies.simulation.plots import read_curves

FIGURE_MODULES = (
    *(figure_1, figure_2, figure_3, figure_4, figure_5),
    *(supplementary_1, supplementary_2, supplementary_3, supplementary_4, supplementary_5),
    *(supplementary_6, supplementary_7, true_gaudy),
)
# Figures whose panels all come from the same simulations.
FIGURE_FACTORIES = {
    "gaudy_fig1": figure_1.create_panels,
    "gaudy_fig2": figure_2.create_panels,
    "gaudy_supp6": supplementary_6.create_panels,
}
# Panels that a simulation names in its `panels` setting.
PANEL_FACTORIES = {
    **figure_3.PANELS,
    **figure_4.PANELS,
    **supplementary_1.PANELS,
    **supplementary_2.PANELS,
    **supplementary_3.PANELS,
    **supplementary_4.PANELS,
    **supplementary_5.PANELS,
}


def draw_gaudy_figure(
    *,
    curves: list[Path],
    examples: Path,
    figure: str,
    letters: list[str],
    panel: str,
    pdf: Path,
    png: Path,
    table: Path,
) -> None:
    """Draw Figure 1, Figure 2 or Supplementary Figure 6.

    Parameters
    ----------
    curves
        The curves.csv of each simulation.
    examples
        An .npz file with the (n_images, size, size, 3) arrays `normal`, `gaudy`, `gaudy_channel`
        and `gaudy_median`.
    figure
        "gaudy_fig1", "gaudy_fig2" or "gaudy_supp6".
    """
    curve_table = read_curves(curves)
    with np.load(examples) as archive:
        panels = FIGURE_FACTORIES[figure](curve_table, dict(archive))
    panels = _select_panels(panels, letters, panel)
    save_panels(panels, curve_table, letter=panel, pdf=pdf, png=png, table=table)


def draw_panels(
    *,
    curves: list[Path],
    examples: list[Path],
    probes: list[Path],
    simulations: list[str],
    probed_simulations: list[str],
    panel_simulations: dict[str, list[str]],
    shows_examples: bool,
    panel: str,
    pdf: Path,
    png: Path,
    table: Path,
) -> None:
    """Draw Figure 3, Figure 4 or one of Supplementary Figures 1 to 5.

    Parameters
    ----------
    curves, examples
        The curves.csv and examples.npz of each of `simulations`. The keys of examples.npz are
        `strategy/NAME`.
    probes
        For each of `probed_simulations`, a directory with PANEL.csv for each of its probe panels.
    simulations, probed_simulations
        Simulation names.
    panel_simulations
        Panel name, such as "fig3a" -> the names of its simulations. All panels belong to one
        figure.
    shows_examples
        Whether a sweep has a row of example images above it.
    """
    curve_files = dict(zip(simulations, curves, strict=True))
    example_files = dict(zip(simulations, examples, strict=True)) if shows_examples else {}
    probe_directories = dict(zip(probed_simulations, probes, strict=True))

    panels = {}
    for name in sorted(panel_simulations):
        inputs = PanelInputs(
            name, panel_simulations[name], curve_files, example_files, probe_directories
        )
        letter = name[-1]
        panels[letter] = PANEL_FACTORIES[name](inputs)

    figure_table = pd.concat(panels[letter].table.assign(panel=letter) for letter in panels)
    save_panels(panels, figure_table, letter=panel, pdf=pdf, png=png, table=table)


def draw_figure_5(
    *,
    scores: list[Path],
    examples: Path,
    fits: list[str],
    letters: list[str],
    panel: str,
    pdf: Path,
    png: Path,
    table: Path,
) -> None:
    """Draw Figure 5.

    Parameters
    ----------
    scores
        The score table of each run of each fit.
    examples
        An .npz file with `images` (n_images, size, size, 3) and their `gaudiness` (n_images,).
    fits
        The name of the fit of each of `scores`.
    """
    score_table = read_fit_scores(scores, fits)
    with np.load(examples) as archive:
        panels = figure_5.create_panels(score_table, archive["images"], archive["gaudiness"])
    panels = _select_panels(panels, letters, panel)
    save_panels(panels, score_table, letter=panel, pdf=pdf, png=png, table=table)


def draw_true_gaudy(
    *, scores: list[Path], fits: list[str], pdf: Path, png: Path, table: Path
) -> None:
    """Draw the test on recorded responses to gaudy images.

    Parameters
    ----------
    scores
        The score table of each readout of each fit.
    fits
        The name of the fit of each of `scores`.
    """
    score_table = read_fit_scores(scores, fits)
    write_table(score_table, table)
    save_figure(true_gaudy.draw_figure(score_table), pdf, png)


def draw_classifiers(
    *,
    accuracies: list[Path],
    classifiers: list[str],
    image_labels: list[str],
    pdf: Path,
    png: Path,
    table: Path,
) -> None:
    """Draw Supplementary Figure 7.

    Parameters
    ----------
    accuracies
        The accuracy.json of each run of each classifier.
    classifiers, image_labels
        The classifier's name and the description of its images, for each of `accuracies`.
    """
    accuracy_table = pd.DataFrame(
        {"classifier": classifier, "images": image_label} | row
        for path, classifier, image_label in zip(accuracies, classifiers, image_labels, strict=True)
        for row in read_json(path)
    )
    panels = {"": supplementary_7.create_panel(accuracy_table)}
    save_panels(panels, accuracy_table, pdf=pdf, png=png, table=table)


def judge_gaudy_claims(tables: FigureTables) -> list[Claim]:
    """Judge the claims of every figure. A claim whose table is not in `tables` is "not run"."""
    return [claim for module in FIGURE_MODULES for claim in module.judge_claims(tables)]


def _select_panels(panels: dict[str, Panel], letters: list[str], panel: str) -> dict[str, Panel]:
    """Keep the panels in `letters`. The whole figure omits empty ones, unless all are empty."""
    listed_panels = {letter: panels[letter] for letter in panels if letter in letters}
    if panel:
        return listed_panels
    nonempty_panels = {letter: each for letter, each in listed_panels.items() if len(each.table)}
    return nonempty_panels or listed_panels
