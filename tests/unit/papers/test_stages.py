"""The table of both papers' claims."""

import subprocess
import sys

import pandas as pd

from cortexfit.papers.claims import GAUDY_PAPER, SEARCH_PAPER
from cortexfit.papers.stages import judge_claims

DRAWING_MODULES = [
    "cortexfit.papers.stages",
    "cortexfit.papers.jozwik2019.stages",
    "cortexfit.report.rendering",
    "cortexfit.studies.fit.plots",
    "cortexfit.studies.plan.contact_sheet",
    "cortexfit.studies.search.plots",
    "cortexfit.studies.simulation.league",
]


def test_claims_without_tables_are_listed_once_as_not_run(tmp_path):
    path = tmp_path / "claims.csv"

    judge_claims(tables=[], search_claims=[], scale="demo", claims=path)

    claims = pd.read_csv(path)
    assert set(claims.paper) == {GAUDY_PAPER, SEARCH_PAPER}
    assert set(claims.verdict) == {"not run"}
    assert set(claims.scale) == {"demo"}
    assert claims.claim.is_unique


def test_drawing_modules_do_not_import_torch():
    script = f"import sys, {', '.join(DRAWING_MODULES)}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
