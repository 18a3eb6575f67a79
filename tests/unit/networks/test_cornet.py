import pytest
import torch

from cortexfit.networks.layers import capture_activations
from helpers.networks import build_untrained_network, create_image_batch, normalise_images


@pytest.mark.parametrize(("name", "expected_step"), [("cornet_r", 1), ("cornet_rt", 3)])
def test_area_it_first_depends_on_image_at_published_step(name, expected_step):
    network = build_untrained_network(name)
    layers = [f"IT.output-t{step}" for step in range(5)]
    inputs = normalise_images(create_image_batch(), network)
    activations = capture_activations(network.module, layers, inputs)
    depends_on_image = [not torch.equal(maps[0], maps[1]) for maps in activations.values()]
    assert depends_on_image.index(True) == expected_step


def test_cornet_s_parameters_match_official_checkpoint():
    with torch.device("meta"):
        module = build_untrained_network("cornet_s").module
    assert {"V2.norm1_0.weight", "decoder.linear.bias"} <= set(module.state_dict())
    assert sum(parameter.numel() for parameter in module.parameters()) == 53_416_616
