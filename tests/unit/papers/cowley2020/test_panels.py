"""The content and the layout of the panels."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from numpy.testing import assert_allclose

from cortexfit.config.panels import CURVES, PROBES
from cortexfit.io.result_tables import write_table
from cortexfit.papers.cowley2020 import figure_5
from cortexfit.papers.cowley2020.inputs import PanelInputs
from cortexfit.papers.cowley2020.probe_panels import plot_spectrum
from cortexfit.papers.cowley2020.stages import PANEL_FACTORIES
from cortexfit.plotting.panels import compose_panels
from helpers.planted_claims import (
    create_curves,
    create_figure_5_scores,
    create_level,
    create_pair,
)

GREY_LEVELS = {"first": 10, "second": 20}


def load_panel(name, curves, directory):
    """Return the panel `name` of one simulation, without example images."""
    write_table(curves, directory / "curves.csv")
    return PANEL_FACTORIES[name](PanelInputs(name, ["x"], {"x": directory / "curves.csv"}, {}, {}))


def test_every_configurable_panel_has_a_factory():
    assert set(PANEL_FACTORIES) == {*PROBES, *CURVES}


@pytest.mark.parametrize("panel", ["fig3d", "fig4a"])
def test_each_simulation_shows_its_example_images(tmp_path, panel):
    curves = create_curves(create_level("gaudy_smoothed", 2, 0.3))
    curve_files = {name: tmp_path / f"{name}.csv" for name in GREY_LEVELS}
    example_files = {name: tmp_path / f"{name}.npz" for name in GREY_LEVELS}
    for name, level in GREY_LEVELS.items():
        write_table(curves.assign(simulation=name), curve_files[name])
        images = np.full((1, 4, 4, 3), level, np.uint8)
        np.savez(example_files[name], **{"strategy/gaudy_smoothed_2": images})
    figure = Figure()

    inputs = PanelInputs(panel, list(GREY_LEVELS), curve_files, example_files, {})
    PANEL_FACTORIES[panel](inputs).draw(figure)

    drawn_levels = [image.get_array().min() for ax in figure.axes for image in ax.images]
    assert drawn_levels == list(GREY_LEVELS.values())


def test_sweep_does_not_average_over_readouts(tmp_path):
    scores = {"ridge": 0.1, "paper_relu": 0.3}
    levels = [create_level("contrast", 2, r2) | {"readout": name} for name, r2 in scores.items()]
    curves = create_curves(*levels)
    figure = Figure()

    load_panel("supp4b", curves, tmp_path).draw(figure)

    drawn_scores = [ax.lines[0].get_ydata().item() for ax in figure.axes]
    assert_allclose(drawn_scores, curves.groupby("readout", sort=False).r2.mean(), atol=1e-5)


def test_legends_do_not_overlap_axes_or_their_labels(tmp_path):
    curves = create_curves(*create_pair(0.3), create_level("gaudy_grey", 1, 0.2))
    curves = curves.assign(images_per_session=10)
    scores = create_figure_5_scores().query("penalty == 'fixed' and neuron < 5")
    panels = {
        "a": load_panel("supp4d", curves, tmp_path),
        "b": figure_5.create_panels(scores, np.zeros((1, 4, 4, 3)), np.zeros(1))["b"],
        "c": load_panel("supp2d", curves, tmp_path),
    }
    figure = compose_panels(panels)
    figure.draw_without_rendering()

    legend_boxes = [legend.get_window_extent() for legend in figure.findobj(Legend)]
    axes_boxes = [box for ax in figure.axes for box in (ax.bbox, ax.xaxis.get_tightbbox())]
    assert len(legend_boxes) == len(panels)
    assert not any(legend.overlaps(box) for legend, box in product(legend_boxes, axes_boxes))


@pytest.mark.parametrize(
    ("variances", "expected"),
    [([7, 0.45], ["0.5", "1", "2", "5"]), ([200, 0.09], ["0.1", "1", "10", "100"])],
)
def test_spectrum_has_decimal_tick_labels(variances, expected):
    figure = Figure()
    ax = figure.subplots()
    plot_spectrum(ax, pd.DataFrame({"images": "normal", "number": [1, 2], "variance": variances}))
    figure.draw_without_rendering()

    low, high = ax.get_ylim()
    labels = ax.get_yticklabels(which="both")
    visible = [label.get_text() for label in labels if low <= label.get_position()[1] <= high]
    assert [text for text in visible if text] == expected
