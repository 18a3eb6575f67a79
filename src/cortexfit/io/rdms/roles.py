"""Recognising what a variable, column or descriptor means from its name."""

import re
from collections.abc import Iterable

from cortexfit.config.search import RdmFile

ROLES = ("subject", "session", "region", "time")

_NAMES_BY_ROLE = {
    "subject": "subject subj sub sbj participant monkey animal mouse observer",
    "session": "session sess ses run block repeat repetition split half fold",
    "region": "region roi area mask",
    "time": "time timepoint latency t",
    "name": "name model layer",
    "ignore": "index rdm color colour date noise weight",
}
_ROLE_BY_NAME = {name: role for role, names in _NAMES_BY_ROLE.items() for name in names.split()}
# Words that do not change the meaning of a name, as in roi_names, subjectID and time_ms.
_QUALIFIERS = "name id label number num nr index idx code list brain point bin axis vector ms s sec"
_IMAGE_LABEL_NAME = re.compile(
    r"im(a?g|$)|stim|label|cond|file|item|pict|pattern|target|name|^ids?$"
)
_POSITION_NAME = re.compile(r"order|index|idx")
_SUBJECT_PREFIX = r"(?:subject|subj|sub|participant|monkey|animal|s|p)[\W_]*"
_SUBJECT_NUMBER = re.compile(rf"(?<![a-z]){_SUBJECT_PREFIX}0*(\d+)", re.IGNORECASE)
_SESSION_NUMBER = re.compile(
    rf"(?<![a-z])({'|'.join(_NAMES_BY_ROLE['session'].split())})[-_ ]?\d+", re.IGNORECASE
)
_SIMILARITY_NAME = re.compile(
    r"(?<!dis)(?<!dis_)similar|^(corr(elation)?|sim|rsms?|rho|(pearson|spearman)_?r(ho)?)$",
    re.IGNORECASE,
)


def split_words(name: str) -> list[str]:
    """Split a name into lower-case words at punctuation and at camelCase boundaries."""
    return re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def get_role(name: str, options: RdmFile) -> str | None:
    """Return one of `ROLES`, "name", "ignore", or None if the meaning of `name` is unknown."""
    for declared_name, role in options.descriptors.items():
        if is_same_name(declared_name, name):
            return role
    words = [_make_singular(word) for word in split_words(name.rpartition(".")[2])]
    words = [word for word in words if word not in _QUALIFIERS.split()] or words
    return _ROLE_BY_NAME.get(words[0]) if len(words) == 1 else None


def is_same_name(requested_name: str, name: str) -> bool:
    """Test whether the user's name is `name` or its last dotted part, in any letter case."""
    return requested_name.casefold() in (name.casefold(), name.rpartition(".")[2].casefold())


def is_image_label_name(name: str) -> bool:
    """Test whether a name, such as `stimulus_id`, says that its values identify images."""
    last_part = name.rpartition(".")[2].lower()
    return bool(_IMAGE_LABEL_NAME.search(last_part)) and not _POSITION_NAME.search(last_part)


def is_subject_name_list(values: Iterable[str]) -> bool:
    """Test whether every value is like s1, sub-01 or "subject BE", and names another subject.

    Values such as s1_V1 and s1_IT describe more than the subject.
    """
    distinct_values = set(values)
    numbers = [match[1] for match in map(_SUBJECT_NUMBER.search, distinct_values) if match]
    has_subject_word = all(
        _SUBJECT_NUMBER.search(value) or re.search("subj|participant", value, re.IGNORECASE)
        for value in distinct_values
    )
    return has_subject_word and len(set(numbers)) == len(numbers)


def remove_session_number(name: str) -> str:
    """Remove the numbered sessions and runs from a name, so that sub01_run2 becomes sub01_."""
    return _SESSION_NUMBER.sub("", name)


def is_similarity_name(name: str) -> bool:
    """Test whether the name of a column or variable says that it holds similarities."""
    return bool(_SIMILARITY_NAME.search(name))


def normalise_subject_name(name: str) -> str:
    """Return one form for the spellings of a subject's name, such as 1, s1 and sub-01."""
    number = re.fullmatch(rf"(?:{_SUBJECT_PREFIX})?0*(\d+)", name, re.IGNORECASE)
    return number[1] if number else name.casefold()


def _make_singular(word: str) -> str:
    return word if word in _ROLE_BY_NAME or word in ("s", "ms") else word.removesuffix("s")
