"""The generalised linear model of the paper's Figure 1."""

from math import prod

import torch
from torch import Tensor, nn

from cortexfit.device import DeviceConfig
from cortexfit.readouts.online import ACTIVATIONS, Activation, OnlineReadout

MID_GREY = 128


class Glm(OnlineReadout):
    """Computes activation(weight @ (pixels - 128) + bias) on grey levels in [0, 255]."""

    def __init__(
        self, feature_shape: tuple[int, ...], neurons: int, activation: Activation = "linear"
    ) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[activation]()
        if activation == "sigmoid":
            self.momentum = 0.7
            weight_bound = 1 / 14336
        else:
            self.momentum = 0.99
            weight_bound = 1 / 128
        weight = torch.empty(neurons, prod(feature_shape)).uniform_(-weight_bound, weight_bound)
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(neurons))
        self.register_velocities()

    def get_input_dtype(self, compute: DeviceConfig) -> torch.dtype:
        return torch.float32

    def forward(self, pixels: Tensor) -> Tensor:
        with torch.autocast(pixels.device.type, enabled=False):
            centred = pixels.flatten(1) - MID_GREY
            return self.activation(nn.functional.linear(centred, self.weight, self.bias))
