"""The jobs of one search."""

from math import prod

from cortexfit.config.root import Config
from cortexfit.config.search import MAX_STIMULI, MIN_RDM_STIMULI, Factors
from cortexfit.errors import InputError
from cortexfit.workflow.jobs.inputs import Settings, SharedInputs, list_figure_files
from cortexfit.workflow.parameter_files import get_parameter_path
from cortexfit.workflow.resources import StudySize

# The number of layers that is assumed before a network has been built.
TYPICAL_LAYER_COUNT = 30
TABLES = ("cells", "ceilings", "transfer", "ties", "models", "layer_pairs")


class SearchJobs:
    """One search.

    Attributes
    ----------
    image_sets, pca_image_sets : list of str
        The image set of each dataset, and the one for PCA if there is one.
    networks : dict
        The name of each network's weights, by the network's name in the search.
    scales : dict
        Each scale, by its wildcard value.
    """

    def __init__(self, name: str, root: Config, inputs: SharedInputs) -> None:
        self.name = name
        self.config = config = root.searches[name]
        self._root = root
        self.datasets = list(config.datasets)
        self.image_sets = [
            inputs.register_image_set(dataset.images) for dataset in config.datasets.values()
        ]
        self.pca_image_sets = (
            [inputs.register_image_set(config.pca_images)] if config.pca_images else []
        )
        self._network_configs = {network.short_name: network for network in config.networks}
        self.networks = {
            short_name: inputs.add_network(network)
            for short_name, network in self._network_configs.items()
        }
        self.scales = {str(scale): scale for scale in config.scale}

        pca_image_count = sum(map(inputs.count_images, self.pca_image_sets))
        for image_set in self.image_sets:
            image_count = inputs.count_images(image_set)
            if image_count < MIN_RDM_STIMULI or image_count + pca_image_count > MAX_STIMULI:
                raise InputError(
                    f"searches.{name}: {image_set} holds {image_count} images. A search takes "
                    f"{MIN_RDM_STIMULI} to {MAX_STIMULI:,}, counting any pca_images."
                )
        level_counts = [len(getattr(config, factor)) for factor in Factors.model_fields]
        self.size = StudySize(
            image_count=sum(map(inputs.count_images, self.image_sets)) + pca_image_count,
            cell_count=TYPICAL_LAYER_COUNT * len(self.networks) * prod(level_counts),
            noise_level_count=len(config.noise),
        )

    def list_results(self) -> list[str]:
        names = [
            *list_figure_files("layers"),
            *list_figure_files("heldout"),
            *list_figure_files("timecourse"),
            *(f"{table}.csv" for table in TABLES),
            *(f"rdms.{suffix}" for suffix in ("npz", "pdf", "png")),
            *(f"model_rdms/{dataset}.hdf5" for dataset in self.datasets),
            *(
                f"brain_rdms/{name}/{target}.hdf5"
                for name, dataset in self.config.datasets.items()
                for target in dataset.targets
            ),
            *(f"submission_{dataset}.zip" for dataset in self.datasets),
            *list_figure_files("factors"),
            *list_figure_files("depth"),
            *(f"cells/{cell}.csv" for cell in self.list_scored_cells()),
        ]
        return [f"searches/{self.name}/{name}" for name in names]

    def list_scored_cells(self) -> list[str]:
        """Return the single cells that were once requested, and so are kept up to date."""
        files = (self._root.results / "searches" / self.name / "cells").glob("*.csv")
        return sorted(file.stem for file in files if self.is_scored_cell(file.stem))

    def is_scored_cell(self, cell: str) -> bool:
        """Return whether a cell's table exists and was written by cortexfit, not by the user."""
        results = self._root.results
        name = f"searches/{self.name}/cells/{cell}.csv"
        parameter_file = get_parameter_path(results, "score_one_cell", [cell, self.name])
        # Earlier releases marked the results that they had written under .stamps.
        has_record = parameter_file.exists() or (results / ".stamps" / name).exists()
        return has_record and (results / name).exists()

    def get_target_settings(self, dataset: str) -> Settings:
        config = self.config.datasets[dataset]
        return {
            "dataset": dataset,
            "conditions": config.conditions,
            "target_files": config.targets,
            "model_files": config.models,
        }

    def get_layer_settings(self, network: str) -> Settings:
        return {"config": self._network_configs[network]}

    def get_grid_settings(self) -> Settings:
        return {"name": self.name, "search": self.config, "seed": self._root.seed}

    def get_cell_settings(self, cell: str) -> Settings:
        result_name = f"{self._root.results.name}/searches/{self.name}/cells/{cell}.csv"
        return {"cell": cell, "result_name": result_name}

    def get_submission_settings(self, dataset: str) -> Settings:
        keys: dict[str, str] = {}
        targets = []
        for config in self.config.datasets.values():
            keys |= {name: file.key for name, file in config.targets.items() if file.key}
            if config.role == "select":
                targets += config.target_names
        return {"dataset": dataset, "target_keys": {name: keys.get(name) for name in targets}}
