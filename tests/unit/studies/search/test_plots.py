"""The figures of one search."""

from unittest.mock import Mock

import pytest

from cortexfit.studies.search import plots

HEADER = "factor,level,best,effect,effect_low,effect_high,target\n"


@pytest.mark.parametrize("levels", [[], ["0.5", "16"], ["False", "True"], ["none", "2"]])
def test_draw_factors_reads_levels_as_text(tmp_path, monkeypatch, levels):
    effects = tmp_path / "factors.csv"
    effects.write_text(HEADER + "".join(f"pool,{level},0.3,0,-0.1,0.1,1\n" for level in levels))
    monkeypatch.setattr(plots, "save_figure", Mock())

    plots.draw_factors(effects=effects, pdf=tmp_path / "factors.pdf", png=tmp_path / "factors.png")

    figure = plots.save_figure.call_args.args[0]
    labels = [label.get_text() for ax in figure.axes for label in ax.get_yticklabels()]
    assert labels == [f"pool: {level}" for level in levels]
