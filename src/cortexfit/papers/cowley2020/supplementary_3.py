"""Supplementary Figure 3: long training, and residual and linear readouts."""

from collections.abc import Iterator
from functools import partial

from cortexfit.papers.claims import Claim, FigureTables
from cortexfit.papers.cowley2020.comparisons import GAUDY, NORMAL, judge_comparison, judge_plateau
from cortexfit.papers.cowley2020.curve_panels import load_curve_panel
from cortexfit.papers.cowley2020.inputs import PanelFactory

LINEAR_READOUT = "readout == 'paper_linear'"

PANELS: dict[str, PanelFactory] = {
    "supp3a": partial(load_curve_panel, title="Many sessions"),
    "supp3b": partial(load_curve_panel, title="A residual readout"),
    "supp3c": partial(load_curve_panel, title="Linear and nonlinear readouts"),
}


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the claims of panels a to c."""
    yield from judge_plateau(tables, panel="supp3a")
    yield from judge_comparison(
        tables,
        panel="supp3b",
        text="Supp 3b: the gain holds with residual blocks",
        first=GAUDY,
        second=NORMAL,
    )
    yield from judge_comparison(
        tables,
        panel="supp3c",
        text="Supp 3c: a nonlinear readout beats a linear one",
        first=f"{NORMAL} and not ({LINEAR_READOUT})",
        second=f"{NORMAL} and {LINEAR_READOUT}",
    )
    yield from judge_comparison(
        tables,
        panel="supp3c",
        text="Supp 3c: a linear readout gains nothing from gaudy images",
        first=f"{NORMAL} and {LINEAR_READOUT}",
        second=f"{GAUDY} and {LINEAR_READOUT}",
        test="non-inferiority",
    )
