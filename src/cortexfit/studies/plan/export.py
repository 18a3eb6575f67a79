"""A plan's directory: stimuli, files for the rig's software, a log to fill in, and a manifest."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from cortexfit import __version__
from cortexfit.config.fit import BLANK_SUFFIX, HELD_OUT_SUFFIX
from cortexfit.config.plan import Plan
from cortexfit.images.identity import compute_pixel_id
from cortexfit.images.presentation import apply_aperture, measure_photometry
from cortexfit.io.image_files import CODEC_THREAD_COUNT, resize_image
from cortexfit.io.result_tables import write_table
from cortexfit.plotting.style import PDF_METADATA, PNG_DPI
from cortexfit.progress import report_progress
from cortexfit.storage.atomic import write_json
from cortexfit.storage.digests import compute_file_sha256
from cortexfit.storage.plans import (
    CONDITIONS_FILE,
    FORMAT_VERSION,
    LOG_FILE,
    MANIFEST_FILE,
    PREVIEW_FILE,
    STIMULUS_DIRECTORY,
)
from cortexfit.studies.plan.contact_sheet import draw_contact_sheet, get_thumbnail_size
from cortexfit.studies.plan.rig_files import order_trials, write_rig_files

# The hexadecimal digits of a stimulus's pixel id in its file name.
NAME_DIGEST_LENGTH = 8
CONDITION_COLUMNS = ["image", "source", "transform", "role", "repeats", "luminance", "contrast"]


class Stimulus(NamedTuple):
    """One image of a plan.

    Attributes
    ----------
    source, source_id, source_thumbnail
        The source image's name, its pixel id, and its base64 thumbnail. Later plans use the
        thumbnail to find its near-duplicates in any pool.
    role
        "test", "requeued", "exciting" or "new".
    render
        Returns the pixels at the rig's size, before the aperture.
    has_aperture
        Whether the aperture is already applied to those pixels.
    """

    source: str
    source_id: str
    source_thumbnail: str
    transform: str
    role: str
    render: Callable[[], np.ndarray]
    has_aperture: bool = False


def export_plan(
    directory: Path,
    plan: Plan,
    stimuli: Sequence[Stimulus],
    header: dict[str, Any],
    rng: np.random.Generator,
) -> None:
    """Write every file of a plan. `header` starts the manifest, and `rng` orders the trials."""
    rows, thumbnails = _write_stimuli(directory, header["name"], plan, stimuli)
    conditions = pd.DataFrame(rows + _write_blank(directory, header["name"], plan, rows))
    _write_conditions(directory / CONDITIONS_FILE, conditions)
    write_rig_files(directory, order_trials(conditions, rng), plan.rig)

    contact_sheet = draw_contact_sheet(header["name"], thumbnails, pd.DataFrame(rows))
    contact_sheet.savefig(directory / "contact_sheet.pdf", dpi=PNG_DPI, metadata=PDF_METADATA)
    contact_sheet.savefig(directory / PREVIEW_FILE, dpi=PNG_DPI)

    checksums = {
        file.relative_to(directory).as_posix(): compute_file_sha256(file)
        for file in sorted(directory.rglob("*"))
        if file.is_file() and file.name != LOG_FILE
    }
    versions = {"format_version": FORMAT_VERSION, "cortexfit": __version__}
    write_json(
        directory / MANIFEST_FILE, {**versions, **header, "stimuli": rows, "sha256": checksums}
    )


def _write_stimuli(
    directory: Path, plan_name: str, plan: Plan, stimuli: Sequence[Stimulus]
) -> tuple[list[dict[str, Any]], list[np.ndarray]]:
    """Write the PNG files. Returns their manifest rows, and thumbnails for the contact sheet."""
    (directory / STIMULUS_DIRECTORY).mkdir(parents=True)
    test_repeats = plan.count_test_repeats(sum(stimulus.role == "test" for stimulus in stimuli))

    def write_stimulus(index: int, image: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        stimulus = stimuli[index]
        is_test = stimulus.role == "test"
        if not stimulus.has_aperture:
            image = apply_aperture(image, plan.rig)
        suffix = HELD_OUT_SUFFIX if is_test else ""
        row = {
            **_write_image(directory, image, plan_name, index + 1, suffix),
            "repeats": test_repeats if is_test else plan.repeats,
            "source": stimulus.source,
            "source_id": stimulus.source_id,
            "source_thumbnail": stimulus.source_thumbnail,
            "transform": stimulus.transform,
            "role": stimulus.role,
            **measure_photometry(image, plan.rig),
        }
        return row, resize_image(image, get_thumbnail_size(len(stimuli)))

    writes = []
    with ThreadPoolExecutor(CODEC_THREAD_COUNT) as pool:
        for index, stimulus in enumerate(report_progress(stimuli, "writing stimuli", "image")):
            # Rendering stays in this thread, because it can call a user's transform.
            writes.append(pool.submit(write_stimulus, index, stimulus.render()))
            if index >= CODEC_THREAD_COUNT:
                writes[index - CODEC_THREAD_COUNT].result()  # Limits the images in memory.
    results = [write.result() for write in writes]
    return [row for row, _ in results], [thumbnail for _, thumbnail in results]


def _write_blank(
    directory: Path, plan_name: str, plan: Plan, stimulus_rows: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Write an image of the background if any trial is blank. Returns its row, or no row.

    A rig presents it like any other image, and so needs no special case for blank trials.
    """
    rig = plan.rig
    repeats = rig.count_blank_trials(sum(row["repeats"] for row in stimulus_rows))
    if not repeats:
        return []
    image = np.full((rig.image_size, rig.image_size, 3), rig.background, np.uint8)
    row = _write_image(directory, image, plan_name, len(stimulus_rows) + 1, BLANK_SUFFIX)
    luminance = measure_photometry(image, rig)["luminance"]
    return [row | {"repeats": repeats, "source": "", "role": "blank", "luminance": luminance}]


def _write_image(
    directory: Path, image: np.ndarray, plan_name: str, number: int, suffix: str
) -> dict[str, Any]:
    """Write one PNG file. Returns its relative path as `image`, and its `pixel_id`."""
    # Any rig software accepts these names, and their natural order is that of conditions.csv.
    prefix = re.sub(r"\W", "_", plan_name)
    if not prefix[0].isalpha():
        prefix = f"plan_{prefix}"
    pixel_id = compute_pixel_id(image)
    # With the digest in its name, a log's entry matches no file that has other pixels.
    name = f"{STIMULUS_DIRECTORY}/{prefix}_{number:05}_{pixel_id[:NAME_DIGEST_LENGTH]}{suffix}.png"
    Image.fromarray(image).save(directory / name, compress_level=1)
    return {"image": name, "pixel_id": pixel_id}


def _write_conditions(file: Path, conditions: pd.DataFrame) -> None:
    # With "./" in front, a path is still valid, and a spreadsheet does not run it as a formula.
    sources = conditions.source.str.replace(r"^(?=[=+@'-])", "./", regex=True)
    table = conditions.assign(source=sources)[CONDITION_COLUMNS]
    write_table(table, file, for_excel=not "".join(sources).isascii())
