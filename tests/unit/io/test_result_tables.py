import pandas as pd
import pytest

from cortexfit.io.result_tables import read_table, write_table

NAMES = ["=1+1", "'=x", "-cmd", "007", "a,é", "None", "-3"]


@pytest.fixture
def table_path(tmp_path):
    write_table(pd.DataFrame({"name": NAMES, "value": -1.5}), tmp_path / "table.csv")
    return tmp_path / "table.csv"


def test_formulas_are_escaped(table_path):
    lines = table_path.read_text().splitlines()
    assert lines[1:4] == ["'=1+1,-1.5", "''=x,-1.5", "'-cmd,-1.5"]


def test_text_columns_round_trip(table_path):
    assert read_table(table_path, text_columns=("name",)).name.tolist() == NAMES
