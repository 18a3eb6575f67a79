"""The figures of a fit: learning curves, and each neuron's spatial mask and preferred images."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from cortexfit.io.image_files import resize_image
from cortexfit.io.result_tables import read_table, write_table
from cortexfit.plotting.style import (
    PDF_METADATA,
    add_legend_below,
    assign_readout_colours,
    create_axes_grid,
    create_figure,
    save_figure,
)
from cortexfit.storage.atomic import write_atomically
from cortexfit.studies.fit.neuron_table import KEY_COLUMNS
from cortexfit.studies.fit.prediction_tables import read_neuron_predictions

TILE_BORDER = 1
GROUP_GAP = 12
ATLAS_ROWS_PER_PAGE = 20
BEST_NEURON_COUNT = 8
PREDICTION_COLUMNS = ("image", "predicted", "recorded", "baseline")
TILE_TITLE = "spatial mask; images with the highest predicted, and recorded, responses"
MAX_LABEL_LENGTH = 14


def draw_learning(*, points: Path, pdf: Path, png: Path) -> None:
    """Draw held-out r2 against the number of training images, with one axes per session.

    Parameters
    ----------
    points
        The fit's learning.csv. The rows of each readout and session are the measured points, the
        forecast points and, last, the gain from another session.
    pdf, png
        The output paths.
    """
    table = read_table(points, ("readout", "session"))
    colours = assign_readout_colours(table.readout)
    sessions = table.groupby("session", sort=False)
    figure, axes = create_axes_grid(max(sessions.ngroups, 1), 3, legend_row_count=len(colours) + 1)
    for ax, (session, session_points) in zip(axes, sessions, strict=False):
        for readout, readout_points in session_points.groupby("readout", sort=False):
            _plot_learning_curve(ax, readout_points, readout, colours[readout])
        ax.set_title(f"session {session}")
        ax.set(xlabel="training images (dotted: forecast)", ylabel="held-out r²")
        ax.set_xlim(left=0)
        add_legend_below(ax, "the r² that another session adds")
    save_figure(figure, pdf, png)


def _plot_learning_curve(ax: Axes, points: pd.DataFrame, readout: str, colour: str) -> None:
    curve = points.iloc[:-1]
    gain = points.iloc[-1]
    measured = curve[curve.kind == "measured"]
    forecast = pd.concat([measured.tail(1), curve[curve.kind == "forecast"]])
    label = readout
    if np.isfinite(gain.r2):
        label += f": {gain.r2:.3f} [{gain.r2_low:.3f}, {gain.r2_high:.3f}]"
    ax.plot(measured.images, measured.r2, "o-", color=colour, ms=3, label=label)
    ax.plot(forecast.images, forecast.r2, ":", color=colour)
    ax.fill_between(curve.images, curve.r2_low, curve.r2_high, color=colour, alpha=0.12, lw=0)


class NeuronSummary(NamedTuple):
    """What one row of the atlas shows.

    Attributes
    ----------
    label
        The session and neuron, and the held-out r2 if there is one.
    mask
        (height, width) importance of each feature position.
    thumbnails, image_names
        The (2, n_preferred, size, size, 3) uint8 preferred images, predicted and then recorded,
        and their (2, n_preferred) names.
    """

    label: str
    mask: np.ndarray
    thumbnails: np.ndarray
    image_names: np.ndarray

    def render_tiles(self) -> tuple[np.ndarray, list[float]]:
        """Return one RGB image of the mask and the thumbnails, and the x of each thumbnail."""
        normalised_mask = self.mask / max(self.mask.max(), 1e-12)
        heat_map = mpl.colormaps["magma"](normalised_mask, bytes=True)[..., :3]
        size = self.thumbnails.shape[2]
        tiles = [_pad_tile(resize_image(heat_map, size, "nearest"), 0)]
        for group in self.thumbnails:
            tiles += [_pad_tile(group[0], GROUP_GAP), *(_pad_tile(tile, 0) for tile in group[1:])]
        right_edges = np.cumsum([tile.shape[1] for tile in tiles])
        return np.hstack(tiles), (right_edges[1:] - TILE_BORDER - size / 2).tolist()


def _pad_tile(tile: np.ndarray, gap: int) -> np.ndarray:
    padding = [(TILE_BORDER, TILE_BORDER), (TILE_BORDER + gap, TILE_BORDER), (0, 0)]
    return np.pad(tile, padding, constant_values=255)


def draw_neurons(
    *,
    maps: Path,
    scores: Path,
    predictions: Path,
    readout: str,
    pdf: Path,
    png: Path,
    table: Path,
    atlas: Path,
) -> None:
    """Draw one readout's best-predicted neurons, and its atlas.

    Parameters
    ----------
    maps
        The arrays that `compute_neuron_maps` wrote.
    scores, predictions
        The fit's neurons.csv and predictions.npz.
    readout
        The name of the readout.
    pdf, png, table
        The output paths of the best neurons' figure and of their held-out predictions.
    atlas
        The output path of the multi-page PDF.
    """
    all_scores = read_table(scores, KEY_COLUMNS)
    readout_scores = all_scores[all_scores.readout == readout]
    with np.load(maps) as archive:
        arrays = dict(archive)
    summaries = _create_summaries(arrays, readout_scores)
    title = TILE_TITLE
    if len(summaries) < arrays["neuron_count"]:
        title += (
            f"\nthe best {len(summaries):,} of {arrays['neuron_count']:,} neurons; "
            "increase atlas_neurons for more"
        )
    _write_atlas(list(summaries.values()), title, atlas)

    best_neurons = readout_scores.dropna(subset="r2").nlargest(BEST_NEURON_COUNT, "r2")
    best_predictions = read_neuron_predictions(
        predictions, readout, best_neurons.head(len(summaries))
    )
    best_predictions = best_predictions[[*KEY_COLUMNS, *PREDICTION_COLUMNS]]
    write_table(best_predictions, table)
    colour = assign_readout_colours([*all_scores.readout, readout])[readout]
    save_figure(_create_best_neurons_figure(best_predictions, summaries, readout, colour), pdf, png)


def _create_summaries(
    arrays: dict[str, np.ndarray], scores: pd.DataFrame
) -> dict[tuple[str, str], NeuronSummary]:
    """Return (session, neuron) -> summary, in the order of `arrays`."""
    r2_by_neuron = scores.set_index(["session", "neuron"]).r2.dropna().to_dict()
    keys = zip(arrays["sessions"].tolist(), arrays["neurons"].tolist(), strict=True)

    summaries = {}
    for index, (session, neuron) in enumerate(keys):
        label = f"{session} / {neuron}"
        if (session, neuron) in r2_by_neuron:
            label += f"\nheld-out r² {r2_by_neuron[session, neuron]:.2f}"
        indices = arrays["preferred_indices"][index]
        summaries[session, neuron] = NeuronSummary(
            label,
            arrays["masks"][index],
            arrays["thumbnails"][indices],
            arrays["image_names"][indices],
        )
    return summaries


def _create_best_neurons_figure(
    predictions: pd.DataFrame,
    summaries: dict[tuple[str, str], NeuronSummary],
    readout: str,
    colour: str,
) -> Figure:
    """Draw a row for each neuron in `predictions`: its tiles, and recorded against predicted."""
    neurons = predictions.groupby(["session", "neuron"], sort=False)
    figure = create_figure(3.4, 0.4 * neurons.ngroups + 0.2)
    axes = figure.subplots(max(neurons.ngroups, 1), 2, width_ratios=(8, 1), squeeze=False)
    for (tile_ax, scatter_ax), (key, rows) in zip(axes, neurons, strict=False):
        tiles, centres = summaries[key].render_tiles()
        tile_ax.imshow(tiles)
        labels = map(_shorten_name, summaries[key].image_names.flat)
        tile_ax.set_xticks(centres, list(labels), fontsize=5)
        tile_ax.tick_params(length=0, pad=1)
        tile_ax.set(yticks=[], frame_on=False)
        tile_ax.set_ylabel(summaries[key].label, rotation=0, ha="right", va="center")

        mean_prediction = rows.predicted.mean()
        scatter_ax.plot(rows.predicted, rows.recorded, ".", color=colour, ms=1.5, rasterized=True)
        scatter_ax.axline((mean_prediction, mean_prediction), slope=1, color="grey", lw=0.5)
        scatter_ax.set_ylabel("recorded")
    axes[0, 0].set_title(f"{readout}: {TILE_TITLE}")
    axes[-1, 1].set_xlabel("predicted,\nheld out")
    return figure


def _shorten_name(name: str) -> str:
    """Return the end of a file name's stem, which holds any number."""
    stem = PurePosixPath(name).stem
    return stem if len(stem) <= MAX_LABEL_LENGTH else f"…{stem[1 - MAX_LABEL_LENGTH :]}"


def _write_atlas(summaries: list[NeuronSummary], title: str, path: Path) -> None:
    with (
        write_atomically(path) as temporary_path,
        PdfPages(temporary_path, metadata=PDF_METADATA) as document,
    ):
        for start in range(0, len(summaries), ATLAS_ROWS_PER_PAGE):
            page_summaries = summaries[start : start + ATLAS_ROWS_PER_PAGE]
            document.savefig(_create_atlas_page(page_summaries, title))


def _create_atlas_page(summaries: list[NeuronSummary], title: str) -> Figure:
    figure = Figure(figsize=(8, 11))
    height = 0.94 * len(summaries) / ATLAS_ROWS_PER_PAGE
    ax = figure.add_axes((0.22, 0.96 - height, 0.76, height), frame_on=False, xticks=[])
    rows = [summary.render_tiles()[0] for summary in summaries]
    ax.imshow(np.vstack(rows), interpolation="none")
    row_centres = (np.arange(len(rows)) + 0.5) * len(rows[0])
    ax.set_yticks(row_centres, [summary.label for summary in summaries])
    ax.set_title(title)
    return figure
