import pandas as pd
import pytest

from cortexfit import InputError
from helpers.response_files import (
    TRIAL_COUNTS,
    TRIAL_IMAGE_NAMES,
    assert_file_matches_counts,
    read_response_file,
)


@pytest.fixture
def table_path(tmp_path):
    return tmp_path / "table.csv"


@pytest.fixture
def wide_table():
    table = pd.DataFrame(TRIAL_COUNTS, columns=list("abcd"))
    return table.assign(image=TRIAL_IMAGE_NAMES, trial=range(len(table)))


@pytest.fixture
def long_table(wide_table):
    return wide_table.melt(["image", "trial"], var_name="unit_id", value_name="count")


def read_response_text(path, text):
    path.write_text(text, encoding="utf-8")
    return read_response_file(path, [f"{letter}.png" for letter in "abcdef"])


def test_wide_table_with_index_and_comments_matches_counts(table_path, wide_table):
    wide_table.assign(comment="fine").to_csv(table_path)
    assert_file_matches_counts(table_path)


def test_long_table_matches_counts(table_path, long_table):
    long_table.to_csv(table_path, index=False)
    assert_file_matches_counts(table_path)


def test_excel_export_with_numeric_labels_matches_counts(table_path, long_table):
    long_table["image"] = long_table.image.str[:3].astype(int)
    table = long_table.rename(columns=str.upper)
    table.to_csv(table_path, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    assert_file_matches_counts(table_path)


@pytest.mark.parametrize(
    ("text", "expected_values"),
    [
        ("image;n\na;1,250\nb;0,5", [1.25, 0.5]),
        ("image;n\na;1.250\nb;3.000", [1.25, 3]),
        ("image,n\na,1.250\nb,3", [1.25, 3]),
        ("```csv\nimage,n\na,1\nb,NA\nc,2\n```", [1, 2]),
        ("Unnamed: 0,image,n\n0,a,5\n1,b,6", [5, 6]),
        ("session,image,n\nDay,a,5\nday,b,6\nnight,a,1\nnight,b,2", [5, 6]),
    ],
)
def test_table_variants_parse_to_expected_values(table_path, text, expected_values):
    assert read_response_text(table_path, text).values.ravel().tolist() == expected_values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image;n\na;987\nb;1.250", "line 3: '1.250' could be read two ways"),
        ("image;n\na;987\nb;1,250", "line 3: '1,250' could be read two ways"),
        ("image,n\na,1\nb,1_0", "line 3: '1_0' is not a plain number"),
        ("image,n\na,1\n\nb,inf", "line 4: 'inf' is not a plain number"),
        ("image,n,m\na,1,2\nb,1,250,3", "line 3 has more cells than the header"),
        ("session,image,n\nday,a,1\n,b,2\n,c,3", "line 3 names no session"),
        ("session,image,n\nday,a,1\nday,b,2\ndya,c,3", "line 4 is the only row of session 'dya'"),
    ],
)
def test_invalid_row_is_rejected_with_line_number(table_path, text, message):
    with pytest.raises(InputError, match=message):
        read_response_text(table_path, text)


def test_numeric_labels_after_the_head_retain_their_text(table_path):
    rows = "".join(f"{trial},a,{unit},3\n" for trial in range(60) for unit in ("007", "1.10"))
    table_path.write_text("trial,image,who,y\n" + rows)
    recording = read_response_file(table_path, ["a.png"], neuron_columns="who", response_column="y")
    assert recording.neurons == ["007", "1.10"]
    assert recording.values.tolist() == [[3, 3]] * 60


def test_failed_trial_after_the_head_is_not_parsed(table_path):
    text = "image,aborted,u1,u2\n" + "a,0,1,2\n" * 120 + "b,1,broke,9\nc,0,3,4\n"
    assert read_response_text(table_path, text).values[-2:].tolist() == [[1, 2], [3, 4]]


def test_sparse_long_table_over_value_limit_is_rejected(table_path):
    rows = "".join(f"{index},a,n{index},1\n" for index in range(20_000))
    with pytest.raises(InputError, match="20,000 trials of 20,000 neurons"):
        read_response_text(table_path, "trial,image,neuron,count\n" + rows)


PSYCHOPY_COLUMNS = {
    "trials.thisN": 3,
    "key_resp_2.rt": 0.4,
    "frameRate": 59.9,
    "date": "2020-01-01_09h00.00.000",
    "psychopyVersion": "2023.2.3",
    "participant": "007",
    "session": "001",
}


@pytest.fixture
def unit_table():
    table = pd.DataFrame(TRIAL_COUNTS).add_prefix("unit_")
    return table.assign(image=TRIAL_IMAGE_NAMES)


def test_psychopy_log_with_instruction_row_matches_counts(table_path, unit_table):
    log = pd.concat(
        [pd.DataFrame({"welcome.started": [0.1]}), unit_table.assign(**PSYCHOPY_COLUMNS)]
    )
    log.assign(image="C:\\task\\stimuli\\" + log.image).to_csv(table_path, index=False)
    assert_file_matches_counts(table_path)
    assert "neuron columns: unit_0, unit_1, unit_2, unit_3" in read_response_file(table_path).notes


