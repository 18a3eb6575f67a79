"""Figure 4: gaudy images compared with active learning."""

from collections.abc import Iterator
from functools import partial

from cortexfit.papers.claims import Claim, FigureTables
from cortexfit.papers.cowley2020.comparisons import ACTIVE_LEARNING, GAUDY, NORMAL, judge_comparison
from cortexfit.papers.cowley2020.curve_panels import load_curve_panel
from cortexfit.papers.cowley2020.inputs import PanelFactory, PanelInputs
from cortexfit.plotting.panels import Panel
from cortexfit.plotting.style import draw_image_rows


def _load_example_panel(inputs: PanelInputs) -> Panel:
    """Create a panel with a row of the most recent training images of each strategy."""
    examples = {}
    for simulation in inputs.simulations:
        prefix = f"{simulation}: " if len(inputs.simulations) > 1 else ""
        for strategy, images in inputs.read_examples(simulation).items():
            examples[prefix + strategy] = images
    strategies = inputs.read_curves()[["strategy", "selector", "transform"]].drop_duplicates()
    draw = partial(draw_image_rows, image_rows=examples)
    return Panel("Images last shown", strategies, draw, width=2, height=0.25 * len(examples) + 0.2)


PANELS: dict[str, PanelFactory] = {
    "fig4a": _load_example_panel,
    "fig4b": partial(load_curve_panel, title="Gaudy against active learning"),
}


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the claims of panel b."""
    yield from judge_comparison(
        tables,
        panel="fig4b",
        text="Fig 4b: gaudy images train an ensemble better",
        first=GAUDY,
        second=NORMAL,
    )
    yield from judge_comparison(
        tables,
        panel="fig4b",
        text="Fig 4b: gaudy images beat active learning",
        first=GAUDY,
        second=ACTIVE_LEARNING,
    )
    yield from judge_comparison(
        tables,
        panel="fig4b",
        text="Fig 4b: the normal curve has an early bump",
        first=f"{NORMAL} and session == peak",
        second=f"{NORMAL} and session == after_peak",
    )
