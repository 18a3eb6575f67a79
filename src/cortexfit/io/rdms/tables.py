"""RDMs in tables: a square, a condensed RDM in each row or column, or a list of pairs."""

import re
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.image_names import NameIndex
from cortexfit.io.rdms.condensed import MIN_IMAGE_COUNT, convert_to_condensed, count_pairs
from cortexfit.io.rdms.joining import is_image_name_list, is_range
from cortexfit.io.rdms.labelled import LabelledRdms, RdmSource
from cortexfit.io.rdms.pair_tables import find_pair_columns, read_pair_table
from cortexfit.io.rdms.pairs import collect_pairs
from cortexfit.io.rdms.roles import ROLES, get_role
from cortexfit.io.read_errors import wrap_read_errors
from cortexfit.io.table_rows import list_worksheets
from cortexfit.io.tables import TextTable, is_numeric

_PAIR_SEPARATOR = re.compile(r"[ _]+vs?\.?[ _]+|\s*[-_|:/~,;]+\s*|\s+")


def read_rdm_table(source: RdmSource) -> LabelledRdms:
    """Read a table of RDMs. A matrix's header row and index column are both optional."""
    image_count = source.image_count
    with wrap_read_errors(source.file, "Save it as CSV in UTF-8."):
        sheet = source.options.key if source.options.key in list_worksheets(source.file) else None
    if sheet:
        source = replace(source, options=source.options.model_copy(update={"key": None}))
    matrix_widths = (image_count, count_pairs(image_count))
    table = TextTable(
        source.file,
        matrix_widths,
        sheet,
        is_label_name=partial(_is_descriptor_name, source),
        is_row_label=source.name_index.has_match,
    )
    pair_columns = find_pair_columns(source, table)
    if pair_columns:
        return read_pair_table(source, table, pair_columns)
    shape = table.cells.shape
    header = table.cells[0].tolist()
    index = table.cells[:, 0].tolist()
    if shape[0] == shape[1] and not is_numeric(header[0]) and not any(header[1:]):
        raise InputError(
            f"{source.file}, line {table.lines[0]}: the row {header[0]!r} has no values. If the "
            "table is a triangle, add its diagonal of zeros."
        )
    image_count = (
        _count_square_labels(header, len(index), source.name_index)
        or _count_square_labels(index, len(header), source.name_index)
        or image_count
    )
    if _is_corner_cell_omitted(header, len(index), image_count):
        header = ["", *header[:-1]]
        index[0] = ""
        table.cells = table.cells.select_rows(slice(1, None)).prepend_row(header)
    has_descriptor_header = get_role(header[0], source.options) in ROLES
    first_row = int(has_descriptor_header or _has_labels(header, len(index), image_count))
    first_column = int(_has_labels(index, len(header), image_count))
    if (shape[0] - first_row, shape[1] - first_column) == (image_count, image_count):
        return _read_square(source, table, first_row, first_column)
    if first_row and not _is_transposed(shape, image_count):
        roles = (get_role(name, source.options) for name in header[first_column:])
        first_column += len(list(takewhile(ROLES.__contains__, roles)))
    return _read_condensed(source, table, first_row, first_column)


def _is_descriptor_name(source: RdmSource, name: str) -> bool:
    """Test for a name such as `subject`. Most others are rejected without the slower `get_role`."""
    return name.isalpha() and get_role(name, source.options) is not None


def _read_square(
    source: RdmSource, table: TextTable, first_row: int, first_column: int
) -> LabelledRdms:
    source.reject_option("key", "holds one square RDM")
    array = table.parse_numbers(first_row, slice(first_column, None))
    column_labels = table.cells[0, first_column:].tolist()
    row_labels = table.cells[first_row:, 0].tolist()
    image_labels = {}
    if first_row and first_column and column_labels != row_labels:
        if _is_numbering(column_labels) and not is_image_name_list(
            column_labels, source.name_index
        ):
            first_row = 0
        elif _is_numbering(row_labels) and not is_image_name_list(row_labels, source.name_index):
            first_column = 0
        else:
            array = array[:, _align_columns(source, row_labels, column_labels)]
    if first_column:
        image_labels["the row labels"] = np.array(row_labels)
    elif first_row:
        image_labels["the column labels"] = np.array(column_labels)
    rdms = convert_to_condensed(source, array, [len(array)])
    # Default column names, such as R's V1, V2, ..., only count the columns.
    rdms.image_labels = {
        name: labels
        for name, labels in image_labels.items()
        if not _is_default_header(labels, source)
    }
    return rdms


