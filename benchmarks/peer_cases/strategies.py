"""Selecting 250 of 4,000 or 40,000 points in 256 dimensions after 500, against bmdal_reg."""

from functools import partial

import numpy as np
import torch
from bmdal_reg.bmdal.algorithms import select_batch
from bmdal_reg.bmdal.feature_data import TensorFeatureData

from cortexfit.config.strategies import Selector
from cortexfit.device import DeviceConfig
from cortexfit.readouts.base import Readout
from cortexfit.selection.context import SelectionContext

np.Inf = np.inf  # bmdal_reg uses this alias, which NumPy 2 removed.

SELECTED_COUNT = 250
PRESENTED_COUNT = 500
DIMENSION_COUNT = 256
POSTERIOR_KERNEL = [("train", [1.0])]
# cortexfit's selector -> the equivalent arguments of bmdal_reg's `select_batch`.
PEER_OPTIONS = {
    "coreset": {"selection_method": "maxdist", "kernel_transforms": []},
    "lcmd": {"selection_method": "lcmd", "kernel_transforms": []},
    "maxdet": {
        "selection_method": "maxdet",
        "kernel_transforms": POSTERIOR_KERNEL,
        "maxdet_sigma": 1.0,
    },
    "bait": {"selection_method": "bait", "kernel_transforms": POSTERIOR_KERNEL, "bait_sigma": 1.0},
}


class IdentityReadout(Readout):
    """Returns its features, so that both libraries select from the same points."""

    def forward(self, features):
        return features

    def compute_gradient_features(self, features):
        return features


def generate_cases(factor):
    rng = np.random.default_rng(0)
    candidate_count = 4000 * factor
    candidates = rng.standard_normal((candidate_count, DIMENSION_COUNT), np.float32)
    presented = rng.standard_normal((PRESENTED_COUNT, DIMENSION_COUNT), np.float32)
    context = SelectionContext(
        model=IdentityReadout(),
        candidates=candidates,
        shown=presented,
        sources=np.arange(candidate_count),
        natural=np.ones(candidate_count, bool),
        compute=DeviceConfig(),
        rng=rng,
    )
    peer_data = {
        "pool": TensorFeatureData(torch.as_tensor(candidates)),
        "train": TensorFeatureData(torch.as_tensor(presented)),
    }
    for name, options in PEER_OPTIONS.items():
        run_peer = partial(
            select_batch,
            batch_size=SELECTED_COUNT,
            models=[IdentityReadout()],
            data=peer_data,
            y_train=None,
            base_kernel="linear",
            verbosity=0,
            **options,
        )
        select = Selector.model_validate(name).bind_options()
        yield name, run_peer, partial(select, context, SELECTED_COUNT)
