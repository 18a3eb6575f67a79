import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np
import pytest
import zarr

from cortexfit.storage.array_store import ArrayStore, ShardSchema, iterate_batches
from helpers.results import read_directory

CHUNK_PATTERN = "*.zarr/values/c/0/0"
LOCK_PROGRAM = """
import sys
from pathlib import Path
from cortexfit.storage.atomic import lock_directory

with lock_directory(Path(sys.argv[1])):
    print("locked", flush=True)
    sys.stdin.read()
"""


def open_store(directory):
    return ArrayStore(directory, "test", ShardSchema("values", ("row", "column")))


def compute_squares(ids):
    return np.array([[int(row_id), int(row_id) ** 2] for row_id in ids], np.float32)


def truncate_file(file):
    os.truncate(file, 5)


@contextmanager
def lock_in_subprocess(directory):
    command = [sys.executable, "-c", LOCK_PROGRAM, directory]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"locked"
        yield


def test_each_row_is_computed_once(tmp_path):
    computed_ids = []

    def record_and_compute(ids):
        computed_ids.extend(ids)
        return compute_squares(ids)

    open_store(tmp_path).get_rows(["3", "0", "3"], record_and_compute)
    rows = open_store(tmp_path).get_rows(["5", "3"], record_and_compute)

    assert computed_ids == ["3", "0", "5"]
    assert rows[:].tolist() == [[5, 25], [3, 9]]


def test_shards_open_with_zarr(tmp_path):
    open_store(tmp_path).get_rows(["3", "0"], compute_squares)
    open_store(tmp_path).get_rows(["5", "3"], compute_squares)
    squares = {}
    for path in tmp_path.glob("*.zarr"):
        shard = zarr.open_group(path, mode="r")
        squares.update(zip(shard.attrs["ids"], shard["values"][:, 1], strict=True))
    assert squares == {"3": 9, "0": 0, "5": 25}


@pytest.mark.parametrize("damage_file", [os.unlink, truncate_file])
def test_damaged_chunk_is_recomputed(tmp_path, damage_file):
    open_store(tmp_path).get_rows(["2", "4"], compute_squares)
    damage_file(next(tmp_path.glob(CHUNK_PATTERN)))
    assert open_store(tmp_path).get_rows(["4"], compute_squares)[:].tolist() == [[4, 16]]


def test_damaged_shard_is_not_deleted_while_another_process_holds_lock(tmp_path):
    open_store(tmp_path).get_rows(["2", "4"], compute_squares)
    [damaged_shard] = tmp_path.glob("*.zarr")
    open_store(tmp_path).get_rows(["3"], compute_squares)
    truncate_file(damaged_shard / "values/c/0/0")
    expected_files = read_directory(damaged_shard)

    with ThreadPoolExecutor() as executor, lock_in_subprocess(tmp_path):
        intact_read = executor.submit(open_store(tmp_path).get_rows, ["3"], compute_squares)
        assert intact_read.result(timeout=30)[:].tolist() == [[3, 9]]
        damaged_read = executor.submit(open_store(tmp_path).get_rows, ["4"], compute_squares)
        wait([damaged_read], timeout=0.5)
        assert not damaged_read.done()
        assert read_directory(damaged_shard) == expected_files

    assert damaged_read.result()[:].tolist() == [[4, 16]]
    assert not damaged_shard.exists()


def test_rows_are_written_and_read_in_bounded_memory(tmp_path):
    row_count = 8192
    column_count = 4096

    def compute_ones(ids):
        return np.ones((len(ids), column_count), np.float16)

    store = open_store(tmp_path)
    ids = [str(number) for number in range(row_count)]
    store.get_rows(ids[:1], compute_ones)  # Imports Zarr before the measurement.
    tracemalloc.start()
    try:
        batches = iterate_batches(store.get_rows(ids, compute_ones), 256)
        total = sum(batch.sum(dtype=float) for batch in batches)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert total == row_count * column_count
    array_bytes = 2 * row_count * column_count
    assert peak_bytes < array_bytes / 4
