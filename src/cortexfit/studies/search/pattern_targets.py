"""The RDMs of a target or a model with `kind: patterns`."""

from collections.abc import Sequence

import numpy as np

from cortexfit.config.patterns import PatternFile
from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.rdms.reader import SubjectRdms
from cortexfit.io.responses.patterns import Patterns, have_equal_times, iterate_subject_patterns
from cortexfit.rsa import pattern_distances

# The limit on subjects x time points x pairs, which take 8 bytes each.
MAX_RDM_VALUES = 250_000_000
MAX_COVARIANCE_CHANNELS = 8000
# Two channels give a correlation of 1 or -1.
MIN_CHANNELS = {"correlation": 3, "euclidean": 1, "crossnobis": 1}


def compute_subject_rdms(
    spec: PatternFile, name: str, stimulus_names: Sequence[str], image_set: object
) -> SubjectRdms:
    """Read the patterns of the target or model `name`, and compute each subject's RDMs.

    The other parameters are those of `read_subject_rdms`.
    """
    stimulus_count = len(stimulus_names)
    pair_count = stimulus_count * (stimulus_count - 1) // 2
    rdms: list[np.ndarray] = []
    subjects: list[str] = []
    notes = []
    times = np.empty(0)
    for patterns in iterate_subject_patterns(spec, name, stimulus_names, image_set):
        label = f"{name} ({patterns.subject or spec.path[0]})"
        if rdms and not have_equal_times(patterns.times, times):
            raise InputError(
                f"{label} has other time points than {subjects[0]}. Save the same for each "
                "subject, or set `window`."
            )
        times = patterns.times
        if max(len(spec.path), len(rdms) + 1) * max(len(times), 1) * pair_count > MAX_RDM_VALUES:
            raise InputError(
                f"The RDMs of {label} have over {MAX_RDM_VALUES:,} values (subjects x time points "
                "x pairs). Save fewer time points, or set `window`."
            )
        compute_rdms = _compute_crossnobis if spec.distance == "crossnobis" else _compute_from_means
        subject_rdms, channel_mask = compute_rdms(patterns, spec, stimulus_count, label)
        if not (np.fmin.reduce(subject_rdms, 1) < np.fmax.reduce(subject_rdms, 1)).any():
            raise InputError(
                f"The {spec.distance} RDM of {label} is constant or undefined. Check that the "
                "file holds responses that differ between stimuli and between channels."
            )
        rdms.append(subject_rdms)
        subjects.append(patterns.subject)
        notes += [*patterns.notes, *_describe_patterns(patterns, spec, channel_mask)]

    subject_names = subjects if all(subjects) else []
    if subject_names:
        notes.append(f"subjects {format_truncated_list(subject_names, 20)}")
    times = times if len(times) > 1 else np.empty(0)
    return SubjectRdms(np.stack(rdms), subject_names, list(dict.fromkeys(notes)), times)


def _compute_from_means(
    patterns: Patterns, spec: PatternFile, stimulus_count: int, label: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n_times, n_pairs) RDMs, and the mask of the channels that have every stimulus."""
    means = pattern_distances.average_trials(patterns.values, patterns.stimuli, stimulus_count)
    channel_mask = _find_complete_channels(means[np.unique(patterns.stimuli)])
    _check_channel_count(channel_mask, spec, label, "a response to every stimulus")
    rdms = pattern_distances.compute_mean_pattern_rdms(means[:, channel_mask], spec.distance)
    return rdms, channel_mask


def _compute_crossnobis(
    patterns: Patterns, spec: PatternFile, stimulus_count: int, label: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n_times, n_pairs) RDMs, and the mask of the complete channels that have noise."""
    stimuli_by_run = np.unique([patterns.stimuli, patterns.runs], axis=1)[0]
    if (np.bincount(stimuli_by_run) > 1).sum() < 2:
        raise InputError(
            f"{label} does not have stimuli in two runs, which crossnobis requires. Its runs are "
            f"from {patterns.run_origin}. Save single runs, correct `axes` or `run_column`, or "
            "choose another `distance`."
        )
    covariance = spec.covariance or "shrinkage"
    channel_mask = _find_complete_channels(patterns.values)
    if covariance != "identity":
        variances = pattern_distances.compute_noise_variances(patterns.values, patterns.stimuli)
        channel_mask &= variances > 0
    _check_channel_count(channel_mask, spec, label, "a value in every trial and some noise")
    if covariance == "shrinkage" and channel_mask.sum() > MAX_COVARIANCE_CHANNELS:
        raise InputError(
            f"{label} has {channel_mask.sum():,} channels, and a full noise covariance takes up to "
            f"{MAX_COVARIANCE_CHANNELS:,}. Set `region`, or `covariance: diagonal`."
        )
    values = patterns.values if channel_mask.all() else patterns.values[:, channel_mask]
    rdms = pattern_distances.compute_crossnobis_rdms(
        values, patterns.stimuli, patterns.runs, stimulus_count, covariance
    )
    return rdms, channel_mask


def _find_complete_channels(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values).all(axis=(0, 2))


def _check_channel_count(
    channel_mask: np.ndarray, spec: PatternFile, label: str, requirement: str
) -> None:
    min_count = MIN_CHANNELS[spec.distance]
    if channel_mask.sum() < min_count:
        raise InputError(
            f"{channel_mask.sum()} of the {len(channel_mask)} channels of {label} have "
            f"{requirement}, and the {spec.distance} distance requires {min_count}. Check `axes` "
            "and `region`, or list the incomplete stimuli in `exclude`."
        )


def _describe_patterns(
    patterns: Patterns, spec: PatternFile, channel_mask: np.ndarray
) -> list[str]:
    notes = [f"{spec.distance} distance over {channel_mask.sum()} channels"]
    if spec.distance == "crossnobis":
        notes.append(f"{len(np.unique(patterns.runs))} runs, from {patterns.run_origin}")
    if not channel_mask.all():
        names = format_truncated_list(np.array(patterns.channels)[~channel_mask])
        notes.append(f"dropped {(~channel_mask).sum()} incomplete or noiseless channels: {names}")
    return notes
