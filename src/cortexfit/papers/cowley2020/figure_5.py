"""Figure 5: readouts of recorded neurons, trained on images that are selected by gaudiness.

The score table has one row per fit, session, neuron, run, `model` ("readout" or "linear"), ridge
`penalty` ("fixed" or "tuned") and training set. A training set is identified by `training` and
`share`, the selected fraction.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cortexfit.papers.claims import GAUDY_PAPER, Claim, FigureTables
from cortexfit.papers.cowley2020.inputs import FIT_TEXT
from cortexfit.plotting.panels import Panel, create_facet_panel
from cortexfit.plotting.style import BLACK, BLUE, ORANGE, READOUT_COLOURS, draw_image_rows
from cortexfit.statistics import compute_mean_interval, compute_sign_flip_p

FULL_TRAINING_SET = "all images"
CONDITION_COLUMNS = ["fit", "session", "penalty"]
# Column -> its name in claims.csv. Only sessions with single trials have `r2_inflated`.
JUDGED_MEASURES = {"r2": "r2", "r2_inflated": "r2 with the paper's noise correction"}
MEASURE_LABELS = {
    "r2": "r²",
    "r2_corrected": "noise-\ncorrected",
    "r2_inflated": "the paper's\ncorrection\n(inflated)",
}
# Name -> (colour, horizontal offset that separates the series). The linear map is a ridge readout.
MODEL_STYLES = {
    "linear": (READOUT_COLOURS["ridge"], -0.18),
    "readout": (READOUT_COLOURS["paper_sigmoid"], 0.18),
}
TRAINING_STYLES = {"random": (BLACK, 0), "most gaudy": (ORANGE, -1), "least gaudy": (BLUE, 1)}
# Training sets, as (`training`, `share`).
EVEN_MIX = ("most gaudy", 0.5)
UNMIXED_SETS = {"random": ("random", 0.0), "gaudy-like": ("most gaudy", 1.0)}


def create_panels(
    scores: pd.DataFrame, images: np.ndarray, gaudiness: np.ndarray
) -> dict[str, Panel]:
    """Create panels b to d.

    Parameters
    ----------
    scores
        The score table.
    images
        (n_images, size, size, 3) examples, in ascending order of gaudiness.
    gaudiness
        (n_images,) gaudiness of `images`.

    Returns
    -------
    dict[str, Panel]
        Letter -> panel.
    """
    uses_all_images = scores.training == FULL_TRAINING_SET
    image_table = pd.DataFrame({"image": np.arange(len(images)) + 1, "gaudiness": gaudiness})
    return {
        "b": create_facet_panel(
            "Sigmoid readout against a linear map",
            scores[uses_all_images],
            CONDITION_COLUMNS,
            _plot_models,
        ),
        "c": Panel(
            "Images from least to most gaudy",
            image_table,
            partial(draw_image_rows, image_rows={"": images}),
            width=2,
            height=0.5,
        ),
        "d": create_facet_panel(
            "Training on gaudy-like images",
            scores[~uses_all_images],
            CONDITION_COLUMNS,
            _plot_training_sets,
        ),
    }


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the claims of panels b and d, for each session, penalty and available measure."""
    scores = read_score_table(tables)
    if scores is None:
        yield _create_model_claim("r2")
        yield from _create_mix_claims("r2").values()
        return

    for condition, rows in iterate_conditions(scores):
        for measure in JUDGED_MEASURES:
            differences = _compute_model_differences(rows, measure)
            if differences.empty:
                continue
            yield _create_model_claim(measure).judge_positive(
                compute_mean_interval(differences), f"{condition}; {_format_p_value(differences)}"
            )
            run_scores = _compute_run_scores(rows, measure)
            for training_set, claim in _create_mix_claims(measure).items():
                gain = compute_mean_interval(run_scores[EVEN_MIX] - run_scores[training_set])
                yield claim.judge_positive(gain, condition)


def _create_model_claim(measure: str) -> Claim:
    return Claim(
        "Fig 5b: the readout beats a linear map on V4",
        GAUDY_PAPER,
        measure=f"difference in {JUDGED_MEASURES[measure]}; interval over neurons",
    )