def test_monkeylogic_log_omits_trials_with_error_codes(table_path, unit_table):
    failed_trials = unit_table[:3].assign(unit_0="broke", TrialError=[3, 4, 9])
    log = pd.concat([failed_trials, unit_table.assign(TrialError=0)])
    log["TaskObject#2"] = "pic(" + log.pop("image").str[:3] + ",0,0)"
    log.assign(ReactionTime=0.3, Block=1).to_csv(table_path, sep="\t", index=False)
    assert_file_matches_counts(table_path)


@pytest.mark.parametrize("names", ["a b c d", "V4_1 V4_2 IT_1 12a", "ann bob cy dee", "1 2 3 4"])
def test_plan_log_accepts_any_consistent_neuron_names(table_path, names):
    log = pd.DataFrame(
        {"trial": range(len(TRIAL_COUNTS)), "image": TRIAL_IMAGE_NAMES, "aborted": ""}
    )
    log[names.split()] = TRIAL_COUNTS
    log.to_csv(table_path, index=False)
    assert_file_matches_counts(table_path)


@pytest.mark.parametrize("name", ["temperature", "x1", "spike_time", "n_units", "count"])
def test_unclear_numeric_column_requires_neuron_columns(table_path, unit_table, name):
    unit_table.assign(**{name: 1.5}).to_csv(table_path, index=False)
    with pytest.raises(InputError, match=rf"{name}.*`neuron_columns`.*unit_\*"):
        read_response_file(table_path)
    assert_file_matches_counts(table_path, neuron_columns="unit_*")


def test_worksheet_is_selected_by_key(tmp_path, unit_table):
    path = tmp_path / "log.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"note": ["sleepy"]}).to_excel(writer, sheet_name="notes")
        unit_table.to_excel(writer, sheet_name="trials", startrow=2, index=False)
    with pytest.raises(InputError, match=r"notes, trials\. Set `key`"):
        read_response_file(path)
    assert_file_matches_counts(path, key="trials")


@pytest.mark.parametrize(
    ("text", "expected_neurons", "expected_values"),
    [
        ("image,channel,unit,count\na,1,1,5\na,2,1,6", ["1-1", "2-1"], [[5, 6]]),
        ("image,channel,unit,count\na,1,7,5\na,1,8,6", ["7", "8"], [[5, 6]]),
        ("trial,image,unit,count\n1,a,7.0,5\n1.0,a,8,6", ["7", "8"], [[5, 6]]),
        ("image,area,unit,count\na,V1,1,5\na,V4,1,6", ["V1-1", "V4-1"], [[5, 6]]),
        ("image,cluster_id,n_spikes\na,10,5\na,11,6", ["10", "11"], [[5, 6]]),
        ("unit,b.png,a.png\nu1,2,1\nu2,4,3", ["u1", "u2"], [[1, 3], [2, 4]]),
        ("b.png,2,4\na.png,1,3", ["1", "2"], [[1, 3], [2, 4]]),
        ("trial,shown,u1\n1,b.png,2\n2,a.png,1", ["u1"], [[1], [2]]),
    ],
)
def test_layouts_identify_neurons_and_images(table_path, text, expected_neurons, expected_values):
    recording = read_response_text(table_path, text)
    assert recording.neurons == expected_neurons
    assert recording.values[recording.image_indices.argsort()].tolist() == expected_values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3,1\n" * 7, "7 rows of numbers for 6 images"),
        ("shown,u1\n" + "".join(f"{name},1\n" for name in "fedcbz"), "not in stimuli.*'z'"),
        ("shown,u1\n" + "".join(f"x{name},1\n" for name in "fedcba"), "may label its images"),
        ("stim,u1\n" + "".join(f"{number},1\n" for number in "654321"), "may label its images"),
        (",u1\n" + "".join(f"{number},1\n" for number in "543210"), "may label its images"),
        ("".join(f"{number},7.5\n" for number in "265341"), "responses or image numbers"),
        ("image,probe,response,u1,u2\na,0,1,5,6\nb,1,0,5,6", "rows of 'probe', or the columns"),
        ("left,right,u1\na.png,b.png,1", "left, right .* Set `stimulus_column`"),
        ("image,u1\nintact/a.png,1\nscrambled/a.png,2", "intact/a.png"),
        ("image,sorted_as,count\na,p,1\na,q,2", "may name the neuron"),
        ("image,u1\na,1\n,2", "line 3 names no image.*`exclude: blank`"),
    ],
)
def test_ambiguous_table_is_rejected(table_path, text, message):
    with pytest.raises(InputError, match=message):
        read_response_text(table_path, text)


def test_square_matrix_follows_axes(table_path):
    table_path.write_text("1,2\n3,4\n")
    recording = read_response_file(table_path, ["a.png", "b.png"], axes="neurons images")
    assert recording.values.tolist() == [[1, 3], [2, 4]]


