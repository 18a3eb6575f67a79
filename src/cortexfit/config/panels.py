"""The panels of the gaudy paper that a simulation can list under `panels`."""

# Measured on the neurons, the features or a trained readout.
PROBES = ("fig3a", "fig3b", "fig3c", "supp1a", "supp1b", "supp2a", "supp2b", "supp4a", "supp5b")
# Drawn from learning curves.
CURVES = (
    "fig3d",
    "fig3e",
    "fig3f",
    "fig4a",
    "fig4b",
    "supp1d",
    "supp2c",
    "supp2d",
    "supp2e",
    "supp3a",
    "supp3b",
    "supp3c",
    "supp4b",
    "supp4c",
    "supp4d",
    "supp5a",
    "supp5c",
)
LEAGUE = "league"
CONDITIONS = "conditions"
PANELS = (*sorted(PROBES + CURVES), LEAGUE, CONDITIONS)
