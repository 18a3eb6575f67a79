"""The stage that simulates the recording of `dataset: demo`, as files like a lab's own."""

from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.images.demo_scenes import create_scene
from cortexfit.io.image_archives import write_image_archive
from cortexfit.io.result_tables import write_table
from cortexfit.neurons.demo import compute_demo_rates
from cortexfit.seeds import create_rng

IMAGE_COUNT = 300
REPEAT_COUNT = 4


def write_demo_session(*, images: Path, responses: Path) -> None:
    """Write a zip of scenes, and a table of Poisson spike counts with a row for each trial."""
    rng = create_rng("demo session")
    pixels = np.stack([np.asarray(create_scene(rng)) for _ in range(IMAGE_COUNT)])
    names = np.array([f"image_{index + 1:03}.png" for index in range(IMAGE_COUNT)])
    write_image_archive(images, names.tolist(), pixels)

    order = np.concatenate([rng.permutation(IMAGE_COUNT) for _ in range(REPEAT_COUNT)])
    counts = {name: rng.poisson(rates[order]) for name, rates in compute_demo_rates(pixels).items()}
    write_table(pd.DataFrame({"image": names[order], **counts}), responses)
