"""NIfTI responses to directories of images, through the workflow."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cortexfit
from helpers.configs import create_fit_config
from helpers.images import create_image, write_images

nibabel = pytest.importorskip("nibabel")

AFFINE = np.array([[-2, 0, 0, 90], [0, 2, 0, -126], [0, 0, 3, -72], [0, 0, 0, 1.0]])


def test_scores_are_written_at_their_voxels(project):
    betas = np.random.default_rng(0).normal(size=(3, 4, 2, 60))
    for index in range(60):
        write_images(project / f"stimuli/block{index}", 2, first_seed=2 * index)
        images = np.stack([create_image(2 * index + offset) for offset in (0, 1)])
        betas[2, 1, 0, index] = images[..., 0].mean()
    mask = np.zeros((3, 4, 2), np.uint8)
    mask[1:, :3] = 1
    nibabel.save(nibabel.Nifti1Image(betas, AFFINE), "betas.nii.gz")
    nibabel.save(nibabel.Nifti1Image(mask, AFFINE), "mask.nii.gz")
    session = {"session": "s1", "images": "stimuli", "responses": "betas.nii.gz"}
    session |= {"mask": "mask.nii.gz", "conditions": "directories"}
    backbone = {"network": "edges", "layer": "pixels", "grid": 2}
    target = "fits/lab/volumes/ridge/s1/r2.nii.gz"

    results = cortexfit.run(create_fit_config(sessions=[session], backbone=backbone), [target])

    volume = nibabel.load(results / target)
    r2 = volume.get_fdata()
    assert_allclose(volume.affine, AFFINE)
    assert (np.isfinite(r2) == mask).all()
    assert np.argwhere(r2 > 0.3).tolist() == [[2, 1, 0]]
    assert r2[2, 1, 0] > 0.9  # One image of two would explain half of the variance.
    neurons = pd.read_csv(results / "fits/lab/neurons.csv", index_col="neuron")
    assert neurons.r2["2_1_0"] == pytest.approx(r2[2, 1, 0])
