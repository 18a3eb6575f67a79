import pytest

from cortexfit import InputError
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.downloads import download

# The ids that `git hash-object` prints for these contents.
TRIALS = b"hello world\n"
TRIALS_ID = "3b18e512dba79e4c8300dd08aeb37f8e728b8dad"
MEANS = b"test content\n"
MEANS_ID = "d670460b4b4aece5915caf5c68d12f560a9fe3e4"


@pytest.fixture
def download_responses(tmp_path, server):
    """A function that downloads trials.npy, or else means.npy, and returns the content."""

    def download_file():
        sources = [(f"{server.url}/trials.npy", TRIALS_ID), (f"{server.url}/means.npy", MEANS_ID)]
        workspace = Workspace(tmp_path / "cache", tmp_path)
        download(sources=sources, file=tmp_path / "day.npy", workspace=workspace)
        return (tmp_path / "day.npy").read_bytes()

    (server.directory / "trials.npy").write_bytes(TRIALS)
    (server.directory / "means.npy").write_bytes(MEANS)
    return download_file


def test_first_source_is_downloaded_once(download_responses, server):
    assert download_responses() == TRIALS
    (server.directory / "trials.npy").unlink()
    assert download_responses() == TRIALS


def test_next_source_replaces_missing_file(download_responses, server):
    (server.directory / "trials.npy").unlink()
    assert download_responses() == MEANS


def test_missing_last_source_is_reported(download_responses, server):
    for file in server.directory.iterdir():
        file.unlink()
    with pytest.raises(InputError, match=r"means\.npy: 404"):
        download_responses()


def test_file_with_wrong_id_is_rejected_and_not_replaced(download_responses, server, tmp_path):
    (server.directory / "trials.npy").write_bytes(TRIALS[:-1])
    with pytest.raises(InputError, match=r"trials\.npy: its git blob id"):
        download_responses()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_damaged_cache_entry_is_downloaded_again(download_responses, tmp_path):
    download_responses()
    next(tmp_path.rglob(TRIALS_ID)).write_bytes(b"truncated")
    assert download_responses() == TRIALS
