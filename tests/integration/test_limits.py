"""Input over a documented limit is rejected with one message, under a memory limit."""

import resource
import struct
import subprocess
import zlib

import pytest

from helpers.archives import write_zip_with_declared_sizes
from helpers.commands import build_command
from helpers.configs import TINY_NETWORK, write_config
from helpers.images import write_images

MEMORY_LIMIT_BYTES = 2 * 10**9


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))


def run_failing_check(project, images, **overrides):
    """Run `cortexfit check` on a search of `images`, and return its one-line error message."""
    search = {
        "datasets": {"main": {"images": "set", "simulated": {"V1": {"cell": "any"}}}},
        "networks": [{"network": TINY_NETWORK, "image_size": 64}],
    }
    write_config(project, {"images": {"set": images}, "searches": {"grid": search | overrides}})
    process = subprocess.run(
        build_command("check"), capture_output=True, text=True, preexec_fn=limit_memory, check=False
    )
    assert process.returncode == 1
    [message] = process.stderr.splitlines()
    return message


def create_png_chunk(chunk_type, data):
    checksum = zlib.crc32(chunk_type + data)
    return struct.pack(">I", len(data)) + chunk_type + data + struct.pack(">I", checksum)


def write_black_png(path, image_size):
    """Write a 1-bit PNG row by row, without allocating the whole image."""
    compressor = zlib.compressobj(1)
    row = bytes(1 + image_size // 8)
    pixel_data = b"".join(compressor.compress(row) for _ in range(image_size)) + compressor.flush()
    chunks = [
        create_png_chunk(b"IHDR", struct.pack(">IIB4x", image_size, image_size, 1)),
        create_png_chunk(b"IDAT", pixel_data),
        create_png_chunk(b"IEND", b""),
    ]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


# Pillow warns about the first size, and raises an error for the second.
@pytest.mark.parametrize("image_size", [10_000, 20_000])
def test_image_over_pixel_limit_is_rejected(project, image_size):
    write_black_png(write_images(project / "set", 3) / "huge.png", image_size)
    assert "huge.png: it has over 80 million pixels. Shrink" in run_failing_check(project, "set")


def test_zip_over_total_size_limit_is_rejected(project):
    write_zip_with_declared_sizes(project / "set.zip", [499 * 10**6] * 2100)
    assert "set.zip unpack to over 1,000 GB. Use" in run_failing_check(project, "set.zip")


def test_search_over_image_limit_is_rejected(project):
    write_zip_with_declared_sizes(project / "set.zip", [None] * 5001)
    assert "holds 5001 images. A search takes 3 to 5,000" in run_failing_check(project, "set.zip")


def test_search_over_cell_limit_is_rejected(project):
    write_images(project / "set", 3)
    levels = {"scale": [percent / 100 for percent in range(5, 101)], "pca": list(range(2, 500))}
    assert "over 2,000,000 cells" in run_failing_check(project, "set", **levels)
