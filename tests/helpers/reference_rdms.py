"""The RDMs and scores of a search's cells, computed without cortexfit's RSA code."""

from functools import cache

import numpy as np
import rsatoolbox
import torch
from numpy.testing import assert_allclose
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from cortexfit.config.search import RdmMethod
from cortexfit.rsa.preprocessing import draw_jitter_shifts
from helpers.configs import TINY_NETWORK
from helpers.images import create_image
from helpers.networks import build_untrained_network, normalise_images

IMAGE_SIZE = 48
STIMULUS_SEEDS = range(40)
LAYERS = ["first", "second", "third"]
MARGIN = 2  # The largest jitter shift, in pixels.


@cache
def get_network():
    return build_untrained_network(TINY_NETWORK)


@cache
def compute_maps(layer, scale, noise, seeds):
    """Return (n_images, channels, height, width) activations, averaged over presentations."""
    scaled_size = round(IMAGE_SIZE * scale)
    canvas_size = IMAGE_SIZE + 2 * MARGIN
    canvas = np.full((len(seeds), canvas_size, canvas_size, 3), 128.0)
    offset = (IMAGE_SIZE - scaled_size) // 2 + MARGIN
    region = slice(offset, offset + scaled_size)
    for index, seed in enumerate(seeds):
        image = Image.fromarray(create_image(seed))
        canvas[index, region, region] = image.resize((scaled_size,) * 2, Image.Resampling.BICUBIC)

    network = get_network()
    module = network.module[: LAYERS.index(layer) + 1]
    shifts = draw_jitter_shifts(RdmMethod(), 0) if noise == "jitter" else [(0, 0)]
    maps = []
    for shift in shifts:
        images = np.roll(canvas, shift, (1, 2))[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
        if noise == "blur":
            images = gaussian_filter(images, (0, 1, 1, 0))
        maps.append(module(normalise_images(images, network)))
    return torch.stack(maps).mean(0).double()


def compute_features(cell, seeds):
    """Return (n_images, n_features) for a row of cells.csv, before any PCA."""
    maps = compute_maps(cell["layer"], cell["scale"], cell["noise"], seeds)
    if cell["pool"] != "none":
        maps = torch.nn.functional.adaptive_avg_pool2d(maps, int(cell["pool"]))
    if cell["depth_average"]:
        maps = maps.mean(1)
    return maps.flatten(1).numpy()


def compute_rdm(cell, seeds=STIMULUS_SEEDS, distance="correlation", pca_seeds=None):
    """Return a cell's condensed RDM. PCA is fitted on the images of `pca_seeds`, or of `seeds`."""
    features = compute_features(cell, seeds)
    if cell["pca"]:
        training_features = compute_features(cell, pca_seeds or seeds)
        pca = PCA(0.95).fit(training_features)
        # Each component's sign makes its largest training score positive.
        scores = pca.transform(training_features)
        signs = np.sign(scores[np.abs(scores).argmax(0), range(scores.shape[1])])
        features = pca.transform(features) * signs
    return pdist(features, distance)


def assert_scores_match_rsatoolbox(cells, subject_rdms, **rdm_options):
    """Check `rho` and `score` in each row of the DataFrame `cells`."""
    assert len(cells)
    mean_rdm = subject_rdms.mean(0)[None]
    ceiling = np.square(rsatoolbox.rdm.compare(mean_rdm, subject_rdms, "spearman")).mean()
    for cell in cells.to_dict("records"):
        rdm = compute_rdm(cell, **rdm_options)
        rho = rsatoolbox.rdm.compare(rdm[None], subject_rdms, "spearman")
        expected = [rho.mean(), np.mean(rho * abs(rho)) / ceiling]
        assert_allclose([cell["rho"], cell["score"]], expected, atol=1e-4, err_msg=cell["cell"])
