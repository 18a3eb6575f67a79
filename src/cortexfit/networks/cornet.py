"""CORnet-Z, -R, -RT and -S (Kubilius et al. 2018).

Submodule names are the keys of the official checkpoints, and must not change.
"""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from torch import Tensor, nn

_CHECKPOINT_HASHES = {"z": "5c427c9c", "r": "5930a990", "rt": "933c001c", "s": "1d3f7974"}
URLS = {
    f"cornet_{variant}": f"https://s3.amazonaws.com/cornet-models/cornet_{variant}-{digest}.pth"
    for variant, digest in _CHECKPOINT_HASHES.items()
}


class _AreaSize(NamedTuple):
    in_channels: int
    out_channels: int
    kernel_size: int  # of the area's first convolution


_AREA_SIZES = {
    "V1": _AreaSize(3, 64, 7),
    "V2": _AreaSize(64, 128, 3),
    "V4": _AreaSize(128, 256, 3),
    "IT": _AreaSize(256, 512, 3),
}


def _create_conv(
    in_channels: int, out_channels: int, kernel_size: int, stride: int = 1, bias: bool = False
) -> nn.Conv2d:
    padding = kernel_size // 2
    return nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, bias=bias)


def _create_sequential(**modules: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(modules))


def _create_decoder() -> nn.Sequential:
    return _create_sequential(
        avgpool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        linear=nn.Linear(512, 1000),
        output=nn.Identity(),
    )


def build_cornet_z() -> nn.Module:
    """Build CORnet-Z, which has one convolution per area and no recurrence."""
    areas = {
        name: _create_sequential(
            conv=_create_conv(*size, stride=2 if name == "V1" else 1, bias=True),
            nonlin=nn.ReLU(),
            pool=nn.MaxPool2d(3, 2, 1),
            output=nn.Identity(),
        )
        for name, size in _AREA_SIZES.items()
    }
    return _create_sequential(**areas, decoder=_create_decoder())


class _RecurrentArea(nn.Module):
    """An area of CORnet-R, which adds its previous output to its feedforward input."""

    def __init__(self, size: _AreaSize, stride: int) -> None:
        super().__init__()
        self.conv_input = _create_conv(*size, stride=stride, bias=True)
        self.norm_input = nn.GroupNorm(32, size.out_channels)
        self.conv1 = _create_conv(size.out_channels, size.out_channels, 3)
        self.norm1 = nn.GroupNorm(32, size.out_channels)
        self.output = nn.Identity()

    def forward(self, inputs: Tensor, state: Tensor | None, has_input: bool) -> Tensor:
        """Run one time step. If `has_input` is false, the feedforward input is zero."""
        x = self.norm_input(self.conv_input(inputs)).relu()
        if not has_input:
            x = x * 0  # unlike `zeros_like`, this keeps the output in the autograd graph
        if state is not None:
            x = x + state
        x = self.norm1(self.conv1(x)).relu()
        return self.output(x)


class CornetR(nn.Module):
    """CORnet-R and CORnet-RT.

    Parameters
    ----------
    delayed
        Whether each area reads the preceding area's output from the previous time step (RT)
        instead of the current one (R).
    steps
        The number of time steps.
    """

    def __init__(self, delayed: bool = False, steps: int = 5) -> None:
        super().__init__()
        self.delayed = delayed
        self.steps = steps
        for name, size in _AREA_SIZES.items():
            self.add_module(name, _RecurrentArea(size, stride=4 if name == "V1" else 2))
        self.decoder = _create_decoder()

    def forward(self, images: Tensor) -> Tensor:
        previous_states: dict[str, Tensor] = {}
        for step in range(self.steps):
            inputs = images
            states = {}
            for name in _AREA_SIZES:
                area = self.get_submodule(name)
                has_input = step > 0 or name == "V1"
                states[name] = area(inputs, previous_states.get(name), has_input)
                inputs = previous_states[name] if self.delayed and step > 0 else states[name]
            previous_states = states
        return self.decoder(previous_states["IT"])


class _UnrolledArea(nn.Module):
    """An area of CORnet-S: a repeated bottleneck with shared convolutions and per-step norms."""

    def __init__(self, size: _AreaSize, step_count: int) -> None:
        super().__init__()
        self.step_count = step_count
        channels = size.out_channels
        hidden_channels = 4 * channels
        self.conv_input = _create_conv(size.in_channels, channels, 1)
        self.skip = _create_conv(channels, channels, 1, stride=2)
        self.norm_skip = nn.BatchNorm2d(channels)
        self.conv1 = _create_conv(channels, hidden_channels, 1)
        self.conv2 = _create_conv(hidden_channels, hidden_channels, 3)
        self.conv3 = _create_conv(hidden_channels, channels, 1)
        self.output = nn.Identity()
        for step in range(step_count):
            self.add_module(f"norm1_{step}", nn.BatchNorm2d(hidden_channels))
            self.add_module(f"norm2_{step}", nn.BatchNorm2d(hidden_channels))
            self.add_module(f"norm3_{step}", nn.BatchNorm2d(channels))

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv_input(x)
        for step in range(self.step_count):
            norm1, norm2, norm3 = (self.get_submodule(f"norm{index}_{step}") for index in (1, 2, 3))
            # Only the first step downsamples.
            shortcut = self.norm_skip(self.skip(x)) if step == 0 else x
            stride = 2 if step == 0 else 1
            x = norm1(self.conv1(x)).relu()
            x = nn.functional.conv2d(x, self.conv2.weight, stride=stride, padding=1)
            x = norm2(x).relu()
            x = norm3(self.conv3(x))
            x = self.output((x + shortcut).relu())
        return x


def build_cornet_s() -> nn.Module:
    """Build CORnet-S, which has a feedforward V1 and recurrent bottlenecks in the other areas."""
    v1 = _create_sequential(
        conv1=_create_conv(3, 64, 7, stride=2),
        norm1=nn.BatchNorm2d(64),
        nonlin1=nn.ReLU(),
        pool=nn.MaxPool2d(3, 2, 1),
        conv2=_create_conv(64, 64, 3),
        norm2=nn.BatchNorm2d(64),
        nonlin2=nn.ReLU(),
        output=nn.Identity(),
    )
    step_counts = {"V2": 2, "V4": 4, "IT": 2}
    areas = {name: _UnrolledArea(_AREA_SIZES[name], count) for name, count in step_counts.items()}
    return _create_sequential(V1=v1, **areas, decoder=_create_decoder())


BUILDERS: dict[str, Callable[[], nn.Module]] = {
    "cornet_z": build_cornet_z,
    "cornet_r": CornetR,
    "cornet_rt": partial(CornetR, delayed=True),
    "cornet_s": build_cornet_s,
}
