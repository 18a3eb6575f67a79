import zipfile

import numpy as np
import pytest
import torch
from PIL import Image

from cortexfit import InputError
from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.networks.loading import fetch_network, load_network
from cortexfit.readouts.scores import compute_r2

RELEASED_FILE = "v4/shared_compact_model_200filters.keras"


def create_config(**settings):
    return parse_config(NetworkConfig, {"network": "cowley_v4_compact", **settings})


def test_downloaded_model_predicts_its_recorded_neurons(shared, server, tmp_path):
    (server.directory / "model.keras").symlink_to(shared / RELEASED_FILE)
    config = create_config(url=f"{server.url}/model.keras")
    fetch_network(config, tmp_path)
    network = load_network(config, tmp_path)
    with zipfile.ZipFile(shared / "v4/images/images_201025.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".jpg"))[600:660]
        images = np.stack([np.asarray(Image.open(archive.open(name))) for name in names])
    inputs = torch.as_tensor((images / 255 - network.mean) / network.std).float()

    # One image's activations stay in the processor's cache.
    outputs = torch.cat([network.module(image) for image in inputs.permute(0, 3, 1, 2).split(1)])
    predicted = outputs[:, 33:122, 0, 0].numpy()

    recorded = np.load(shared / "v4/responses_repeat_averaged/responses_201025.npy")[:, 600:660].T
    assert compute_r2(predicted, recorded).mean() > 0.4


def test_file_with_wrong_checksum_is_rejected(server, tmp_path):
    file = server.directory / "model.keras"
    file.write_text("other content")
    for settings in ({"url": f"{server.url}/model.keras"}, {"checkpoint": file}):
        with pytest.raises(InputError, match=r"model\.keras is not the released .* checksum"):
            fetch_network(create_config(**settings), tmp_path)
    assert not list(tmp_path.iterdir())
