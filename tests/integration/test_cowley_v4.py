"""The `cowley_v4` dataset: its sessions, local copies and downloads from a loopback server."""

import csv
import shutil

import numpy as np
import pytest

import cortexfit
from cortexfit import InputError, bundle
from cortexfit.config import cowley_v4
from cortexfit.config.loader import load_config, read_yaml
from cortexfit.storage.digests import compute_git_blob_id
from cortexfit.workflow.project import Project
from helpers.configs import TINY_NETWORK, create_fit_config
from helpers.images import write_images
from helpers.results import compute_tables

ALL_SESSIONS = list(cowley_v4.read_sessions())
# The sessions that a config without `sessions` has had since the first release.
DEFAULT_SESSIONS = [
    *("190923", "190925", "190927", "190928", "190929", "201016"),
    *("201017", "201018", "201025", "210224", "210225", "210325"),
]
PAPER_TRAINING_SESSIONS = ["190924", "190925", "190926", "190927", "190928", "190929"]

pytestmark = pytest.mark.usefixtures("project")


def plan_fit(**settings):
    """Return the project of one fit of the dataset, and that fit's sessions. Downloads nothing."""
    project = Project(load_config({"fits": {"v4": {"dataset": "cowley_v4", **settings}}}))
    return project, project.fits["v4"].sessions


def write_local_copy(directory, sessions, kinds):
    """Write placeholder files in the release's layout. Planning lists images, and reads nothing."""
    archive = shutil.make_archive("images", "zip", write_images(directory / "source", 1))
    for session in sessions:
        for kind in kinds:
            path = directory / cowley_v4.get_file(session, kind).path
            path.parent.mkdir(exist_ok=True)
            shutil.copyfile(archive, path)
    return directory


def test_every_session_downloads_its_images_and_single_trials():
    project, sessions = plan_fit(sessions=ALL_SESSIONS)

    assert len(sessions) == 48
    assert len(project.inputs.downloads) == 2 * 48
    for name, session in sessions.items():
        [(url, _)] = project.inputs.downloads[session.downloads[0]]["sources"]
        assert url.endswith(f"/data_V4_responses/responses_raw/responses_{name}.npy")
        assert session.config.axes == ["neurons", "images", "repeats"]


def test_session_without_images_is_rejected():
    with pytest.raises(InputError, match="no images for session 201019"):
        plan_fit(sessions=["201019"])


def test_default_sessions_are_unchanged():
    assert list(plan_fit()[1]) == DEFAULT_SESSIONS


def test_clone_of_release_supplies_single_trials_of_its_default_sessions(project):
    cloned_sessions = [name for name in ALL_SESSIONS if name not in cowley_v4.IMAGE_COMMITS]
    write_local_copy(project / "clone/data_V4_responses", cloned_sessions, cowley_v4.PATH_TEMPLATES)

    _, sessions = plan_fit(dataset_folder="clone")

    assert list(sessions) == [name for name in DEFAULT_SESSIONS if name in cloned_sessions]
    assert {session.response_file.parent.name for session in sessions.values()} == {"responses_raw"}


@pytest.mark.parametrize("sessions", [["190923", "190924"], None])
def test_missing_local_file_is_reported_with_its_url(project, sessions):
    write_local_copy(project / "copy", ["190924"], ["images", "means"])
    with pytest.raises(InputError, match=r"lacks images/images_190923\.zip\. Save .* https://"):
        plan_fit(dataset_folder="copy", sessions=sessions)


def test_optional_session_with_own_files_is_rejected(project):
    session = {"session": "day", "images": ".", "responses": ".", "optional": True}
    with pytest.raises(InputError, match="`optional` applies only"):
        plan_fit(sessions=[session])


def test_figure_5_trains_on_the_available_sessions_of_the_paper(project):
    def list_training_sessions(**settings):
        template = read_yaml(bundle.CONFIGS / "gaudy_recordings.yaml")["fits"]["figure5"]
        _, sessions = plan_fit(**template, **settings)
        return [name for name, session in sessions.items() if session.config.role == "train"]

    write_local_copy(project / "copy", DEFAULT_SESSIONS, ["images", "means"])

    assert list_training_sessions() == PAPER_TRAINING_SESSIONS
    assert list_training_sessions(dataset_folder="copy") == DEFAULT_SESSIONS[1:5]


def test_fits_with_different_mirrors_have_separate_downloads(server):
    fits = {
        name: {
            "dataset": "cowley_v4",
            "sessions": ["190923"],
            "dataset_url": f"{server.url}/{name}",
        }
        for name in ("first", "second")
    }
    downloads = Project(load_config({"fits": fits})).inputs.downloads
    assert sorted(name.rpartition(".")[2] for name in downloads) == ["npy", "npy", "zip", "zip"]


def test_mirrored_file_with_wrong_id_is_rejected(project, server):
    write_local_copy(server.directory, ["210224"], ["images", "trials"])
    config = create_fit_config(sessions=["210224"], dataset="cowley_v4", dataset_url=server.url)
    with pytest.raises(InputError, match="its git blob id is"):
        cortexfit.run(config, ["fits/lab/neurons.csv"])


def test_blob_ids_match_release(shared):
    files = [
        cowley_v4.get_file(name, kind) for name in ALL_SESSIONS for kind in cowley_v4.PATH_TEMPLATES
    ]
    with (shared / "v4/release_files.csv").open() as table:
        expected_ids = {path.partition("/")[2]: blob_id for path, blob_id in csv.reader(table)}
    for path in (shared / "v4").glob("*/*"):
        expected_ids[path.relative_to(shared / "v4").as_posix()] = compute_git_blob_id(path)

    assert [file.blob_id for file in files] == [expected_ids[file.path] for file in files]


def test_partial_copy_and_its_mirror_give_equal_scores(shared, server):
    (server.directory / "v4").symlink_to(shared / "v4")
    # The copy has the single trials of 210325, but only the means of 190925.
    fit = create_fit_config(
        sessions=[{"session": "190925", "role": "test"}, "210325"],
        dataset="cowley_v4",
        split="halves",
        backbone={"network": TINY_NETWORK, "layer": "third"},
    )["fits"]["lab"]
    local_fit = fit | {"dataset_folder": str(shared / "v4")}
    fits = {
        "local": local_fit,
        "downloaded": fit | {"dataset_url": f"{server.url}/v4"},
        # Images 901-1200 of 190925 repeat images 1-300.
        "unrepeated": local_fit | {"sessions": [{"session": "190925", "exclude": "901-1200"}]},
    }

    local, downloaded, unrepeated = compute_tables(
        {"fits": fits}, *(f"fits/{name}/neurons.csv" for name in fits)
    )

    assert downloaded.equals(local)
    assert np.isfinite(local.query("session == 210325").r2_corrected).mean() > 0.9
    local_r2 = local.query("session == 190925").r2.mean()
    assert local_r2 == pytest.approx(unrepeated.r2.mean(), abs=0.02)
