"""Usage: plain_jobs.py JOB SIZE. The baselines of interfaces.py, which read ./images.

Each is the least that a plain script needs for its job: it validates nothing, gives no interval,
and draws no figure. Its imports are timed too, so each function makes only its own.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

FILES = sorted(Path("images").iterdir())
IMAGE_SIZE = 112
TEST_IMAGE_COUNT = 100
IMAGES_PER_SESSION = 128
RUN_COUNT = 2


def load_images(image_size):
    return np.stack([Image.open(file).convert("RGB").resize((image_size,) * 2) for file in FILES])


def run_resnet(images, last_child="layer3", block_count=1):
    from plain_simulation import TruncatedNetwork

    network = TruncatedNetwork("resnet18.a1_in1k", images.shape[1], last_child, block_count)
    del network.layers[-1]  # The pooling.
    return network(images)


def run_features(_):
    np.save("features.npy", run_resnet(load_images(IMAGE_SIZE)).half())


def run_predict(_):
    features = run_resnet(load_images(IMAGE_SIZE)).flatten(1).numpy()
    np.savetxt("predicted.csv", features @ np.ones((features.shape[1], 40), np.float32))


def run_search(_):
    """Only the forward passes. search.py times a script that also scores the cells."""
    run_resnet(load_images(224), "layer4", 2)


def run_fit(_):
    """Ridge alone, at one penalty, in five folds and on all images."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import KFold

    features = run_resnet(load_images(IMAGE_SIZE)).flatten(1).numpy()
    responses = np.load("responses.npy").mean(axis=2, dtype=np.float32).T
    model = Ridge(alpha=1e4)
    for training, test in KFold(5).split(features):
        model.fit(features[training], responses[training]).predict(features[test])
    model.fit(features, responses)


def run_plan(image_count):
    """Decode the pool, and write the first images as stimuli."""
    for index, file in enumerate(FILES):
        image = Image.open(file).convert("RGB")
        if index < image_count:
            image.resize((224, 224)).save(f"{index}.png")


def run_gaudy(_):
    for file in FILES:
        image = np.asarray(Image.open(file).convert("RGB"))
        Image.fromarray(255 * (image >= image.mean()).astype(np.uint8)).save(f"{file.stem}.png")


def run_simulation(session_count):
    """Two runs of two strategies, which share their features."""
    from plain_simulation import NEURON_COUNT, SgdTrainer, build_paper_readout, make_gaudy

    normal_images = load_images(IMAGE_SIZE)
    for images in (normal_images, make_gaudy(normal_images).astype(np.uint8)):
        features = run_resnet(images)
        responses = run_resnet(images, block_count=2).flatten(1)[:, :NEURON_COUNT]
        for _ in range(RUN_COUNT):
            trainer = SgdTrainer(build_paper_readout(features.shape[1]))
            for session in range(session_count):
                rows = slice(session * IMAGES_PER_SESSION, (session + 1) * IMAGES_PER_SESSION)
                trainer.train_session(features[rows], responses[rows])
                trainer.predict(features[-TEST_IMAGE_COUNT:])


if __name__ == "__main__":
    globals()[f"run_{sys.argv[1]}"](int(sys.argv[2]))
