"""Session tables and session roles."""

import pytest

from cortexfit.config.base import parse_config
from cortexfit.config.fit import Fit, read_session_table
from cortexfit.errors import InputError


@pytest.fixture
def table_file(tmp_path):
    return tmp_path / "sessions.csv"


def test_session_table_accepts_decimal_commas_brackets_and_na(table_file):
    table_file.write_text("session;window;role\na;0,05 0,15;NA\nb;[0.05, 0.15];train")
    first, second = read_session_table(table_file)
    assert first.window == second.window == (0.05, 0.15)
    assert first.role is None


def test_unquoted_list_in_session_table_is_rejected(table_file):
    table_file.write_text("session,exclude\na,1,2,3")
    with pytest.raises(InputError, match="line 2 has more cells than the header"):
        read_session_table(table_file)


def test_session_table_paths_resolve_against_its_directory(table_file, tmp_path):
    (tmp_path / "data/day").mkdir(parents=True)
    table_file.write_text("session,images,notes\nNA,data\\day,sleepy")
    (session,) = read_session_table(table_file)
    assert session.session == "NA"
    assert session.images == tmp_path / "data/day"


def test_misspelt_column_is_rejected(table_file):
    table_file.write_text("session,exlcude\na,1")
    with pytest.raises(ValueError, match="Did you mean 'exclude'"):
        read_session_table(table_file)


@pytest.mark.parametrize(
    ("sessions", "expected_roles"),
    [(["201016", "201025"], ["train", "test"]), (["201016", "201017"], ["test", "test"])],
)
def test_sessions_keep_dataset_roles_unless_none_is_scored(sessions, expected_roles):
    fit = parse_config(Fit, {"dataset": "cowley_v4", "sessions": sessions})
    assert [session.role for session in fit.resolved_sessions] == expected_roles
