"""Figure 1: gaudy images train a GLM of a Gabor neuron."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from cortexfit.neurons.simulated import create_gabor_filter
from cortexfit.papers.claims import Claim, FigureTables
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

# Panel letter -> activation function, in ascending order of the claimed gain.
ACTIVATIONS = {"b": "linear", "c": "relu", "d": "sigmoid"}


def create_panels(curves: pd.DataFrame, examples: dict[str, np.ndarray]) -> dict[str, Panel]:
    """Create panels a to d. `examples` maps a transform to (n_images, size, size, 3) images."""
    image_size = examples["normal"].shape[1]
    image_rows = {
        "true filter": _render_gabor_filter(image_size)[np.newaxis],
        "normal": examples["normal"],
        "gaudy": examples["gaudy"],
    }
    panels = {"a": create_example_panel(image_rows, "The Gabor neuron, and example images")}
    for letter, activation in ACTIVATIONS.items():
        panels[letter] = create_curve_panel(_select_glm(curves, activation), f"GLM, {activation}")
    return panels


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the gain for each activation function, their order, and the effect of noise."""
    gains = compute_gains(read_simulation_table(tables, "fig1"))
    glm_gains = gains[gains.readout == "glm"]
    noiseless_gains = glm_gains[glm_gains.noise == "none"]
    noisy_gains = glm_gains[glm_gains.noise != "none"]

    for letter, activation in ACTIVATIONS.items():
        text = f"Fig 1{letter}: gaudy images train a {activation} GLM better"
        yield from judge_gains(text, GAIN, _select_glm(noiseless_gains, activation))

    for smaller, larger in pairwise(ACTIVATIONS.values()):
        text = f"Fig 1: the gain is larger for a {larger} GLM than for a {smaller} one"
        differences = subtract_gains(
            _select_glm(noiseless_gains, larger), _select_glm(noiseless_gains, smaller), "neurons"
        )
        yield from judge_gains(text, GAIN_DIFFERENCE, differences)

    yield from judge_gains(
        "Fig 1: output noise changes the gain little",
        GAIN_DIFFERENCE,
        subtract_gains(noisy_gains, noiseless_gains, "noise"),
        margin=EQUIVALENCE_MARGIN,
    )


def _select_glm(table: pd.DataFrame, activation: str) -> pd.DataFrame:
    """Select the rows of the GLM readout of the Gabor neuron with this `activation`."""
    return table[(table.neurons == f"Gabor, {activation}") & (table.readout == "glm")]


def _render_gabor_filter(image_size: int) -> np.ndarray:
    """Return a (image_size, image_size, 3) uint8 image, in which a weight of zero is mid-grey."""
    weights = create_gabor_filter(image_size)
    grey_levels = np.rint(128 + 127 * weights / np.abs(weights).max()).astype(np.uint8)
    return np.repeat(grey_levels[:, :, np.newaxis], 3, axis=2)
