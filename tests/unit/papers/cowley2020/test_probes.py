import numpy as np
from numpy.testing import assert_allclose

from cortexfit.papers.cowley2020.probes import compute_design_objective


def test_design_objective_matches_equation_1():
    earlier_images = np.random.default_rng(0).normal(size=(50, 4))
    image = np.array([1.0, -2, 3, 0.5])
    scatter = earlier_images.T @ earlier_images
    inverse = np.linalg.inv(scatter)
    expected = image @ inverse @ inverse @ image / (1 + image @ inverse @ image)

    eigenvalues, eigenvectors = np.linalg.eigh(scatter)

    assert_allclose(compute_design_objective(image @ eigenvectors, eigenvalues), expected)
