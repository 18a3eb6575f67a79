from types import SimpleNamespace

import numpy as np
import torchvision

from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.papers.cowley2020.classifiers import fetch_cifar, train_classifier
from cortexfit.storage.atomic import read_json
from cortexfit.storage.workspace import Workspace
from helpers.images import create_image


def create_fake_cifar(root, train, download):
    """Return 200 images in torchvision's layout. Those with label 0 have a darker red channel."""
    first_seed = 1000 if train else 0
    images = np.stack([create_image(first_seed + index) for index in range(200)])
    images[::2, :, :, 0] //= 3
    return SimpleNamespace(data=images, targets=[0, 1] * 100)


def test_classifier_learns_labels_from_cifar_layout(tmp_path, monkeypatch):
    monkeypatch.setattr(torchvision.datasets, "CIFAR10", create_fake_cifar)
    workspace = Workspace(tmp_path / "cache", tmp_path)
    fetch_cifar(dataset="cifar10", cifar=tmp_path / "cifar.npz", workspace=workspace)

    train_classifier(
        preprocessing=ImagePreprocessing(image_size=32),
        epochs=3,
        gaudy_fractions=[0, 0.5],
        seed=0,
        run_number=1,
        cifar=tmp_path / "cifar.npz",
        images=None,
        split=None,
        accuracies=tmp_path / "accuracies.json",
        workspace=workspace,
    )

    rows = read_json(tmp_path / "accuracies.json")
    assert [row["share"] for row in rows] == [0, 0.5]
    assert min(row["accuracy"] for row in rows) > 0.9
