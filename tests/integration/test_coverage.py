"""A small, seeded run of benchmarks/coverage.py."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

SCRIPT = Path(__file__).parents[2] / "benchmarks/coverage.py"


def test_intervals_contain_the_truth_at_about_their_nominal_rate(tmp_path):
    output = tmp_path / "coverage.csv"
    arguments = ["--images", "50", "--repeats", "25", "--output", output]
    subprocess.run([sys.executable, SCRIPT, *arguments], check=True)

    coverage = pd.read_csv(output).groupby("interval").coverage.mean()

    # An interval of a neuron has 3,750 samples, and the others 50 to 225.
    assert coverage.filter(like="a neuron's").between(0.92, 0.98).all()
    assert coverage.min() > 0.85
    for prefix in ("mean", "curve", "search", "runs"):
        assert 0.9 < coverage[coverage.index.str.startswith(prefix)].mean() < 0.98, prefix
