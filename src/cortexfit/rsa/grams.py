"""Gram matrices of a layer under every pooling, from one pass over its activations."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from math import prod
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

# The memory budget for all layers' activations. Layers that exceed it are buffered on disk.
MEMORY_BYTES = 1_600_000_000
# The number of values in one block of channels, which should fit in the CPU cache.
BLOCK_VALUES = 3_000_000
# The channel count of a block is a multiple of this SIMD width.
LANES = 16
FLOAT32_BYTES = 4

# The `pool` and `depth_average` levels of a cell.
Pooling = tuple[str, bool]


class ActivationBuffer:
    """A buffer of one layer's activations, in blocks of channels, in memory or in a file.

    Each block has shape (n_images + 1, height, width, block channels). Row 0 is the first image,
    the following rows are the other images' differences from it, and the last row is ones.
    Differences keep float32 products accurate when images have a large common component, and the
    product with the ones gives each row's sum.

    Parameters
    ----------
    image_count
        The total number of images that will be added.
    shape
        The layer's (height, width, channels).
    file
        A seekable binary file for the blocks, or None to store them in memory.
    """

    def __init__(
        self, image_count: int, shape: tuple[int, int, int], file: IO[bytes] | None
    ) -> None:
        self.shape = shape
        self.file = file
        self._row_count = image_count + 1
        self._added_count = 0
        self._channel_slices = _split_channels(image_count, shape)
        self._memory_blocks: list[np.ndarray] = []
        if file is None:
            self._memory_blocks = [self._allocate_block(part) for part in self._channel_slices]

    def add(self, maps: Tensor) -> None:
        """Append a batch of (n, height, width, channels) maps, which may be modified in place."""
        maps = maps.float().cpu()
        if self._added_count == 0:
            self._first_map = maps[0].clone()
            maps[1:] -= self._first_map
        else:
            maps -= self._first_map
        rows = slice(self._added_count, self._added_count + len(maps))
        for block_index, channels in enumerate(self._channel_slices):
            if self.file is None:
                torch.from_numpy(self._memory_blocks[block_index])[rows] = maps[..., channels]
            else:
                self.file.seek(self._get_file_offset(channels, rows.start))
                self.file.write(maps[..., channels].contiguous().numpy().data)
        self._added_count += len(maps)

    def compute_grams(self, poolings: Iterable[Pooling]) -> dict[Pooling, np.ndarray]:
        """Compute the inner products of the rows under each pooling.

        In-memory blocks are freed as they are read, so this can be called only once.

        Returns
        -------
        dict
            Pooling -> float64 matrix of shape (n_images + 1, n_images + 1).
        """
        height, width, channel_count = self.shape
        grams = {pooling: np.zeros((self._row_count, self._row_count)) for pooling in poolings}
        has_depth_average = any(depth_average for _, depth_average in grams)
        channel_sum = torch.zeros(self._row_count, 1, height, width, dtype=torch.float64)
        for block in self._iterate_blocks():
            _accumulate_grams(grams, block, depth_average=False)
            if has_depth_average:
                channel_sum += block.sum(dim=1, keepdim=True)
        _accumulate_grams(grams, channel_sum / channel_count, depth_average=True)
        return grams

    def _allocate_block(self, channels: slice) -> np.ndarray:
        height, width, _ = self.shape
        channel_count = channels.stop - channels.start
        return np.empty((self._row_count, height, width, channel_count), np.float32)

    def _get_file_offset(self, channels: slice, row: int) -> int:
        """Return the byte offset of `row` in the block of `channels`. Blocks are consecutive."""
        position_count = prod(self.shape[:2])
        block_start = self._row_count * position_count * channels.start
        row_length = position_count * (channels.stop - channels.start)
        return FLOAT32_BYTES * (block_start + row * row_length)

    def _iterate_blocks(self) -> Iterator[Tensor]:
        """Yield each block with shape (n_images + 1, block channels, height, width)."""
        for channels in self._channel_slices:
            if self.file is None:
                block = self._memory_blocks.pop(0)
            else:
                block = self._allocate_block(channels)
                self.file.seek(self._get_file_offset(channels, 0))
                self.file.readinto(block[:-1].data)  # type: ignore[attr-defined]
            block[-1] = 1
            yield torch.from_numpy(block).permute(0, 3, 1, 2)


def allocate_activation_buffers(
    image_count: int,
    shapes: dict[str, tuple[int, int, int]],
    scratch_directory: Path,
    exit_stack: ExitStack,
) -> dict[str, ActivationBuffer]:
    """Allocate a buffer per layer: in memory up to `MEMORY_BYTES` in total, and then on disk.

    Parameters
    ----------
    image_count
        The number of images in each buffer.
    shapes
        Layer name -> (height, width, channels).
    scratch_directory
        The directory of the anonymous temporary files.
    exit_stack
        Closes, and so deletes, the temporary files.

    Returns
    -------
    dict
        Layer name -> buffer, in ascending order of size, so that in-memory buffers come first.
    """
    buffers = {}
    total_bytes = 0
    for layer in sorted(shapes, key=lambda layer: prod(shapes[layer])):
        total_bytes += FLOAT32_BYTES * (image_count + 1) * prod(shapes[layer])
        file = None
        if total_bytes > MEMORY_BYTES:
            file = exit_stack.enter_context(TemporaryFile(dir=scratch_directory))  # noqa: SIM115
        buffers[layer] = ActivationBuffer(image_count, shapes[layer], file)
    return buffers


def _split_channels(image_count: int, shape: tuple[int, int, int]) -> list[slice]:
    """Split the channel axis into blocks of about `BLOCK_VALUES` values."""
    height, width, channel_count = shape
    max_block_channels = BLOCK_VALUES // (image_count * height * width)
    block_channels = max(LANES, max_block_channels // LANES * LANES)
    return [
        slice(start, min(start + block_channels, channel_count))
        for start in range(0, channel_count, block_channels)
    ]


def _accumulate_grams(grams: dict[Pooling, np.ndarray], maps: Tensor, depth_average: bool) -> None:
    """Add the products of (n, channels, height, width) `maps` to `grams` with `depth_average`."""
    map_size = maps.shape[2]
    pools = [pool for pool, is_averaged in grams if is_averaged == depth_average]
    pools_by_size = {map_size if pool == "none" else int(pool): pool for pool in pools}
    maps_by_size = {map_size: maps}
    for size in sorted(pools_by_size, reverse=True):
        pool = pools_by_size[size]
        if pool != "none":
            # A coarse pooling can start from a finer one whose windows tile the map exactly.
            source_size = min(
                candidate
                for candidate in maps_by_size
                if candidate == map_size or (map_size % candidate == 0 and candidate % size == 0)
            )
            maps_by_size[size] = adaptive_avg_pool2d(maps_by_size[source_size], size)
        rows = maps_by_size[size].permute(0, 2, 3, 1).reshape(len(maps), -1).numpy()
        grams[pool, depth_average] += rows @ rows.T
