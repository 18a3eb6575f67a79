import numpy as np
import torch
from numpy.testing import assert_allclose

from cortexfit.device import DeviceConfig
from cortexfit.readouts.glm import Glm


def test_step_matches_clipped_momentum_sgd():
    learning_rate = 1e-5
    rng = np.random.default_rng(0)
    pixels = rng.uniform(0, 255, (8, 3, 3, 1)).astype(np.float32)
    responses = rng.normal(0, 9, (8, 1)).astype(np.float32)
    model = Glm((3, 3, 1), 1)
    centred_pixels = pixels.reshape(8, -1) - 128
    weight = model.weight.detach().numpy()[0].astype(float)
    bias = 0
    weight_velocity = 0
    bias_velocity = 0

    for _ in range(3):
        model.step(torch.tensor(pixels), torch.tensor(responses), learning_rate, DeviceConfig())
        output_gradients = 2 * (centred_pixels @ weight + bias - responses[:, 0]) / 8
        weight_gradient = np.clip(output_gradients @ centred_pixels, -100, 100)
        weight_velocity = 0.99 * weight_velocity + weight_gradient
        bias_velocity = 0.99 * bias_velocity + output_gradients.sum()
        weight -= learning_rate * weight_velocity
        bias -= learning_rate * bias_velocity

    assert_allclose(model.weight.detach()[0], weight, atol=1e-6)
