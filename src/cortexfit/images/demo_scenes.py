"""Demo stimuli: subjects of the photographs that ship with scikit-image, on random backgrounds."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cortexfit.images.demo import read_source_image
from cortexfit.seeds import create_rng

SCENE_SIZE = 96
# The file of each subject, and the x, y and radius in pixels of the disc that contains it.
SUBJECTS = {
    "cat": ("chelsea.png", 240, 150, 148),
    "astronaut": ("astronaut.png", 225, 118, 112),
    "cup": ("coffee.png", 285, 200, 190),
    "rocket": ("rocket.jpg", 322, 265, 155),
    "photographer": ("camera.png", 230, 185, 135),
    "coin": ("coins.png", 347, 187, 34),
    "retina": ("retina.jpg", 705, 705, 700),
}
BACKGROUND_FILES = ("brick.png", "grass.png", "gravel.png", "ihc.png")
SUBJECTS_PER_SCENE = 2
# A subject's width as a fraction of the scene's, and its largest rotation in degrees.
WIDTH_RANGE = (0.45, 0.8)
MAX_ROTATION = 45


def write_scenes(output_directory: Path, count: int) -> None:
    """Write the first `count` scenes as PNG files."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        image = create_scene(create_rng("demo scene", index))
        image.save(output_directory / f"scene_{index + 1:04}.png", compress_level=1)


def create_scene(rng: np.random.Generator) -> Image.Image:
    """Paste subjects at random positions, sizes and angles on a tinted texture."""
    texture = _read_texture(rng.choice(BACKGROUND_FILES)).rotate(90 * int(rng.integers(4)))
    left, top = rng.integers(texture.width - SCENE_SIZE, size=2).tolist()
    dark, light = rng.integers([[20], [130]], [[130], [250]], (2, 3)).tolist()
    scene = ImageOps.colorize(
        texture.crop((left, top, left + SCENE_SIZE, top + SCENE_SIZE)), tuple(dark), tuple(light)
    )
    for name in rng.choice(list(SUBJECTS), SUBJECTS_PER_SCENE, replace=False):
        width = round(SCENE_SIZE * rng.uniform(*WIDTH_RANGE))
        angle = rng.uniform(-MAX_ROTATION, MAX_ROTATION)
        subject = _read_subject(name).rotate(angle, Image.Resampling.BILINEAR)
        subject = subject.resize((width, width))
        left, top = (rng.integers(SCENE_SIZE // 8, 7 * SCENE_SIZE // 8, 2) - width // 2).tolist()
        scene.paste(subject, (left, top), subject)
    return scene


@cache
def _read_texture(name: str) -> Image.Image:
    image = Image.fromarray(read_source_image(name)).convert("L")
    return ImageOps.autocontrast(image.resize((2 * SCENE_SIZE, 2 * SCENE_SIZE)))


@cache
def _read_subject(name: str) -> Image.Image:
    """Return an RGBA image, which is transparent outside the subject's disc."""
    file, x, y, radius = SUBJECTS[name]
    box = (x - radius, y - radius, x + radius, y + radius)
    image = Image.fromarray(read_source_image(file)).crop(box).resize((SCENE_SIZE, SCENE_SIZE))
    distances = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, SCENE_SIZE)] * 2))
    image.putalpha(Image.fromarray(np.interp(distances, [0.9, 1], [255, 0]).astype(np.uint8)))
    return image
