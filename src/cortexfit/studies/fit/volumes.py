"""The scores of a session's voxels, as NIfTI volumes."""

from pathlib import Path

from cortexfit.io.responses.nifti import write_voxel_values
from cortexfit.io.result_tables import read_table
from cortexfit.studies.fit.neuron_table import KEY_COLUMNS


def write_score_volumes(
    *, session_name: str, readout: str, mask: Path, scores: Path, volumes: list[Path]
) -> None:
    """Write columns of neurons.csv in the space of `mask`. Each of `volumes` is COLUMN.nii.gz."""
    table = read_table(scores, KEY_COLUMNS)
    rows = table[(table.session == session_name) & (table.readout == readout)]
    for volume in volumes:
        column = volume.name.partition(".")[0]
        write_voxel_values(rows.neuron.tolist(), rows[column].to_numpy(), mask, volume)
