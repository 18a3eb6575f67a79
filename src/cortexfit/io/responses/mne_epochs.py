"""EEG and MEG epochs in the FIF files that MNE-Python's `Epochs.save` writes."""

import numpy as np

from cortexfit.io.read_errors import import_optional_dependency, wrap_read_errors
from cortexfit.io.responses.labelled import LabelledResponses, convert_to_strings
from cortexfit.io.responses.recording import ResponseSource


def read_mne_epochs(source: ResponseSource) -> LabelledResponses:
    """Read the data channels that are not marked as bad.

    The trial columns are the epochs' metadata, and `condition`, which holds the names in
    `event_id`. A channel's type is its region, because the types have different units.
    """
    mne = import_optional_dependency("mne", "mne", source.file)
    with wrap_read_errors(source.file, "Save epochs with MNE's Epochs.save."):
        epochs = mne.read_epochs(source.file, verbose="error").pick("data", exclude="bads")
    name_by_code = {code: name for name, code in epochs.event_id.items()}
    columns = {"condition": [name_by_code[code] for code in epochs.events[:, 2]]}
    if epochs.metadata is not None:
        columns |= epochs.metadata.to_dict("list")
    return LabelledResponses(
        epochs.get_data(copy=False),
        {name: convert_to_strings(values) for name, values in columns.items()},
        list(epochs.ch_names),
        {"region": convert_to_strings(epochs.get_channel_types())},
        time_bins=np.column_stack([epochs.times, epochs.times]),
    )
