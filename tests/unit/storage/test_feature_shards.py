import xarray
from numpy.testing import assert_array_equal

from cortexfit.config.base import parse_config
from cortexfit.config.networks import FeatureConfig
from cortexfit.config.stimuli import NORMAL, ImagePreprocessing
from cortexfit.features.sources import FeatureSource, Stimuli
from cortexfit.images.index import ImageIndex, write_image_index
from cortexfit.networks.loading import fetch_network
from cortexfit.storage.workspace import Workspace
from helpers.configs import TINY_NETWORK
from helpers.images import write_images


def test_feature_shard_opens_with_xarray_and_equals_lazy_array(tmp_path):
    workspace = Workspace(tmp_path / "cache", tmp_path, "cpu", "float32")
    write_image_index(write_images(tmp_path / "photos", 5), tmp_path / "index.npz", workspace)
    images = ImageIndex(tmp_path / "index.npz", workspace)
    config = parse_config(FeatureConfig, {"network": TINY_NETWORK, "layer": "second"})
    fetch_network(config, tmp_path / "network")
    source = FeatureSource(
        images, ImagePreprocessing(image_size=32), config, tmp_path / "network/network.json"
    )
    source.get_values(Stimuli(images.ids))
    indices = [3, 0, 4]
    expected = source.get_values(Stimuli([images.ids[index] for index in indices]))[:]

    [shard] = source.get_store(NORMAL).directory.glob("*.zarr")
    dataset = xarray.open_zarr(shard, consolidated=False)

    assert dataset.features.dims == ("image", "y", "x", "channel")
    assert dataset.attrs["layer"] == "second"
    features = dataset.features.sel(image=[f"image_{index + 1}.png" for index in indices])
    assert expected.any()
    assert_array_equal(features.to_numpy(), expected, strict=True)
