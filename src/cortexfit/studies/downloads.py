"""Stages that need a network connection."""

from http import HTTPStatus
from pathlib import Path

import pooch

from cortexfit.config.networks import NetworkConfig
from cortexfit.errors import InputError
from cortexfit.networks.download_logs import suppress_download_logs
from cortexfit.storage.atomic import copy_atomically, write_atomically
from cortexfit.storage.digests import compute_git_blob_id
from cortexfit.storage.workspace import Workspace

# Object stores answer FORBIDDEN for a missing file unless listing is allowed.
MISSING_FILE_STATUSES = (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN)


def download(*, sources: list[tuple[str, str]], file: Path, workspace: Workspace) -> None:
    """Download a public file and verify it. Projects that share a cache do so once.

    Parameters
    ----------
    sources
        The URL and git blob id of each alternative. The next is tried only if the server reports
        that a file is missing, so that a failed connection cannot change which data is used.
    file
        The output path.
    """
    for index, (url, blob_id) in enumerate(sources, start=1):
        cached_file = workspace.cache / "by_git_blob" / blob_id
        try:
            if not cached_file.is_file() or compute_git_blob_id(cached_file) != blob_id:
                _retrieve_file(url, blob_id, cached_file)
        except (OSError, ValueError) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status in MISSING_FILE_STATUSES and index < len(sources):
                print(f"{url} is missing. Using {sources[index][0]} instead.")
                continue
            raise InputError(
                f"Cannot download {url}: {str(error)[:200]} Run where there is a connection, or "
                "give a local copy as `dataset_folder`."
            ) from error
        copy_atomically(cached_file, file)
        return


def _retrieve_file(url: str, blob_id: str, target: Path) -> None:
    """Write the content of `url` to `target`, or raise ValueError if its id is not `blob_id`."""
    with write_atomically(target) as temporary_path, suppress_download_logs():
        pooch.retrieve(url, None, temporary_path.name, temporary_path.parent)
        actual_id = compute_git_blob_id(temporary_path)
        if actual_id != blob_id:
            raise ValueError(f"its git blob id is {actual_id}, but the release's is {blob_id}.")


def fetch_weights(*, config: NetworkConfig, network: Path) -> None:
    """Store a network's weights beside `network`, the JSON file that describes them."""
    from cortexfit.networks.loading import fetch_network  # `download` does not need torch.

    fetch_network(config, network.parent)
