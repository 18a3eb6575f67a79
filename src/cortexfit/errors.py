"""The exceptions that users see, and helpers that format their messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """An error that the user can fix. The message names the file, the cause and the remedy."""


class WorkflowError(RuntimeError):
    """A run failed for a reason other than invalid input. The message names the job's log."""


def suggest_names(name: object, known_names: Iterable[str], max_count: int = 12) -> str:
    """Return a sentence that suggests replacements for an unknown name.

    Parameters
    ----------
    name : object
        The unknown name. It is compared as a string, ignoring letter case.
    known_names : iterable of str
        The valid names.
    max_count : int
        The maximum number of valid names to list if none is similar to `name`.

    Returns
    -------
    str
        "Did you mean ...?" with up to three similar names, or else "Choose from: ...".
    """
    names_by_lower_case = {known_name.lower(): known_name for known_name in known_names}
    matches = get_close_matches(str(name).lower(), names_by_lower_case, n=3, cutoff=0.7)
    if matches:
        suggestions = " or ".join(repr(names_by_lower_case[match]) for match in matches)
        return f"Did you mean {suggestions}?"
    choices = format_truncated_list(names_by_lower_case.values(), max_count)
    return f"Choose from: {choices or '(none defined)'}."


def format_truncated_list(names: Iterable[object], max_count: int = 5) -> str:
    """Join the first `max_count` names with commas, and append the number omitted."""
    strings = [str(name) for name in names]
    omitted_count = len(strings) - max_count
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(strings[:max_count]) + suffix
