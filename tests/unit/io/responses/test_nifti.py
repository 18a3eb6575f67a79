"""Reading NIfTI volumes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cortexfit import InputError
from helpers.response_files import (
    TRIAL_COUNTS,
    TRIAL_IMAGE_NAMES,
    assert_file_matches_counts,
    read_response_file,
)

nibabel = pytest.importorskip("nibabel")

AFFINE = np.diag([-2.0, 2, 3, 1])
VOXELS = ([0, 0, 1, 2], [0, 3, 1, 2], [1, 4, 0, 2])
MASK = np.zeros((3, 4, 5), np.float32)
MASK[VOXELS] = [1, 1, 7, 2]
BETAS = np.full((3, 4, 5, len(TRIAL_COUNTS)), -1.0)
BETAS[VOXELS] = TRIAL_COUNTS.T


def write_volume(path, values, affine=AFFINE):
    nibabel.save(nibabel.Nifti1Image(values, affine), path)
    return path


@pytest.mark.parametrize("name", ["betas.nii", "betas.v2.nii.gz"])
def test_trial_volumes_are_joined_by_their_table(tmp_path, name):
    trials = tmp_path / "events.tsv"
    pd.DataFrame({"onset": range(30), "stim_file": TRIAL_IMAGE_NAMES}).to_csv(
        trials, sep="\t", index=False
    )
    mask = write_volume(tmp_path / "mask.nii", np.where(MASK, MASK, np.nan)[..., None])
    assert_file_matches_counts(write_volume(tmp_path / name, BETAS), mask=mask, trials=trials)


def test_voxels_are_named_by_index_and_labelled_by_a_volume_of_regions(tmp_path):
    betas = write_volume(tmp_path / "betas.nii", BETAS[..., :12])
    options = {
        "mask": write_volume(tmp_path / "mask.nii", MASK),
        "regions": write_volume(tmp_path / "atlas.nii", np.where(MASK == 2, 0, MASK)),
    }

    recording = read_response_file(betas, **options)

    assert recording.neurons == ["0_0_1", "0_3_4", "1_1_0", "2_2_2"]
    assert recording.regions == ["1", "1", "7", ""]
    assert_allclose(recording.values, TRIAL_COUNTS[:12])
    assert read_response_file(betas, region=7, **options).neurons == ["1_1_0"]


@pytest.mark.parametrize(
    ("betas", "mask", "affine", "message"),
    [
        (BETAS[..., :12], None, AFFINE, "Set `mask`"),
        (BETAS[..., 0], MASK, AFFINE, "expected 4 dimensions"),
        (BETAS[..., :12], MASK[:2], AFFINE, r"mask.nii has shape \(2, 4, 5\)"),
        (BETAS[..., :12], MASK, abs(AFFINE), "different affines"),
        (BETAS[..., :12], MASK / 7, AFFINE, "Threshold it"),
        (BETAS[..., :12], MASK * 0, AFFINE, "0 everywhere"),
        (BETAS, MASK, AFFINE, "30 volumes.*12 images. Set `trials`"),
    ],
)
def test_unusable_volumes_are_rejected_with_the_cause(tmp_path, betas, mask, affine, message):
    mask_file = None if mask is None else write_volume(tmp_path / "mask.nii", mask, affine)
    with pytest.raises(InputError, match=message):
        read_response_file(write_volume(tmp_path / "betas.nii", betas), mask=mask_file)


def test_truncated_file_is_rejected_by_name(tmp_path):
    betas = write_volume(tmp_path / "betas.nii", BETAS[..., :12])
    betas.write_bytes(betas.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"Cannot read .*betas\.nii"):
        read_response_file(betas, mask=write_volume(tmp_path / "mask.nii", MASK))
