"""The figure of a search's brain RDMs and model RDMs."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from scipy.spatial.distance import squareform

from cortexfit.plotting.style import add_footnote, create_figure, create_message_figure, save_figure
from cortexfit.rsa.model_selection import MODEL_NAMES
from cortexfit.rsa.similarity import compute_ranks
from cortexfit.statistics import compute_nan_mean
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.grid import Grid
from cortexfit.studies.search.plots import NO_TARGETS_MESSAGE


def draw_rdms(*, grid: Path, rdms: Path, pdf: Path, png: Path, workspace: Workspace) -> None:
    """Draw a row for each dataset and target: the subjects' mean RDM, and the selected models'.

    Parameters
    ----------
    grid
        The search's manifest.
    rdms
        The search's rdms.npz.
    pdf, png
        The output paths.
    """
    targets = [
        (dataset, target, subject_rdms)
        for dataset, dataset_targets in Grid.load(grid, workspace).targets.items()
        for target, subject_rdms in dataset_targets.items()
    ]
    if not targets:
        save_figure(create_message_figure(NO_TARGETS_MESSAGE), pdf, png)
        return
    figure = create_figure(2.8, 0.8 * len(targets) + 0.1)
    axes = figure.subplots(len(targets), 1 + len(MODEL_NAMES), squeeze=False)
    with np.load(rdms) as arrays:
        for row_axes, (dataset, target, subject_rdms) in zip(axes, targets, strict=True):
            mean_rdm = compute_nan_mean(compute_nan_mean(subject_rdms, 1), 0)
            image = _plot_rdm(row_axes[0], mean_rdm, "brain")
            row_axes[0].set_ylabel(f"{target}, {dataset}")
            for ax, model in zip(row_axes[1:], MODEL_NAMES, strict=True):
                _plot_rdm(
                    ax, squareform(arrays[f"{dataset}/{target}/{model}"], checks=False), model
                )
    figure.colorbar(image, ax=axes[0], label="dissimilarity (percentile)", shrink=0.8)
    add_footnote(
        figure,
        "Stimuli are in the order of their names. The brain RDM is the subjects' mean. The models "
        "were chosen on all the selection data.",
    )
    save_figure(figure, pdf, png)


def _plot_rdm(ax: Axes, rdm: np.ndarray, title: str) -> AxesImage:
    """Draw a condensed RDM as percentiles. The diagonal and missing pairs are blank."""
    percentiles = squareform(
        100 * compute_ranks(rdm[None])[0] / np.isfinite(rdm).sum(), checks=False
    )
    np.fill_diagonal(percentiles, np.nan)
    ax.set(title=title, xticks=[], yticks=[], frame_on=False)
    return ax.imshow(percentiles, vmin=0, vmax=100)
