import torch
from numpy.testing import assert_allclose

from cortexfit.readouts.core import Core


def test_head_gradients_match_autograd():
    torch.manual_seed(0)
    core = Core((3, 3, 5), neuron_count=2, width=4, depth=1)
    features = torch.randn(1, 3, 3, 5)
    (expected,) = torch.autograd.grad(core(features).sum(), core.head.weight)
    actual = core.compute_head_gradients(features).detach()
    assert_allclose(actual[0], expected[:, :, 0, 0], atol=1e-5)
