"""Loading a `Config` from YAML files, a mapping, or the config that Snakemake assembled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from cortexfit import bundle
from cortexfit.config.base import convert_keys_to_lower_case, parse_config
from cortexfit.config.paths import convert_to_string, get_base_directory, resolve_path, tag_strings
from cortexfit.config.root import LOCAL_CONFIG, STUDY_KINDS, Config
from cortexfit.errors import InputError
from cortexfit.storage.plan_records import PlanRecords

OUTPUT_DIRECTORY_KEYS = ("results", "cache", "plan_records")

# The mapping keys and list indices that lead to a value in a nested config.
KeyPath = tuple[str, ...]


def load_config(source: str | Path | Mapping[str, Any]) -> Config:
    """Load and validate one config, after restoring any plans that were deleted with its results.

    Parameters
    ----------
    source : str, Path or mapping
        A YAML file, whose relative paths are resolved against its directory, or a mapping, whose
        relative paths are resolved against the working directory.

    Returns
    -------
    Config
    """
    if isinstance(source, Mapping):
        return _validate_config(source, [])
    files = [Path(source)]
    return _validate_config(_merge_files(files), files)


def load_workflow_config(
    merged: Mapping[str, Any], files: Sequence[Path], overrides: Mapping[str, Any] | None
) -> Config:
    """Load and validate the config of a Snakemake run.

    With no file and no study, ./config.yaml is loaded if it exists, and otherwise the demo.

    Parameters
    ----------
    merged : mapping
        Snakemake's `config` variable.
    files : sequence of Path
        The `--configfile` arguments. A later file overrides an earlier one, and a relative path is
        resolved against the directory of the file that gives it.
    overrides : mapping or None
        The `--config` values, if `merged` consists of only these and `files`. The files are then
        parsed again, because Snakemake parses YAML 1.1, in which 012 is 10. A relative path in
        `overrides` is resolved against the working directory. Pass None when cortexfit is a module
        of another workflow: `merged` is then validated, and `files` only locate its paths.

    Returns
    -------
    Config
    """
    has_study = any(key in STUDY_KINDS for key in convert_keys_to_lower_case(merged))
    if not files and not has_study:
        files = [LOCAL_CONFIG if LOCAL_CONFIG.is_file() else bundle.CONFIGS / "demo.yaml"]
        overrides = merged
    files = [Path(file) for file in files]
    file_content = _merge_files(files)
    if overrides is None:
        raw = _copy_tags(file_content, merged)
    else:
        raw = _merge_recursively(file_content, overrides)
    return _validate_config(raw, files)


def read_yaml(file: Path) -> dict[str, Any]:
    """Parse a YAML 1.2 file whose top level is a mapping, or raise InputError."""
    try:
        content = YAML(typ="safe").load(file.read_bytes())
    except (OSError, YAMLError) as error:
        # For a duplicate key, ruamel.yaml appends advice that is meant for programmers.
        cause = str(error).split("\n\nTo suppress")[0].replace("<byte string>", file.name)
        raise InputError(f"Cannot read the config {file}: {cause}") from error
    if not isinstance(content, dict):
        raise InputError(
            f"{file} is not a config: its top level is not a mapping. "
            "`cortexfit init` writes a template."
        )
    return content


def _merge_files(files: Sequence[Path]) -> dict[str, Any]:
    """Merge `files` in order, with each string tagged with the directory of its file."""
    merged: dict[str, Any] = {}
    for file in files:
        content = tag_strings(read_yaml(file), file.resolve().parent)
        merged = _merge_recursively(merged, content)
    return merged


def _merge_recursively(base: Any, overrides: Any) -> Any:
    """Merge two mappings key by key. For any other pair of values, return `overrides`."""
    if not (isinstance(base, Mapping) and isinstance(overrides, Mapping)):
        return overrides
    merged = dict(base)
    for key, value in overrides.items():
        merged[key] = _merge_recursively(base.get(key), value)
    return merged


def _validate_config(raw: Mapping[str, Any], files: Sequence[Path]) -> Config:
    directories = _resolve_output_directories(convert_keys_to_lower_case(raw))
    # A fit can name the files of a plan, so they are restored before paths are validated.
    PlanRecords(directories["results"], directories["plan_records"]).synchronise()
    config = parse_config(Config, dict(raw), ", ".join(map(str, files)))
    return config.model_copy(update=directories)


def _resolve_output_directories(raw: Mapping[str, Any]) -> dict[str, Path]:
    """Return the directory of each of `OUTPUT_DIRECTORY_KEYS`."""
    values = {key: convert_to_string(raw[key]) for key in OUTPUT_DIRECTORY_KEYS if raw.get(key)}
    if "results" in values:
        values.setdefault("plan_records", str(_get_default_plan_records(values["results"])))
    defaults = {key: Config.model_fields[key].default for key in OUTPUT_DIRECTORY_KEYS}
    return defaults | {key: _resolve_output_directory(key, value) for key, value in values.items()}


def _get_default_plan_records(results: str) -> Path:
    """Return a directory that deleting any directory in the path `results` does not reach.

    For example, results/a gives plan_records/results_a. If `results` is absolute or leaves the
    config's directory, plan_records is in its parent.
    """
    path = Path(results).expanduser()
    if path.is_absolute() or ".." in path.parts:
        directory = resolve_path(results)
        return directory.parent / "plan_records" / directory.name
    return get_base_directory(results) / "plan_records" / "_".join(path.parts)


def _resolve_output_directory(key: str, value: str) -> Path:
    """Resolve the value of `key`. A directory inside the working directory stays relative."""
    directory = resolve_path(value)
    if directory.is_relative_to(Path.cwd()):
        directory = directory.relative_to(Path.cwd())
    if "{" in str(directory) or "}" in str(directory):
        raise InputError(f"{key}: Snakemake cannot use braces in {directory}. Rename it.")
    return directory


def _copy_tags(file_content: Mapping[str, Any], module_config: Mapping[str, Any]) -> Any:
    """Return `module_config` with each string replaced by its tagged source in `file_content`.

    Snakemake does not record where a module's config came from. It is normally a subtree of the
    files, so a string's source is at the same key path in the best-matching subtree. If the text
    there differs, the value was overridden and stays untagged. If that key path does not exist,
    the parent workflow may have copied the value from another key, so any equal string is used.
    """
    file_strings = _collect_strings(file_content)
    file_strings_by_text = {str(string): string for string in file_strings.values()}
    prefix = _find_subtree(file_strings, _collect_strings(module_config))

    def tag_value(value: Any, key_path: KeyPath) -> Any:
        if isinstance(value, Mapping):
            return {key: tag_value(item, (*key_path, str(key))) for key, item in value.items()}
        if isinstance(value, list):
            return [tag_value(item, (*key_path, str(index))) for index, item in enumerate(value)]
        if not isinstance(value, str | date):
            return value
        text = str(value)
        source = file_strings.get(key_path, file_strings_by_text.get(text))
        return source if source == text else value

    return tag_value(module_config, prefix)


def _collect_strings(value: Any, key_path: KeyPath = ()) -> dict[KeyPath, str]:
    """Return every string value of a nested config, by key path."""
    if isinstance(value, str):
        return {key_path: value}
    strings: dict[KeyPath, str] = {}
    if isinstance(value, Mapping | list):
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        for key, item in items:
            strings |= _collect_strings(item, (*key_path, str(key)))
    return strings


def _find_subtree(
    tree_strings: Mapping[KeyPath, str], subtree_strings: Mapping[KeyPath, str]
) -> KeyPath:
    """Return the key path in the tree under which the most `subtree_strings` are found."""
    match_counts: Counter[KeyPath] = Counter()
    for key_path, string in tree_strings.items():
        for depth in range(len(key_path)):
            if subtree_strings.get(key_path[depth:]) == string:
                match_counts[key_path[:depth]] += 1
    return max(match_counts, key=lambda prefix: match_counts[prefix], default=())
