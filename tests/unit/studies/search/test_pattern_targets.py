"""RDMs from files of response patterns, checked against rsatoolbox."""

import numpy as np
import pandas as pd
import pytest
import rsatoolbox
import scipy.io
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

from cortexfit import InputError
from cortexfit.config.base import parse_config
from cortexfit.config.search import Dataset
from cortexfit.studies.search.pattern_targets import compute_subject_rdms

NAMES = [f"image_{number}.png" for number in range(1, 8)]
RUN_COUNT = 4
CHANNEL_COUNT = 10
RSATOOLBOX_METHODS = {"shrinkage": "shrinkage_diag", "diagonal": "diag"}


def create_betas(seed=0, channel_count=CHANNEL_COUNT):
    """Return (runs, stimuli, channels) patterns with correlated noise and an offset per run."""
    rng = np.random.default_rng(seed)
    shape = (RUN_COUNT, len(NAMES), channel_count)
    noise = rng.normal(size=shape) + rng.normal(size=(*shape[:2], 1))
    offsets = rng.normal(5, 1, (RUN_COUNT, 1, channel_count))
    return rng.normal(size=shape[1:]) + noise * rng.uniform(0.5, 2, channel_count) + offsets


def compute_target(path, names=NAMES, **options):
    target = {"path": path, "kind": "patterns", **options}
    spec = parse_config(Dataset, {"images": "set", "targets": {"IT": target}}).targets["IT"]
    return compute_subject_rdms(spec, "IT", names, "the set")


def create_dataset(betas):
    runs, stimuli = np.indices(betas.shape[:2]).reshape(2, -1)
    descriptors = {"stimulus": stimuli, "run": runs}
    return rsatoolbox.data.Dataset(betas.reshape(len(runs), -1), obs_descriptors=descriptors)


def compute_with_rsatoolbox(betas, distance, covariance="shrinkage", precision=None):
    dataset = create_dataset(betas)
    if distance == "crossnobis" and covariance != "identity" and precision is None:
        method = RSATOOLBOX_METHODS[covariance]
        precision = rsatoolbox.data.prec_from_unbalanced(dataset, "stimulus", method=method)
    rdms = rsatoolbox.rdm.calc_rdm(dataset, distance, "stimulus", precision, "run")
    return rdms.dissimilarities[0]


@pytest.mark.parametrize("channel_count", [CHANNEL_COUNT, 60])
@pytest.mark.parametrize(
    "options",
    [
        {"distance": "correlation"},
        {"distance": "euclidean"},
        {"distance": "crossnobis"},
        {"distance": "crossnobis", "covariance": "diagonal"},
        {"distance": "crossnobis", "covariance": "identity"},
    ],
)
def test_rdms_equal_rsatoolbox(project, options, channel_count):
    betas = create_betas(channel_count=channel_count)
    np.save("betas.npy", betas)

    target = compute_target("betas.npy", axes="runs stimuli voxels", **options)

    assert_allclose(target.values, [[compute_with_rsatoolbox(betas, **options)]], atol=1e-9)


def test_default_is_the_correlation_distance_of_a_plain_matrix(project):
    patterns = create_betas()[0]
    np.save("betas.npy", patterns)
    assert_allclose(compute_target("betas.npy").values[0, 0], pdist(patterns, "correlation"))


@pytest.mark.parametrize("file", ["trials.npz", "trials.csv"])
def test_shuffled_trials_are_joined_by_name_run_and_region(project, file):
    betas = create_betas()
    runs, stimuli = np.indices(betas.shape[:2]).reshape(2, -1)
    order = np.random.default_rng(0).permutation(len(runs))
    columns = {"image": np.array(NAMES)[stimuli[order]], "run": runs[order] + 1}
    trials = betas.reshape(len(runs), -1)[order]
    regions = ["V1"] * 4 + ["IT"] * 6
    np.savez("trials.npz", betas=trials, roi=regions, **columns)
    table = (
        pd.DataFrame(trials)
        .assign(**columns)
        .melt(list(columns), var_name="voxel", value_name="beta")
    )
    table.assign(roi=np.array(regions)[table.voxel.astype(int)]).to_csv("trials.csv", index=False)

    target = compute_target(file, region="IT", distance="crossnobis")

    assert_allclose(target.values[0, 0], compute_with_rsatoolbox(betas[..., 4:], "crossnobis"))
    assert "4 runs, from 'run'" in target.notes
    with pytest.raises(InputError, match=r"channels of V1, IT\. Set `region`"):
        compute_target(file)


def test_files_are_subjects_or_their_runs(project):
    betas = {"sub01": create_betas(1), "sub02": create_betas(2, channel_count=12)}
    files = []
    for subject, runs in betas.items():
        for number, patterns in enumerate(runs, start=1):
            files.append(f"{subject}_run{number}.npy")
            np.save(files[-1], patterns)

    target = compute_target(files, distance="crossnobis")

    assert target.subject_names == list(betas)
    expected = [compute_with_rsatoolbox(runs, "crossnobis") for runs in betas.values()]
    assert_allclose(target.values[:, 0], expected)


def test_axis_of_subjects_gives_an_rdm_for_each(project):
    np.save("betas.npy", create_betas())
    target = compute_target("betas.npy", axes="subjects stimuli voxels")
    assert_allclose(target.values[:, 0], [pdist(each, "correlation") for each in create_betas()])


