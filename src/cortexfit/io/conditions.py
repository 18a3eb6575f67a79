"""The conditions of an experiment: each is one image, or a directory of images."""

from collections import defaultdict
from collections.abc import Sequence

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.image_names import normalise_zip_name


def list_conditions(
    image_names: Sequence[str], unit: str, image_set: object
) -> dict[str, list[int]]:
    """Group the images of a set into conditions.

    Parameters
    ----------
    image_names : sequence of str
        The images' paths relative to the set.
    unit : str
        "images" makes each image a condition. "directories" makes a condition of the images that
        are directly inside each directory.
    image_set : object
        The path or description of the images, for error messages.

    Returns
    -------
    dict of str to list of int
        The indices of each condition's images, by the relative path of its file or directory, in
        the order of `image_names`.
    """
    if unit == "images":
        return {name: [index] for index, name in enumerate(image_names)}
    conditions = defaultdict(list)
    for index, name in enumerate(image_names):
        conditions[normalise_zip_name(name).rpartition("/")[0]].append(index)
    if "" in conditions:
        names = format_truncated_list(image_names[index] for index in conditions[""])
        raise InputError(
            f"{image_set} has images outside any directory: {names}. With `conditions: "
            "directories`, move each into the directory of its condition."
        )
    return dict(conditions)
