"""The direction of imports, and the cost of those that every Snakemake start pays."""

import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import cortexfit

PACKAGE_DIRECTORY = Path(cortexfit.__file__).parent
# Each package or module may import only from its own layer and from earlier ones.
LAYERS = [
    {"errors", "seeds", "progress", "statistics", "bundle", "device", "config", "io", "storage"},
    {"images", "networks", "features", "neurons", "readouts", "selection", "rsa", "plotting"},
    {"studies", "report"},
    {"papers", "workflow"},
    {"api", "checking", "cli", "__main__", "__init__"},
]


def list_imports():
    """Map each top-level package or module to those that it imports."""
    imports = defaultdict(set)
    for file in PACKAGE_DIRECTORY.rglob("*.py"):
        importer = file.relative_to(PACKAGE_DIRECTORY).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("cortexfit"):
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                imports[importer].update(set(names) - {importer, "__version__"})
    return imports


def test_imports_point_to_lower_layers():
    layer_index = {name: index for index, names in enumerate(LAYERS) for name in names}
    imports = list_imports()
    assert "config" in imports["studies"]
    violations = [
        (importer, imported)
        for importer, imported_names in imports.items()
        for imported in imported_names
        if layer_index[imported] > layer_index[importer] or imported == "papers"
    ]
    assert violations == []


def test_rule_context_imports_no_numerical_library():
    code = (
        "import sys, cortexfit.workflow.rule_context\n"
        "assert not {'numpy', 'pandas', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
