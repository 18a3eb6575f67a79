"""A search's grid: its cells, their RDMs on each dataset, and the targets."""

from functools import cached_property
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.config.patterns import PatternFile
from cortexfit.config.search import MAX_CELLS, Search
from cortexfit.errors import InputError
from cortexfit.images.index import ImageIndex
from cortexfit.io.image_files import resize_image
from cortexfit.rsa.cells import FACTORS, Reduction, format_cell_name, iterate_reductions
from cortexfit.rsa.combination import WeightedRdmModel, compute_standardised_ranks
from cortexfit.rsa.image_rdms import IMAGE_SIZE, compute_image_rdms
from cortexfit.seeds import create_rng
from cortexfit.statistics import compute_nan_mean
from cortexfit.storage.array_store import ArrayStore, LazyArray, ShardSchema, concatenate_arrays
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.network_rdms import RDM_DIMENSIONS, NetworkRdms, resolve_background
from cortexfit.studies.search.stimuli import StimulusSet

CELL_COLUMNS = ["cell", *FACTORS, "depth"]


def define_grid(
    *,
    name: str,
    search: Search,
    seed: int,
    images: list[Path],
    pca_images: Path | None,
    targets: list[Path],
    networks: list[Path],
    layers: list[Path],
    grid: Path,
    workspace: Workspace,
) -> None:
    """Write the grid's manifest. Check its size, and that it holds each planted cell.

    `images` and `targets` have a file for each dataset, and `networks` and `layers` for each
    network.
    """
    content = {
        "name": name,
        "search": search,
        "seed": seed,
        "images": images,
        "pca_images": pca_images,
        "targets": targets,
        "networks": networks,
        "layers": layers,
    }
    search_grid = Grid(workspace.decode_settings(workspace.encode_settings(content)), workspace)
    for dataset_name, dataset in search.datasets.items():
        for planted in dataset.simulated.values():
            search_grid.find_cell(planted.cell)
        for target in dataset.target_names:
            needs_model = not search_grid.is_time_course_only(dataset_name, target)
            if needs_model and target not in search_grid.selection_datasets:
                raise InputError(
                    f"searches.{name}: target {target} is time-resolved in every dataset with "
                    f"`role: select`, so no model can be selected for it in {dataset_name}. Set "
                    "its `window` in those datasets."
                )
    workspace.write_manifest(grid, {**content, "cell_count": len(search_grid.cells)})


