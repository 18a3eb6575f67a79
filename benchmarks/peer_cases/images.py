"""Reading and transforming 30 or 300 photographs.

A transform has no peer, so its baseline is decoding the same files, which must precede it.
"""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.data import astronaut

from cortexfit.config.registry import TRANSFORMS
from cortexfit.config.stimuli import Transform
from cortexfit.io.image_files import ImageFiles, resize_image

IMAGE_SIZE = 224


def generate_cases(factor):
    names = [f"{index}.jpg" for index in range(30 * factor)]
    for index, name in enumerate(names):
        Image.fromarray(np.roll(astronaut(), index, axis=0)).save(name, quality=90)
    run_pillow = partial(read_with_pillow, names)
    yield "reading, against Pillow", run_pillow, read_with_cortexfit

    images = read_with_cortexfit()
    for name in TRANSFORMS:
        if name != "normal":
            transform = Transform.model_validate(name).bind_options()
            yield name, run_pillow, partial(transform_images, transform, images)


def read_with_pillow(names):
    size = (IMAGE_SIZE, IMAGE_SIZE)
    return [np.array(Image.open(name).convert("RGB").resize(size)) for name in names]


def read_with_cortexfit():
    files = ImageFiles(Path())
    return [resize_image(files.read(name), IMAGE_SIZE) for name in files.names]


def transform_images(transform, images):
    return [transform(image) for image in images]
