"""Fitting 100 neurons to 256 or 2,560 images."""

from functools import partial

import numpy as np
import torch
from himalaya.kernel_ridge import KernelRidgeCV
from plain_simulation import NEURON_COUNT, SgdTrainer, build_paper_readout
from sklearn.linear_model import RidgeCV

from cortexfit.device import DeviceConfig
from cortexfit.readouts.glm import MID_GREY, Glm
from cortexfit.readouts.paper import PaperReadout
from cortexfit.readouts.ridge import PENALTIES, Ridge
from cortexfit.readouts.trials import Trials


def generate_cases(factor):
    image_count = 256 * factor
    rng = np.random.default_rng(0)
    device_config = DeviceConfig.choose("cpu")
    features = rng.standard_normal((image_count, 7, 7, 256), np.float32)
    responses = rng.standard_normal((image_count, NEURON_COUNT), np.float32)
    yield from generate_ridge_cases(features, responses, device_config)

    response_tensor = torch.as_tensor(responses)
    pixels = torch.as_tensor(features).flatten(1)
    yield create_glm_case(pixels, response_tensor, rng, device_config)
    yield create_paper_case(response_tensor[: image_count // 4], rng, device_config)


def generate_ridge_cases(features, responses, device_config):
    ridge = Ridge(features.shape[1:], NEURON_COUNT)
    run_cortexfit = partial(ridge.fit, Trials(features, responses), device_config)
    design_matrix = features.reshape(len(features), -1)
    # cortexfit's penalties are relative to the total variance, which is the feature count here.
    alphas = PENALTIES * design_matrix.shape[1]
    peers = {
        "scikit-learn": RidgeCV(alphas, alpha_per_target=True),
        "himalaya": KernelRidgeCV(alphas, fit_intercept=True, warn=False),
    }
    for name, peer in peers.items():
        yield f"ridge, against {name}", partial(peer.fit, design_matrix, responses), run_cortexfit


def create_glm_case(pixels, responses, rng, device_config):
    trainer = SgdTrainer(torch.nn.Linear(pixels.shape[1], NEURON_COUNT))
    readout = Glm((pixels.shape[1],), NEURON_COUNT)
    return (
        "glm, against torch.optim",
        lambda: trainer.train_session(pixels - MID_GREY, responses),
        partial(readout.partial_fit, pixels, responses, 1e-9, rng, device_config),
    )


def create_paper_case(responses, rng, device_config):
    features = torch.randn(len(responses), 7, 7, 1024)
    trainer = SgdTrainer(build_paper_readout())
    peer_features = features.permute(0, 3, 1, 2).contiguous()
    readout = PaperReadout((7, 7, 1024), NEURON_COUNT)
    readout_features = features.to(device_config.dtype)
    return (
        "paper_relu on a quarter, against torch.nn",
        partial(trainer.train_session, peer_features, responses),
        partial(readout.partial_fit, readout_features, responses, 0.01, rng, device_config),
    )
