"""Figure 2: gaudy images train readouts of a network's features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cortexfit.papers.claims import GAUDY_PAPER, Claim, FigureTables
from cortexfit.papers.cowley2020.curve_panels import create_curve_panel, create_example_panel
from cortexfit.papers.cowley2020.gains import (
    EQUIVALENCE_MARGIN,
    GAIN,
    GAIN_DIFFERENCE,
    compute_gains,
    judge_gains,
    subtract_gains,
)
from cortexfit.papers.cowley2020.inputs import read_simulation_table
from cortexfit.plotting.panels import Panel
from cortexfit.statistics import Estimate

# Transform -> the threshold that it uses instead of the image's mean.
THRESHOLD_VARIANTS = {"gaudy_channel": "per-channel", "gaudy_median": "median"}
MAX_GAUDY_COLOURS = 8


def create_panels(curves: pd.DataFrame, examples: dict[str, np.ndarray]) -> dict[str, Panel]:
    """Create panels b to e. `examples` maps a transform to (n_images, size, size, 3) images."""
    image_rows = {name: examples[name] for name in ("normal", "gaudy", *THRESHOLD_VARIANTS)}
    is_relu = curves.readout == "paper_relu"
    is_sigmoid = curves.readout == "paper_sigmoid"
    is_other = ~is_relu & ~is_sigmoid
    return {
        "b": create_example_panel(image_rows, "Example images"),
        "c": create_curve_panel(curves[is_relu], "The paper's ReLU readout"),
        "d": create_curve_panel(curves[is_sigmoid], "The paper's sigmoid readout"),
        "e": create_curve_panel(curves[is_other], "Other readouts (not in the paper)"),
    }


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the colour count, the threshold variants, and the gains of the paper's readouts."""
    yield _judge_colour_count(read_simulation_table(tables, "fig2b"))

    curves = read_simulation_table(tables, "fig2")
    for strategy, threshold in THRESHOLD_VARIANTS.items():
        yield from judge_gains(
            f"Fig 2b: a {threshold} threshold trains like the mean",
            f"{strategy} minus gaudy r2, averaged over sessions",
            compute_gains(curves, strategy, baseline="gaudy"),
            margin=EQUIVALENCE_MARGIN,
        )

    gains = compute_gains(curves)
    relu_gains = gains[gains.readout == "paper_relu"]
    sigmoid_gains = gains[gains.readout == "paper_sigmoid"]
    yield from judge_gains("Fig 2c: a gaudy mix trains the ReLU readout better", GAIN, relu_gains)
    yield from judge_gains(
        "Fig 2d: a gaudy mix trains the sigmoid readout better", GAIN, sigmoid_gains
    )
    yield from judge_gains(
        "Fig 2c-d: the gain is larger with sigmoids",
        GAIN_DIFFERENCE,
        subtract_gains(sigmoid_gains, relu_gains, "readout"),
    )


def _judge_colour_count(colour_counts: pd.DataFrame | None) -> Claim:
    claim = Claim("Fig 2b: at most eight colours remain", GAUDY_PAPER, measure="most colours")
    if colour_counts is None:
        return claim
    max_count = colour_counts[colour_counts.row == "gaudy"].colours.max()
    return claim.judge_estimate(
        Estimate(max_count, max_count, max_count),
        "the example images",
        is_supported=max_count <= MAX_GAUDY_COLOURS,
        is_refuted=max_count > MAX_GAUDY_COLOURS,
    )
