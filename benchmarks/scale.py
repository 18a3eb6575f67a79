"""Measure peak memory and start-up time with a very large number of small images."""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import time_command_line, time_fastest_call, use_temporary_directory

IMAGE_SIZE = 16
# A session presents 500 images. The remainder is for the test and validation sets.
POOL_IMAGES_PER_SESSION = 560
FEATURES = {"network": "pixels", "layer": "patches"}
TARGET = "results/simulations/s/curves.csv"
HELP_COMMAND = [sys.executable, "-m", "cortexfit", "--help"]


def write_random_images(directory, image_count):
    directory.mkdir()
    header = f"P6 {IMAGE_SIZE} {IMAGE_SIZE} 255\n".encode()
    shape = (image_count, IMAGE_SIZE, IMAGE_SIZE, 3)
    images = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    for index, image in enumerate(images):
        (directory / f"{index}.ppm").write_bytes(header + image.tobytes())


def create_config(image_count):
    """Return a simulation that presents most of the images, and scores only its last session."""
    session_count = image_count // POOL_IMAGES_PER_SESSION
    simulation = {
        "images": "pool",
        "image_size": IMAGE_SIZE,
        "backbone": FEATURES,
        "neurons": FEATURES,
        "readouts": [{"type": "factorised", "options": {"width": 16, "steps": 200}}],
        "strategies": ["normal"],
        "runs": 1,
        "sessions": session_count,
        "score_sessions": [session_count],
    }
    return {"images": {"pool": "images"}, "simulations": {"s": simulation}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=168_000, help="the number of images")
    options = parser.parse_args()

    help_seconds = time_fastest_call(partial(subprocess.check_output, HELP_COMMAND))
    print(f"--help: {help_seconds:.2f} s", flush=True)
    config = create_config(options.count)
    with use_temporary_directory():
        write_random_images(Path("images"), options.count)
        seconds, peak_gigabytes = time_command_line(config, TARGET)
        print(f"a simulation on {options.count:,} images: {seconds:.0f} s, {peak_gigabytes:.1f} GB")
        idle_seconds = min(time_command_line(config, TARGET)[0] for _ in range(2))
        print(f"nothing to do: {idle_seconds:.1f} s")


if __name__ == "__main__":
    main()
