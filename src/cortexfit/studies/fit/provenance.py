"""Recognising the recordings that a prior or a network has learned from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cortexfit.config import compact_v4
from cortexfit.errors import InputError
from cortexfit.storage.atomic import write_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.sessions import RecordedSession
from cortexfit.studies.fit.splits import Recordings

FINGERPRINT_NEURONS = 16
ID_PREFIX_LENGTH = 12
# A neuron matches if its responses separate a fingerprint's two classes with this ROC area.
MIN_MATCH_AREA = 0.99
MIN_CLASS_SIZE = 4
# With fewer images in common, one neuron could match by chance, so half of them have to.
MIN_IMAGES_FOR_SINGLE_MATCH = 40
# Near-duplicates move a few images of a session's first half into the second.
MAX_LEARNED_FRACTION = 0.01

Fingerprint = dict[str, Any]


def create_fingerprint(session: RecordedSession, rows: np.ndarray) -> Fingerprint:
    """Describe the training `rows` of a session, by one bit for each of a few responses.

    The result holds a prefix of each image's pixel id and, for a few neurons, one character for
    each image: "1" above the neuron's median response, "0" otherwise, and "-" if not recorded.
    """
    means = session.means[rows]
    is_varying = np.fmax.reduce(means, initial=-np.inf) > np.fmin.reduce(means, initial=np.inf)
    varying_columns = means.T[is_varying]
    step = max(1, len(varying_columns) // FINGERPRINT_NEURONS)
    patterns = [
        "".join(np.select([np.isnan(column), column > np.nanmedian(column)], ["-", "1"], "0"))
        for column in varying_columns[::step][:FINGERPRINT_NEURONS]
    ]
    ids = [session.ids[row][:ID_PREFIX_LENGTH] for row in rows]
    return {"session": session.name, "images": ids, "patterns": patterns}


def require_unseen_recordings(
    recordings: Recordings, fingerprints: Sequence[Fingerprint], prior_label: str
) -> None:
    """Raise InputError if a scored image and its responses are in one of `fingerprints`."""
    for name in recordings.scored_names:
        is_scored = recordings.get_scored_mask(name)
        for fingerprint in fingerprints:
            if _matches_fingerprint(fingerprint, recordings.sessions[name], is_scored):
                raise InputError(
                    f"The prior {prior_label} learned from the recordings of session {name} (as "
                    f"its session {fingerprint['session']}), so their scores would not be held "
                    f"out. Give {name} `role: train`, or use a prior from other sessions."
                )


def _matches_fingerprint(
    fingerprint: Fingerprint, session: RecordedSession, is_scored: np.ndarray
) -> bool:
    index_by_id = {prefix: index for index, prefix in enumerate(fingerprint["images"])}
    indices = np.array([index_by_id.get(image[:ID_PREFIX_LENGTH], -1) for image in session.ids])
    is_shared = indices >= 0
    if not (is_shared & is_scored).any():
        return False
    responses = session.means[is_shared]
    matches = []
    for pattern in fingerprint["patterns"]:
        classes = np.array(list(pattern))[indices[is_shared]]
        areas = _compute_roc_areas(responses[classes != "-"], classes[classes != "-"] == "1")
        if np.isfinite(areas).any():
            matches.append(np.nanmax(areas) >= MIN_MATCH_AREA)
    if is_shared.sum() >= MIN_IMAGES_FOR_SINGLE_MATCH:
        return any(matches)
    return any(matches) and 2 * sum(matches) >= len(matches)


def _compute_roc_areas(responses: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Return the ROC area of each column of `responses`, or NaN where a class is too small."""
    ranks = pd.DataFrame(responses).rank().to_numpy()
    positive_counts = np.isfinite(ranks[is_positive]).sum(axis=0)
    negative_counts = np.isfinite(ranks[~is_positive]).sum(axis=0)
    rank_sums = np.nansum(ranks[is_positive], axis=0)
    u_statistics = rank_sums - positive_counts * (positive_counts + 1) / 2
    min_size = max(MIN_CLASS_SIZE, len(responses) // 5)
    is_defined = np.minimum(positive_counts, negative_counts) >= min_size
    return u_statistics / np.where(is_defined, positive_counts * negative_counts, np.nan)


def check_network_provenance(
    *, learned_fractions: dict[str, float], split: Path, check: Path, workspace: Workspace
) -> None:
    """Refuse to score the compact V4 model on images that it learned from.

    Parameters
    ----------
    learned_fractions
        By session name, the leading fraction of its image files that the network learned from.
    """
    recordings = Recordings(split, workspace)
    for name in recordings.scored_names:
        session = recordings.sessions[name]
        learned_count = round(learned_fractions.get(name, 0) * len(session.images.names))
        is_learned = np.isin(session.image_names, session.images.names[:learned_count])
        if is_learned[recordings.get_scored_mask(name)].mean() > MAX_LEARNED_FRACTION:
            remedy = f"Give {name} `role: train`"
            if learned_count < len(session.images.names):
                remedy = "Score only the later images, with `split: halves` and no `exclude`"
            raise InputError(
                f"The network {compact_v4.NAME} learned from the responses of session {name} to "
                f"its first {learned_count} images, so their scores would not be held out. "
                f"{remedy}, or use another network."
            )
    write_json(check, learned_fractions)
