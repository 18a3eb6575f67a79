import subprocess
import sys

import pytest
import torch
from torch.backends import cudnn

from cortexfit import InputError, device
from cortexfit.device import DeviceConfig


@pytest.fixture(autouse=True)
def default_cudnn_flags(monkeypatch):
    """Start from torch's defaults, and restore the flags after the test."""
    monkeypatch.setattr(cudnn, "allow_tf32", True)
    monkeypatch.setattr(cudnn, "deterministic", False)


def test_choose_leaves_cudnn_flags_unchanged(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert DeviceConfig.choose("auto", "float32").device == "cuda"
    assert cudnn.allow_tf32
    assert not cudnn.deterministic


def test_choose_does_not_call_mallopt():
    # A new process, since a cached call in this one would go undetected.
    script = """
from unittest.mock import patch
from cortexfit.device import DeviceConfig

with patch("ctypes.CDLL") as load_library:
    DeviceConfig.choose("cpu")
load_library.return_value.mallopt.assert_not_called()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_choose_rejects_unavailable_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=r"no cuda device.*`device: auto`"):
        DeviceConfig.choose("cuda")


def test_configure_cudnn_selects_exact_deterministic_kernels():
    device.configure_cudnn()
    assert not cudnn.allow_tf32
    assert cudnn.deterministic


@pytest.mark.parametrize("allow_tf32", [False, True])
@pytest.mark.parametrize("deterministic", [False, True])
def test_use_exact_cudnn_sets_and_restores_flags(allow_tf32, deterministic):
    cudnn.allow_tf32 = allow_tf32
    cudnn.deterministic = deterministic
    with device.use_exact_cudnn():
        assert not cudnn.allow_tf32
        assert cudnn.deterministic
    assert cudnn.allow_tf32 == allow_tf32
    assert cudnn.deterministic == deterministic


def test_use_exact_cudnn_restores_flags_after_exception():
    with pytest.raises(RuntimeError, match="out of memory"), device.use_exact_cudnn():
        raise RuntimeError("out of memory")
    assert cudnn.allow_tf32
    assert not cudnn.deterministic


@pytest.mark.skipif(not hasattr(cudnn, "conv"), reason="requires torch 2.9 or later")
def test_use_exact_cudnn_preserves_per_operator_precision(monkeypatch):
    monkeypatch.setattr(cudnn.rnn, "fp32_precision", "ieee")
    with device.use_exact_cudnn():
        assert cudnn.conv.fp32_precision == "ieee"
    assert cudnn.conv.fp32_precision == "tf32"
    assert cudnn.rnn.fp32_precision == "ieee"
