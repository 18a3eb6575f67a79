"""A user's own network, small enough for tests."""

from collections import OrderedDict

from torch import nn


def build():
    def block(inputs, outputs):
        norm = nn.BatchNorm2d(outputs)
        nn.init.uniform_(norm.running_mean, -0.2, 0.2)
        nn.init.uniform_(norm.running_var, 0.1, 0.5)
        return Block(nn.Conv2d(inputs, outputs, 3, 2, 1), norm, nn.ReLU(inplace=True))

    return nn.Sequential(OrderedDict(first=block(3, 6), second=block(6, 12), third=block(12, 20)))


class Block(nn.Sequential):
    pass
