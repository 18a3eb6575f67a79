"""The tables of a fit, from planted responses and predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import pearsonr

from cortexfit.readouts.receptive_fields import ReceptiveFields
from cortexfit.studies.fit import prediction_files, prediction_tables
from cortexfit.studies.fit.neuron_maps import find_preferred_images
from cortexfit.studies.fit.population_plots import draw_population
from cortexfit.studies.fit.receptive_fields import compute_input_extent, convert_fields
from helpers.fits import StagedFit
from helpers.images import write_images

IMAGE_COUNT = 60
RNG = np.random.default_rng(0)
# Neurons 1 to 3 are tuned, 4 is untuned and drifts, and 5 is silent.
TUNING = RNG.normal(size=(IMAGE_COUNT, 5)) * [2, 2, 2, 0, 0]
RESPONSES = TUNING + RNG.normal(10, size=(4, IMAGE_COUNT, 5))
RESPONSES[:, :, 3] += np.arange(4)[:, None]
RESPONSES[:, :, 4] = 0
REGIONS = ["V1", "V4", "V1", "V4", "V4"]
PREDICTED = {
    "noisy": TUNING + 2 * RNG.normal(size=TUNING.shape),
    "precise": TUNING + 0.1 * RNG.normal(size=TUNING.shape),
}


def create_fit(directory, responses=RESPONSES):
    write_images(directory / "images", IMAGE_COUNT)
    np.savez(directory / "day.npz", responses=responses, region=REGIONS)
    fit = StagedFit(directory, directory / "day.npz", axes="repeats images neurons")
    for readout, predicted in PREDICTED.items():
        fit.add_predictions(readout, predicted)
    return fit


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    return create_fit(tmp_path_factory.mktemp("fit"))


def test_neuron_table_has_planted_properties(fit):
    neurons = fit.compute_scores()[0].query("readout == 'precise'")

    assert neurons.region.tolist() == REGIONS
    assert_allclose(neurons.mean_response, RESPONSES.mean(axis=(0, 1)), rtol=1e-5)
    halves = [RESPONSES[start::2, :, :4].mean(axis=0) for start in (0, 1)]
    assert_allclose(neurons.reliability[:4], pearsonr(*halves).statistic, rtol=1e-5)
    assert_allclose(neurons.noise_ceiling[:4], [4 / 4.25] * 3 + [0], atol=0.04)
    assert_allclose(neurons.drift[:4], [0, 0, 0, np.sqrt(1.25 / 2)], atol=0.15)
    assert (neurons.p < 0.001).tolist() == [True, True, True, False, False]
    assert neurons.iloc[4][["reliability", "noise_ceiling", "drift", "p"]].isna().all()
    assert neurons[["rf_x", "rf_y", "rf_size", "rf_unit"]].isna().all(axis=None)


def test_summary_and_differences_are_by_region(fit):
    _, summary, differences = fit.compute_scores()

    means = RESPONSES.mean(axis=0)
    for region, columns in (("V1", [0, 2]), ("V4", [1, 3])):
        correlations = np.array(
            [pearsonr(values[:, columns], means[:, columns])[0] for values in PREDICTED.values()]
        )
        expected_r2 = (correlations * abs(correlations)).mean(axis=1)
        assert_allclose(summary.r2[summary.region == region], expected_r2, atol=1e-5)
        [row] = differences[differences.region == region].itertuples()
        assert (row.readout, row.reference) == ("precise", "noisy")
        assert row.r2_difference == pytest.approx(np.diff(expected_r2)[0], abs=1e-5)
        assert 0 < row.r2_difference_low < row.r2_difference < row.r2_difference_high
    assert summary.unscored.tolist() == [0, 1, 0, 1]


def test_difference_is_paired_and_needs_the_same_neurons(tmp_path):
    fit = create_fit(tmp_path)
    fit.add_predictions("similar", PREDICTED["noisy"] + 0.02 * TUNING)
    fit.add_predictions("diverged", PREDICTED["noisy"] * [np.nan, 1, 1, 1, 1])

    _, summary, differences = fit.compute_scores()

    rows = differences.query("region == 'V1' and reference == 'noisy'").set_index("readout")
    assert 0 < rows.r2_difference_low["similar"] < rows.r2_difference_high["similar"] < 0.02
    assert summary.r2_high[0] - summary.r2_low[0] > 0.15
    assert np.isnan(rows.r2_difference["diverged"])


def test_single_trials_leave_reliability_empty_and_still_draw(tmp_path):
    neurons, _, _ = create_fit(tmp_path, RESPONSES[:1]).compute_scores()
    assert neurons[["reliability", "noise_ceiling", "drift"]].isna().all(axis=None)
    draw_population(
        scores=tmp_path / "neurons.csv",
        differences=tmp_path / "differences.csv",
        pdf=tmp_path / "population.pdf",
        png=tmp_path / "population.png",
    )
    assert (tmp_path / "population.png").read_bytes().startswith(b"\x89PNG")


def test_trial_column_orders_a_shuffled_table(tmp_path):
    write_images(tmp_path / "images", IMAGE_COUNT)
    table = pd.DataFrame(RESPONSES.reshape(-1, 5)).add_prefix("unit_")
    table["image"] = [f"image_{index % IMAGE_COUNT + 1}.png" for index in table.index]
    table.to_csv(tmp_path / "ordered.csv", index=False)
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "shuffled.csv", index_label="trial")
    tables = []
    for name in ("ordered.csv", "shuffled.csv"):
        fit = StagedFit(tmp_path, tmp_path / name)
        fit.add_predictions("precise", PREDICTED["precise"])
        tables.append(fit.compute_scores()[0])

    pd.testing.assert_frame_equal(*tables, atol=1e-5)
    assert tables[0].drift[3] > 0.6


def test_only_significantly_predicted_neurons_get_a_receptive_field(fit, tmp_path):
    fields = pd.DataFrame({"readout": "precise", "session": "day", "neuron": range(1, 6)})
    fields = fields.assign(rf_x=fields.neuron, rf_y=0, rf_size=1, rf_unit="degrees")
    fields.to_csv(tmp_path / "fields.csv", index=False)
    neurons = fit.compute_scores(tmp_path / "fields.csv")[0]
    assert_allclose(neurons.rf_x, [1, 2, 3, np.nan, np.nan] * 2)


@pytest.mark.parametrize(
    ("extent", "position", "expected"),
    [
        (None, (3, -2), (0.25, 0.25, 0.1, "image fractions from top left")),
        ((8, 8), None, (-2, 2, 0.8, "degrees from stimulus centre")),
        ((8, 8), (3, -2), (1, 0, 0.8, "degrees from fixation")),
        (compute_input_extent(8, 0.25, "stretch"), (0, 0), (-2, 0.5, 0.4, "degrees from fixation")),
        (compute_input_extent(8, 0.5, "crop"), (0, 0), (-1, 1, 0.4, "degrees from fixation")),
    ],
)
def test_upper_left_field_is_converted_to_degrees(extent, position, expected):
    columns = convert_fields(ReceptiveFields(0.25, 0.25, 0.1), extent, position)
    assert tuple(columns.values()) == pytest.approx(expected)


def test_preferred_images_are_named_in_order_and_not_for_a_silent_neuron(fit):
    _, table = find_preferred_images(fit.session, TUNING)
    for column, responses in (("predicted", TUNING), ("recorded", RESPONSES.mean(axis=0))):
        largest = pd.Series(responses[:, 1]).nlargest(5)
        rows = table[table.neuron == "2"]
        assert rows[f"{column}_image"].tolist() == [f"image_{i + 1}.png" for i in largest.index]
        assert_allclose(rows[column], largest)
        assert set(table[f"{column}_image"][table.neuron == "5"]) == {""}


@pytest.mark.parametrize(("max_rows", "expected_row_count"), [(600, 600), (599, 0)])
def test_prediction_table_is_whole_or_empty_and_arrays_are_whole(
    fit, tmp_path, monkeypatch, max_rows, expected_row_count
):
    monkeypatch.setattr(prediction_files, "MAX_TABLE_ROWS", max_rows)
    monkeypatch.setattr(prediction_tables, "BATCH_ROWS", 35)
    files = {"arrays": tmp_path / "predictions.npz", "table": tmp_path / "predictions.csv"}

    prediction_files.export_predictions(
        split=fit.split, folds=fit.folds, workspace=fit.workspace, **files
    )

    table = pd.read_csv(files["table"])
    assert len(table) == expected_row_count
    for row in table.itertuples():
        index = (fit.session.image_names.index(row.image), row.neuron - 1)
        expected = (PREDICTED[row.readout][index], RESPONSES.mean(axis=0)[index])
        assert (row.predicted - row.baseline, row.recorded) == pytest.approx(expected, abs=1e-4)
    with np.load(files["arrays"]) as arrays:
        rows = [fit.session.image_names.index(name) for name in arrays["images0"]]
        tuning = arrays["predicted0"] - arrays["baselines0"][:, arrays["folds0"]]
        assert_allclose(tuning, [values[rows] for values in PREDICTED.values()], atol=1e-5)
