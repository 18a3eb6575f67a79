"""Time the grid search against a baseline written with timm, scikit-learn and rsatoolbox."""

import argparse
from itertools import product
from pathlib import Path

import hdf5storage
import numpy as np
import pandas as pd
import rsatoolbox
import timm
import torch
from PIL import Image
from sklearn.decomposition import PCA
from timing import time_call, time_command_line, use_temporary_directory

import cortexfit
from cortexfit.networks.folding import fold_batch_norms

NETWORK = "resnet50.tv_in1k"
LAYERS = [
    f"layer{stage}.{block}"
    for stage, block_count in enumerate((3, 4, 6, 3), start=1)
    for block in range(block_count)
]
SCALES = [0.35, 0.5, 0.75, 1.0]
POOL_LEVELS = ["none", "16", "8", "4"]
TARGET_FILES = {
    "EVC_RDMs": "target_fmri.mat",
    "IT_RDMs": "target_fmri.mat",
    "MEG_RDMs_early": "meg_time_averaged.mat",
    "MEG_RDMs_late": "meg_time_averaged.mat",
}
LARGE_STIMULUS_COUNT = 1000
CELLS_TARGET = "searches/s/cells.csv"
CELLS_FILE = f"results/{CELLS_TARGET}"


def load_baseline_inputs(dataset_directory):
    """Return the activations of each layer, from one forward pass, and all subjects' RDMs."""
    network = timm.create_model(NETWORK, pretrained=True).eval()
    batches_by_layer = {layer: [] for layer in LAYERS}
    for layer, batches in batches_by_layer.items():
        network.get_submodule(layer).register_forward_hook(
            lambda _module, _inputs, output, batches=batches: batches.append(output.clone())
        )

    files = sorted((dataset_directory / "118images").glob("*.jpg"))
    images = np.stack([Image.open(file).convert("RGB").resize((224, 224)) for file in files]) / 255
    images = (images - network.pretrained_cfg["mean"]) / network.pretrained_cfg["std"]
    with torch.no_grad():
        for batch in torch.tensor(images).float().permute(0, 3, 1, 2).contiguous().split(32):
            network(batch)
    activations = {layer: torch.cat(batches) for layer, batches in batches_by_layer.items()}

    subject_rdms = [
        hdf5storage.loadmat(str(dataset_directory / file))[key]
        for key, file in TARGET_FILES.items()
    ]
    return activations, rsatoolbox.rdm.RDMs(np.vstack(subject_rdms))


def score_baseline_cells(activations, subject_rdms, use_pca):
    """Return the mean Spearman correlation of each (layer, pool, depth_average) cell."""
    rho_by_cell = {}
    for layer, pool, depth_average in product(LAYERS, POOL_LEVELS, [False, True]):
        maps = activations[layer]
        if pool != "none":
            if int(pool) >= maps.shape[2]:
                continue
            maps = torch.nn.functional.adaptive_avg_pool2d(maps, int(pool))
        if depth_average:
            maps = maps.mean(dim=1)
        vectors = maps.flatten(1).numpy()
        if use_pca:
            vectors = PCA(0.95).fit_transform(vectors)
        rdm = rsatoolbox.rdm.calc_rdm(rsatoolbox.data.Dataset(vectors), "correlation")
        correlations = rsatoolbox.rdm.compare(rdm, subject_rdms, "spearman")
        rho_by_cell[layer, pool, depth_average] = correlations.mean()
    return rho_by_cell


def measure_baseline(dataset_directory):
    """Return the baseline's rho by cell without PCA, and its cells per second by `pca` levels."""
    forward_seconds, inputs = time_call(load_baseline_inputs, dataset_directory)
    no_pca_seconds, rho_by_cell = time_call(score_baseline_cells, *inputs, False)
    pca_seconds, _ = time_call(score_baseline_cells, *inputs, True)
    print(
        f"baseline: {forward_seconds:.0f} s forward, {no_pca_seconds:.0f} s without PCA, "
        f"{pca_seconds:.0f} s with it",
        flush=True,
    )
    cell_count = len(rho_by_cell)
    rates = {
        (False,): cell_count / (forward_seconds + no_pca_seconds),
        (False, True): 2 * cell_count / (forward_seconds + no_pca_seconds + pca_seconds),
    }
    return rho_by_cell, rates


