"""The public V4 release of Cowley, Stan, Pillow & Smith (2023), as a named dataset.

cowley_v4.csv has a row for each session with images: the role that the authors assign to it, and
the git blob id of each of its files.
"""

import csv
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from cortexfit.errors import InputError

HOST = "https://raw.githubusercontent.com/cowleygroup/V4_compact_models"
RELEASE_COMMIT = "f4552ad9d34a466ebc66658f72a08a8e5038f1cf"
DATA_DIRECTORY = "data_V4_responses"
# Session -> commit, for images that are not in RELEASE_COMMIT but at the root of another commit.
IMAGE_COMMITS = dict.fromkeys(
    ("201016", "201017", "201018"), "9658151d4183d6bdb1285a035fd16231f5c42d30"
)
SESSIONS_WITHOUT_IMAGES = ("201019", "201020")
# The whole release exceeds a fit's limit on images x neurons.
DEFAULT_SESSIONS = (
    *("190923", "190925", "190927", "190928", "190929", "201016"),
    *("201017", "201018", "201025", "210224", "210225", "210325"),
)
# The ranges of image numbers that are gaudy, for the sessions in which they have been identified.
GAUDY = {"201016": ["301-600"], "201017": ["451-600"]}
TRIAL_AXES = ["neurons", "images", "repeats"]

FileKind = Literal["images", "trials", "means"]
PATH_TEMPLATES: dict[FileKind, str] = {
    "images": "images/images_{}.zip",
    "trials": "responses_raw/responses_{}.npy",
    "means": "responses_repeat_averaged/responses_{}.npy",
}


class ReleaseFile(NamedTuple):
    """One file of a session. `path` is relative to `DATA_DIRECTORY`."""

    path: str
    url: str
    blob_id: str


@cache
def read_sessions() -> dict[str, dict[str, str]]:
    """Return the rows of cowley_v4.csv, by session name."""
    lines = Path(__file__).with_suffix(".csv").read_text().splitlines()
    return {row["session"]: row for row in csv.DictReader(lines)}


def get_file(session: str, kind: FileKind) -> ReleaseFile:
    """Return a session's image archive, its single trials, or their means over repeats."""
    path = PATH_TEMPLATES[kind].format(session)
    url = f"{HOST}/{RELEASE_COMMIT}/{DATA_DIRECTORY}/{path}"
    if kind == "images" and session in IMAGE_COMMITS:
        url = f"{HOST}/{IMAGE_COMMITS[session]}/{Path(path).name}"
    return ReleaseFile(path, url, read_sessions()[session][kind])


def list_session_files(session: str) -> dict[str, list[ReleaseFile]]:
    """Return the files that can supply a session's "images" and "responses", the best first."""
    return {
        "images": [get_file(session, "images")],
        "responses": [get_file(session, "trials"), get_file(session, "means")],
    }


def find_local_file(directory: Path, files: list[ReleaseFile]) -> Path | None:
    """Return the first of `files` in a copy of `DATA_DIRECTORY`, or of the whole repository."""
    if (directory / DATA_DIRECTORY).is_dir():
        directory = directory / DATA_DIRECTORY
    paths = (directory / file.path for file in files)
    return next((path for path in paths if path.is_file()), None)


def require_local_file(directory: Path, files: list[ReleaseFile]) -> Path:
    """Return the result of `find_local_file`, or raise InputError if there is none."""
    path = find_local_file(directory, files)
    if path is None:
        raise InputError(
            f"{directory} lacks {files[0].path}. Save it there from {files[0].url}, or use other "
            "sessions."
        )
    return path


def has_local_session(directory: Path, session: str) -> bool:
    """Return whether a local copy has both the images and the responses of `session`."""
    return all(find_local_file(directory, files) for files in list_session_files(session).values())