def _read_condensed(
    source: RdmSource, table: TextTable, first_row: int, first_column: int
) -> LabelledRdms:
    """Read an RDM from each row, or from each column."""
    array = table.parse_numbers(first_row, slice(first_column, None))
    if not array.size:
        raise InputError(f"{source.file} has labels but no values. Check that it was saved whole.")
    # The cells above the values, and those to their left, with a row for each label column.
    header_cells = table.cells[:first_row]
    index_cells = table.cells[:, :first_column].T
    pairs = _split_pair_labels(header_cells[:, first_column:].ravel(), source.name_index)
    row_pairs = _split_pair_labels(index_cells[:1, first_row:].ravel(), source.name_index)
    pair_count = count_pairs(source.image_count)
    if row_pairs or (not pairs and array.shape[1] != pair_count and len(array) == pair_count):
        array = array.T
        header_cells, index_cells = index_cells, header_cells
        pairs = row_pairs
        first_row, first_column = first_column, first_row
    if pairs:
        rdms = collect_pairs(source, "the pair labels", pairs, array)
    else:
        rdms = convert_to_condensed(source, array, [source.image_count])
        pair_labels = header_cells[:1, first_column:].ravel().tolist()
        if first_row and not _is_numbering(pair_labels) and not source.options.pair_order:
            raise InputError(
                f"{source.file} labels its pairs {format_truncated_list(pair_labels, 3)}, which "
                "are not two image names each. Use labels such as NAME1|NAME2, or set "
                "`pair_order` to join by position."
            )
    for cells in index_cells:
        labels = cells[first_row:].astype(str)
        name = cells[0] if first_row else ""
        if get_role(name, source.options) in ROLES or not is_range(labels.tolist()):
            is_subject_number = not name and all(label.isdigit() for label in labels)
            rdms.descriptors[name or ("subject" if is_subject_number else "name")] = labels
    rdms.rdm_name = source.options.key
    return rdms


def _is_transposed(shape: tuple[int, ...], image_count: int) -> bool:
    """Test whether a table of this shape, with a header, has a row for each pair."""
    return shape[0] - 1 == count_pairs(image_count) > shape[1]


def _count_square_labels(first_row: list[str], row_count: int, name_index: NameIndex) -> int | None:
    """Return the size of a square if its first row names images, or else None."""
    size = row_count - 1
    labels = first_row
    if len(labels) == row_count and not labels[-1]:
        labels = labels[:-1]
    elif len(labels) == row_count and (not labels[0] or not is_numeric(labels[0])):
        labels = labels[1:]
    is_distinct = len(set(labels)) == len(labels) == size
    is_square = size >= MIN_IMAGE_COUNT and is_distinct and is_image_name_list(labels, name_index)
    return size if is_square else None


def _is_corner_cell_omitted(header: list[str], row_count: int, image_count: int) -> bool:
    """Test for a labelled square whose header has no cell above the row labels, as R writes it."""
    is_labelled_square = 1 < row_count == len(header) == image_count + 1
    return is_labelled_square and header[0] != "" and header[-1] == ""


def _has_labels(first_row: list[str], row_count: int, image_count: int) -> bool:
    """Test whether the first row of a table, or of its transpose, has labels instead of values."""
    filled_cells = list(filter(None, first_row))
    text_count = sum(not is_numeric(cell) for cell in filled_cells)
    if text_count > len(filled_cells) / 2:
        return True
    may_be_square = {row_count, len(first_row)} <= {image_count, image_count + 1}
    if may_be_square:
        return row_count == image_count + 1
    if row_count in (1, count_pairs(image_count)):
        return False
    is_one_row_extra = row_count == count_pairs(image_count) + 1 != len(first_row) + 1
    has_only_ids = len(filled_cells) > 1 and all(map(str.isdigit, filled_cells[1:]))
    return is_range(filled_cells) or (is_one_row_extra and has_only_ids)


def _is_numbering(labels: list[str]) -> bool:
    """Test whether labels are one prefix followed by consecutive integers, such as V1, V2, ..."""
    prefix = labels[0].rstrip("0123456789")
    numbers = [label.removeprefix(prefix) for label in labels]
    return all(map(str.isdigit, numbers)) and is_range([str(int(number)) for number in numbers])


def _is_default_header(labels: np.ndarray, source: RdmSource) -> bool:
    is_default_prefix = re.fullmatch(r"(V|X|Var|Column ?)[01]", labels[0]) is not None
    is_numbering = is_default_prefix and _is_numbering(labels.tolist())
    return is_numbering and not source.name_index.has_match(labels[0])


def _split_pair_labels(labels: np.ndarray, name_index: NameIndex) -> list[np.ndarray] | None:
    """Split labels such as "cat vs dog" into two arrays of image names, if all can be split."""
    pairs = []
    for label in labels:
        splits = [
            (label[: separator.start()], label[separator.end() :])
            for separator in _PAIR_SEPARATOR.finditer(label)
        ]
        splits = [split for split in splits if is_image_name_list(split, name_index)]
        if len(splits) != 1:
            return None
        pairs.append(splits[0])
    return list(np.array(pairs).T) if pairs else None


def _align_columns(source: RdmSource, row_labels: list[str], column_labels: list[str]) -> list[int]:
    """Return, for each row, the index of the column that has the same image."""
    if sorted(row_labels) == sorted(column_labels):
        return [column_labels.index(label) for label in row_labels]
    row_images = source.name_index.resolve_labels(row_labels, source.file, source.image_set)
    column_images = source.name_index.resolve_labels(column_labels, source.file, source.image_set)
    if sorted(row_images) != sorted(column_images):
        raise InputError(
            f"{source.file} names different images in its first row and first column. Use the "
            "same labels in both."
        )
    return [column_images.index(image) for image in row_images]
