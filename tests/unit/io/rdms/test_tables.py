import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cortexfit import InputError
from helpers.rdm_files import (
    CONDENSED_RDMS,
    IMAGE_NAMES,
    PERMUTATION,
    PERMUTED_NAMES,
    PERMUTED_RDMS,
    SQUARE_RDMS,
    read_rdm_file,
)


@pytest.fixture
def table_path(tmp_path):
    return tmp_path / "table.csv"


def test_semicolon_delimited_rows_match_rdms(table_path):
    np.savetxt(table_path, CONDENSED_RDMS, delimiter=";")
    assert_allclose(read_rdm_file(table_path)[:, 0], CONDENSED_RDMS)


def test_files_with_different_image_orders_are_joined_by_name(tmp_path):
    paths = [tmp_path / f"{subject}.csv" for subject in range(3)]
    pd.DataFrame(SQUARE_RDMS[0], IMAGE_NAMES, IMAGE_NAMES).iloc[:, PERMUTATION].to_csv(paths[0])
    stems = [name.removesuffix(".png").upper() for name in PERMUTED_NAMES]
    table = pd.DataFrame(PERMUTED_RDMS[1], stems, stems)
    table.to_csv(paths[1], sep=";", decimal=",", index_label=False)
    pd.DataFrame(PERMUTED_RDMS[2], columns=PERMUTED_NAMES).to_csv(paths[2], index=False)
    assert_allclose(read_rdm_file(paths)[:, 0], CONDENSED_RDMS)


def test_unicode_minus_is_not_decoded_as_cp1252(table_path):
    text = pd.DataFrame(SQUARE_RDMS[0], IMAGE_NAMES, IMAGE_NAMES).to_csv()
    assert "-" in text
    table_path.write_text(text.replace("-", "\N{MINUS SIGN}"), encoding="utf-8")
    assert_allclose(read_rdm_file(table_path)[:, 0], CONDENSED_RDMS[:1])


@pytest.mark.parametrize("subject_count", [1, 2, 6, 7])
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("index", [False, True])
def test_header_and_index_are_distinguished_from_subjects(table_path, subject_count, header, index):
    rdms = np.random.default_rng(0).uniform(-0.2, 2, (subject_count, 15)).round(4)
    pd.DataFrame(rdms).to_csv(table_path, header=header, index=index)
    assert_allclose(read_rdm_file(table_path)[:, 0], rdms)


