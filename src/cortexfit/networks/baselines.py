"""The baseline networks `edges` and `pixels`, which have no weights."""

from collections import OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torchvision.transforms.functional import gaussian_blur

BLUR_SIGMAS = (1, 2, 4, 8)


class Edges(nn.Module):
    """Pixels and image gradients, each average-pooled in windows of 4 x 4 pixels.

    The layers are `pixels`; `edgesN`, the gradient magnitude after a Gaussian blur with a standard
    deviation of N pixels; and `orientedN`, the absolute gradient in four directions.
    """

    def __init__(self) -> None:
        super().__init__()
        self.pixels = nn.Flatten(0, 0)  # a no-op that exposes its input as a layer
        for sigma in BLUR_SIGMAS:
            self.add_module(f"oriented{sigma}", nn.AvgPool2d(4))
            self.add_module(f"edges{sigma}", nn.AvgPool2d(4))

    def forward(self, images: Tensor) -> Tensor:
        """Call each layer, so that forward hooks can capture it, and return the last one."""
        self.pixels(nn.functional.avg_pool2d(images, 4))
        grey = images.mean(dim=1, keepdim=True).float()
        for sigma in BLUR_SIGMAS:
            vertical, horizontal = torch.gradient(_blur_images(grey, sigma), dim=(2, 3))
            diagonal = (vertical + horizontal) / 2**0.5
            antidiagonal = (vertical - horizontal) / 2**0.5
            oriented = torch.cat([vertical, horizontal, diagonal, antidiagonal], dim=1).abs()
            self.get_submodule(f"oriented{sigma}")(oriented)
            magnitude = self.get_submodule(f"edges{sigma}")(torch.hypot(vertical, horizontal))
        return magnitude


def build_pixels() -> nn.Module:
    """Build a network whose only layer, `patches`, has each 16 x 16 patch's pixels as channels."""
    return nn.Sequential(OrderedDict(patches=nn.PixelUnshuffle(16)))


def _blur_images(images: Tensor, sigma: int) -> Tensor:
    """Apply a separable Gaussian blur that is truncated at two standard deviations."""
    kernel_size = 4 * sigma + 1
    blurred_rows = gaussian_blur(images, [kernel_size, 1], [sigma, sigma])
    return gaussian_blur(blurred_rows, [1, kernel_size], [sigma, sigma])


BUILDERS: dict[str, Callable[[], nn.Module]] = {"edges": Edges, "pixels": build_pixels}
