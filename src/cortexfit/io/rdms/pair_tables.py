"""RDMs in tables that have a row for each pair of images."""

import re

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.rdms.joining import is_image_name_list
from cortexfit.io.rdms.labelled import LabelledRdms, RdmSource
from cortexfit.io.rdms.pairs import collect_pairs, find_paired_names
from cortexfit.io.rdms.roles import (
    ROLES,
    get_role,
    is_same_name,
    is_similarity_name,
    is_subject_name_list,
)
from cortexfit.io.tables import TextTable, is_numeric

_VALUE_NAME = re.compile(
    r"similar|distance|^(dist|dissim|corr|correlation|rdm|values?)$", re.IGNORECASE
)
# rsatoolbox's `to_df` numbers the RDMs in this column.
_RDM_INDEX_COLUMN = "rdm_index"
_MIN_SQUARE_HEADER_MATCHES = 3


def find_pair_columns(source: RdmSource, table: TextTable) -> tuple[int, int] | None:
    """Return the two columns that name each row's images, or None if it is no table of pairs."""
    requested_names = source.options.labels or []
    if len(requested_names) == 2:
        return table.require_column(requested_names[0]), table.require_column(requested_names[1])
    header = table.cells[0].tolist()
    name_index = source.name_index
    is_square = sum(map(name_index.has_match, filter(None, header))) >= _MIN_SQUARE_HEADER_MATCHES
    if len(table.cells) < 2 or len(header) < 3 or is_square or all(map(is_numeric, header)):
        return None
    candidates = [(header.index(a), header.index(b)) for a, b in find_paired_names(header)]
    text_columns = [
        column
        for column, cell in enumerate(table.cells[1])
        if not is_numeric(cell) and name_index.has_match(cell)
    ]
    if len(text_columns) == 2:
        candidates.append((text_columns[0], text_columns[1]))

    def rank_columns(columns: tuple[int, int]) -> tuple[bool, bool, int]:
        labels = set(table.cells[1:, columns].flat)
        is_index = "index" in header[columns[0]].lower()
        return not is_index, is_image_name_list(list(labels), name_index), len(labels)

    # Columns of fractions, such as subject_1 and subject_2, hold values.
    candidates = [
        columns
        for columns in candidates
        if not any(
            is_numeric(cell) and re.search(r"[.,]\d*[1-9]", cell)
            for cell in pd.unique(table.cells[1:, columns[0]])
        )
        and get_role(header[columns[0]].rstrip("12"), source.options) not in ROLES
    ]
    return max(candidates, key=rank_columns, default=None)


def read_pair_table(source: RdmSource, table: TextTable, columns: tuple[int, int]) -> LabelledRdms:
    """Read a table with the image labels in `columns`, values, and descriptors of the RDMs."""
    options = source.options
    source.reject_option("axes", "is a table of pairs")
    if options.labels and len(options.labels) != 2:
        raise InputError(f"{source.file} is a table of pairs. Set `labels` to two of its columns.")
    header = table.cells[0].tolist()
    has_names = all(source.name_index.has_match(header[column]) for column in columns)
    if has_names and any(is_numeric(cell) for cell in header if cell):
        raise InputError(
            f"{source.file} lists pairs of images without a header. Add one, such as "
            "image_1,image_2,dissimilarity."
        )
    other_columns = [column for column, name in enumerate(header) if name and column not in columns]
    value_columns = _find_value_columns(source, table, other_columns)
    other_columns = [column for column in other_columns if column not in value_columns]
    descriptor_columns = [
        column
        for column in other_columns
        if get_role(header[column], options) in (*ROLES, "name")
        or header[column] == _RDM_INDEX_COLUMN
        or any(is_same_name(name, header[column]) for name in options.select)
    ]
    groups = np.zeros(len(table.cells) - 1, int)
    if descriptor_columns:
        descriptor_table = pd.DataFrame(table.cells[1:, descriptor_columns])
        groups = descriptor_table.groupby(list(descriptor_table), sort=False).ngroup().to_numpy()
    unused_names = [header[column] for column in other_columns if column not in descriptor_columns]
    remedy = "Keep one, or add a column that tells them apart, such as subject or session."
    if unused_names:
        remedy += (
            f" If one of the columns {format_truncated_list(unused_names, 20)} does, set "
            "`descriptors: {COLUMN: subject}` or `select: {COLUMN: VALUE}`."
        )
    rdms = collect_pairs(
        source,
        " and ".join(options.labels or [header[column] for column in columns]),
        [table.cells[1:, column] for column in columns],
        table.parse_numbers(1, value_columns).T,
        groups,
        remedy,
    )
    rdms.descriptors = _describe_groups(source, table, other_columns, groups)
    value_names = [header[column] for column in value_columns]
    if len(value_columns) > 1:
        repeats = {name: np.tile(v, len(value_names)) for name, v in rdms.descriptors.items()}
        rdms.descriptors = {**repeats, "subject": np.repeat(value_names, groups.max() + 1)}
    rdms.values = rdms.values.reshape(-1, rdms.values.shape[-1])
    rdms.notes.append(f"a table of pairs, with values in {format_truncated_list(value_names)}")
    if unused_names:
        rdms.notes.append(f"columns that are not read: {format_truncated_list(unused_names, 20)}")
    return rdms


def _describe_groups(
    source: RdmSource, table: TextTable, columns: list[int], groups: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the value for each group of the `columns` that are constant within it, or ignored."""
    first_rows = np.unique(groups, return_index=True)[1]
    descriptors = {}
    for column in columns:
        cells = table.cells[1:, column]
        is_ignored = get_role(table.cells[0, column], source.options) == "ignore"
        if is_ignored or (cells == cells[first_rows][groups]).all():
            descriptors[table.cells[0, column]] = cells[first_rows].astype(str)
    return descriptors


def _find_value_columns(source: RdmSource, table: TextTable, columns: list[int]) -> list[int]:
    """Return the one column of values, or a column for each subject."""
    header = table.cells[0]
    if source.options.key:
        columns = [table.require_column(source.options.key)]
    else:
        parsed_columns = table.get_parsed_columns()
        columns = [
            column
            for column in columns
            if (column in parsed_columns or all(map(is_numeric, table.cells[1:100, column])))
            and (
                get_role(header[column], source.options) is None
                or _VALUE_NAME.search(header[column])
            )
        ]
        has_subject_columns = all(re.search(r"\d", name) for name in header[columns])
        has_subject_columns &= is_subject_name_list(header[columns])
        subject_columns = columns if has_subject_columns else []
        columns = [c for c in columns if _VALUE_NAME.search(header[c])] or columns
        if len(columns) != 1 and not (columns and columns == subject_columns):
            raise InputError(
                f"{source.file} lists pairs of images with the columns "
                f"{format_truncated_list(header, 20)}. Set `key` to the column of dissimilarities."
            )
    is_similarity = is_similarity_name(header[columns[0]]) or header[columns[0]] == "r"
    if is_similarity and source.options.kind != "similarity":
        raise InputError(
            f"{source.file} has its values in the column {header[columns[0]]}. Add "
            "`kind: similarity`, or rename the column if it holds dissimilarities."
        )
    return columns
