"""The tutorials give the output that they quote. Together they are the demo."""

import re
import runpy
from contextlib import chdir

import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup
from huggingface_hub import try_to_load_from_cache

from cortexfit import bundle
from cortexfit.report.descriptions import find_description
from helpers.commands import run_command
from helpers.configs import write_config
from helpers.docs import DOCS_DIRECTORY, read_code_blocks

TUTORIALS = ("fit", "search", "simulation", "plan")
DECIMAL_PATTERN = re.compile(r"-?\d+\.\d\d+")


def read_tutorial_config():
    config = {}
    for name in TUTORIALS:
        [block] = read_code_blocks(f"tutorials/{name}.md", "yaml")
        for section, entries in yaml.safe_load(block).items():
            config[section] = config.get(section, {}) | entries
    return config


@pytest.fixture(scope="module")
def demo_directory(tmp_path_factory):
    """The directory in which the tutorials have run."""
    if not try_to_load_from_cache("timm/resnet18.a1_in1k", "model.safetensors"):
        pytest.skip("ResNet-18's weights are not downloaded; running the demo fetches them")
    directory = tmp_path_factory.mktemp("tutorials")
    write_config(directory, read_tutorial_config() | {"precision": "float32"})
    exit_code, output = run_command("run", "-c1", cwd=directory)
    assert exit_code == 0, output
    assert output.endswith("Open results/report.html first.\n")
    return directory


def test_tutorials_add_up_to_demo():
    demo = yaml.safe_load((bundle.CONFIGS / "demo.yaml").read_text())
    assert read_tutorial_config() | {"scale": "demo"} == demo


def test_report_opens_with_quoted_answers(demo_directory):
    page = BeautifulSoup((demo_directory / "results/report.html").read_text(), "html.parser")
    for name, element in zip(TUTORIALS, page.select("#answers dd"), strict=True):
        text = (DOCS_DIRECTORY / f"tutorials/{name}.md").read_text()
        expected = " ".join(re.findall("^> (.*)", text, re.MULTILINE))
        assert DECIMAL_PATTERN.sub("#", element.text) == DECIMAL_PATTERN.sub("#", expected)
        actual_values, expected_values = (
            list(map(float, DECIMAL_PATTERN.findall(each))) for each in (element.text, expected)
        )
        assert actual_values == pytest.approx(expected_values, abs=0.03)
    assert "claim" not in page.text


def test_every_column_is_described(demo_directory):
    results = demo_directory / "results"
    for file in [*results.glob("*/*/*.csv"), results / "claims.csv"]:
        described = set(find_description(file.relative_to(results).as_posix()).columns)
        bounds = {f"{name}_{side}" for name in described for side in ("low", "high")}
        assert set(pd.read_csv(file, nrows=0)) - described - bounds == set(), file


def test_script_redraws_learning_curve(demo_directory):
    [script] = read_code_blocks("how_to/redraw_figure.md", "python")
    (demo_directory / "redraw.py").write_text(script)
    with chdir(demo_directory):
        variables = runpy.run_path("redraw.py")
    assert [len(line.get_xdata()) for line in variables["ax"].lines] == [3, 3]
    assert (demo_directory / "my_learning_curve.pdf").exists()
