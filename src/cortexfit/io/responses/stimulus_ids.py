"""Finding the image that a trial's label denotes."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cortexfit.errors import InputError
from cortexfit.io.image_names import NameIndex
from cortexfit.io.tables import TextTable

# BrainIO's current and former column names, and MonkeyLogic's, in order of precedence.
ID_COLUMNS = ("stimulus_id", "image_id", "id", "condition")
FILE_NAME_COLUMNS = ("filename", "image_file_name", "file", "image")

_MONKEYLOGIC_OBJECT = re.compile(r"pic\(\s*'?([^,']+)'?\s*,.*\)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(-?)0*(\d+)(\.0*)?")


class StimulusLookup:
    """A lookup from a label to images.

    A label is an id in the stimulus table, a MonkeyLogic object such as `pic(A,0,0)`, or any name
    that `name_index` accepts.

    Parameters
    ----------
    name_index : NameIndex
    stimulus_table : Path or None
        A table that maps `stimulus_id` to `filename`.
    """

    def __init__(self, name_index: NameIndex, stimulus_table: Path | None) -> None:
        self._name_index = name_index
        self._file_name_by_id: dict[str, str] = {}
        if stimulus_table:
            self._file_name_by_id = read_lookup_table(
                stimulus_table, ID_COLUMNS, FILE_NAME_COLUMNS, ("id", "file name")
            )

    def get_name(self, label: str) -> str:
        """Return the image name that `label` stands for."""
        if label.endswith(")") and (task_object := _MONKEYLOGIC_OBJECT.fullmatch(label)):
            label = task_object[1]
        if not self._file_name_by_id:
            return label
        return self._file_name_by_id.get(normalise_label(label), label)

    def list_absent_ids(self, labels: Iterable[str]) -> list[str]:
        """Return the whole numbers among `labels` that a table of numeric ids does not list."""
        if not any(map(_WHOLE_NUMBER.fullmatch, self._file_name_by_id)):
            return []
        numbers = filter(_WHOLE_NUMBER.fullmatch, labels)
        return [label for label in numbers if normalise_label(label) not in self._file_name_by_id]

    def find_matches(self, label: str) -> list[int]:
        """Return the indices of the images that `label` may denote."""
        return self._name_index.find_matches(self.get_name(label)) if label else []


def normalise_label(label: str) -> str:
    """Strip a label, and write a whole number such as 007 or 7.0 as 7."""
    number = _WHOLE_NUMBER.fullmatch(label.strip())
    return number[1] + number[2] if number else label.strip()


def read_lookup_table(
    file: Path, key_columns: Sequence[str], value_columns: Sequence[str], nouns: tuple[str, str]
) -> dict[str, str]:
    """Read two columns of a table as a mapping, whose keys `normalise_label` has normalised.

    Parameters
    ----------
    file : Path
    key_columns, value_columns : sequence of str
        The accepted names of each column, in order of precedence.
    nouns : (str, str)
        What a key and a value are, for the error about a key that has two values.
    """
    table = TextTable(file)
    columns = [table.require_column(*key_columns), table.require_column(*value_columns)]
    value_by_key: dict[str, str] = {}
    for line_number, (key, value) in zip(table.lines[1:], table.cells[1:, columns], strict=True):
        if value_by_key.setdefault(normalise_label(key), value) != value:
            raise InputError(
                f"{file}, line {line_number} gives the {nouns[0]} {key!r} a second {nouns[1]}. "
                "Keep one."
            )
    return value_by_key
