import logging
from contextlib import suppress
from types import SimpleNamespace

import pooch
import pytest
import torch

from cortexfit import InputError
from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.networks.loading import fetch_network
from cortexfit.storage.digests import compute_git_blob_id
from cortexfit.studies.downloads import download
from helpers.configs import TINY_NETWORK
from helpers.networks import build_untrained_network


def download_weights(url, _blob_id, directory):
    fetch_network(parse_config(NetworkConfig, {"network": TINY_NETWORK, "url": url}), directory)


def download_file(url, blob_id, directory):
    workspace = SimpleNamespace(cache=directory)
    download(sources=[(url, blob_id)], file=directory / "copy", workspace=workspace)


@pytest.mark.parametrize("file_name", ["logged.pth", "absent.pth"])
@pytest.mark.parametrize("download_function", [download_weights, download_file])
def test_download_is_silent_and_leaves_loggers_unchanged(
    tmp_path, server, monkeypatch, download_function, file_name
):
    served_file = server.directory / "logged.pth"
    torch.save(build_untrained_network(TINY_NETWORK).module.state_dict(), served_file)
    blob_id = compute_git_blob_id(served_file)
    loggers = [pooch.get_logger(), logging.getLogger("huggingface_hub")]
    for logger in loggers:
        monkeypatch.setattr(logger, "level", logging.DEBUG)
    messages = []
    monkeypatch.setattr(pooch.get_logger(), "callHandlers", lambda item: messages.append(item.msg))

    with suppress(InputError):
        download_function(f"{server.url}/{file_name}", blob_id, tmp_path)
    pooch.get_logger().info("after the download")

    assert [logger.level for logger in loggers] == [logging.DEBUG, logging.DEBUG]
    assert messages == ["after the download"]
