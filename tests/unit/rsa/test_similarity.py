import numpy as np
import pytest
import rsatoolbox
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from cortexfit.config.search import RdmFile
from cortexfit.io.rdms.reader import read_rdms
from cortexfit.rsa.similarity import RdmComparator, compute_noise_ceilings, compute_ranks

# (stimulus count, file stem, variable) -> (lower, upper)
ALGONAUTS_CEILINGS = {
    (92, "target_fmri", "EVC_RDMs"): (0.0686, 0.1589),
    (92, "target_fmri", "IT_RDMs"): (0.2264, 0.3075),
    (92, "meg_time_averaged", "MEG_RDMs_early"): (0.4366, 0.5000),
    (92, "meg_time_averaged", "MEG_RDMs_late"): (0.1195, 0.2122),
    (118, "target_fmri", "EVC_RDMs"): (0.0245, 0.1048),
    (118, "target_fmri", "IT_RDMs"): (0.0038, 0.0728),
    (118, "meg_time_averaged", "MEG_RDMs_early"): (0.2849, 0.3555),
    (118, "meg_time_averaged", "MEG_RDMs_late"): (0.1257, 0.2163),
}


def read_algonauts_rdms(data_directory, relative_path, key, stimulus_count):
    rdm_file = RdmFile(path=data_directory / "algonauts2019" / relative_path, key=key)
    image_names = [f"{index}.jpg" for index in range(stimulus_count)]
    return read_rdms(rdm_file, image_names, "")


@given(
    values=arrays(np.float32, (3, 30), elements=st.sampled_from([0.25, 1, 2, 3.5, 9])),
    offset=st.sampled_from([0, -2]),  # positive rows and signed rows are sorted differently
)
def test_ranks_match_scipy(values, offset):
    values = values + offset
    assert_array_equal(compute_ranks(values) + 1, scipy.stats.rankdata(values, axis=1))


@pytest.mark.parametrize(
    ("comparison", "rsatoolbox_method"),
    [("spearman", "spearman"), ("pearson", "corr"), ("kendall", "tau-a")],
)
@given(seed=st.integers(0, 10_000), has_missing_pairs=st.booleans())
def test_comparator_matches_rsatoolbox(comparison, rsatoolbox_method, seed, has_missing_pairs):
    models, targets = np.random.default_rng(seed).integers(1, 9, (2, 2, 28)).astype(np.float32)
    if has_missing_pairs:
        targets[0, :5] = np.nan
    rho = RdmComparator(targets[:, None], comparison)(models)
    for subject, target in enumerate(targets.astype(float)):
        masked_models = np.where(np.isnan(target), np.nan, models).astype(float)
        expected = rsatoolbox.rdm.compare(masked_models, target[None], rsatoolbox_method)[:, 0]
        assert_allclose(rho[:, subject, 0], expected, atol=1e-5)


@pytest.mark.parametrize("comparison", ["spearman", "pearson", "kendall"])
def test_model_with_nan_or_no_variance_has_no_correlation(comparison):
    target = np.arange(6, dtype=np.float32)
    models = np.float32([target, [*target[:5], np.nan], np.ones(6)])
    rho = RdmComparator(target[None, None], comparison)(models)
    assert_allclose(rho.ravel(), [1, np.nan, np.nan], atol=1e-6)


@pytest.mark.parametrize(("stimulus_count", "file_stem", "key"), ALGONAUTS_CEILINGS)
def test_algonauts_noise_ceilings_match_reference_values(shared, stimulus_count, file_stem, key):
    relative_path = f"{stimulus_count}_Image_Set/{file_stem}.mat"
    target = read_algonauts_rdms(shared, relative_path, key, stimulus_count)
    expected = ALGONAUTS_CEILINGS[stimulus_count, file_stem, key]
    assert_allclose(compute_noise_ceilings(target), expected, atol=6e-5)


@pytest.mark.parametrize(
    ("layer", "key", "expected_score"),
    [
        (3, "EVC_RDMs", 0.17853),
        (3, "IT_RDMs", 0.07136),
        (4, "EVC_RDMs", 0.13983),
        (4, "IT_RDMs", 0.10662),
    ],
)
def test_alexnet_scores_match_reference_values(shared, layer, key, expected_score):
    target = read_algonauts_rdms(shared, "92_Image_Set/target_fmri.mat", key, 92)
    model = read_algonauts_rdms(shared, f"model_rdms/alexnet_conv{layer}_92.mat", key, 92)[0]
    _, upper_ceiling = compute_noise_ceilings(target)
    score = np.square(RdmComparator(target)(model)).mean() / round(upper_ceiling, 4)
    assert score == pytest.approx(expected_score, abs=1e-5)
