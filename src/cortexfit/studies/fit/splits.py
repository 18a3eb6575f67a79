"""Dividing the images of a fit's sessions into folds."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cortexfit.errors import InputError
from cortexfit.images.identity import group_near_duplicates
from cortexfit.images.splits import assign_folds, assign_halves
from cortexfit.io.responses.recording import MAX_RESPONSES
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.sessions import RecordedSession

UNSCORED_FOLD = -1


def split_sessions(
    *,
    fit: str,
    roles: list[str],
    neuron_identity: str,
    scheme: str,
    fold_count: int,
    seed: int,
    responses: list[Path],
    split: Path,
    workspace: Workspace,
) -> None:
    """Group near-duplicates across all sessions, and give each group one fold.

    Parameters
    ----------
    roles, responses
        The role of each session, and the file that `read_session` wrote for it.
    neuron_identity
        "same" if sessions share their neurons by name, and otherwise "different".
    scheme
        "folds", "halves" or "test_set".
    """
    sessions = [RecordedSession(file, workspace) for file in responses]
    image_count = sum(len(session.ids) for session in sessions)
    neuron_count = len(_list_neurons(sessions, neuron_identity))
    # The training data has one row for an image, however many sessions present it.
    distinct_count = len({image_id for session in sessions for image_id in session.ids})
    if distinct_count * neuron_count > MAX_RESPONSES:
        raise InputError(
            f"fits.{fit} has {distinct_count:,} images x {neuron_count:,} neurons, and the limit "
            f"is {MAX_RESPONSES:,}. Divide its sessions between two fits."
        )

    groups = _group_images(sessions)
    held_out_groups = np.concatenate(
        [groups[session.name][session.is_held_out] for session in sessions]
    )
    scored_groups = {
        session.name: groups[session.name]
        for session, role in zip(sessions, roles, strict=True)
        if role != "train"
    }
    if scheme == "test_set":
        folds = {
            name: np.isin(session_groups, held_out_groups).astype(int)
            for name, session_groups in scored_groups.items()
        }
    elif scheme == "folds":
        folds = assign_folds(scored_groups, fold_count, 1, seed)
    else:
        folds = assign_halves(scored_groups)
    _require_two_folds(folds, scheme)

    session_records = [
        {
            "responses": file,
            "role": role,
            "groups": groups[session.name].tolist(),
            "folds": np.ravel(folds.get(session.name, [UNSCORED_FOLD] * len(session.ids))).tolist(),
        }
        for session, role, file in zip(sessions, roles, responses, strict=True)
    ]
    content = {
        "image_count": image_count,
        "neuron_count": neuron_count,
        "neuron_identity": neuron_identity,
        "scheme": scheme,
        "seed": seed,
        "held_out_groups": held_out_groups.tolist(),
        "sessions": session_records,
    }
    workspace.write_manifest(split, content)


def _group_images(sessions: list[RecordedSession]) -> dict[str, np.ndarray]:
    """Return the near-duplicate group of each row of each session."""
    session_ids = [list(chain(*session.member_ids)) for session in sessions]
    thumbnails = np.vstack(
        [
            session.images.get_thumbnails(ids)
            for session, ids in zip(sessions, session_ids, strict=True)
        ]
    )
    _, first_indices, distinct_indices = np.unique(
        list(chain(*session_ids)), return_index=True, return_inverse=True
    )
    image_labels = group_near_duplicates(thumbnails[first_indices])[distinct_indices]
    # A row that is a directory joins the groups of all its images.
    member_counts = [len(ids) for session in sessions for ids in session.member_ids]
    first_labels = image_labels[np.cumsum(member_counts) - member_counts]
    edges = (np.repeat(first_labels, member_counts), image_labels)
    graph = coo_array((np.ones(len(image_labels)), edges), shape=(image_labels.max() + 1,) * 2)
    _, components = connected_components(graph, directed=False)
    # Groups are numbered by their first row, so that adding a session keeps the earlier folds.
    _, first_rows, component_indices = np.unique(
        components[first_labels], return_index=True, return_inverse=True
    )
    labels = first_rows[component_indices]
    boundaries = np.cumsum([len(session.ids) for session in sessions])[:-1]
    names = [session.name for session in sessions]
    return dict(zip(names, np.split(labels, boundaries), strict=True))


def _require_two_folds(folds: Mapping[str, np.ndarray], scheme: str) -> None:
    cause = "all of its images are near-duplicates"
    if scheme == "test_set":
        cause = "none or all of its images are held out"
    for name, session_folds in folds.items():
        if len(np.unique(session_folds)) < 2:
            raise InputError(f"Session {name} cannot be split: {cause}. Set `role: train`.")


def _qualify_neurons(session: RecordedSession, neuron_identity: str) -> list[str]:
    if neuron_identity == "same":
        return session.neurons
    return [f"{session.name}/{neuron}" for neuron in session.neurons]


def _list_neurons(sessions: Iterable[RecordedSession], neuron_identity: str) -> list[str]:
    names = (name for session in sessions for name in _qualify_neurons(session, neuron_identity))
    return list(dict.fromkeys(names))


class Recordings:
    """All the sessions of a fit, opened through the file that `split_sessions` wrote.

    Attributes
    ----------
    sessions, roles, groups, folds, neuron_columns : dict
        By session name: the session, its role, each row's near-duplicate group and fold, and the
        index of each of its neurons in `neurons`.
    neurons : list of str
        The neurons of all sessions.
    scored_names : list of str
        The sessions whose role is not "train".
    """

    def __init__(self, split: Path, workspace: Workspace) -> None:
        content = workspace.read_manifest(split)
        self.seed: int = content["seed"]
        self.scheme: str = content["scheme"]
        self._held_out_groups: list[int] = content["held_out_groups"]
        self.sessions: dict[str, RecordedSession] = {}
        self.roles: dict[str, str] = {}
        self.groups: dict[str, np.ndarray] = {}
        self.folds: dict[str, np.ndarray] = {}
        for record in content["sessions"]:
            session = RecordedSession(record["responses"], workspace)
            self.sessions[session.name] = session
            self.roles[session.name] = record["role"]
            self.groups[session.name] = np.array(record["groups"])
            self.folds[session.name] = np.array(record["folds"])
        self.scored_names = [name for name, role in self.roles.items() if role != "train"]

        identity = content["neuron_identity"]
        self.neurons = _list_neurons(self.sessions.values(), identity)
        column_by_neuron = {neuron: column for column, neuron in enumerate(self.neurons)}
        self.neuron_columns = {
            name: np.array(
                [column_by_neuron[neuron] for neuron in _qualify_neurons(session, identity)]
            )
            for name, session in self.sessions.items()
        }

    def get_test_indices(self, fold: int) -> dict[str, np.ndarray]:
        """Return the rows of each scored session that are in `fold`."""
        return {name: np.flatnonzero(self.folds[name] == fold) for name in self.scored_names}

    def get_scored_mask(self, session_name: str) -> np.ndarray:
        """Return which rows of a scored session are predicted in some fold."""
        return self.folds[session_name] >= (0 if self.scheme == "folds" else 1)

    def get_training_indices(self, test_rows: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return each session's rows that share no group with `test_rows` or the fixed test set."""
        test_groups = [
            group for name, rows in test_rows.items() for group in self.groups[name][rows]
        ]
        excluded_groups = test_groups + self._held_out_groups
        return {
            name: np.flatnonzero(~np.isin(groups, excluded_groups))
            for name, groups in self.groups.items()
        }
