import csv
import io
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal

from cortexfit import InputError
from cortexfit.io.tables import TextTable


@pytest.fixture
def table_path(tmp_path):
    return tmp_path / "table.csv"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Name,Value\ncafé,1.5\n007,\n", "utf-8"),
        ("name;VALUE\r\ncafé;1,5\r\n;\r\n007;NA\r\n", "cp1252"),
        ("My table\n\nname\t value \t\ncafé\t1.5\t\n007\t\t\n", "utf-16"),
        ('sep=,\n"name","value"\n"café","1.5"\n"007",""\n', "utf-8-sig"),
    ],
)
def test_dialects_parse_to_same_table(table_path, text, encoding):
    table_path.write_bytes(text.encode(encoding))
    table = TextTable(table_path)
    assert table.cells[1:, table.require_column("name")].tolist() == ["café", "007"]
    assert_equal(table.parse_numbers(1, [table.require_column("value")]), [[1.5], [np.nan]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("column_name", ["\u00b5V", "Zo\u00eb", "1\u20135", "\u00e0 b"])
def test_encoding_is_detected(table_path, encoding, column_name):
    table_path.write_text(f"image,{column_name}\na,1\n", encoding=encoding)
    assert TextTable(table_path).cells[0, 1] == column_name


def test_ambiguous_separator_is_rejected(table_path):
    table_path.write_text("a;b\n1;1,234\n")
    with pytest.raises(InputError, match="line 2: '1,234'"):
        TextTable(table_path).parse_numbers(1, slice(None))


def test_ragged_table_over_cell_limit_is_rejected(table_path):
    table_path.write_text("image" + ",n" * 20_000 + "\n" + "a,1\n" * 20_000)
    with pytest.raises(InputError, match="100,000,000 cells"):
        TextTable(table_path)


@pytest.mark.parametrize("delimiter", [",", " ", "\t"])
def test_header_written_by_savetxt_is_read(tmp_path, delimiter):
    header = delimiter.join(["b.png", "a.png"])
    np.savetxt(tmp_path / "table.txt", [[1, 2]], "%d", delimiter, header=f"Day one\n{header}")
    assert TextTable(tmp_path / "table.txt").cells[:].tolist() == [["b.png", "a.png"], ["1", "2"]]


def test_comment_above_a_header_is_ignored(table_path):
    table_path.write_text("# day one, monkey W\nimage,n\na,1\n")
    assert TextTable(table_path).cells[:].tolist() == [["image", "n"], ["a", "1"]]


def test_matrix_retains_sparse_first_row_and_empty_inner_column(table_path):
    table_path.write_text("1,,,,\n2,,3,4,\n")
    assert TextTable(table_path).cells[:].tolist() == [["1", "", "", ""], ["2", "", "3", "4"]]


def read_with_few_labels(path):
    return TextTable(path, is_label_name=lambda name: name == "label")


def get_outcome(table, columns):
    """Return the bytes of the parsed `columns` with one form of NaN, or else the error message."""
    try:
        return np.nan_to_num(table.parse_numbers(1, columns), nan=-1234).tobytes()
    except InputError as error:
        return str(error)


UNUSUAL_CELLS = [
    *("", " ", "NA", "nAn", "-", "#N/A", "inf", "1e999", "TRUE", "1_0", "1d5", "x", "007", "1.10"),
    *("1,250", "1.250", "0,5", " 3 ", "-0", "\u22121", "\uff11", "1e-320", "9" * 20, 'a"b', "a\nb"),
]
NUMBER_FORMATS = ["{!r}", "{:.0f}", "{:.3f}", "{:.25e}"]


@st.composite
def create_table_texts(draw):
    """Draw a table that is longer than its head, with a few unusual cells and rows."""
    row_count, column_count = draw(st.sampled_from([(105, 3), (8, 22), (2200, 2)]))
    delimiter, decimal = draw(st.sampled_from([",.", ";,", ";.", "\t,", "\t."]))
    number_format = draw(st.sampled_from(NUMBER_FORMATS))
    numbers = np.random.default_rng(0).uniform(1, 9, (row_count, column_count)).tolist()
    rows = [[number_format.format(value).replace(".", decimal) for value in row] for row in numbers]
    # Negative indices, which put most of the changes after the head.
    row_indices = st.integers(-6, -1)
    cells = st.tuples(row_indices, st.integers(0, column_count - 1), st.sampled_from(UNUSUAL_CELLS))
    for row, column, cell in draw(st.lists(cells, max_size=3)):
        rows[row][column] = cell
    unusual_rows = [[], ["# note", "x"], ["5"], ["5"] * (column_count + 1)]
    unusual_rows += [[cell] * column_count for cell in ("", "NA")]
    for index, row in draw(
        st.lists(st.tuples(row_indices, st.sampled_from(unusual_rows)), max_size=2)
    ):
        rows.insert(index, row)
    header = [f"n{index}" for index in range(column_count)]
    header[draw(st.integers(0, column_count - 1))] = "label"
    titles = draw(st.sampled_from([[], [["My table"], []]]))
    stream = io.StringIO()
    line_end = draw(st.sampled_from(["\n", "\r\n"]))
    csv.writer(stream, delimiter=delimiter, lineterminator=line_end).writerows(
        [*titles, header, *rows]
    )
    return stream.getvalue()


@settings(max_examples=80)
@given(text=create_table_texts())
def test_body_parsed_by_pandas_equals_body_parsed_as_text(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "random_table.csv"
    path.write_bytes(text.encode())

    def read_outcomes():
        try:
            table = read_with_few_labels(path)
        except InputError as error:
            return str(error)
        numbers = [get_outcome(table, columns) for columns in ([1], slice(None))]
        return numbers, table.lines.tolist(), table.cells[:].tolist()

    with patch("cortexfit.io.table_rows._append_body", return_value=None):
        expected_outcomes = read_outcomes()
    assert read_outcomes() == expected_outcomes


@pytest.mark.parametrize(("delimiter", "decimal"), [",.", ";,"])
@pytest.mark.parametrize("shape", [(3000, 1), (10, 300)])
def test_numbers_are_parsed_exactly_without_reading_their_text(
    table_path, delimiter, decimal, shape
):
    rng = np.random.default_rng(0)
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-300, 300, shape)
    values[-1] = np.nan
    frame = pd.DataFrame(values).add_prefix("n").assign(label="007")
    text = frame.to_csv(sep=delimiter, decimal=decimal, na_rep="NA", index=False)
    table_path.write_text(f"My table\n{text}")
    table = read_with_few_labels(table_path)
    assert_equal(table.parse_numbers(1, slice(-1)), values)
    assert set(table.cells[1:, -1]) == {"007"}
    assert list(table.get_parsed_columns()) == list(range(shape[1]))
    assert not table.cells.was_reparsed


@pytest.mark.parametrize(("row", "value"), [("a;1,250", "1,250"), ("a;1.250", "1.250")])
def test_ambiguous_separator_after_the_head_is_rejected(table_path, row, value):
    table_path.write_text("label;n\n" + "a;987\n" * 110 + row)
    with pytest.raises(InputError, match=f"line 112: '{value}' could be read two ways"):
        read_with_few_labels(table_path).parse_numbers(1, [1])


def test_line_numbers_count_a_line_break_in_a_cell_after_the_head(table_path):
    table_path.write_text("label,n\n" + "a,1\n" * 110 + '"b\nc",2\nd,3\n')
    table = read_with_few_labels(table_path)
    assert table.cells[-2:, 0].tolist() == ["b\nc", "d"]
    assert table.lines[-3:].tolist() == [111, 113, 114]


def test_text_of_parsed_numbers_follows_filtered_rows_and_columns(table_path):
    table_path.write_text("a,,b,c\n" + "".join(f"1,,{index:04},1.10\n" for index in range(200)))
    table = read_with_few_labels(table_path)
    table.filter_data_rows(np.arange(200) % 2 == 1)
    assert table.cells[-2:, 1].tolist() == ["0197", "0199"]
    assert table.cells[-1].tolist() == ["1", "0199", "1.10"]


def test_signed_nan_is_missing_beside_other_markers(table_path):
    table_path.write_text("a,b\n-nan,NA\n")
    assert np.isnan(TextTable(table_path).parse_numbers(1, slice(None))).all()
