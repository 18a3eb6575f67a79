"""Selection contexts whose model predicts its own input features."""

import numpy as np
import torch

from cortexfit.device import DeviceConfig
from cortexfit.readouts.base import Readout
from cortexfit.selection.context import SelectionContext


class IdentityReadout(Readout):
    """Predicts the features. Its two members predict the features and their negation."""

    members = 2

    def forward(self, features):
        return features

    def predict_members(self, features, members=None):
        return torch.stack([features, -features])


def create_points(seed, count):
    """Return (count, 4) standard normal float32 points."""
    return np.random.default_rng([seed, count]).normal(size=(count, 4)).astype(np.float32)


def create_context(candidates, presented, sources=None):
    """Return a context in which every candidate is natural, by default with its own source."""
    if sources is None:
        sources = np.arange(len(candidates))
    return SelectionContext(
        model=IdentityReadout(),
        candidates=candidates,
        shown=presented,
        sources=sources,
        natural=np.ones(len(candidates), bool),
        compute=DeviceConfig(),
        rng=np.random.default_rng(0),
    )