def _create_mix_claims(measure: str) -> dict[tuple[str, float], Claim]:
    """Return the claim that the even mix beats each unmixed training set."""
    return {
        training_set: Claim(
            f"Fig 5d: an even mix beats {name} images alone",
            GAUDY_PAPER,
            measure=f"difference in {JUDGED_MEASURES[measure]}; interval over runs",
        )
        for name, training_set in UNMIXED_SETS.items()
    }


def read_score_table(tables: FigureTables) -> pd.DataFrame | None:
    """Read the score table, or return None if the figure was not drawn."""
    return tables.read("gaudy_fig5", FIT_TEXT)


def iterate_conditions(scores: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the condition text for claims.csv, and the rows, of each session and penalty."""
    for (fit, session, penalty), rows in scores.groupby(CONDITION_COLUMNS, sort=False):
        yield f"{fit}, session {session}; {penalty} penalties; {rows.run.nunique()} runs", rows


def compute_neuron_scores(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Average one condition's `measure` over runs, for the models trained on all images.

    Returns the columns `linear` and `readout`, with a row for each neuron that has both scores.
    """
    rows = scores[scores.training == FULL_TRAINING_SET]
    neuron_scores = rows.pivot_table(measure, index="neuron", columns="model")
    return neuron_scores.reindex(columns=["linear", "readout"]).dropna()


def _compute_model_differences(scores: pd.DataFrame, measure: str) -> pd.Series:
    """Return each neuron's `measure` under the readout minus that under the linear map."""
    neuron_scores = compute_neuron_scores(scores, measure)
    return neuron_scores.readout - neuron_scores.linear


def _compute_run_scores(scores: pd.DataFrame, measure: str) -> pd.Series:
    """Return the readout's mean `measure` over neurons, indexed by (training, share, run)."""
    return scores[scores.model == "readout"].groupby(["training", "share", "run"])[measure].mean()


def _format_p_value(differences: pd.Series) -> str:
    return f"permutation p = {compute_sign_flip_p(differences):.2g}"


def _format_title(scores: pd.DataFrame) -> str:
    return f"{scores.session.iloc[0]}, {scores.penalty.iloc[0]} penalties"


def _plot_models(ax: Axes, scores: pd.DataFrame) -> None:
    """Plot a pair of bars, the linear map and the readout, for each measure."""
    for index, measure in enumerate(MEASURE_LABELS):
        neuron_scores = compute_neuron_scores(scores, measure)
        if neuron_scores.empty:
            ax.text(index, 0.02, "unavailable:\nno repeats", ha="center", color="grey", fontsize=6)
            continue
        for model, (colour, offset) in MODEL_STYLES.items():
            mean = compute_mean_interval(neuron_scores[model])
            error = np.nan_to_num(mean.high - mean.value)
            ax.bar(index + offset, mean.value, width=0.34, yerr=error, color=colour, label=model)

    p_value = _format_p_value(_compute_model_differences(scores, "r2"))
    title = f"{_format_title(scores)}\nr²: {p_value}"
    ax.set(title=title, xlim=(-0.5, len(MEASURE_LABELS) - 0.5))
    ax.set_xticks(range(len(MEASURE_LABELS)), MEASURE_LABELS.values())
    ax.set_ylabel("mean over neurons,\n95% interval")


def _plot_training_sets(ax: Axes, scores: pd.DataFrame) -> None:
    """Plot r2 against the percentage of training images that are selected by gaudiness."""
    run_scores = _compute_run_scores(scores, "r2")
    for training, (colour, offset) in TRAINING_STYLES.items():
        scores_by_fraction = run_scores[training].groupby("share")
        mean = scores_by_fraction.mean()
        sd = scores_by_fraction.std(ddof=0)
        percentages = 100 * mean.index
        ax.errorbar(percentages + offset, mean, sd, fmt="o", color=colour, ms=4, label=training)
    ax.set_title(_format_title(scores))
    ax.set(xlabel="% of images chosen by gaudiness", ylabel="held-out r², s.d. over runs")
