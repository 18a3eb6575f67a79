"""The gaudy paper's figures and claims, at a small scale."""

import pandas as pd
import pytest
import yaml

import cortexfit
from cortexfit import bundle
from cortexfit.config.panels import CURVES, PROBES
from helpers.configs import TINY_NETWORK, create_fit_config, create_simulation_config
from helpers.images import write_images
from helpers.recordings import write_session
from helpers.results import compute_table, compute_tables


def shrink_simulation(simulation):
    """Return a template's simulation with few images, and with the tiny network."""
    layer = {"network": TINY_NETWORK, "layer": "third"}
    overrides = {"images_per_session": 12, "test_images": 20, "sessions": 2, "training_pool": 40}
    if "network" in simulation["neurons"]:
        overrides["neurons"] = layer | {"count": 4, "calibration_images": 30}
        overrides["image_size"] = 32
        if simulation["backbone"]["network"] != "pixels":
            overrides["backbone"] = layer
    for strategy in simulation.get("strategies", ()):
        if "generator" in strategy:
            strategy["generator"] = {"steps": 4, "width": 16}
    return simulation | overrides


def list_judged_figures(claims):
    return claims.query("verdict != 'not run'").claim.str[:6].tolist()


def test_every_panel_is_drawn_and_its_claims_are_measured(project):
    write_images(project / "photos/a", 45)
    write_images(project / "photos/b", 45, first_seed=100)
    config = yaml.safe_load((bundle.CONFIGS / "gaudy_panels_demo.yaml").read_text())
    config["images"] = dict.fromkeys(config["images"], "photos")
    config["simulations"] = {
        name: shrink_simulation(simulation) for name, simulation in config["simulations"].items()
    }
    config["classifiers"]["crops"] |= {"test_images": 20, "epochs": 1}
    panel_targets = [f"figures/gaudy_{panel}.csv" for panel in (*PROBES, *CURVES, "supp7")]

    claims, league, *panel_tables = compute_tables(
        config, "claims.csv", "figures/league.csv", *panel_targets
    )

    for target, table in zip(panel_targets, panel_tables, strict=True):
        assert not table.empty, target
    assert set(league.query("strategy == 'normal'").trials) == {1}
    panel_claims = claims[claims.claim.str.match(r"Fig [34]|Supp [^6]")]
    assert panel_claims.claim.nunique() == 31
    assert panel_claims.claim[panel_claims.measured.isna()].tolist() == []


def test_glm_learns_gabor_filter_and_figure_1b_is_drawn(project):
    write_images(project / "photos", 330, size=52)
    simulation = {
        "images": "photos",
        "image_size": 52,
        "neurons": {"gabor": "linear"},
        "sessions": 3,
        "images_per_session": 90,
        "test_images": 40,
        "runs": 2,
        "learning_rate": "tuned",
    }

    results = cortexfit.run({"images": {"photos": "photos"}, "simulations": {"glm": simulation}})

    mean_r2 = pd.read_csv(results / "simulations/glm/curves.csv").groupby("session").r2.mean()
    assert mean_r2[3] > mean_r2[1] + 0.1
    assert (results / "figures/gaudy_fig1b.pdf").read_bytes().startswith(b"%PDF")
    assert list_judged_figures(pd.read_csv(results / "claims.csv")) == ["Fig 1b"]


@pytest.mark.usefixtures("photos")
def test_simulations_with_equal_labels_are_judged_separately():
    readout = {"type": "paper_relu", "options": {"width": 4}}
    config = create_simulation_config(share=0.25, readouts=[readout])
    config["simulations"]["all"] = config["simulations"]["tiny"] | {"share": 1}

    claims = compute_table(config, "claims.csv")

    assert claims[claims.claim.str.startswith("Fig 2c:")].measured.nunique() == 2


@pytest.mark.usefixtures("photos")
def test_fitted_neurons_drive_simulation_and_recording_claims_are_judged(project):
    write_session(project / "a", count=48, first_seed=500)
    write_session(project / "b", count=48, first_seed=1000)
    config = create_fit_config(
        "a", "b", gaudy_fig5={"runs": 2, "images_per_session": 16}, true_gaudy=True
    )
    config["fits"]["lab"]["sessions"][0] |= {"role": "train", "gaudy": "25-48"}
    config |= create_simulation_config(neurons={"fit": "lab", "readout": "ridge"})

    curves, claims = compute_tables(config, "figures/gaudy_supp6.csv", "claims.csv")

    assert curves.query("readout == 'ridge' and session == 2").r2.min() > 0.5
    assert set(list_judged_figures(claims)) == {"Fig 5b", "Fig 5d", "Supp 6", "Thesis"}


def test_sweep_at_default_level_is_judged_and_drawn_without_example_images(project):
    write_images(project / "photos", 140)
    strategies = ["normal", "gaudy", "contrast"]
    config = create_simulation_config(readouts=["ridge"], strategies=strategies, runs=2)
    config["simulations"]["sweep"] = config["simulations"]["tiny"] | {"panels": ["supp4b", "fig4a"]}

    cortexfit.run(config, ["figures/gaudy_fig2b.pdf", "figures/gaudy_fig4.pdf"])

    results = cortexfit.run(config | {"example_images": False})

    claims = pd.read_csv(results / "claims.csv").set_index("claim")
    assert claims.verdict["Supp 4b: gaudy images train like 400% contrast"] != "not run"
    figures = {file.stem: file.read_bytes() for file in (results / "figures").glob("*.pdf")}
    assert {"gaudy_fig2", "gaudy_supp4b"} <= figures.keys()
    assert [name for name, pdf in figures.items() if b"/Subtype /Image" in pdf] == []
