"""The files and the manifest of a written plan."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cortexfit.errors import InputError
from cortexfit.storage.atomic import read_json

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"
REQUIRED_MANIFEST_KEYS = {"cortexfit", "format_version", "stimuli"}
CONDITIONS_FILE = "conditions.csv"
LOG_FILE = "log.csv"
STIMULUS_DIRECTORY = "stimuli"
# The contact sheet for the report. It is hidden, so that a fit does not read it as a stimulus.
PREVIEW_FILE = ".contact_sheet.png"


def read_plan_manifest(file: Path) -> dict[str, Any]:
    """Read a manifest of any released format version, in the layout of the current one."""
    try:
        manifest = read_json(file)
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or not manifest.keys() >= REQUIRED_MANIFEST_KEYS:
        raise InputError(f"{file} is not a plan's manifest. Restore it, or move it elsewhere.")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{file} was written by cortexfit {manifest['cortexfit']}. Upgrade to read it."
        )
    if manifest["format_version"] == 1:
        manifest["settings"] = replace_code_by_name(manifest["settings"], _get_version_1_name)
        for row in manifest["stimuli"]:
            row["source_thumbnail"] = row.pop("source_sketch")
    return manifest


def get_rig_settings(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of `rig` that a plan's config gave."""
    return manifest["settings"].get("rig", {})


def read_adjacent_manifests(image_set: Path) -> list[dict[str, Any]]:
    """Read the manifest of a plan, given its directory or its directory of stimuli.

    Any other image set gives an empty list.
    """
    manifests = []
    for file in (image_set / MANIFEST_FILE, image_set.parent / MANIFEST_FILE):
        # Other software also writes files with this name, so the error means that it is no plan.
        with suppress(InputError, OSError):
            manifests.append(read_plan_manifest(file))
    return manifests


def read_source_ids(image_set: Path) -> dict[str, str]:
    """Map the pixel id of each stimulus of the plan at `image_set` to that of its source image."""
    return {
        row["pixel_id"]: row["source_id"]
        for manifest in read_adjacent_manifests(image_set)
        for row in manifest["stimuli"]
    }


def replace_code_by_name(settings: Any, get_name: Callable[[str, str], str]) -> Any:
    """Return dumped `settings` with `get_name(module, attribute)` for each function's code."""
    if isinstance(settings, list):
        return [replace_code_by_name(item, get_name) for item in settings]
    if not isinstance(settings, dict):
        return settings
    if "code" not in settings:
        return {key: replace_code_by_name(item, get_name) for key, item in settings.items()}
    name = get_name(settings["code"]["module"], settings["code"]["attribute"])
    return {"name": name, "options": settings["options"]}


def _get_version_1_name(module: str, attribute: str) -> str:
    """In version 1, a built-in's name was its function's."""
    return attribute if module.startswith("cortexfit.") else f"{module}:{attribute}"
