"""Receptive fields, regions and the population's figures, through the workflow."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import cortexfit
from helpers.configs import create_fit_config
from helpers.images import create_image, write_images

# The (x, y) of each receptive field, in fractions of the image from its top left.
CENTRES = np.array([[0.3, 0.35], [0.4, 0.7], [0.7, 0.6]])
FIELD_SD = 0.12


def write_gaussian_session(directory, image_count=120):
    """Write a session of three neurons that each pool one colour, and a silent neuron."""
    write_images(directory, image_count)
    images = np.stack([create_image(seed) for seed in range(image_count)]) - 128.0
    y, x = (np.indices(images.shape[1:3]) + 0.5) / images.shape[1]
    responses = np.zeros((4, image_count, 4))
    for index, (centre_x, centre_y) in enumerate(CENTRES):
        field = np.exp(-((x - centre_x) ** 2 + (y - centre_y) ** 2) / (2 * FIELD_SD**2))
        drive = np.tensordot(images[..., index], field)
        noise = np.random.default_rng(index).normal(size=(image_count, 4))
        responses[index] = 10 + (drive / drive.std())[:, None] + 0.7 * noise
    np.save(f"{directory}.npy", responses)


def test_planted_receptive_fields_are_reported_in_degrees_and_by_region(project):
    write_gaussian_session(project / "day")
    (project / "labels.csv").write_text("neuron,region\n1,V1\n2,V4\n3,V4\n4,V1\n")
    config = create_fit_config(
        "day",
        readouts=["ridge", "factorised"],
        folds=2,
        stimulus_degrees=10,
        stimulus_position=[3, -2],
        atlas_neurons=2,
    )
    session = config["fits"]["lab"]["sessions"][0]
    session |= {"regions": "labels.csv", "axes": "neurons images repeats"}

    results = cortexfit.run(config)

    directory = results / "fits/lab"
    neurons = pd.read_csv(directory / "neurons.csv").query("readout == 'factorised'")
    expected_centres = [[1, -0.5], [2, -4], [5, -3], [np.nan, np.nan]]
    assert_allclose(neurons[["rf_x", "rf_y"]], expected_centres, atol=2 * 10 / 32)  # two pixels
    assert_allclose(neurons.rf_size[:3], 10 * FIELD_SD, rtol=0.4)
    assert set(neurons.rf_unit.dropna()) == {"degrees from fixation"}
    assert pd.read_csv(directory / "summary.csv").region.tolist() == ["V1", "V4"] * 2

    best_neurons = neurons.nlargest(2, "r2").neuron.tolist()
    assert pd.read_csv(directory / "best_factorised.csv").neuron.unique().tolist() == best_neurons
    preferred = pd.read_csv(directory / "preferred_factorised.csv")
    assert preferred.groupby("neuron").recorded_image.count().tolist() == [5, 5, 5, 0]
    report = (results / "report.html").read_text()
    assert "fits/lab/population.png" in report
    assert "r2 difference" in report
