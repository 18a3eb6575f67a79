"""The receptive fields of a fit's neurons, in the units that its stimulus geometry allows."""

from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.config.plan import Position
from cortexfit.io.result_tables import write_table
from cortexfit.readouts.factorised import Factorised
from cortexfit.readouts.receptive_fields import ReceptiveFields
from cortexfit.readouts.serialization import load_readout
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit import neuron_table
from cortexfit.studies.fit.sessions import RecordedSession
from cortexfit.studies.fit.splits import Recordings

# The number of a session's images whose shapes are compared.
SHAPE_SAMPLE_COUNT = 16


def locate_receptive_fields(
    *,
    geometries: dict[str, tuple[float | None, Position | None]],
    resize: str,
    split: Path,
    model: Path,
    fields: Path,
    workspace: Workspace,
) -> None:
    """Write the receptive field that a factorised model gives each scored neuron.

    Parameters
    ----------
    geometries
        By session name, the stimulus's width and centre in degrees. Either is None if unknown.
    resize
        How the fit makes its images square.
    """
    recordings = Recordings(split, workspace)
    readout = load_readout(model.parent, trust_code=True)
    assert isinstance(readout, Factorised)
    all_fields = np.array(readout.get_receptive_fields())
    tables = []
    for name in recordings.scored_names:
        session = recordings.sessions[name]
        session_fields = ReceptiveFields(*all_fields[:, recordings.neuron_columns[name]])
        degrees, position = geometries[name]
        extent = None
        if degrees:
            extent = compute_input_extent(degrees, _measure_aspect_ratio(session), resize)
        labels = {"readout": model.parent.name, "session": name, "neuron": session.neurons}
        tables.append(pd.DataFrame(labels | convert_fields(session_fields, extent, position)))
    write_table(pd.concat(tables), fields)


def compute_input_extent(degrees: float, aspect_ratio: float, resize: str) -> tuple[float, float]:
    """Return the width and height in degrees of the part of a stimulus that the network receives.

    `degrees` is the stimulus's width, and `aspect_ratio` is its height over its width.
    """
    height = degrees * aspect_ratio
    if resize == "crop":
        return min(degrees, height), min(degrees, height)
    return degrees, height


def convert_fields(
    fields: ReceptiveFields, extent: tuple[float, float] | None, position: Position | None
) -> dict[str, object]:
    """Return the columns `rf_x`, `rf_y`, `rf_size` and `rf_unit`.

    Parameters
    ----------
    fields
        In fractions of the network's input.
    extent, position
        The width and height of that input, and its centre, in degrees. Either is None if unknown.
    """
    x, y, size = fields
    unit = neuron_table.IMAGE_FRACTIONS
    if extent:
        width, height = extent
        centre_x, centre_y = position or (0, 0)
        x = centre_x + (x - 0.5) * width
        y = centre_y + (0.5 - y) * height
        size = size * np.sqrt(width * height)
        unit = neuron_table.DEGREES_FROM_FIXATION if position else neuron_table.DEGREES_FROM_CENTRE
    return dict(zip(neuron_table.FIELD_COLUMNS, (x, y, size, unit), strict=True))


def _measure_aspect_ratio(session: RecordedSession) -> float:
    """Return height over width, or 1 for images of unequal shapes, which a rig shows as squares."""
    sample = session.member_ids[:: max(1, len(session.ids) // SHAPE_SAMPLE_COUNT)]
    shapes = np.array([session.images.read_image(ids[0]).shape[:2] for ids in sample])
    ratios = shapes[:, 0] / shapes[:, 1]
    return float(ratios.mean()) if np.allclose(ratios, ratios[0], rtol=0.02) else 1.0
