"""Supplementary Figure 7's analysis: does gaudy augmentation improve an image classifier?"""

from pathlib import Path
from typing import Any

import numpy as np

from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.device import DeviceConfig
from cortexfit.errors import InputError
from cortexfit.images.index import ImageIndex
from cortexfit.readouts import classifier
from cortexfit.readouts.base import set_torch_seed
from cortexfit.seeds import derive_seed
from cortexfit.storage.atomic import write_arrays, write_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.simulation.splits import Split


def fetch_cifar(*, dataset: str, cifar: Path, workspace: Workspace) -> None:
    """Download CIFAR-10 or CIFAR-100, and write its images and labels to `cifar`."""
    from torchvision import datasets

    dataset_class = getattr(datasets, dataset.upper())
    arrays: dict[str, Any] = {}
    for part, is_training in (("training", True), ("test", False)):
        try:
            data = dataset_class(workspace.cache / "torchvision", is_training, download=True)
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"Cannot download {dataset} ({error}). Run where there is a connection, or name "
                "a directory of labelled `images`."
            ) from error
        arrays[part] = data.data
        arrays[f"{part}_labels"] = np.array(data.targets)
    write_arrays(cifar, **arrays)


def train_classifier(
    *,
    preprocessing: ImagePreprocessing,
    epochs: int,
    gaudy_fractions: list[float],
    seed: int,
    run_number: int,
    cifar: Path | None,
    images: Path | None,
    split: Path | None,
    accuracies: Path,
    workspace: Workspace,
) -> None:
    """Write the test accuracy at each gaudy fraction. All share initial weights and batches."""
    if cifar:
        with np.load(cifar) as arrays:
            data = dict(arrays)
    else:
        assert images and split
        data = _label_images(ImageIndex(images, workspace), Split.load(split), preprocessing)

    device_config = DeviceConfig.choose(workspace.device, workspace.precision)
    rows = []
    for fraction in gaudy_fractions:
        with set_torch_seed(derive_seed(seed, "classifier", run_number)):
            model = classifier.train_classifier(
                data["training"], data["training_labels"], epochs, fraction, device_config
            )
        is_correct = classifier.classify(model, data["test"], device_config) == data["test_labels"]
        rows.append(
            {"share": fraction, "run": run_number, "epochs": epochs, "accuracy": is_correct.mean()}
        )
    write_json(accuracies, rows)


def _label_images(
    images: ImageIndex, split: Split, preprocessing: ImagePreprocessing
) -> dict[str, Any]:
    """Label each image by the first directory of its path."""
    classes, labels = np.unique([name.split("/")[0] for name in images.names], return_inverse=True)
    if len(classes) < 2 or not all("/" in name for name in images.names) or not split.training:
        raise InputError(
            f"{images.source} needs a directory for each of two or more labels, with no image "
            "outside them, and more images than `test_images`."
        )
    data: dict[str, Any] = {}
    for part, ids in (("training", split.training), ("test", split.test)):
        data[part] = images.get_pixels(ids, preprocessing)
        data[f"{part}_labels"] = labels[[images.index_by_id[image_id] for image_id in ids]]
    return data
