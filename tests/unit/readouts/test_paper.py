import numpy as np
import torch
from numpy.testing import assert_allclose
from torch import nn

from cortexfit.config.readouts import PUBLISHED_OPTIONS
from cortexfit.device import DeviceConfig
from cortexfit.readouts.online import sample_epoch_batches
from cortexfit.readouts.paper import PaperReadout

CPU = DeviceConfig()


def build_reference_network(readout, grid_size):
    """Return the paper's layers as standard modules, with the initial weights of `readout`."""

    def build_convolution(weight, bias=None, **options):
        output_count, input_count, *kernel_size = weight.shape
        input_count *= options.get("groups", 1)
        layer = nn.Conv2d(input_count, output_count, kernel_size, bias=bias is not None, **options)
        layer.load_state_dict({"weight": weight} | ({} if bias is None else {"bias": bias}))
        return layer

    width = len(readout.weight)
    layers = [
        build_convolution(readout.gain, groups=len(readout.gain)),
        build_convolution(readout.weight[..., None, None], readout.bias),
    ]
    for block in readout.blocks:
        layers += [
            build_convolution(block.depthwise, groups=width, padding=1),
            build_convolution(block.weight[..., None, None], block.bias),
            nn.BatchNorm2d(width, eps=1e-3, momentum=0.01),
            nn.ReLU(),
        ]
    assert readout.spatial.shape[2:] == (grid_size, grid_size)
    layers.append(build_convolution(readout.spatial, readout.spatial_bias, groups=width))
    layers.append(build_convolution(readout.head_weight[..., None, None], readout.head_bias))
    return nn.Sequential(*layers, nn.Flatten())


def test_published_options_train_like_standard_layers_on_raw_features():
    torch.manual_seed(0)
    features = 3 + 2 * torch.randn(130, 3, 3, 6)
    responses = features[:, 1, 1, :2] - 3
    readout = PaperReadout((3, 3, 6), 2, width=8, **PUBLISHED_OPTIONS)
    reference = build_reference_network(readout, grid_size=3)
    optimiser = torch.optim.SGD(reference.parameters(), lr=0.02, momentum=0.7)
    inputs = features.permute(0, 3, 1, 2)
    for indices in sample_epoch_batches(130, np.random.default_rng(0), "cpu").flatten(0, 1):
        optimiser.zero_grad()
        nn.functional.mse_loss(reference(inputs[indices]), responses[indices]).backward()
        optimiser.step()

    readout.fit_normalization(features.numpy())
    readout.partial_fit(features, responses, 0.02, np.random.default_rng(0), CPU)

    expected = reference.eval()(inputs).detach()
    assert_allclose(readout.predict(features.numpy(), CPU), expected, atol=1e-5)


def test_feature_scale_equals_multiplying_the_features():
    features = np.random.default_rng(0).random((5, 3, 3, 6), np.float32)
    predictions = []
    for feature_scale, inputs in ((8, features), (1, 8 * features)):
        torch.manual_seed(0)
        readout = PaperReadout((3, 3, 6), 2, width=8, feature_scale=feature_scale)
        readout.fit_normalization(inputs)
        predictions.append(readout.predict(inputs, CPU))

    assert_allclose(*predictions, rtol=1e-5)


def test_parameter_count_matches_paper():
    readout = PaperReadout((7, 7, 1024), 100)
    assert sum(parameter.numel() for parameter in readout.parameters()) == 1_407_588
