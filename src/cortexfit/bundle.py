"""The paths of the Snakefile and the config templates, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent
_WHEEL_ROOT = _PACKAGE_DIRECTORY / "_bundle"

ROOT = _WHEEL_ROOT if _WHEEL_ROOT.is_dir() else _PACKAGE_DIRECTORY.parents[1]
SNAKEFILE = ROOT / "Snakefile"
CONFIGS = ROOT / "config"
# Relative to ROOT.
SLURM_PROFILE = Path("profiles/slurm/config.yaml")
