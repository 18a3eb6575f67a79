"""The directories and hardware settings of a run, and the content identity of users' files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cortexfit.config.networks import TIMM_CONFIG_FILE, TIMM_WEIGHTS_FILES
from cortexfit.io.image_listing import list_images
from cortexfit.storage import references
from cortexfit.storage.atomic import read_json, write_json
from cortexfit.storage.digests import digest_files, digest_value
from cortexfit.storage.plans import read_source_ids
from cortexfit.storage.plugins import PluginRecord

# Increase a version whenever a change alters the rows of that kind of store.
STORE_VERSIONS = {"identities": 3, "pixels": 1, "features": 2, "rdms": 2, "checkpoints": 3}


@dataclass(frozen=True)
class Workspace:
    """What a stage needs apart from its own files and settings.

    Parameters
    ----------
    cache
        The cache directory, which several projects can share.
    project_directory
        The absolute directory that stored paths are relative to.
    device, precision
        As in the config.
    """

    cache: Path
    project_directory: Path
    device: str = "auto"
    precision: str = "auto"
    _image_digests: dict[Path, dict[str, str]] = field(default_factory=dict, init=False, repr=False)
    _content_digests: dict[tuple[str, str], str] = field(
        default_factory=dict, init=False, repr=False
    )
    _plugin_records: dict[str, PluginRecord] = field(default_factory=dict, init=False, repr=False)

    def encode_settings(self, value: Any) -> Any:
        """Return `value` as JSON values, with its paths encoded as in `references`."""
        return references.encode_settings(value, self.project_directory)

    def decode_settings(self, encoded: Any) -> Any:
        """Return `encoded` with an absolute `Path` for each encoded path."""
        return references.replace_references(encoded, lambda _, path: self.project_directory / path)

    def write_manifest(self, manifest: Path, content: Any) -> None:
        """Write a JSON file that can hold config models and paths."""
        write_json(manifest, self.encode_settings(content))

    def read_manifest(self, manifest: Path) -> Any:
        """Read a file that `write_manifest` wrote. Its paths are returned as absolute paths."""
        return self.decode_settings(read_json(manifest))

    def compute_key(self, *values: Any) -> str:
        """Return a digest of `values`, in which each path stands for the content at that path."""
        encoded = self.encode_settings(values)
        return digest_value(references.replace_references(encoded, self.digest_reference))

    def get_store_directory(self, kind: str, *settings: Any) -> Path:
        """Return the cache directory that all studies share for this kind of array and settings."""
        return self.cache / "arrays" / kind / self.compute_key(STORE_VERSIONS[kind], *settings)

    def digest_reference(self, kind: str, portable_path: str) -> str:
        """Return the content digest of a file, a directory, an image set or a plug-in."""
        if (kind, portable_path) not in self._content_digests:
            path = self.project_directory / portable_path
            if kind == references.IMAGE_SET:
                digest = digest_value([self.get_image_digests(path), read_source_ids(path)])
            elif kind == references.PLUGIN:
                digest = self.get_plugin_record(portable_path).compute_digest()
            else:
                digest = self._digest_path(path)
            self._content_digests[kind, portable_path] = digest
        return self._content_digests[kind, portable_path]

    def get_plugin_record(self, portable_path: str) -> PluginRecord:
        if portable_path not in self._plugin_records:
            record = PluginRecord(portable_path, self.project_directory, self.cache)
            self._plugin_records[portable_path] = record
        return self._plugin_records[portable_path]

    def get_image_digests(self, source: Path) -> dict[str, str]:
        """Map each image of a directory or zip to a digest that changes whenever its file does."""
        if source not in self._image_digests:
            names = sorted(list_images(source))
            if source.is_dir():
                digests = digest_files(source, names, self.cache / "digests")
            else:
                archive_digest = self._digest_path(source)
                digests = [digest_value([archive_digest, name]) for name in names]
            self._image_digests[source] = dict(zip(names, digests, strict=True))
        return self._image_digests[source]

    def _digest_path(self, path: Path) -> str:
        """Return the digest of a file, or of the files directly inside a directory."""
        memo_directory = self.cache / "digests"
        if not path.is_dir():
            names = [path.name]
            if path.name in TIMM_WEIGHTS_FILES and path.with_name(TIMM_CONFIG_FILE).is_file():
                names.append(TIMM_CONFIG_FILE)
            return digest_value(digest_files(path.parent, names, memo_directory))
        names = sorted(file.name for file in path.iterdir() if file.is_file())
        return digest_value([names, digest_files(path, names, memo_directory)])
