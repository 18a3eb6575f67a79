"""The images that a fit's model predicts to excite its neurons most."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from cortexfit.config.exciting_images import ExcitingImages
from cortexfit.config.plan import Rig
from cortexfit.config.slugs import create_slug
from cortexfit.errors import InputError, suggest_names
from cortexfit.images.presentation import apply_aperture, compute_opacity
from cortexfit.io.image_archives import write_image_archive
from cortexfit.io.result_tables import read_table, write_table
from cortexfit.readouts.fitted_model import load_model
from cortexfit.seeds import create_rng
from cortexfit.selection.exciting import synthesise_exciting_images
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.neuron_table import KEY_COLUMNS
from cortexfit.studies.fit.splits import Recordings


def write_exciting_images(
    *,
    config: ExcitingImages,
    split: Path,
    model: Path,
    scores: Path,
    archive: Path,
    table: Path,
    workspace: Workspace,
) -> None:
    """Write a zip of PNG files on mid-grey, and a table with a row for each."""
    recordings = Recordings(split, workspace)
    neurons, images = create_exciting_images(config, Rig(), recordings, model, scores, workspace)
    names = [
        f"{number:03}_{create_slug(neuron)}.png"
        for number, neuron in enumerate(neurons.neuron, start=1)
    ]
    write_image_archive(archive, names, images)
    write_table(neurons.assign(image=names), table)


def create_exciting_images(
    config: ExcitingImages,
    rig: Rig,
    recordings: Recordings,
    model: Path,
    scores: Path,
    workspace: Workspace,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Synthesise an image for each chosen neuron, as it is to be seen through `rig`'s aperture.

    Parameters
    ----------
    model, scores
        A fit's model.json and neurons.csv.

    Returns
    -------
    neurons : DataFrame
        Each `neuron`, its held-out `r2`, its `highest_recorded` mean response, and its
        `predicted` response to the image.
    images : uint8 array of shape (n_neurons, size, size, 3)
        At the model's image size, and without the aperture.
    """
    neurons = _choose_neurons(config, _describe_neurons(recordings, scores, model.parent.name))
    fitted_model = load_model(model.parent, workspace.device, trust_code=True)
    size = fitted_model.preprocessing.image_size
    rig = rig.model_copy(update={"size": size, "degrees": None, "pixels_per_degree": None})
    opacity = torch.as_tensor(compute_opacity(rig)).to(fitted_model.extractors[0].mean)
    rng = create_rng(recordings.seed, "exciting images")
    columns = neurons.index.tolist()
    images = synthesise_exciting_images(fitted_model, columns, config, rig.background, opacity, rng)
    predicted = fitted_model.predict([apply_aperture(image, rig) for image in images])
    return neurons.assign(predicted=predicted[:, columns].diagonal()), images


def _describe_neurons(recordings: Recordings, scores: Path, readout: str) -> pd.DataFrame:
    """Return a row for each output of the model. A neuron's r2 is its mean over sessions."""
    score_table = read_table(scores, KEY_COLUMNS)
    score_table = score_table[score_table.readout == readout]
    session_tables = []
    for name, session in recordings.sessions.items():
        session_r2 = score_table[score_table.session == name].set_index("neuron").r2
        columns = {
            "r2": session_r2.reindex(session.neurons).to_numpy(float),
            "highest_recorded": np.fmax.reduce(session.means),
        }
        session_tables.append(pd.DataFrame(columns, recordings.neuron_columns[name]))
    table = (
        pd.concat(session_tables).groupby(level=0).agg({"r2": "mean", "highest_recorded": "max"})
    )
    table.insert(0, "neuron", recordings.neurons)
    return table


def _choose_neurons(config: ExcitingImages, neurons: pd.DataFrame) -> pd.DataFrame:
    if not config.neurons:
        return neurons.sort_values("r2", ascending=False, kind="stable").head(config.count)
    index_by_name = dict(zip(neurons.neuron, neurons.index, strict=True))
    for name in config.neurons:
        if name not in index_by_name:
            raise InputError(
                f"`exciting_images` names the neuron {name!r}, which the fit does not have. "
                f"{suggest_names(name, index_by_name)}"
            )
    return neurons.loc[[index_by_name[name] for name in config.neurons]]
