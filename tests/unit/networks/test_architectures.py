from cortexfit.networks.layers import get_layer_shapes
from helpers.networks import build_untrained_network


def test_timm_swin_accepts_non_default_image_size():
    network = build_untrained_network("swin_tiny_patch4_window7_224")
    assert get_layer_shapes(network, 112)["layers.1"] == (14, 14, 192)