def test_row_longer_than_csv_field_limit_is_read(table_path):
    rdms = np.random.default_rng(0).random((1, 118 * 117 // 2))
    np.savetxt(table_path, rdms, delimiter=",")
    image_names = [f"{index}.png" for index in range(118)]
    assert_allclose(read_rdm_file(table_path, image_names)[:, 0], rdms)


def test_empty_cells_are_missing_pairs(table_path):
    rdms = CONDENSED_RDMS[:2].copy()
    rdms[0, :10] = np.nan
    rdms[:, -1] = np.nan
    pd.DataFrame(rdms).to_csv(table_path, header=False, index=False)
    assert_allclose(read_rdm_file(table_path)[:, 0], rdms)


def test_square_with_empty_upper_triangle_is_read(table_path):
    lower_triangle = pd.DataFrame(SQUARE_RDMS[0]).where(np.tri(6, dtype=bool))
    lower_triangle.to_csv(table_path, header=False, index=False)
    assert_allclose(read_rdm_file(table_path)[:, 0], CONDENSED_RDMS[:1])


def write_labelled_triangle(path, has_diagonal, title=""):
    rows = [
        ",".join([name, *map(str, values[: index + has_diagonal])])
        for index, (name, values) in enumerate(zip(PERMUTED_NAMES, PERMUTED_RDMS[0], strict=True))
    ]
    path.write_text("\n".join([title, *rows]))


@pytest.mark.parametrize("title", ["", "Subject one"])
def test_short_first_rows_of_labelled_triangle_are_not_titles(table_path, title):
    write_labelled_triangle(table_path, has_diagonal=True, title=title)
    assert_allclose(read_rdm_file(table_path)[:, 0], CONDENSED_RDMS[:1])


def test_labelled_triangle_without_diagonal_is_not_read_as_a_smaller_square(table_path):
    write_labelled_triangle(table_path, has_diagonal=False)
    with pytest.raises(InputError, match="diagonal"):
        read_rdm_file(table_path)


def test_typo_in_first_row_is_rejected_instead_of_read_as_header(table_path):
    table = pd.DataFrame(CONDENSED_RDMS, dtype=object)
    table.iloc[0, 4] = "O.5"
    table.to_csv(table_path, header=False, index=False)
    with pytest.raises(InputError, match=r"line 1: 'O\.5'"):
        read_rdm_file(table_path)


def create_pair_table(first_name="image_a", second_name="image_b", **columns):
    first, second = np.array(IMAGE_NAMES)[np.array(np.triu_indices(6, 1))]
    return pd.DataFrame({first_name: second, second_name: first, **columns}).iloc[::-1]


@pytest.mark.parametrize(
    "names", [("stim1", "stim2"), ("probe", "reference"), ("image_1", "image_2")]
)
def test_table_of_pairs_is_joined_by_name(table_path, names):
    create_pair_table(*names, d=CONDENSED_RDMS[0]).to_csv(table_path, index=False)
    assert_allclose(read_rdm_file(table_path)[0], CONDENSED_RDMS[:1])


def test_table_of_pairs_may_have_a_column_for_each_subject(table_path):
    columns = {f"subject_{index + 1}": rdm for index, rdm in enumerate(CONDENSED_RDMS)}
    create_pair_table(**columns).to_csv(table_path)
    assert_allclose(read_rdm_file(table_path)[:, 0], CONDENSED_RDMS)


def test_unclear_value_column_needs_key(table_path):
    create_pair_table(rt=CONDENSED_RDMS[0], rating=CONDENSED_RDMS[1]).to_csv(table_path)
    with pytest.raises(InputError, match=r"rt, rating\. Set `key`"):
        read_rdm_file(table_path)
    assert_allclose(read_rdm_file(table_path, key="rating")[0], CONDENSED_RDMS[1:2])


def test_column_of_similarities_needs_kind(table_path):
    create_pair_table(similarity=1 - CONDENSED_RDMS[0]).to_csv(table_path)
    with pytest.raises(InputError, match="kind: similarity"):
        read_rdm_file(table_path)
    assert_allclose(read_rdm_file(table_path, kind="similarity")[0], CONDENSED_RDMS[:1])


def test_repeated_pairs_need_a_column_with_a_known_meaning(table_path):
    tables = [create_pair_table(distance=rdm, who=who) for who, rdm in enumerate(CONDENSED_RDMS)]
    pd.concat(tables).to_csv(table_path, index=False)
    with pytest.raises(InputError, match=r"different values for the pair .* columns who"):
        read_rdm_file(table_path)
    assert_allclose(read_rdm_file(table_path, descriptors={"who": "subject"})[:, 0], CONDENSED_RDMS)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_named_rows_are_not_pooled_as_subjects(table_path, is_transposed):
    table = pd.DataFrame(CONDENSED_RDMS, ["V1", "V4", "IT"])
    (table.T if is_transposed else table).to_csv(table_path)
    with pytest.raises(InputError, match="V1, V4, IT"):
        read_rdm_file(table_path)
    assert_allclose(read_rdm_file(table_path, region="V4")[0], CONDENSED_RDMS[1:2])


def test_square_with_unmatched_labels_is_rejected(table_path):
    pd.DataFrame(SQUARE_RDMS[0], list("fedcba"), list("fedcba")).to_csv(table_path)
    with pytest.raises(InputError, match=r"\(f, e, d and 3 more\)"):
        read_rdm_file(table_path)


def test_leading_columns_describe_condensed_rows(table_path):
    index = pd.MultiIndex.from_product([["V1", "IT"], ["al", "bo", "cy"]], names=["roi", "subject"])
    pd.DataFrame(np.vstack([2 * CONDENSED_RDMS, CONDENSED_RDMS]), index).to_csv(table_path)
    assert_allclose(read_rdm_file(table_path, region="IT")[:, 0], CONDENSED_RDMS)


def test_columns_of_image_numbers_are_not_read_as_subjects(table_path):
    np.savetxt(table_path, np.c_[*np.triu_indices(6, 1), CONDENSED_RDMS[0]], delimiter=",")
    with pytest.raises(InputError, match="is a list of pairs"):
        read_rdm_file(table_path)


def test_worksheet_is_selected_by_key(tmp_path):
    path = tmp_path / "rdms.xlsx"
    with pd.ExcelWriter(path) as writer:
        for name, rdm in zip(["V1", "V4", "IT"], PERMUTED_RDMS, strict=True):
            pd.DataFrame(rdm, PERMUTED_NAMES, PERMUTED_NAMES).to_excel(writer, sheet_name=name)
    with pytest.raises(InputError, match=r"V1, V4, IT\. Set `key`"):
        read_rdm_file(path)
    assert_allclose(read_rdm_file(path, key="V4")[0, 0], CONDENSED_RDMS[1])


def test_labels_written_by_savetxt_are_joined_by_name(tmp_path):
    np.savetxt(tmp_path / "rdm.txt", PERMUTED_RDMS[0], header=" ".join(PERMUTED_NAMES))
    assert_allclose(read_rdm_file(tmp_path / "rdm.txt")[0, 0], CONDENSED_RDMS[0])


def test_rows_named_by_subject_and_region_are_not_pooled(tmp_path):
    pd.DataFrame(CONDENSED_RDMS, ["s1_V1", "s1_IT", "s2_V1"]).to_csv(tmp_path / "rdms.csv")
    with pytest.raises(InputError, match="s1_V1, s1_IT, s2_V1"):
        read_rdm_file(tmp_path / "rdms.csv")


def test_mean_row_is_not_a_subject(tmp_path):
    path = tmp_path / "rdms.csv"
    pd.DataFrame(CONDENSED_RDMS, pd.Index(["s1", "s2", "Mean"], name="subject")).to_csv(path)
    with pytest.raises(InputError, match="'Mean' among its subjects"):
        read_rdm_file(path)
    rdms = read_rdm_file(path, select={"subject": ["s1", "s2"]})
    assert_allclose(rdms[:, 0], CONDENSED_RDMS[:2])
