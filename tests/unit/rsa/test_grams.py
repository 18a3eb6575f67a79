from contextlib import ExitStack
from itertools import product

import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn.functional import adaptive_avg_pool2d

from cortexfit.rsa import grams

IMAGE_COUNT = 11
BATCH_SIZE = 4
SHAPES = {"large": (12, 12, 13), "small": (8, 8, 7)}
POOLINGS = list(product(["none", "5", "4", "2"], [False, True]))
SMALL_LAYER_BYTES = 4 * (IMAGE_COUNT + 1) * 8 * 8 * 7


@pytest.fixture
def activations():
    generator = torch.Generator().manual_seed(0)
    return {
        layer: torch.rand(IMAGE_COUNT, *shape, generator=generator)
        for layer, shape in SHAPES.items()
    }


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Split each layer into blocks of 5 channels and a shorter last block."""
    monkeypatch.setattr(grams, "BLOCK_VALUES", 1)
    monkeypatch.setattr(grams, "LANES", 5)


def compute_buffered_grams(activations, scratch_directory):
    """Return the Gram matrices by layer and pooling, and the layers that were stored on disk."""
    with ExitStack() as stack:
        buffers = grams.allocate_activation_buffers(IMAGE_COUNT, SHAPES, scratch_directory, stack)
        for layer, buffer in buffers.items():
            for batch in activations[layer].split(BATCH_SIZE):
                buffer.add(batch.clone())
        layer_grams = {layer: buffer.compute_grams(POOLINGS) for layer, buffer in buffers.items()}
    spilled_layers = {layer for layer, buffer in buffers.items() if buffer.file is not None}
    return layer_grams, spilled_layers


def compute_reference_gram(maps, pool, depth_average):
    """Compute the Gram matrix of the documented rows directly, in float64."""
    maps = maps.double().permute(0, 3, 1, 2)
    if depth_average:
        maps = maps.mean(dim=1, keepdim=True)
    if pool != "none":
        maps = adaptive_avg_pool2d(maps, int(pool))
    features = maps.flatten(1)
    rows = torch.cat([features[:1], features[1:] - features[0], torch.ones_like(features[:1])])
    return rows @ rows.T


@pytest.mark.parametrize(
    ("memory_bytes", "expected_spilled_layers"),
    [(SMALL_LAYER_BYTES, {"large"}), (SMALL_LAYER_BYTES - 1, {"small", "large"})],
)
def test_grams_on_disk_equal_grams_in_memory(
    activations, tmp_path, monkeypatch, memory_bytes, expected_spilled_layers
):
    expected_grams, spilled_layers = compute_buffered_grams(activations, tmp_path)
    assert not spilled_layers

    monkeypatch.setattr(grams, "MEMORY_BYTES", memory_bytes)
    layer_grams, spilled_layers = compute_buffered_grams(activations, tmp_path)

    assert spilled_layers == expected_spilled_layers
    for layer, pooling in product(SHAPES, POOLINGS):
        assert_array_equal(layer_grams[layer][pooling], expected_grams[layer][pooling])
    assert not list(tmp_path.iterdir())


def test_grams_match_direct_computation(activations, tmp_path):
    layer_grams, _ = compute_buffered_grams(activations, tmp_path)
    for layer, pooling in product(SHAPES, POOLINGS):
        expected = compute_reference_gram(activations[layer], *pooling)
        assert_allclose(layer_grams[layer][pooling], expected, rtol=1e-5, atol=1e-4)
