"""The accuracy and the cost of near-duplicate detection, for docs/explanation/duplicates.md.

Usage: near_duplicates.py PHOTOS [--start INDEX] [--sets SOURCE ...] [--cost]

PHOTOS is a directory of distinct square JPEG photographs. The tolerances were chosen on files from
index 1,000, so the default 300 files are held out.
"""

import argparse
import time
import tracemalloc
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from cortexfit.images.identity import (
    compute_pixel_id,
    compute_thumbnail,
    group_near_duplicates,
    has_near_duplicate,
)
from cortexfit.images.transforms import make_gaudy
from cortexfit.io.image_files import ImageFiles, resize_image

PHOTOGRAPH_COUNT = 300
BACKGROUNDS = {"black": 0, "white": 255, "grey": 128}


def apply_ellipse(image, level, width=1.0, height=1.0):
    y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in image.shape[:2]), indexing="ij")
    is_inside = np.hypot(x / width, y / height) <= 1
    return np.where(is_inside[..., None], image, np.uint8(level))


def pad_whole(image, level):
    """Shrink `image` to 5/8 of its width, on a plain background of its original size."""
    margin = len(image) * 3 // 16
    content = resize_image(image, len(image) - 2 * margin)
    return np.pad(content, [(margin, margin), (margin, margin), (0, 0)], constant_values=level)


def recompress(image, quality):
    file = BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def crop_centre(image, fraction):
    margin = round(len(image) * (1 - fraction) / 2)
    return image[margin:-margin, margin:-margin]


def create_landscape(image):
    return np.asarray(Image.fromarray(image).resize((168, 112), Image.Resampling.BICUBIC))


LAYOUTS = {
    "photograph": np.asarray,
    "3:2 photograph": create_landscape,
    **{f"whole on {name}": partial(pad_whole, level=level) for name, level in BACKGROUNDS.items()},
    **{
        f"oval on {name}": partial(apply_ellipse, level=level, width=0.56, height=0.75)
        for name, level in BACKGROUNDS.items()
    },
}
COPIES = {
    "64 px": partial(resize_image, size=64),
    "224 px": partial(resize_image, size=224),
    "JPEG 30": partial(recompress, quality=30),
    "gaudy": make_gaudy,
    "black ap.": partial(apply_ellipse, level=0),
    "grey ap.": partial(apply_ellipse, level=128),
    "crop 90%": lambda image: crop_centre(resize_image(image, len(image), "crop"), 0.9),
    "crop 70%": lambda image: crop_centre(resize_image(image, len(image), "crop"), 0.7),
    "rig": lambda image: apply_ellipse(resize_image(image, 96, "crop"), 128),
}


def compute_thumbnails(images):
    return np.stack([compute_thumbnail(image) for image in images])


def count_merged(labels):
    """Count the images that share a group with another."""
    return int(np.sum(np.bincount(labels)[labels] > 1))


def measure_accuracy(photographs):
    """Tabulate the percentage of distinct images merged, and of copies in their source's group."""
    rows = {}
    for layout, apply_layout in LAYOUTS.items():
        images = [apply_layout(photograph) for photograph in photographs]
        sources = compute_thumbnails(images)
        row = {"merged": count_merged(group_near_duplicates(sources))}
        merged_counts = []
        for name, create_copy in COPIES.items():
            copies = compute_thumbnails(map(create_copy, images))
            source_labels, copy_labels = np.split(group_near_duplicates(np.r_[sources, copies]), 2)
            row[name] = np.sum(source_labels == copy_labels)
            merged_counts.append(count_merged(source_labels))
        rows[layout] = row | {"merged with copies": max(merged_counts)}
    return 100 * pd.DataFrame(rows).T / len(photographs)


def describe_groups(source):
    files = ImageFiles(source)
    labels = group_near_duplicates(compute_thumbnails(map(files.read, files.names)))
    sizes, counts = np.unique(np.bincount(labels), return_counts=True)
    histogram = ", ".join(f"{count} of {size}" for size, count in zip(sizes, counts, strict=True))
    return f"{source.name}: {len(labels)} images in groups: {histogram}"


def measure_cost(files):
    """Print CPU times and peak memory. The pool repeats the photographs that are not references."""
    start = time.process_time()
    thumbnails = []
    for image in map(files.read, files.names[:10_000]):
        compute_pixel_id(image)
        thumbnails.append(compute_thumbnail(image))
    print(f"indexing: {1000 * (time.process_time() - start) / len(thumbnails):.2f} ms per image")

    distinct = np.stack(thumbnails)
    pool = np.resize(distinct[2000:], (100_000, distinct.shape[1]))
    jobs = {
        "comparing 100,000 with 2,000": partial(has_near_duplicate, pool, distinct[:2000]),
        "grouping 5,000": partial(group_near_duplicates, distinct[:5000]),
        "grouping 10,000": partial(group_near_duplicates, distinct),
    }
    for name, job in jobs.items():
        tracemalloc.start()
        start = time.process_time()
        result = job()
        seconds = time.process_time() - start
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        match_count = result.sum() if result.dtype == bool else count_merged(result)
        print(f"{name}: {seconds:.1f} s, {megabytes:.0f} MB, {match_count:,} images matched")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--start", type=int, default=0, help="the index of the first photograph")
    parser.add_argument("--sets", type=Path, nargs="+", default=[], help="image sets to group")
    parser.add_argument("--cost", action="store_true", help="also measure time and memory")
    arguments = parser.parse_args()
    files = ImageFiles(arguments.photos)
    photographs = [files.read(name) for name in files.names[arguments.start :][:PHOTOGRAPH_COUNT]]
    print(measure_accuracy(photographs).round(1).to_string())
    for source in arguments.sets:
        print(describe_groups(source))
    if arguments.cost:
        measure_cost(files)


if __name__ == "__main__":
    main()
