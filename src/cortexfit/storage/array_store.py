"""An append-only array cache, with one row for each content id.

A store is a directory of shards. A shard is a Zarr group whose attribute `ids` names the rows of
its one data variable. The variable is a single uncompressed chunk, so a row is one positioned
read, and shuffled batches stream from disk in constant memory.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from cortexfit.progress import report_progress
from cortexfit.storage.atomic import lock_directory, read_json, write_atomically
from cortexfit.storage.digests import digest_value

SHARD_ROW_COUNT = 256

# The ids of a shard's rows, and the rows.
Shard = tuple[list[str], np.ndarray]
RowIndex = slice | Sequence[int] | np.ndarray


class ArrayLike(Protocol):
    """A NumPy array or a `LazyArray`."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> np.ndarray: ...


def iterate_batches(array: ArrayLike, batch_size: int) -> Iterator[np.ndarray]:
    """Yield consecutive slices of at most `batch_size` rows."""
    for start in range(0, len(array), batch_size):
        yield array[start : start + batch_size]


@dataclass(frozen=True)
class LazyArray:
    """Rows on disk, each located by a chunk file and a row number. Indexing reads them."""

    row_locations: Sequence[tuple[str, int]]
    row_shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.row_shape)

    def __len__(self) -> int:
        return len(self.row_locations)

    def select_rows(self, index: RowIndex) -> "LazyArray":
        """Return some of the rows, without reading them."""
        if isinstance(index, slice):
            row_locations = self.row_locations[index]
        else:
            row_locations = [self.row_locations[row_index] for row_index in index]
        return LazyArray(row_locations, self.row_shape, self.dtype)

    def __getitem__(self, index: RowIndex) -> np.ndarray:
        selection = self.select_rows(index)
        array = np.empty(selection.shape, self.dtype)
        for row, (chunk_file, row_number) in zip(array, selection.row_locations, strict=True):
            with open(chunk_file, "rb", buffering=0) as file:  # noqa: PTH123 (hot path)
                file.seek(row_number * row.nbytes)
                if file.readinto(row.data) != row.nbytes:
                    raise OSError(f"{chunk_file} was truncated while in use. Run again.")
        return array


def concatenate_arrays(arrays: Sequence[LazyArray]) -> LazyArray:
    """Concatenate arrays of one row shape along the first axis, without reading them."""
    row_locations = [location for array in arrays for location in array.row_locations]
    return LazyArray(row_locations, arrays[0].row_shape, arrays[0].dtype)


@dataclass(frozen=True)
class ShardSchema:
    """How a shard describes itself to xarray and other Zarr readers.

    Parameters
    ----------
    variable, dimensions
        The name of the data variable, and the names of its dimensions.
    attributes
        Attributes of the group, which identify how the rows were computed.
    get_row_label
        Maps an id to its coordinate along the first dimension. None writes no coordinate.
    """

    variable: str
    dimensions: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    get_row_label: Callable[[str], str] | None = None


class ArrayStore:
    """The shards in `directory`. `label` names the store in progress bars."""

    def __init__(self, directory: Path, label: str, schema: ShardSchema) -> None:
        self.directory = directory
        self.label = label
        self.schema = schema
        self._row_locations: dict[str, tuple[str, int]] = {}
        self._indexed_shards: set[Path] = set()
        self._row_shape: tuple[int, ...] = ()
        self._dtype = np.dtype("uint8")

    def get_rows(
        self, ids: Sequence[str], compute_rows: Callable[[list[str]], np.ndarray]
    ) -> LazyArray:
        """Return the rows of `ids`. `compute_rows` is called on missing ids, a shard at a time."""

        def compute_shards(missing_ids: list[str]) -> Iterator[Shard]:
            starts = range(0, len(missing_ids), SHARD_ROW_COUNT)
            for start in report_progress(starts, self.label, "shard"):
                shard_ids = missing_ids[start : start + SHARD_ROW_COUNT]
                yield shard_ids, compute_rows(shard_ids)

        return self.get_rows_from_shards(ids, compute_shards)

    def get_rows_from_shards(
        self, ids: Sequence[str], compute_shards: Callable[[list[str]], Iterable[Shard]]
    ) -> LazyArray:
        """Like `get_rows`, for a function that takes all the missing ids and yields shards."""
        if self._find_missing_ids(ids):
            with lock_directory(self.directory):
                self._remove_damaged_shards()
                missing_ids = self._find_missing_ids(ids)
                if missing_ids:
                    for shard_ids, rows in compute_shards(missing_ids):
                        self._write_shard(shard_ids, rows)
        row_locations = [self._row_locations[row_id] for row_id in ids]
        return LazyArray(row_locations, self._row_shape, self._dtype)

    def _find_missing_ids(self, ids: Sequence[str]) -> list[str]:
        if any(row_id not in self._row_locations for row_id in ids):
            for shard in self._list_unindexed_shards():
                self._index_shard(shard)
        return [row_id for row_id in dict.fromkeys(ids) if row_id not in self._row_locations]

    def _list_unindexed_shards(self) -> list[Path]:
        return sorted(set(self.directory.glob("*.zarr")) - self._indexed_shards)

    def _remove_damaged_shards(self) -> None:
        """Requires the lock: without it, another writer could be replacing the same shard."""
        for shard in self._list_unindexed_shards():
            if not self._index_shard(shard):
                shutil.rmtree(shard, ignore_errors=True)

    def _index_shard(self, shard: Path) -> bool:
        """Record the locations of a shard's rows. Returns False if the shard is damaged."""
        try:
            ids = read_json(shard / "zarr.json")["attributes"]["ids"]
            metadata = read_json(shard / self.schema.variable / "zarr.json")
            shape = metadata["shape"]
            dtype = np.dtype(metadata["data_type"])
            chunk_file = shard.joinpath(self.schema.variable, "c", *["0"] * len(shape))
            if chunk_file.stat().st_size != prod(shape) * dtype.itemsize:
                return False
        except (FileNotFoundError, KeyError, ValueError):
            return False
        self._indexed_shards.add(shard)
        self._row_shape = tuple(shape[1:])
        self._dtype = dtype
        chunk_path = str(chunk_file)
        for row_number, row_id in enumerate(ids):
            self._row_locations[row_id] = (chunk_path, row_number)
        return True

    def _write_shard(self, ids: list[str], rows: np.ndarray) -> None:
        from cortexfit.storage.zarr_groups import create_labelled_group  # Only writers need zarr.

        schema = self.schema
        shard = self.directory / f"{digest_value(ids)}.zarr"
        labels = list(map(schema.get_row_label, ids)) if schema.get_row_label else None
        attributes = {**schema.attributes, "ids": ids}
        with write_atomically(shard) as temporary_path:
            group = create_labelled_group(temporary_path, attributes, schema.dimensions[0], labels)
            group.create_array(
                schema.variable,
                data=rows,
                chunks=rows.shape,
                compressors=None,
                dimension_names=schema.dimensions,
                config={"write_empty_chunks": True},
            )
        self._index_shard(shard)
