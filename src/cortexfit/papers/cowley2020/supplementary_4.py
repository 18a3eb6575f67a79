"""Supplementary Figure 4: hidden activity, and controls for contrast, texture and colour."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cortexfit.papers.claims import Claim, FigureTables
from cortexfit.papers.cowley2020.comparisons import GAUDY, NORMAL, judge_comparison
from cortexfit.papers.cowley2020.inputs import PanelFactory
from cortexfit.papers.cowley2020.probe_claims import LOG_RATIO, judge_probe
from cortexfit.papers.cowley2020.probe_panels import load_probe_panel
from cortexfit.papers.cowley2020.sweep_panels import load_sweep_panel
from cortexfit.plotting.style import ORANGE

COLOUR_CONTROLS = [
    "gaudy_grey",
    "gaudy_inverted",
    "gaudy_one_channel",
    "gaudy_dark",
    "gaudy_light",
    "gaudy_agreeing",
]


def _plot_variance_ratios(ax: Axes, table: pd.DataFrame) -> None:
    """Plot each run's variance ratio, for the untrained and the trained readout."""
    ax.plot(table.state, table.ratio, "o", ms=4, color=ORANGE, label="one run")
    ax.axhline(1, color="grey", lw=0.5)
    ax.set(xlabel="readout", ylabel="variance, gaudy / normal", xlim=(-0.5, 1.5))


PANELS: dict[str, PanelFactory] = {
    "supp4a": partial(load_probe_panel, title="Hidden activity", plot=_plot_variance_ratios),
    "supp4b": partial(
        load_sweep_panel,
        title="Contrast",
        transforms=["contrast"],
        column="level",
        xlabel="contrast gain",
    ),
    "supp4c": partial(
        load_sweep_panel,
        title="No texture",
        transforms=["gaudy_textureless"],
        column="level",
        xlabel="s.d. of the blur before, pixels",
    ),
    "supp4d": partial(
        load_sweep_panel,
        title="Colour controls",
        transforms=COLOUR_CONTROLS,
        column="strategy",
        xlabel="variant of the gaudy transform",
    ),
}


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the claims of panels a to d."""
    for state, readout in (("trained", "a trained readout"), ("untrained", "an untrained readout")):
        yield from judge_probe(
            tables,
            panel="supp4a",
            text=f"Supp 4a: gaudy images diversify {readout}'s hidden activity",
            measure=f"{LOG_RATIO} variance; over runs",
            compute_samples=partial(_compute_log_variance_ratios, state=state),
        )
    yield from judge_comparison(
        tables,
        panel="supp4b",
        text="Supp 4b: gaudy images train like 400% contrast",
        first=GAUDY,
        second="transform == 'contrast' and level == 4",
        test="equivalence",
        is_sweep=True,
    )
    yield from judge_comparison(
        tables,
        panel="supp4c",
        text="Supp 4c: removing texture keeps the gain",
        first="transform == 'gaudy_textureless'",
        second=NORMAL,
        is_sweep=True,
    )
    yield from judge_comparison(
        tables,
        panel="supp4d",
        text="Supp 4d: altering colours falls short of gaudy",
        first=GAUDY,
        second=f"transform in {COLOUR_CONTROLS}",
        is_sweep=True,
    )


def _compute_log_variance_ratios(table: pd.DataFrame, state: str) -> pd.Series:
    return np.log(table.ratio[table.state == state])
