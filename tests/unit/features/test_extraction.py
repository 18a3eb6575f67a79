import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from torch.backends import cudnn

from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.device import DeviceConfig
from cortexfit.features.extraction import FeatureExtractor, extract_pooled_features, pool_and_stack
from cortexfit.networks.layers import capture_activations
from cortexfit.networks.loading import fetch_network, load_network
from helpers.configs import TINY_NETWORK
from helpers.networks import build_untrained_network, create_image_batch, normalise_images

IMAGES = create_image_batch()


def test_features_with_folded_batch_norms_match_timm():
    network = build_untrained_network("resnet18")
    for module in network.module.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.weight.uniform_(0.5, 1)
            module.running_mean.uniform_(-0.1, 0.1)
    [maps] = network.module.forward_intermediates(
        normalise_images(IMAGES, network), [3], intermediates_only=True
    )
    expected = nn.functional.avg_pool2d(maps, 2).permute(0, 2, 3, 1)

    extractor = FeatureExtractor(network, ["layer3"], 64, DeviceConfig())
    features = extract_pooled_features(extractor, IMAGES, pool=2, grid=7)

    assert not isinstance(extractor.network.bn1, nn.BatchNorm2d)
    assert_allclose(features, expected, rtol=2e-3, atol=1e-4)


def test_features_do_not_depend_on_batch_composition():
    network = build_untrained_network(TINY_NETWORK)
    extractor = FeatureExtractor(network, ["third"], 64, DeviceConfig.choose("cpu"))
    batch_features = extract_pooled_features(extractor, IMAGES, pool=1, grid=7)
    single_features = extract_pooled_features(extractor, IMAGES[2:], pool=1, grid=7)
    assert_array_equal(batch_features[2], single_features[0])


def test_loaded_network_uses_running_batch_norm_statistics(tmp_path):
    config = parse_config(NetworkConfig, TINY_NETWORK)
    fetch_network(config, tmp_path)
    network = load_network(config, tmp_path)
    images = create_image_batch(size=32)
    conv, norm, _ = network.module.first
    maps = conv(normalise_images(images, network))
    maps = nn.functional.batch_norm(maps, norm.running_mean.clone(), norm.running_var.clone())
    expected = maps.relu().permute(0, 2, 3, 1)

    extractor = FeatureExtractor(network, ["first"], 32, DeviceConfig())
    features = extract_pooled_features(extractor, images, pool=1, grid=7)

    assert_allclose(features, expected, rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "image_size", "layer", "expected_shape"),
    [
        ("vgg19.tv_in1k", 224, "features.27", (14, 14, 512)),
        ("densenet169.tv_in1k", 224, "features.transition2", (14, 14, 256)),
        ("inception_v3.tv_in1k", 299, "Mixed_6b", (17, 17, 768)),
        ("squeezenet1_1", 224, "features.11", (13, 13, 512)),
        ("torchvision/resnet18", 224, "layer1.0.relu-t1", (56, 56, 64)),
        ("cornet_s", 224, "V4.output-t3", (14, 14, 256)),
        ("cornet_r", 224, "IT.output-t4", (7, 7, 512)),
        ("cornet_z", 224, "V1.output", (56, 56, 64)),
    ],
)
def test_feature_shapes_match_published_shapes(name, image_size, layer, expected_shape):
    with torch.device("meta"):  # tensors have shapes, but no values
        module = build_untrained_network(name).module
        activations = capture_activations(
            module, [layer], torch.zeros(1, 3, image_size, image_size)
        )
    assert pool_and_stack([activations[layer]], pool=1, grid=7).shape[1:] == expected_shape


@pytest.mark.parametrize(
    ("name", "layer"),
    [("torchvision/resnet18", "layer1.0.relu-t1"), ("cornet_s", "V2.output-t1")],
)
def test_features_of_repeatedly_called_module_match_unfolded_network(name, layer):
    network = build_untrained_network(name)
    expected = capture_activations(network.module, [layer], normalise_images(IMAGES, network))
    extractor = FeatureExtractor(network, [layer], 64, DeviceConfig())
    [activations] = extractor.iterate_activations(IMAGES)
    assert_allclose(activations[layer], expected[layer], rtol=1e-3, atol=1e-4)


def test_differentiable_features_match_batched_features():
    network = build_untrained_network(TINY_NETWORK)
    extractor = FeatureExtractor(network, ["second", "third"], 64, DeviceConfig())
    images = torch.tensor(IMAGES).permute(0, 3, 1, 2) / 255
    features = extractor.extract_features(images.requires_grad_(), pool=2, grid=7)
    expected = extract_pooled_features(extractor, IMAGES, pool=2, grid=7)
    assert features.requires_grad
    assert_allclose(features.detach(), expected, rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize(("device", "expect_exact"), [("cuda", True), ("cpu", False)])
def test_cudnn_flags_are_exact_only_during_cuda_forward_pass(monkeypatch, device, expect_exact):
    monkeypatch.setattr(cudnn, "allow_tf32", True)
    monkeypatch.setattr(cudnn, "deterministic", False)
    network = build_untrained_network(TINY_NETWORK)
    extractor = FeatureExtractor(network, ["second"], 32, DeviceConfig())
    extractor.device_config = DeviceConfig(device)  # the tensors stay on the CPU
    flags = {}
    extractor.network.first.register_forward_hook(
        lambda *_: flags.update(allow_tf32=cudnn.allow_tf32, deterministic=cudnn.deterministic)
    )

    extractor(torch.rand(1, 3, 32, 32))

    assert flags == {"allow_tf32": not expect_exact, "deterministic": expect_exact}
    assert cudnn.allow_tf32
    assert not cudnn.deterministic
