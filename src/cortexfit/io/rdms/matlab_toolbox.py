"""The subjects, regions and sessions of the MATLAB RSA toolbox's struct arrays."""

import re

import numpy as np

_SESSION = re.compile(r"\bsession\W*(\w+)", re.IGNORECASE)


def describe_structs(names: np.ndarray) -> dict[str, np.ndarray]:
    """Derive descriptors from the `name` fields of a struct array, or else from its shape.

    The toolbox names each RDM "REGION | SUBJECT | Session: N", and arranges the structs as
    (region, subject, session).

    Parameters
    ----------
    names : str array
        Has the shape of the struct array, with its axes of length 1.

    Returns
    -------
    dict of str to str array
        Each has the shape of `names`.
    """
    rows = [_parse_name(name) for name in names.flat]
    is_consistent = all(row.keys() == rows[0].keys() for row in rows)
    descriptors = {"name": names}
    if is_consistent:
        descriptors = {key: np.reshape([row[key] for row in rows], names.shape) for key in rows[0]}
    if "subject" in descriptors and len(set(names.flat)) == names.size:
        return descriptors
    if names.ndim == 2 and 1 in names.shape:
        return descriptors
    numbers = (np.indices(names.shape) + 1).astype(str)
    positional = dict(zip(("region", "subject", "session"), numbers, strict=False))
    region_names = descriptors.get("region", descriptors.get("name", names))
    region_names = region_names.reshape(len(names), -1)
    is_named_by_region = (region_names == region_names[:, :1]).all() and region_names[0, 0]
    if is_named_by_region and len(set(region_names[:, 0])) == len(names):
        positional["region"] = region_names.reshape(names.shape)
    return positional


def _parse_name(name: str) -> dict[str, str]:
    session = _SESSION.search(name)
    parts = [part.strip() for part in _SESSION.sub("", name).split("|") if part.strip()]
    fields = {"name": " | ".join(parts)}
    if len(parts) == 2:
        fields = {"region": parts[0], "subject": parts[1]}
    if session:
        fields["session"] = session[1]
    return fields
