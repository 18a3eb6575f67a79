"""Measure whether a generator's reconstructions of held-out photographs are recognisable."""

import argparse
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.spatial.distance import cdist

import cortexfit
from cortexfit.config.strategies import Strategy
from cortexfit.features.sources import FeatureSource, Stimuli
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.generators import load_generator
from cortexfit.studies.simulation.splits import Split

IMAGE_COUNT = 500
EXAMPLE_COUNT = 10


def reconstruct_test_images(options):
    """Return a simulation's test images, and the generator's images from their features."""
    directory = options.simulation_directory
    workspace = Workspace(options.cache, Path.cwd())
    source = FeatureSource.from_manifest(directory / "features/backbone/normal.json", workspace)
    stimuli = Stimuli(Split.load(directory / "image_split.json").test[:IMAGE_COUNT])
    features = torch.as_tensor(source.get_values(stimuli)[:]).float()
    strategy = Strategy(select="synthesis", generator={"width": options.width})
    file = directory / "generators/synthesis.safetensors"
    generate = load_generator(file, strategy, source, features.shape[1:], "cpu").generate
    with torch.no_grad():
        images = torch.cat([generate(batch) for batch in features.split(16)])
    return source.get_pixels(stimuli)[:], (255 * images).round().byte().permute(0, 2, 3, 1).numpy()


def embed_images(images):
    """Return standardised object features, from a network that the generator never used."""
    features = cortexfit.extract_features(
        images, "resnet18.a1_in1k", "layer4.1", image_size=images.shape[1], grid=1
    )
    vectors = features.values.reshape(len(images), -1)
    return (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simulation_directory", type=Path, help="such as cache/simulations/active")
    parser.add_argument("--cache", type=Path, default=Path("cache"))
    parser.add_argument("--width", type=int, default=96, help="the generator's width")
    parser.add_argument("--examples", type=Path, help="a PNG file for some pairs of images")
    options = parser.parse_args()

    originals, reconstructions = reconstruct_test_images(options)
    distances = cdist(embed_images(reconstructions), embed_images(originals), "correlation")
    accuracy = np.mean(distances.argmin(axis=1) == np.arange(len(originals)))
    error = np.abs(originals.astype(float) - reconstructions).mean()
    print(f"{accuracy:.1%} of {len(originals)} reconstructions are nearest to their own original")
    print(f"mean absolute error: {error:.1f} grey levels")
    if options.examples:
        rows = [np.hstack(images[:EXAMPLE_COUNT]) for images in (originals, reconstructions)]
        Image.fromarray(np.vstack(rows)).save(options.examples)


if __name__ == "__main__":
    main()
