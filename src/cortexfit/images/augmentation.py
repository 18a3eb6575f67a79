"""The gaudy transform as a torchvision augmentation."""

from typing import Any

import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2


class Gaudy(v2.Transform):
    """Binarise each image at its mean over all pixels and channels.

    Accepts PIL images, and (..., channels, height, width) tensors of uint8 or of floats in [0, 1].
    Masks and bounding boxes are returned unchanged. Wrap it in `v2.RandomApply` to transform only
    a fraction of the images.
    """

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Transform one element of a sample. torchvision defines this signature."""
        if isinstance(inpt, Image.Image):
            pixels = v2.functional.pil_to_tensor(inpt.convert("RGB"))
            return v2.functional.to_pil_image(_binarise_tensor(pixels))
        if isinstance(inpt, tv_tensors.Image | tv_tensors.Video):
            return tv_tensors.wrap(_binarise_tensor(inpt), like=inpt)
        if isinstance(inpt, tv_tensors.TVTensor):
            return inpt
        return _binarise_tensor(inpt)


def _binarise_tensor(images: torch.Tensor) -> torch.Tensor:
    """Binarise (..., channels, height, width) images to the limits of their dtype's pixel range."""
    thresholds = images.float().mean(dim=(-3, -2, -1), keepdim=True)
    bits = (images >= thresholds).to(torch.uint8)
    return v2.functional.to_dtype(bits * 255, images.dtype, scale=True)
