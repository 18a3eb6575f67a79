"""A user's own network whose features are linear in the pixels."""

from torch import nn


def build():
    return nn.Sequential(nn.Conv2d(3, 6, 1))
