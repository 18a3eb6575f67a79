"""Modules that many jobs import do not import slow libraries that those jobs do not use."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "excluded_libraries"),
    [
        ("cortexfit", {"torch", "sklearn"}),
        ("cortexfit.readouts.receptive_fields", {"torch"}),
        ("cortexfit.readouts.serialization", {"timm", "torchvision", "sklearn"}),
    ],
)
def test_module_does_not_import_unused_libraries(module, excluded_libraries):
    code = f"import sys, {module}; print(*sys.modules)"
    imported_modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not excluded_libraries.intersection(imported_modules)
