"""Matching the image labels in a data file to the files of an image set."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from operator import eq

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.image_listing import IMAGE_SUFFIXES

_WHOLE_NUMBER = re.compile(r"0*(\d+)(\.0+)?")


class NameIndex:
    """A lookup from a label to an image's index.

    A label may be the image's relative path, file name or stem, in any letter case. The most
    specific form that matches takes precedence. A whole number matches with or without leading
    zeros and a zero fraction (7, 007, 7.0). A label may have more leading directories than the
    image, as a rig's paths do, but it never matches an image in another directory of the set.

    Parameters
    ----------
    names : sequence of str
        The relative paths of the images.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        # A cache, which starts with the exact paths because most labels are those.
        self._matches_by_label = _group_indices(map(_normalise_path, names))

    @cached_property
    def _tables(self) -> list[dict[str, list[int]]]:
        """The image indices by lookup key, for each level of specificity."""
        keys_by_level = zip(*map(_create_lookup_keys, self.names), strict=True)
        return list(map(_group_indices, keys_by_level))

    @cached_property
    def _directories(self) -> list[list[str]]:
        return list(map(_list_directories, self.names))

    @cached_property
    def _parent_names(self) -> set[str]:
        return {parts[-1] for parts in self._directories if parts}

    def find_matches(self, label: str) -> list[int]:
        """Return the indices of the images that match the most specific matching key of `label`."""
        if label not in self._matches_by_label:
            self._matches_by_label[label] = self._find_uncached_matches(label)
        return self._matches_by_label[label]

    def _find_uncached_matches(self, label: str) -> list[int]:
        directories = _list_directories(label)
        for table, key in zip(self._tables, _create_lookup_keys(label), strict=False):
            indices = table.get(key, [])
            if indices and directories and directories[-1] in self._parent_names:
                shared_counts = {
                    index: _count_shared_parents(directories, self._directories[index])
                    for index in indices
                }
                required_count = max(1, *shared_counts.values())
                indices = [index for index in indices if shared_counts[index] == required_count]
            if indices:
                return indices
        return []

    def has_match(self, label: str) -> bool:
        """Test whether `label` matches at least one image."""
        return bool(self.find_matches(label))

    def resolve_labels(
        self, labels: Sequence[str], label_source: object, image_set: object
    ) -> list[int]:
        """Return the image index of each label.

        Parameters
        ----------
        labels : sequence of str
        label_source, image_set : object
            The paths or descriptions of the data file and the image set, for error messages.

        Raises
        ------
        InputError
            If a label matches no image, or more than one.
        """
        matches_by_label = {label: self.find_matches(label) for label in dict.fromkeys(labels)}
        unmatched = [repr(label) for label, matches in matches_by_label.items() if not matches]
        if unmatched:
            raise InputError(
                f"{label_source} names images that are not in {image_set}: "
                f"{format_truncated_list(unmatched, 3)}. "
                f"Use the images' file names, such as {self.names[0]!r}."
            )
        for label, matches in matches_by_label.items():
            if len(matches) > 1:
                candidates = format_truncated_list(self.names[index] for index in matches)
                raise InputError(
                    f"{label_source} has the ambiguous label {label!r}, which could be "
                    f"{candidates} in {image_set}. Use the image's full relative path."
                )
        return [matches_by_label[label][0] for label in labels]


def normalise_zip_name(name: str) -> str:
    """Repair the encoding and the path separators of a zip member's name.

    macOS writes UTF-8 names without the UTF-8 flag, so `zipfile` decodes them as code page 437.
    Windows may write backslashes as separators.
    """
    if not name.isascii():
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _group_indices(keys: Iterable[str]) -> dict[str, list[int]]:
    indices_by_key: dict[str, list[int]] = {}
    for index, key in enumerate(keys):
        indices_by_key.setdefault(key, []).append(index)
    return indices_by_key


def _normalise_path(label: str) -> str:
    return unicodedata.normalize("NFC", normalise_zip_name(label).strip())


def _list_directories(label: str) -> list[str]:
    """Return the lower-case directory names in a label or image name."""
    return [part for part in _normalise_path(label).casefold().split("/")[:-1] if part]


def _count_shared_parents(first: list[str], second: list[str]) -> int:
    """Return the length of the common suffix of two lists of directory names."""
    are_equal = map(eq, reversed(first), reversed(second))
    return sum(takewhile(bool, are_equal))


def _create_lookup_keys(label: str) -> list[str]:
    """Return the normalised forms of a label or image name, from most to least specific."""
    path = _normalise_path(label)
    casefolded_path = path.casefold()
    path_without_suffix = casefolded_path
    if casefolded_path.endswith(IMAGE_SUFFIXES):
        path_without_suffix = casefolded_path.rpartition(".")[0]
    file_name = casefolded_path.rpartition("/")[2]
    stem = path_without_suffix.rpartition("/")[2]
    # Spreadsheets convert the label 007 to 7, and a column of floats converts it to 7.0.
    whole_number = _WHOLE_NUMBER.fullmatch(stem)
    unpadded_stem = whole_number[1] if whole_number else stem
    return [path, casefolded_path, path_without_suffix, file_name, stem, unpadded_stem]
