"""The jobs of one fit."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cortexfit.config import cowley_v4
from cortexfit.config.exciting_images import ExcitingImages
from cortexfit.config.fit import Fit, Session, is_held_out
from cortexfit.config.plan import MIN_TEST_IMAGES
from cortexfit.config.readouts import ReadoutConfig, apply_fit_options
from cortexfit.config.response_files import ResponseFileOptions
from cortexfit.config.root import Config
from cortexfit.config.stimuli import ImageSet
from cortexfit.errors import InputError, suggest_names
from cortexfit.networks.file_names import DESCRIPTION_FILE, WEIGHTS_FILE
from cortexfit.storage.models import METADATA_FILE, NETWORKS_DIRECTORY, READOUT_FILE
from cortexfit.storage.plan_records import PlanRecords
from cortexfit.storage.plans import read_adjacent_manifests, read_plan_manifest
from cortexfit.workflow.jobs.geometry import StimulusGeometry, resolve_geometry
from cortexfit.workflow.jobs.inputs import (
    Settings,
    SharedInputs,
    create_unique_slug,
    list_figure_files,
)
from cortexfit.workflow.jobs.transfer import (
    create_prior_fit,
    get_fixed_layer_weights,
    get_learned_fractions,
)
from cortexfit.workflow.parameter_files import PARAMETER_DIRECTORY
from cortexfit.workflow.resources import StudySize

# The percentages of the training images at which the learning curve is measured.
LEARNING_CURVE_PERCENTS = (25, 50, 100)
# The columns of neurons.csv that are written as volumes, for a session of voxels.
VOLUME_COLUMNS = ("r2", "r2_corrected", "noise_ceiling", "p")
# The files of `dataset: demo`, which are written among the downloads.
DEMO_FILES = {"images": "demo_images.zip", "responses": "demo_responses.csv"}
MODEL_FILES = (METADATA_FILE, READOUT_FILE, DESCRIPTION_FILE, WEIGHTS_FILE)


class SessionInputs(NamedTuple):
    """A session's files. The responses are `response_file`, or else the one of `downloads`."""

    config: Session
    image_set: str
    response_file: Path | None
    downloads: list[str]


