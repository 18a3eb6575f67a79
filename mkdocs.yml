site_name: cortexfit
theme: readthedocs
exclude_docs: "*.py"
strict: true
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Home: index.md
  - installation.md
  - Tutorials:
      - tutorials/fit.md
      - tutorials/search.md
      - tutorials/plan.md
      - tutorials/simulation.md
  - How to:
      - how_to/fits.md
      - how_to/voxels.md
      - how_to/search.md
      - how_to/plans.md
      - how_to/simulations.md
      - how_to/features.md
      - how_to/python.md
      - how_to/clusters.md
      - how_to/plugins.md
      - how_to/own_rule.md
      - how_to/redraw_figure.md
      - how_to/figures.md
  - Reference:
      - reference/glossary.md
      - reference/config.md
      - reference/outputs.md
      - reference/api.md
      - reference/neurons.md
      - reference/responses.md
      - reference/rdms.md
      - reference/patterns.md
      - reference/formats.md
      - reference/citations.md
  - Explanation:
      - explanation/readout.md
      - explanation/intervals.md
      - explanation/duplicates.md
      - explanation/results.md
      - explanation/benchmarks.md
      - explanation/replication.md
      - explanation/departures.md
      - explanation/architecture.md
