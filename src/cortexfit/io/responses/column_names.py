"""What the name of a column or variable says about its content.

Tuples of names are in order of precedence, and are compared without letter case or punctuation.
"""

import re
from functools import cache


def _split(names: str) -> tuple[str, ...]:
    return tuple(names.split())


def _split_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


IMAGE_COLUMNS = _split(
    "image stimulus_id stimulus image_id image_name filename file "
    "images image_names image_ids stimuli stimulus_ids stimuli_name labels"
)
# A table with one of these columns has one row per trial and neuron.
NEURON_COLUMNS = _split("neuron unit_id unit neuron_id neuroid_id cell cell_id cluster_id")
IDENTITY_COLUMNS = NEURON_COLUMNS + _split(
    "neurons neuron_ids neuron_names units unit_ids unit_name unit_names unit_number cell_ids "
    "cluster cluster_ids neuroid voxel voxel_id roi_id site channel channel_id channels chan ch "
    "electrode electrode_id tetrode shank probe probe_id array"
)
REGION_COLUMNS = _split(
    "region regions area areas brain_region brain_area structure structure_acronym "
    "ecephys_structure_acronym roi rois roi_names"
)
SUBJECT_COLUMNS = _split("subject subject_id animal monkey mouse hemisphere")
VALUE_COLUMNS = _split(
    "count response spike_count spikes rate value counts n_spikes firing_rate dff beta"
)
MEAN_COLUMNS = _split("mean mean_response mean_rate mean_count average avg median")
TRIAL_COLUMNS = _split("trial trial_id repeat repetition trial_number trial_index")
TIME_COLUMNS = _split("times time time_bin time_bins time_bin_start bin_start time_ms time_s t")
# True or non-zero for a failed trial. MonkeyLogic writes TrialError.
FAILURE_COLUMNS = _split(
    "aborted trial_error failed is_aborted abort fixation_break broke_fixation omitted invalid "
    "fix_break bad_trial rejected artifact artefact"
)
# False or zero for a failed trial.
VALIDITY_COLUMNS = _split("valid is_valid valid_trial good_trial")
# Read like `VALIDITY_COLUMNS` if `failed_column` names them. Otherwise they may record behaviour.
SUCCESS_COLUMNS = _split("success successful completed correct is_correct good is_good ok keep")
# Text that says how a trial ended.
OUTCOME_COLUMNS = _split("outcome trial_outcome status trial_status result trial_result")
# The columns that pandas and R write for a table's index.
INDEX_COLUMNS = ("", "index", "Unnamed: 0")

_COUNTER_WORDS = _split(
    "trial trials repeat repetition rep block run session day date presentation"
)
_NUMBER_WORDS = _split("number num no nr n id index idx")
_STIMULUS_WORDS = _split_set(
    "image images img imgs im stim stims stimulus stimuli picture pictures pic frame file files "
    "filename filenames label labels name names cond conds condition conditions order id ids"
)
# The words in the name of a property of a stimulus, which does not identify it.
_PROPERTY_WORDS = _split(
    "time times on off onset offset start stop started stopped duration dur rate size x y "
    "position pos contrast block trial repeat repetition count n"
)
_NEURON_WORDS = _split_set(
    "neuron neurons neuroid unit units cell cells channel chan ch cluster electrode elec site "
    "voxel vox roi mua sua spike spikes"
)
_METADATA_WORDS = {
    *_STIMULUS_WORDS,
    *(word for word in _PROPERTY_WORDS if len(word) > 1 and word not in ("rate", "count")),
    *_split(
        "trials rep session run day date timestamp clock index unnamed rt reaction latency "
        "correct accuracy error outcome choice reward eye gaze pupil fixation fix saccade blink "
        "lick speed running velocity key button version participant subject animal monkey notes "
        "note comment comments remarks category orientation luminance isi iti delay code task "
        "aborted failed valid omitted role source transform repeats"
    ),
}
# The columns that PsychoPy adds to a log.
_PSYCHOPY_COLUMN = re.compile(
    r".+\.(this\w+|started|stopped|ran|order|keys|rt|corr|duration|response|x|y|time|\w+Button)"
    r"|this(N|RepN|TrialN|Index|Row\.t)|frameRate|expName|expStart"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ABBREVIATED_NEURON = re.compile(r"[nu][\W_]?\d+[a-z]?", re.IGNORECASE)
_ONSET_WORDS = _split("on onset onsets photodiode")
_OFFSET_WORDS = _split("off offset end stop duration")
_OTHER_EVENT_WORDS = _split("fix fixation reward response saccade lick laser opto")


@cache
def split_words(name: str) -> frozenset[str]:
    """Return the lower-case words of a name in snake case or camel case, without its digits."""
    return frozenset(map(str.lower, _WORD.findall(name)))


def is_stimulus_name(name: str) -> bool:
    """Test whether a name, such as `stim_id` or `Condition`, suggests that it labels images."""
    words = split_words(name)
    stimulus_words = words & _STIMULUS_WORDS
    is_generic_id = stimulus_words == {"id"} and len(words) > 1
    if not stimulus_words or is_generic_id:
        return False
    other_words = (*_PROPERTY_WORDS, *_NEURON_WORDS, *SUBJECT_COLUMNS, "session", "presentation")
    return words.isdisjoint(other_words)


def is_counter_name(name: str) -> bool:
    """Test whether a name, such as `trial_number` or `block`, suggests that it counts trials."""
    words = split_words(name).difference(_NUMBER_WORDS)
    return is_psychopy_name(name) or (bool(words) and words.issubset(_COUNTER_WORDS))


def is_neuron_name(name: str) -> bool:
    """Test whether a name, such as `unit_3` or `n12`, suggests a neuron."""
    return bool(_ABBREVIATED_NEURON.fullmatch(name) or split_words(name) & _NEURON_WORDS)


def is_metadata_name(name: str) -> bool:
    """Test whether a name, such as `eye_x` or `ReactionTime`, suggests trial metadata."""
    return not split_words(name).isdisjoint(_METADATA_WORDS)


def is_psychopy_name(name: str) -> bool:
    """Test whether PsychoPy generates this column name, such as `trials.thisN`."""
    return bool(_PSYCHOPY_COLUMN.fullmatch(name))


def is_onset_name(name: str) -> bool:
    """Test whether a name, such as `stim_on_time`, suggests the time of the stimulus onset."""
    words = split_words(name)
    if not words.isdisjoint((*_OFFSET_WORDS, *_OTHER_EVENT_WORDS)):
        return False
    is_event = not words.isdisjoint((*_STIMULUS_WORDS, "sample", "target", "presentation", "cue"))
    is_time = not words.isdisjoint(("time", "times", "start", "started", "timestamp"))
    return (is_event and is_time) or "onset" in name.lower() or not words.isdisjoint(_ONSET_WORDS)