def test_crossnobis_with_missing_trials_uses_the_other_runs(project):
    betas = create_betas()
    betas[0, 2] = np.nan
    betas[1:, 6] = np.nan
    np.save("betas.npy", betas)

    options = {"axes": "runs stimuli voxels", "distance": "crossnobis", "covariance": "identity"}
    rdm = squareform(compute_target("betas.npy", **options).values[0, 0], checks=False)

    assert np.isnan(rdm[6, :6]).all()
    centred = betas - np.nanmean(betas, axis=(0, 1))
    products = np.einsum("aic,bjc->abij", centred[:, :6], centred[:, :6])
    products = np.nanmean(products[~np.eye(RUN_COUNT, dtype=bool)], axis=0)
    expected = products.diagonal() + products.diagonal()[:, None] - 2 * products
    assert_allclose(rdm[:6, :6], expected / CHANNEL_COUNT, atol=1e-9)


def test_empty_and_constant_channels_are_dropped_from_crossnobis(project):
    betas = create_betas()
    extra_channels = np.broadcast_to([np.nan, 0.1], (*betas.shape[:2], 2))
    np.save("betas.npy", np.concatenate([betas, extra_channels], axis=2))

    target = compute_target("betas.npy", axes="runs stimuli voxels", distance="crossnobis")

    assert_allclose(target.values[0, 0], compute_with_rsatoolbox(betas, "crossnobis"))
    assert "dropped 2 incomplete or noiseless channels: 11, 12" in target.notes


@pytest.fixture
def epochs():
    """(runs, stimuli, channels, times) in volts."""
    return 1e-6 * np.stack([create_betas(seed) for seed in range(5)], axis=-1)


def test_epochs_give_an_rdm_per_time_with_one_noise_covariance(project, epochs):
    np.savez("eeg.npz", responses=epochs, times=[-100, 0, 100, 200, 300])

    target = compute_target("eeg.npz", axes="runs stimuli channels times", distance="crossnobis")

    assert_allclose(target.times, [-0.1, 0, 0.1, 0.2, 0.3])
    frames = np.moveaxis(epochs, 3, 0)
    pooled = create_dataset(np.concatenate(frames, axis=1))
    precision = rsatoolbox.data.prec_from_unbalanced(pooled, "stimulus")
    expected = [compute_with_rsatoolbox(each, "crossnobis", precision=precision) for each in frames]
    assert_allclose(target.values[0], expected)


def test_window_averages_the_patterns(project, epochs):
    np.save("eeg.npy", epochs[0])

    options = {"axes": "stimuli channels times", "times": [-0.1, 0.4], "window": [0, 0.2]}
    target = compute_target("eeg.npy", **options)

    assert not len(target.times)
    assert_allclose(target.values[0, 0], pdist(epochs[0, :, :, 1:3].mean(axis=2), "correlation"))


@pytest.mark.parametrize("has_metadata", [False, True])
def test_mne_epochs_are_read_without_bad_and_auxiliary_channels(project, epochs, has_metadata):
    mne = pytest.importorskip("mne")
    info = mne.create_info(CHANNEL_COUNT, 100, ["eeg"] * 9 + ["eog"])
    info["bads"] = ["0"]
    codes = np.tile(np.arange(len(NAMES)), RUN_COUNT)
    events = np.column_stack([100 * np.arange(len(codes)), 0 * codes, codes + 1])
    labels = {"event_id": {name[:-4]: code for code, name in enumerate(NAMES, start=1)}}
    if has_metadata:
        labels = {"metadata": pd.DataFrame({"image": np.array(NAMES)[codes]})}
    data = epochs.reshape(len(codes), CHANNEL_COUNT, -1)
    mne.EpochsArray(data, info, events, tmin=-0.01, **labels).save("s1-epo.fif", fmt="double")

    target = compute_target("s1-epo.fif")

    assert_allclose(target.times, [-0.01, 0, 0.01, 0.02, 0.03])
    frames = np.moveaxis(epochs[:, :, 1:9], 3, 0)
    assert_allclose(
        target.values[0], [compute_with_rsatoolbox(each, "correlation") for each in frames]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distance": "crossnobis"}, "does not have stimuli in two runs"),
        ({"covariance": "diagonal"}, "targets.IT: `covariance` requires `distance: crossnobis`"),
        ({"times": [-100, 10]}, "in seconds after onset"),
        ({"held_out": "1-2"}, "applies only to the sessions of a fit"),
        ({"pair_order": "rows"}, "unknown key 'pair_order'"),
        ({"exclude": "1-6"}, "constant or undefined"),
    ],
)
def test_unusable_options_are_rejected(project, options, message):
    np.save("betas.npy", create_betas()[0])
    with pytest.raises(InputError, match=message):
        compute_target("betas.npy", **options)


def test_real_voxels_of_one_region_are_joined_to_their_categories(shared):
    path = shared / "bonner2021/roistack.mat"
    data = scipy.io.loadmat(path, simplify_cells=True)["roistack"]

    target = compute_target(path, list(data["conds"][::-1]), region="PPA")

    patterns = data["betas"][::-1, data["indices"] == 5].astype(float)
    assert_allclose(target.values[0, 0], pdist(patterns, "correlation"), atol=1e-6)


def test_nifti_runs_within_a_mask_equal_rsatoolbox(project):
    nibabel = pytest.importorskip("nibabel")
    betas = create_betas()
    mask = np.arange(24).reshape(2, 3, 4) < CHANNEL_COUNT
    nibabel.save(nibabel.Nifti1Image(mask.astype(np.uint8), np.eye(4)), "mask.nii")
    paths = [f"sub01_run{run}.nii" for run in range(RUN_COUNT)]
    for path, run_betas in zip(paths, betas, strict=True):
        volumes = np.zeros((*mask.shape, len(NAMES)))
        volumes[mask] = run_betas.T
        nibabel.save(nibabel.Nifti1Image(volumes, np.eye(4)), path)

    target = compute_target(paths, mask="mask.nii", distance="crossnobis")

    assert_allclose(target.values, [[compute_with_rsatoolbox(betas, "crossnobis")]], atol=1e-5)
