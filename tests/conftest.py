"""Fixtures for all tests. Functions that tests call are in helpers/."""

import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
from hypothesis import settings

from cortexfit.workflow.process_setup import limit_threads
from helpers.images import write_images
from helpers.preloading import REAL_EXECUTABLE, serve_preloaded_interpreter

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
# Tests run in parallel processes, whose idle BLAS threads would spin against each other.
limit_threads(1)

SHARED_DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"
SERVER_POLL_INTERVAL_SECONDS = 0.02


@pytest.fixture(scope="session", autouse=True)
def preloaded_interpreter():
    """Start the workflow's processes with their modules already imported."""
    if sys.platform != "linux":
        yield
        return
    with serve_preloaded_interpreter() as executable, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "executable", executable)
        yield


@pytest.fixture
def real_interpreter(monkeypatch):
    """Start processes as a user does, with no module imported in advance."""
    monkeypatch.setattr(sys, "executable", REAL_EXECUTABLE)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory, whose name has spaces and a non-ASCII character."""
    directory = tmp_path / "my lab é"
    directory.mkdir()
    monkeypatch.chdir(directory)
    return directory


@pytest.fixture
def photos(project):
    """The directory photos/ of `project`, with 140 images."""
    return write_images(project / "photos", 140)


@pytest.fixture
def shared():
    """The directory of real datasets. Skips the test if it is absent."""
    if not SHARED_DATA_DIRECTORY.is_dir():
        pytest.skip("the research data is not beside this checkout")
    return SHARED_DATA_DIRECTORY


@pytest.fixture
def server(tmp_path_factory):
    """An HTTP server on loopback, which serves `server.directory` at `server.url`."""
    directory = tmp_path_factory.mktemp("served")
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http_server:
        Thread(
            target=http_server.serve_forever, args=(SERVER_POLL_INTERVAL_SECONDS,), daemon=True
        ).start()
        yield SimpleNamespace(
            directory=directory, url=f"http://127.0.0.1:{http_server.server_port}"
        )
        http_server.shutdown()
