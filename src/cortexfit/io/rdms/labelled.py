"""The labelled RDMs that every format's reader returns."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cortexfit.config.search import RdmFile
from cortexfit.errors import InputError
from cortexfit.io.image_names import NameIndex


@dataclass(frozen=True)
class RdmSource:
    """A file to read, with the user's options and the images that it describes.

    Attributes
    ----------
    file : Path
        One of `options.path`.
    options : RdmFile
    name_index : NameIndex
        The image names, in the order of the result.
    image_set : object
        The path or description of the images, for error messages.
    """

    file: Path
    options: RdmFile
    name_index: NameIndex
    image_set: object

    @property
    def image_count(self) -> int:
        return len(self.name_index.names)

    def reject_option(self, name: str, reason: str) -> None:
        """Raise InputError if the user set the option `name`, which this file cannot use."""
        if getattr(self.options, name):
            raise InputError(f"{self.file} {reason}, so `{name}` has no effect. Remove it.")


@dataclass
class LabelledRdms:
    """A file's RDMs with everything that labels them. Nothing is selected, joined or averaged.

    Attributes
    ----------
    values : (..., n_pairs) float array
        In SciPy's condensed order over the file's own image order. NaN marks a missing pair.
    image_labels : dict of str to str array
        Everything that may name the images, by its name in the file. The shape is (n_images,), or
        (len(values), n_images) if each entry of the first axis has its own labels.
    descriptors : dict of str to str array
        Everything that describes the RDMs, such as their subjects or times, by its name in the
        file. A 1-D array belongs to the axis of its length, and any other to the leading axes.
    rdm_name : str or None
        The `key` option, if it named nothing in the file's structure and may name an RDM.
    notes : list of str
        What the reader inferred or assumed, for `cortexfit check`.
    """

    values: np.ndarray
    image_labels: dict[str, np.ndarray] = field(default_factory=dict)
    descriptors: dict[str, np.ndarray] = field(default_factory=dict)
    rdm_name: str | None = None
    notes: list[str] = field(default_factory=list)