class FitJobs:
    """One fit.

    Attributes
    ----------
    sessions, readouts : dict
        The inputs of each session and the config of each readout, by wildcard value.
    backbones, networks : list
        The config of each forward pass, and the wildcard value of its network.
    scheme : str
        The split, with "auto" resolved.
    folds : list of int
        The folds that are predicted.
    prior_fits : list of str
        The name of the fit of the public sessions, if they are this one's prior.
    learned_fractions : dict
        By session name, the leading fraction of its images that a backbone learned from.
    """

    def __init__(self, name: str, config: Fit, root: Config, inputs: SharedInputs) -> None:
        self.name = name
        self.config = config
        self._root = root
        self._inputs = inputs
        self.backbones = self.config.resolved_backbones
        self.networks = [inputs.add_network(backbone) for backbone in self.backbones]
        self.sessions: dict[str, SessionInputs] = {}
        for session in self.config.resolved_sessions:
            slug = create_unique_slug(session.session, self.sessions)
            self.sessions[slug] = self._locate_files(session, slug)
        self.image_sets = [session.image_set for session in self.sessions.values()]
        self.readouts = {
            readout.name: apply_fit_options(readout) for readout in self.config.readouts
        }
        self.scheme = self._resolve_scheme()
        self.folds = list(range(self.config.folds)) if self.scheme == "folds" else [1]
        self.size = StudySize(sum(map(inputs.count_images, self.image_sets)))
        # A prior's own fit is not in the config. It is never scored, and has no other results.
        self._is_prior = name not in root.fits
        self.prior_fits = [f"{name}.prior"] if config.prior == "cowley_v4" else []
        self.learned_fractions = {} if self._is_prior else get_learned_fractions(config)

    def _locate_files(self, session: Session, slug: str) -> SessionInputs:
        paths = {"images": session.images, "responses": session.responses}
        downloads: dict[str, str] = {}
        if self.config.dataset == "demo":
            downloads = DEMO_FILES
        elif session.images is None:
            for role, files in cowley_v4.list_session_files(session.session).items():
                if self.config.dataset_folder:
                    paths[role] = cowley_v4.require_local_file(self.config.dataset_folder, files)
                else:
                    downloads[role] = self._add_download(files)
            session = self._apply_dataset_defaults(session)
        image_set = self._inputs.add_image_set(
            f"{self.name}.{slug}",
            ImageSet(path=paths["images"]) if paths["images"] else None,
            downloads.get("images"),
        )
        response_downloads = [downloads["responses"]] if downloads else []
        return SessionInputs(session, image_set, paths["responses"], response_downloads)

    def _apply_dataset_defaults(self, session: Session) -> Session:
        """Set the gaudy images, and the axes of a file that is known to hold single trials."""
        defaults = {"gaudy": session.gaudy or cowley_v4.GAUDY.get(session.session, [])}
        if self.config.dataset_folder:
            trial_file = cowley_v4.get_file(session.session, "trials")
            has_trials = bool(cowley_v4.find_local_file(self.config.dataset_folder, [trial_file]))
        else:
            has_trials = not self.config.dataset_url
        if has_trials and not session.axes:
            defaults["axes"] = cowley_v4.TRIAL_AXES
        return session.model_copy(update=defaults)

    def _add_download(self, files: list[cowley_v4.ReleaseFile]) -> str:
        """The release has the first of `files`. A mirror may have only a later one."""
        if not self.config.dataset_url:
            return self._inputs.add_download([(files[0].url, files[0].blob_id)])
        mirror = self.config.dataset_url.rstrip("/")
        return self._inputs.add_download(
            [(f"{mirror}/{file.path}", file.blob_id) for file in files]
        )

    def _resolve_scheme(self) -> str:
        """Return "test_set" for "auto" if every scored session has one, and otherwise "folds"."""
        if self.config.split != "auto":
            return self.config.split
        for session in self.sessions.values():
            if session.config.role != "train" and not session.config.held_out:
                image_names = self._inputs.list_image_names(session.image_set)
                if sum(map(is_held_out, image_names)) < MIN_TEST_IMAGES:
                    return "folds"
        return "test_set"

    @cached_property
    def geometries(self) -> dict[str, StimulusGeometry]:
        """The size and position of the stimuli, by session name."""
        files = PlanRecords(self._root.results, self._root.plan_records).list_manifests().values()
        # From format 2, file names identify stimuli that were copied without their manifest.
        all_plans = map(read_plan_manifest, files)
        written_plans = [plan for plan in all_plans if plan["format_version"] > 1]
        geometries = {}
        for session in self.sessions.values():
            images = session.config.images
            manifests = written_plans + (read_adjacent_manifests(images) if images else [])
            names = self._inputs.list_image_names(session.image_set)
            geometries[session.config.session] = resolve_geometry(self.config, names, manifests)
        return geometries

    @cached_property
    def _fixed_layer_weights(self) -> list[float | None] | None:
        """Cached, because computing the weights can read every session's response file."""
        return get_fixed_layer_weights(self.config)

    @property
    def field_readouts(self) -> list[str]:
        """The readout whose model gives the receptive fields, if there is one."""
        return [name for name, config in self.readouts.items() if config.type == "factorised"][:1]

    @property
    def main_readout(self) -> str:
        """The readout that guides plans and synthesis: `factorised`, or else the first."""
        return "factorised" if "factorised" in self.readouts else next(iter(self.readouts))

    def get_readout(self, name: str) -> ReadoutConfig:
        if name not in self.readouts:
            raise InputError(
                f"fits.{self.name} has no readout {name!r}. {suggest_names(name, self.readouts)}"
            )
        return self.readouts[name]

    def uses_prior(self, readout: str) -> bool:
        return bool(self.config.prior) and self.get_readout(readout).type == "factorised"

    def list_optional_results(self) -> list[str]:
        """Return the results that can be requested, though a complete run may not write them."""
        return [f"fits/{self.name}/{name}" for name in list_figure_files("backbones")]

    def list_results(self) -> list[str]:
        if self._is_prior:
            return []
        names = ["neurons.csv", "summary.csv", "predictions.csv", "predictions.npz"]
        names += ["differences.csv", "population.pdf", "population.png"]
        names += [*list_figure_files("learning"), "advice.csv"]
        if self.config.exciting_images:
            names += [*list_figure_files("exciting_images"), "exciting_images.zip"]
        if self.config.backbones:
            names += list_figure_files("backbones")
        for readout in self.readouts:
            names += _list_readout_results(readout) + self._list_volumes(readout)
        return [f"fits/{self.name}/{name}" for name in names]

    def _list_volumes(self, readout: str) -> list[str]:
        return [
            f"volumes/{readout}/{slug}/{column}.nii.gz"
            for slug, session in self.sessions.items()
            if session.config.mask and session.config.role != "train"
            for column in VOLUME_COLUMNS
        ]

    def list_removed_readout_files(self) -> list[str]:
        """Return the existing results of readouts that were removed from the config."""
        results = self._root.results
        parameter_files = (results / PARAMETER_DIRECTORY / "fit_model" / self.name).glob("*.json")
        fitted_readouts = {file.stem for file in parameter_files}
        # Earlier releases marked the results that they had written under .stamps.
        markers = (results / ".stamps/fits" / self.name / "models").glob("*")
        fitted_readouts.update(marker.name for marker in markers)
        return [
            name
            for readout in sorted(fitted_readouts - self.readouts.keys())
            for name in (
                f"models/{readout}/.snakemake_timestamp",
                *self._list_other_network_files(readout),
                *_list_readout_results(readout),
                *self._list_volumes(readout),
            )
            if (results / "fits" / self.name / name).exists()
        ]

    def _list_other_network_files(self, readout: str) -> list[str]:
        """Return the existing files of a model's networks after the first."""
        directory = self._root.results / "fits" / self.name
        files = directory.glob(f"models/{readout}/{NETWORKS_DIRECTORY}/*/*")
        names = (file.relative_to(directory) for file in files if file.name in MODEL_FILES)
        return sorted(name.as_posix() for name in names)

    def get_archive_settings(self) -> Settings:
        """The files' mtimes make the job run again if a readout is restored and then removed."""
        directory = self._root.results / "fits" / self.name
        files = self.list_removed_readout_files()
        return {
            "fit_directory": str(directory),
            "modification_times": {name: (directory / name).stat().st_mtime_ns for name in files},
        }

    def get_layer_check_settings(self) -> Settings:
        return {
            "features": {"backbone": self.backbones},
            "image_size": self.config.image_size,
            "measure_offsets": True,
        }

    def get_session_settings(self, session: str) -> Settings:
        inputs = self.sessions[session]
        return {
            "name": inputs.config.session,
            "response_file": inputs.response_file,
            "options": inputs.config.select_fields(ResponseFileOptions),
        }

    def get_split_settings(self) -> Settings:
        return {
            "fit": self.name,
            "roles": [session.config.role for session in self.sessions.values()],
            "neuron_identity": self.config.neurons,
            "scheme": self.scheme,
            "fold_count": self.config.folds,
            "seed": self._root.seed,
        }

    def get_extraction_settings(self) -> Settings:
        return {
            "preprocessing": self.config.preprocessing,
            "backbones": self.backbones,
            "layer_weights": self._fixed_layer_weights,
        }

    def get_layer_settings(self) -> Settings:
        return {"backbones": self.backbones, "image_size": self.config.image_size}

    def get_prior_settings(self) -> Settings:
        prior = self.config.prior
        saved_model = prior if isinstance(prior, Path) else None
        return self.get_layer_settings() | {"label": str(prior), "saved_model": saved_model}

    def get_fold_settings(self, readout: str, fold: str, percent: str) -> Settings:
        return {
            "readout": self.get_readout(readout),
            "fold": int(fold),
            "training_fraction": int(percent) / 100,
        }

    def get_advice_settings(self) -> Settings:
        return {"trial_budget": self.config.trial_budget, "target_r2": self.config.target_r2}

    def get_exciting_settings(self) -> Settings:
        return {"config": self.config.exciting_images or ExcitingImages()}

    def get_field_settings(self) -> Settings:
        return {"geometries": self.geometries, "resize": self.config.resize}

    def get_volume_settings(self, session: str, readout: str) -> Settings:
        config = self.sessions[session].config
        return {"session_name": config.session, "readout": readout, "mask": config.mask}

    def get_gaudiness_settings(self, run: str) -> Settings:
        assert self.config.gaudy_fig5
        return {"run_number": int(run), "session_size": self.config.gaudy_fig5.images_per_session}

    def list_store_estimates(self) -> list[Settings]:
        study = f"fits/{self.name}"
        return [
            {"key": f"{study} features", "study": study, "role": "backbone"},
            {"key": f"{study} pixels", "study": study, "image_size": self.config.image_size},
        ]

    def describe(self) -> str:
        role_counts = Counter(session.config.role for session in self.sessions.values())
        roles = ", ".join(f"{count} {role}" for role, count in role_counts.items())
        summary = (
            f"fit {self.name}: {roles} sessions of {self.config.neurons} neurons; "
            f"{self.config.backbone_label}; split: {self.scheme}"
        )
        geometry_lines = [
            f"stimuli of {name}: {description}"
            for name, geometry in self.geometries.items()
            if (description := geometry.describe())
        ]
        return "\n  ".join([summary, *geometry_lines])


def create_fit_jobs(root: Config, inputs: SharedInputs) -> dict[str, FitJobs]:
    """Return the jobs of each fit in the config, and of each fit that one needs as its prior."""
    fits = {name: FitJobs(name, config, root, inputs) for name, config in root.fits.items()}
    for name, config in root.fits.items():
        for prior_name in fits[name].prior_fits:
            if prior_name in fits:
                raise InputError(
                    f"fits.{name} needs the name {prior_name} for its prior. Rename that fit."
                )
            fits[prior_name] = FitJobs(prior_name, create_prior_fit(name, config), root, inputs)
    return fits


def _list_readout_results(readout: str) -> list[str]:
    return [
        *(f"models/{readout}/{name}" for name in MODEL_FILES),
        *list_figure_files(f"best_{readout}"),
        f"atlas_{readout}.pdf",
        f"preferred_{readout}.csv",
    ]
