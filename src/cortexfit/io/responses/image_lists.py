"""The options that list images: `exclude`, `held_out` and `gaudy`."""

import re
from collections.abc import Sequence

import numpy as np

from cortexfit.errors import InputError
from cortexfit.io.responses.recording import ResponseSource

_NUMBER_RANGE = re.compile(r"(?P<first>\d+)(?:\s*[-\N{EN DASH}]\s*(?P<last>\d+))?")
_NAME_RANGE = re.compile(r"(?P<first>.+?\.[A-Za-z]+)\s*[-\N{EN DASH}]\s*(?P<last>.+\.[A-Za-z]+)")


def resolve_image_list(source: ResponseSource, entries: Sequence[str]) -> np.ndarray:
    """Convert an option that lists images to image indices.

    Parameters
    ----------
    source : ResponseSource
    entries : sequence of str
        Each is an image label, a number from 1 (`7`), or an inclusive range of numbers (`601-900`)
        or of file names (`0.png-9.png`).

    Raises
    ------
    InputError
        If an entry denotes no image, or different images as a name and as a number.
    """
    return np.array([index for entry in entries for index in _resolve_entry(source, entry)], int)


def _resolve_entry(source: ResponseSource, entry: str) -> range:
    number_range = _NUMBER_RANGE.fullmatch(entry)
    is_label = bool(source.lookup.find_matches(entry))
    if number_range and not (is_label and number_range["last"]):
        first = number_range["first"]
        return _resolve_numbers(source, entry, first, number_range["last"] or first)
    name_range = _NAME_RANGE.fullmatch(entry)
    if name_range and not is_label:
        return _resolve_labels(source, name_range["first"], name_range["last"])
    return _resolve_labels(source, entry, entry)


def _resolve_labels(source: ResponseSource, first: str, last: str) -> range:
    names = [source.lookup.get_name(label) for label in (first, last)]
    owner = f"Session {source.session}"
    first_index, last_index = source.name_index.resolve_labels(names, owner, source.image_set)
    if first_index > last_index:
        raise InputError(f"{owner} lists {first}-{last}, a descending range. Reverse it.")
    return range(first_index, last_index + 1)


def _resolve_numbers(source: ResponseSource, entry: str, first: str, last: str) -> range:
    """Read a number or a range as positions or as numeric names, whichever is possible."""
    matches = {number: source.lookup.find_matches(number) for number in (first, last)}
    if not 1 <= int(first) <= int(last) <= source.image_count:
        if all(matches.values()):
            return _resolve_labels(source, first, last)
        raise InputError(
            f"Session {source.session} lists {entry}, outside images 1-{source.image_count}. "
            "Use image names, or numbers and ascending ranges within those bounds."
        )
    names = source.name_index.names
    for number, indices in matches.items():
        position = int(number) - 1
        if indices and position not in indices:
            raise InputError(
                f"Session {source.session} lists {entry}, but {number} could be "
                f"{names[indices[0]]} by name or {names[position]} by position. Write file names "
                f"with their suffix, such as {names[position]} or {names[0]}-{names[-1]}."
            )
    return range(int(first) - 1, int(last))