class Grid:
    """The cells of a search, and their RDMs. `content` is the manifest of `define_grid`."""

    def __init__(self, content: dict, workspace: Workspace) -> None:
        self.workspace = workspace
        self.name: str = content["name"]
        self.seed: int = content["seed"]
        self.search = Search.model_validate(content["search"])
        self._target_files = dict(zip(self.search.datasets, content["targets"], strict=True))
        datasets = zip(self.search.datasets.items(), content["images"], strict=True)
        self.stimuli = {
            name: StimulusSet(ImageIndex(index_file, workspace), dataset.conditions)
            for (name, dataset), index_file in datasets
        }
        self._image_ranks: dict[str, np.ndarray] = {}
        pca_images = None
        if content["pca_images"]:
            pca_images = StimulusSet(ImageIndex(content["pca_images"], workspace))
        self.networks = {
            config.short_name: NetworkRdms(
                config, network, layers, pca_images, self.search, self.seed, workspace
            )
            for config, network, layers in zip(
                self.search.networks, content["networks"], content["layers"], strict=True
            )
        }

    @classmethod
    def load(cls, manifest: Path, workspace: Workspace) -> "Grid":
        """Read the file that `define_grid` wrote."""
        return cls(workspace.read_manifest(manifest), workspace)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each cell, with its factors and its layer's relative depth.

        The user's model RDMs follow the networks' cells, with no factors.
        """
        rows: list[tuple[object, ...]] = []
        for name, reductions in self._list_reductions().items():
            layers = self.networks[name].layer_shapes
            depths = dict(zip(layers, np.linspace(0, 1, len(layers)), strict=True))
            for scale, noise, reduction in product(
                self.search.scale, self.search.noise, reductions
            ):
                layer, pool, depth_average, pca = reduction
                cell = format_cell_name(name, scale, noise, reduction)
                rows.append(
                    (cell, name, layer, scale, noise, pool, depth_average, pca, depths[layer])
                )
        missing_factors = [None] * (len(CELL_COLUMNS) - 2)
        for name in next(iter(self.search.datasets.values())).models:
            rows.append((name, name, *missing_factors))
        return pd.DataFrame(rows, columns=CELL_COLUMNS)

    @cached_property
    def layer_cells(self) -> list[np.ndarray]:
        """The rows of `cells` that belong to each layer, and then to each of the user's models."""
        layers = self.cells.groupby(["network", "layer"], sort=False, dropna=False)
        return [rows.index.to_numpy() for _, rows in layers]

    @cached_property
    def layers(self) -> pd.DataFrame:
        """The network, layer and depth of each of `layer_cells`. A user's model has no layer."""
        first_cells = self.cells.iloc[[cells[0] for cells in self.layer_cells]]
        layers = first_cells[["network", "layer", "depth"]].fillna({"layer": ""})
        return layers.reset_index(drop=True)

    def _list_reductions(self) -> dict[str, list[Reduction]]:
        remaining_count = MAX_CELLS // (len(self.search.scale) * len(self.search.noise))
        reductions = {}
        for name, network in self.networks.items():
            iterator = iterate_reductions(network.layer_shapes, self.search)
            reductions[name] = list(islice(iterator, remaining_count + 1))
            remaining_count -= len(reductions[name])
            if remaining_count < 0:
                raise InputError(
                    f"searches.{self.name}: the grid has over {MAX_CELLS:,} cells. Give fewer "
                    "layers or levels."
                )
        if not any(reductions.values()):
            raise InputError(
                f"searches.{self.name}: pool={self.search.pool} with depth_average="
                f"{self.search.depth_average} reduces every layer to 1 feature, and an RDM "
                "requires at least 2. Increase `pool`, or set `depth_average: false`."
            )
        return reductions

    def find_cell(self, cell: str) -> int:
        """Return the row of `cells` that has this name."""
        matches = np.flatnonzero(self.cells.cell == cell)
        if not len(matches):
            raise InputError(
                f"The search {self.name} has no cell {cell!r}. Cells are named like "
                f"{self.cells.cell.iloc[0]!r}; the `cell` column of cells.csv lists them."
            )
        return int(matches[0])

    def get_rdms(self, dataset: str, cell_indices: np.ndarray | None = None) -> LazyArray:
        """Return (n_cells, n_pairs) RDMs for these rows of `cells`, or for all."""
        cells = self.cells
        if cell_indices is not None:
            cells = cells.iloc[cell_indices].reset_index(drop=True)
        blocks = []
        block_indices = []
        groups = cells.groupby(["network", "scale", "noise"], sort=False, dropna=False)
        for (name, scale, noise), block in groups:
            block_indices.append(block.index)
            if name in self.networks:
                reductions = list(
                    map(Reduction, *(block[key].tolist() for key in Reduction._fields))
                )
                stimuli = self.stimuli[dataset]
                blocks.append(self.networks[name].get_rdms(stimuli, scale, noise, reductions))
            else:
                blocks.append(self._get_user_model_rdm(dataset, name))
        return concatenate_arrays(blocks).select_rows(np.argsort(np.concatenate(block_indices)))

    def get_plain_rdms(self, dataset: str) -> dict[tuple[str, str], np.ndarray]:
        """Return the (n_pairs,) RDM of each layer's plain features, by (network, layer).

        The user's models follow, with the layer "".
        """
        rdms = {}
        for name, network in self.networks.items():
            for layer, rdm in network.get_plain_rdms(self.stimuli[dataset]).items():
                rdms[name, layer] = rdm
        for name in self.search.datasets[dataset].models:
            rdms[name, ""] = self._get_user_model_rdm(dataset, name)[:][0]
        return rdms

    def get_image_ranks(self, dataset: str) -> np.ndarray:
        """Return the (n_image_rdms, n_pairs) standardised ranks of `compute_image_rdms`."""
        if dataset not in self._image_ranks:
            stimuli = self.stimuli[dataset]
            pixels = (
                np.stack(
                    [resize_image(stimuli.images.read_image(each), IMAGE_SIZE) for each in ids]
                )
                for ids in stimuli.image_ids
            )
            rdms = compute_image_rdms(pixels, resolve_background(self.search, stimuli.images))
            self._image_ranks[dataset] = compute_standardised_ranks(rdms)
        return self._image_ranks[dataset]

    def compute_model_rdm(self, dataset: str, model: WeightedRdmModel) -> np.ndarray:
        """Return the (n_pairs,) RDM of a selected model on any dataset."""
        rdms = self.get_rdms(dataset, model.cells)[:]
        return model.compute_rdm(rdms, self.get_image_ranks(dataset))

    def _get_user_model_rdm(self, dataset: str, name: str) -> LazyArray:
        directory = self.workspace.get_store_directory("rdms", self._target_files[dataset])
        store = ArrayStore(directory, name, ShardSchema("rdms", RDM_DIMENSIONS))
        return store.get_rows(
            [name], lambda _: self._read_array(dataset, f"model.{name}")[0].astype(np.float32)
        )

    def _read_array(self, dataset: str, name: str) -> np.ndarray:
        with np.load(self._target_files[dataset]) as arrays:
            return arrays[name]

    def read_target(self, dataset: str, target: str) -> np.ndarray:
        """Return a measured target's (subjects, times, pairs) RDMs."""
        return self._read_array(dataset, f"target.{target}")

    @cached_property
    def target_times(self) -> dict[str, dict[str, np.ndarray]]:
        """The times of the time-resolved targets, by dataset and target."""
        return {
            name: {
                target: times
                for target in dataset.targets
                if len(times := self._read_array(name, f"times.{target}"))
            }
            for name, dataset in self.search.datasets.items()
        }

    def is_time_course_only(self, dataset: str, target: str) -> bool:
        """Return whether a target is time-resolved patterns, which are never averaged over time."""
        if target not in self.target_times[dataset]:
            return False
        return isinstance(self.search.datasets[dataset].targets[target], PatternFile)

    def _read_static_target(self, dataset: str, target: str) -> np.ndarray:
        """Return a target's RDMs, or their mean over time if it also has a time course."""
        rdms = self.read_target(dataset, target)
        if target in self.target_times[dataset]:
            return compute_nan_mean(rdms, 1)[:, None]
        return rdms

    @cached_property
    def targets(self) -> dict[str, dict[str, np.ndarray]]:
        """The RDMs that every table but timecourse.csv scores, for datasets that have any."""
        targets_by_dataset = {}
        for name, dataset in self.search.datasets.items():
            targets = {
                key: self._read_static_target(name, key)
                for key in dataset.targets
                if not self.is_time_course_only(name, key)
            }
            for key, planted in dataset.simulated.items():
                cell_indices = np.array([self.find_cell(planted.cell)])
                true_rdm = self.get_rdms(name, cell_indices)[:].astype(float)
                rng = create_rng(self.seed, name, key)
                noise = rng.standard_normal((planted.subjects, *true_rdm.shape))
                targets[key] = true_rdm + planted.noise * true_rdm.std() * noise
            if targets:
                targets_by_dataset[name] = targets
        return targets_by_dataset

    def get_subject_names(self, dataset: str, target: str) -> list[str]:
        """Return names that are equal for the same subject in different datasets."""
        names = []
        if target in self.search.datasets[dataset].targets:
            names = self._read_array(dataset, f"subjects.{target}").tolist()
        return names or [f"unnamed {index}" for index in range(len(self.targets[dataset][target]))]

    @cached_property
    def selection_datasets(self) -> dict[str, list[str]]:
        """For each target, the datasets on which its models are selected."""
        datasets_by_target: dict[str, list[str]] = {}
        for name, dataset in self.search.datasets.items():
            if dataset.role == "select":
                for target in dataset.target_names:
                    if not self.is_time_course_only(name, target):
                        datasets_by_target.setdefault(target, []).append(name)
        return datasets_by_target