def test_time_bins_of_long_table_are_not_repeats(table_path, long_table):
    bins = [long_table.assign(time_ms=0, count=99), long_table.assign(time_ms=100)]
    pd.concat(bins).to_csv(table_path, index=False)
    assert_file_matches_counts(table_path, window=(0.1, 0.2))


def test_stimuli_table_overrides_numeric_file_names(tmp_path, table_path):
    (tmp_path / "ids.csv").write_text("stimulus_id,filename\n1,003.png\n2,001.png\n")
    table_path.write_text("stimulus_id,u1\n1.0,30\n2.0,10\n")
    recording = read_response_file(table_path, stimuli=tmp_path / "ids.csv")
    assert recording.image_indices.tolist() == [2, 0]


def test_rig_paths_match_images_in_class_directories(table_path):
    table_path.write_text("image,u1\nC:\\task\\dog\\1.png,2\nstimuli/cat/1.png,1\n")
    recording = read_response_file(table_path, ["cat/1.png", "dog/1.png"])
    assert recording.image_indices.tolist() == [1, 0]


def test_time_bins_of_wide_table_are_not_repeats(table_path, unit_table):
    trials = unit_table.assign(trial=range(len(unit_table)))
    bins = [trials.assign(time_ms=0, unit_0=99), trials.assign(time_ms=100)]
    pd.concat(bins).to_csv(table_path, index=False)
    assert_file_matches_counts(table_path, window=(0.1, 0.2))


@pytest.mark.parametrize("layout", ["wide_table", "long_table"])
def test_trial_epochs_are_not_repeats_but_blocks_are(table_path, layout, request):
    table = request.getfixturevalue(layout)
    rows = pd.concat([table.assign(epoch="baseline"), table.assign(epoch="evoked")])
    rows.to_csv(table_path, index=False)
    with pytest.raises(InputError, match=r"differ in 'epoch' \(baseline, evoked\)"):
        read_response_file(table_path)
    rows.rename(columns={"epoch": "block"}).to_csv(table_path, index=False)
    assert len(read_response_file(table_path).values) == 2 * len(TRIAL_COUNTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("monkey,image,u1\nW,a,1\nP,a,2", "same neurons under W, P in 'monkey'"),
        ("area,image,u1\nV1,a,1\nIT,a,2", "same neurons under V1, IT in 'area'"),
        ("image,unit,response,spike_count\na,1,0,5", "response, spike_count.*`response_column`"),
        ("image,unit,mean,count\na,1,2.5,10", "count, mean.*`response_column`"),
        ("unit,a.png,b.png\nu1,1,2\nu2,3,4\nTotal,4,6", "'Total' among its neurons"),
        ("unit,x.png,b.png,c.png\nu1,1,2,3", "not in stimuli.*'x.png'"),
        ("item,u1\n" + "".join(f"0{number}_cat,1\n" for number in "654321"), "may label"),
    ],
)
def test_table_with_unclear_rows_or_columns_is_rejected(table_path, text, message):
    with pytest.raises(InputError, match=message):
        read_response_text(table_path, text)


@pytest.mark.parametrize(
    ("text", "expected_values"),
    [
        ("animal,image,u1\nyes,a,1\nno,b,2\nyes,a,3", [1, 2, 3]),
        ("image,outcome,u1\na,correct,1\nb,fix_break,2\nc,wrong,3", [1, 3]),
        ("image,comment,u1\na,2nd try,1\nb,,2", [1, 2]),
        ("unit,c,a.png,b.png\nu1,3,1,2", [3, 1, 2]),
        ("a.png,b.png,area,comment\n-,-,,\n1,2,V4,checked", [1, 2]),
        ("# b.png,a.png\n2,1", [2, 1]),
    ],
)
def test_table_with_extra_labels_gives_expected_values(table_path, text, expected_values):
    assert read_response_text(table_path, text).values.ravel().tolist() == expected_values


def test_failed_column_may_name_a_column_of_successes(table_path):
    table_path.write_text("image,success,u1\n001,1,5\n002,0,6\n")
    recording = read_response_file(table_path, failed_column="success")
    assert recording.values.tolist() == [[5]]


def test_blank_trials_are_excluded_by_label(table_path, unit_table):
    pd.concat([unit_table, unit_table[:2].assign(image="blank")]).to_csv(table_path, index=False)
    assert_file_matches_counts(table_path, exclude="blank")


def test_id_absent_from_stimuli_table_is_not_read_as_a_file_name(tmp_path, table_path):
    (tmp_path / "ids.csv").write_text("stimulus_id,filename\n1,003.png\n")
    table_path.write_text("stimulus_id,u1\n1,30\n2,10\n")
    with pytest.raises(InputError, match=r"ids\.csv lacks the ids 2"):
        read_response_file(table_path, stimuli=tmp_path / "ids.csv")


def test_row_numbers_of_a_matrix_are_not_a_neuron(table_path):
    table_path.write_text("".join(f"{number},7.5\n" for number in range(1, 31)))
    with pytest.raises(InputError, match="responses or image numbers"):
        read_response_file(table_path, [f"image_{number}.png" for number in range(30)])
