"""4 or 40 images of 224 pixels to each network's last block, against its eager forward pass."""

from functools import partial

import numpy as np
import torch

from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.device import DeviceConfig
from cortexfit.features.extraction import FeatureExtractor, extract_pooled_features
from cortexfit.networks.layers import get_layer_shapes, list_block_layers
from cortexfit.networks.loading import build_network

IMAGE_SIZE = 224
NETWORKS = (
    "resnet50",
    "vgg11",
    "torchvision/inception_v3",
    "densenet121",
    "mobilenetv2_100",
    "efficientnet_b0",
    "convnext_tiny",
    "vit_small_patch16_224",
    "swin_tiny_patch4_window7_224",
    "cornet_s",
)


def generate_cases(factor):
    shape = (4 * factor, IMAGE_SIZE, IMAGE_SIZE, 3)
    images = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    default = DeviceConfig.choose()
    precisions = dict.fromkeys(["float32", default.precision])
    for name in NETWORKS:
        config = parse_config(NetworkConfig, name)
        network = build_network(config)
        layer = find_last_spatial_block(network)
        module = network.module.to(default.device)
        run_peer = partial(run_forward_pass, module, images, default.device)
        for precision in precisions:
            device_config = DeviceConfig(default.device, precision)
            extractor = FeatureExtractor(network, [layer], IMAGE_SIZE, device_config)
            extract = partial(extract_pooled_features, extractor, images, pool=None, grid=7)
            yield f"{name}, {precision}", run_peer, extract


def find_last_spatial_block(network):
    """Return the name of the last block whose output has a height above 1."""
    shapes = get_layer_shapes(network, IMAGE_SIZE)
    blocks = list_block_layers(network.module, shapes)
    return next(block for block in reversed(blocks) if shapes[block][0] > 1)


@torch.no_grad()
def run_forward_pass(module, images, device):
    for batch in torch.as_tensor(images).split(32):
        module(batch.to(device).permute(0, 3, 1, 2).contiguous() / 255).cpu()
