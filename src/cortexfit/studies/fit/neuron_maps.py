"""What each fitted neuron responds to: which positions, and which images."""

from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.device import DeviceConfig
from cortexfit.io.image_files import resize_image
from cortexfit.io.result_tables import read_table, write_table
from cortexfit.readouts.base import Readout
from cortexfit.readouts.serialization import load_readout
from cortexfit.statistics import iterate_column_batches
from cortexfit.storage.atomic import write_arrays
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.neuron_table import KEY_COLUMNS
from cortexfit.studies.fit.sessions import RecordedSession
from cortexfit.studies.fit.training import ReadoutFitter

PREFERRED_IMAGE_COUNT = 5
OCCLUDED_IMAGE_COUNT = 16
THUMBNAIL_SIZE = 64


def compute_neuron_maps(
    *,
    max_count: int,
    split: Path,
    features: list[Path],
    model: Path,
    scores: Path,
    maps: Path,
    preferred: Path,
    workspace: Workspace,
) -> None:
    """List every neuron's preferred images, and write the atlas's masks and thumbnails.

    Parameters
    ----------
    max_count, scores
        The number of neurons in the atlas, and the neurons.csv by which they are chosen.
    maps, preferred
        The output paths of the atlas's arrays, and of the table of preferred images.
    """
    fitter = ReadoutFitter(split, features, workspace)
    readout = load_readout(model.parent, trust_code=True).to(fitter.device_config.device)
    atlas = _select_atlas_neurons(fitter, scores, model.parent.name, max_count)
    tables = []
    masks = []
    preferred_indices = []
    thumbnails: list[np.ndarray] = []
    image_names: list[str] = []
    for name, session in fitter.sessions.items():
        predicted = fitter.predict(readout, name, np.arange(len(session.ids)))
        preferred_rows, table = find_preferred_images(session, predicted)
        tables.append(table)
        columns = atlas.column[atlas.session == name].to_numpy()
        if not len(columns):
            continue

        step = max(1, len(session.ids) // OCCLUDED_IMAGE_COUNT)
        all_masks = _compute_masks(readout, fitter.features[name][::step], fitter.device_config)
        masks.append(all_masks[fitter.neuron_columns[name][columns]])
        rows = np.unique(preferred_rows[columns])
        preferred_indices.append(len(thumbnails) + np.searchsorted(rows, preferred_rows[columns]))
        ids = [session.member_ids[row][0] for row in rows]
        pixels = session.images.get_pixels(ids, fitter.sources[name].preprocessing)
        thumbnails += [resize_image(pixels[[row]][0], THUMBNAIL_SIZE) for row in range(len(ids))]
        image_names += [session.image_names[row] for row in rows]

    write_table(pd.concat(tables), preferred)
    write_arrays(
        maps,
        sessions=atlas.session.tolist(),
        neurons=atlas.neuron.tolist(),
        neuron_count=sum(len(session.neurons) for session in fitter.sessions.values()),
        masks=np.concatenate(masks),
        preferred_indices=np.concatenate(preferred_indices),
        thumbnails=np.stack(thumbnails),
        image_names=image_names,
    )


def find_preferred_images(
    session: RecordedSession, predicted: np.ndarray
) -> tuple[np.ndarray, pd.DataFrame]:
    """Rank a session's images by the (n_images, n_neurons) `predicted`, and by the recorded means.

    Returns
    -------
    rows : int array of shape (n_neurons, 2, PREFERRED_IMAGE_COUNT)
        The images with the highest predicted responses, and those with the highest recorded ones.
    table : DataFrame
        A row for each neuron and rank. It names no image that has the neuron's lowest response,
        or none, so a silent neuron has no preferred image.
    """
    table = {
        "session": session.name,
        "neuron": np.repeat(session.neurons, PREFERRED_IMAGE_COUNT),
        "rank": np.tile(np.arange(PREFERRED_IMAGE_COUNT) + 1, len(session.neurons)),
    }
    rankings = []
    for kind, responses in (("predicted", predicted), ("recorded", session.means)):
        batches = [
            np.argsort(-responses[:, columns].T, kind="stable")[:, :PREFERRED_IMAGE_COUNT].copy()
            for columns in iterate_column_batches(responses)
        ]
        rows = np.concatenate(batches)
        values = np.take_along_axis(responses.T, rows, axis=1)
        is_preferred = values > np.fmin.reduce(responses)[:, None]
        names = np.array(session.image_names, object)[rows]
        table[f"{kind}_image"] = np.where(is_preferred, names, "").ravel()
        table[kind] = np.where(is_preferred, values, np.nan).ravel()
        rankings.append(rows)
    return np.stack(rankings, axis=1), pd.DataFrame(table)


def _select_atlas_neurons(
    fitter: ReadoutFitter, scores: Path, readout: str, max_count: int
) -> pd.DataFrame:
    """Return the `session`, `neuron` and `column` of the best neurons, in the sessions' order."""
    neurons = pd.DataFrame(
        [
            (readout, name, neuron, column)
            for name, session in fitter.sessions.items()
            for column, neuron in enumerate(session.neurons)
        ],
        columns=[*KEY_COLUMNS, "column"],
    )
    neurons = neurons.merge(read_table(scores, KEY_COLUMNS), how="left")
    return neurons.sort_values("r2", ascending=False, kind="stable").head(max_count).sort_index()


def _compute_masks(
    readout: Readout, features: np.ndarray, device_config: DeviceConfig
) -> np.ndarray:
    """Return (n_neurons, height, width) masks.

    A mask is the s.d. over images of the change in response when the features at one position are
    replaced by their mean.
    """
    responses = readout.predict(features, device_config)
    masks = np.zeros((responses.shape[1], *features.shape[1:3]))
    for row, column in np.ndindex(*features.shape[1:3]):
        occluded = features.copy()
        occluded[:, row, column] = features[:, row, column].mean(axis=0, dtype=np.float32)
        masks[:, row, column] = (readout.predict(occluded, device_config) - responses).std(axis=0)
    return masks