def create_config(image_directory, targets, **factors):
    search = {"datasets": {"d": {"images": "stimuli", "targets": targets}}, "noise": ["none"]}
    return {"images": {"stimuli": str(image_directory)}, "searches": {"s": search | factors}}


def create_algonauts_config(dataset_directory, pca_levels):
    targets = {
        key: {"path": str(dataset_directory / file), "key": key}
        for key, file in TARGET_FILES.items()
    }
    return create_config(
        dataset_directory / "118images",
        targets,
        networks=[{"network": NETWORK, "layers": LAYERS}],
        scale=SCALES,
        pca=list(pca_levels),
    )


def count_cells():
    return pd.read_csv(CELLS_FILE)["cell"].nunique()


def compute_max_difference(expected_rho_by_cell):
    """Return the largest difference in rho from the baseline, over its cells without PCA."""
    cells = pd.read_csv(CELLS_FILE).query("scale == 1 and not pca")
    rho_by_cell = cells.groupby(["layer", "pool", "depth_average"])["rho"].mean()
    return max(abs(rho_by_cell[cell] - rho) for cell, rho in expected_rho_by_cell.items())


def measure_large_search(photo_directory):
    """Print the time and peak memory of a search on many stimuli, against random RDMs."""
    with use_temporary_directory():
        Path("stimuli").mkdir()
        for file in sorted(photo_directory.glob("*.jpg"))[:LARGE_STIMULUS_COUNT]:
            Path("stimuli", file.name).symlink_to(file)
        pair_count = LARGE_STIMULUS_COUNT * (LARGE_STIMULUS_COUNT - 1) // 2
        np.save("rdms.npy", np.random.default_rng(0).random((4, pair_count)))
        config = create_config(
            "stimuli", {"t": "rdms.npy"}, networks=["resnet18.a1_in1k"], scale=[1]
        )
        seconds, peak_gigabytes = time_command_line(config, "results/searches/s/heldout.csv")
        print(
            f"{LARGE_STIMULUS_COUNT:,} stimuli: {count_cells()} cells in {seconds:.0f} s, "
            f"{peak_gigabytes:.1f} GB",
            flush=True,
        )


def time_forward_passes(image_count):
    """Return the seconds of the network alone, on every scale of `image_count` images."""
    network = timm.create_model(NETWORK).eval()
    network = fold_batch_norms(network, LAYERS, 224).to(memory_format=torch.channels_last)
    images = torch.randn(image_count, 3, 224, 224).contiguous(memory_format=torch.channels_last)
    with torch.no_grad():
        seconds, _ = time_call(lambda: [network(batch) for batch in images.split(4)])
    return len(SCALES) * seconds


def print_rates(name, baseline_rate, rate):
    print(
        f"{name}: baseline {baseline_rate:.1f} cells/s, cortexfit {rate:.1f} cells/s, "
        f"{rate / baseline_rate:.1f}x",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "algonauts",
        type=Path,
        help="contains 118_Image_Set, with 118images, target_fmri.mat and meg_time_averaged.mat",
    )
    parser.add_argument("photos", type=Path, help="a directory of at least 1,000 JPEGs")
    options = parser.parse_args()
    dataset_directory = options.algonauts.resolve() / "118_Image_Set"

    measure_large_search(options.photos.resolve())
    # Only the baseline computes in this process, so it does not call `configure_process`.
    expected_rho_by_cell, baseline_rates = measure_baseline(dataset_directory)

    for pca_levels, baseline_rate in baseline_rates.items():
        config = create_algonauts_config(dataset_directory, pca_levels)
        with use_temporary_directory():
            seconds, _ = time_call(cortexfit.run, config, [CELLS_TARGET])
            print_rates(f"pca {list(pca_levels)}, Python", baseline_rate, count_cells() / seconds)
            difference = compute_max_difference(expected_rho_by_cell)
        print(f"  rho differs by at most {difference:.0e} without PCA", flush=True)

    pca_levels = (False, True)
    config = create_algonauts_config(dataset_directory, pca_levels)
    with use_temporary_directory():
        seconds, _ = time_command_line(config, CELLS_FILE)
        rate = count_cells() / seconds
        difference = compute_max_difference(expected_rho_by_cell)
    print_rates(f"pca {list(pca_levels)}, command line", baseline_rates[pca_levels], rate)
    print(f"  rho differs by at most {difference:.0e} without PCA")
    print(f"  {seconds:.0f} s, {seconds / time_forward_passes(118):.1f}x the bare forward passes")


if __name__ == "__main__":
    main()
