import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import cortexfit
from helpers.images import write_images

HELD_OUT = "searches/grid/heldout.csv"


def test_true_model_of_a_labelled_subset_over_time_scores_one(project):
    write_images(project / "stimuli", 20)
    rng = np.random.default_rng(0)
    names = rng.permutation([path.name for path in sorted(project.glob("stimuli/*"))])[:12]
    rdm = pdist(rng.normal(size=(12, 6)))
    np.savez("brain.npz", rdms=[[rdm, rdm**2]] * 3, images=names, subjects=["al", "bo", "cy"])
    pd.DataFrame(squareform(rdm), names, names).to_csv("truth.csv")
    dataset = {
        "images": "stimuli",
        "targets": {"IT": {"path": "brain.npz", "time_average": "scores"}},
        "models": {"truth": "truth.csv"},
    }
    search = {
        "datasets": {"first": dataset, "second": dataset | {"role": "test"}},
        "networks": [{"network": "pixels", "image_size": 32}],
        "scale": 1,
        "noise": "none",
        "pool": "none",
        "pca": False,
        "repeats": 1,
        "bootstraps": 100,
    }
    config = {"images": {"stimuli": "stimuli"}, "searches": {"grid": search}}

    table = pd.read_csv(cortexfit.run(config, [HELD_OUT]) / HELD_OUT)

    assert table[table.model == "best"].score.tolist() == pytest.approx([1, 1], abs=1e-4)
