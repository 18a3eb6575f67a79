"""Which of the papers' figures a config draws, and from which studies."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cortexfit.config.neurons import FittedNeurons, SurrogateNeurons
from cortexfit.config.panels import CONDITIONS, LEAGUE, PANELS, PROBES
from cortexfit.config.root import Config
from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.workflow.jobs.fits import FitJobs
from cortexfit.workflow.jobs.inputs import (
    Settings,
    SharedInputs,
    build_name_pattern,
    list_figure_files,
)
from cortexfit.workflow.jobs.simulations import SimulationJobs
from cortexfit.workflow.resources import StudySize

# The letters of each figure's panels.
MAIN_FIGURES = {"gaudy_fig1": "abcd", "gaudy_fig2": "bcde", "gaudy_supp6": ""}
FIGURE_5_PANELS = "bcd"
# The panels that consist of example images.
IMAGE_PANELS = ("gaudy_fig1a", "gaudy_fig2b", "gaudy_fig4a", "gaudy_fig5c")
SEARCH_FIGURES = ("search_fig1", "search_fig2", "search_table1")
# The (file stem, stage) of each panel that is a figure of its own, and tests no claim.
STANDALONE_PANELS = {
    LEAGUE: ("league", "draw_league"),
    CONDITIONS: ("gaudy_conditions", "draw_conditions"),
}
CIFAR_IMAGE_COUNT = 60_000


@dataclass(frozen=True)
class FigureJob:
    """One figure, or one panel of it.

    Attributes
    ----------
    wildcards
        For each named input of the rule, the wildcard values of its files, as aligned lists.
    """

    stage_name: str
    settings: Settings
    wildcards: dict[str, dict[str, list]] = field(default_factory=dict)
    is_panel: bool = False


class ClassifierJobs:
    """One classifier study. It reads either an image set or a CIFAR dataset."""

    def __init__(self, name: str, root: Config, inputs: SharedInputs) -> None:
        self.name = name
        self.config = config = root.classifiers[name]
        self._seed = root.seed
        self._inputs = inputs
        self.image_set = inputs.register_image_set(config.images) if config.images else ""
        self.image_sets = [self.image_set] if config.images else []
        self.split_studies = [name] if config.images else []
        self.cifar_datasets = [config.dataset] if config.dataset else []
        self.image_label = config.dataset or inputs.describe_images(self.image_set)
        self.size = StudySize(
            inputs.count_images(self.image_set) if config.images else CIFAR_IMAGE_COUNT
        )

    def get_split_settings(self) -> Settings:
        return {
            "seed": self._seed,
            "test_count": self.config.test_images,
            "validation_count": 0,
            "source_label": self._inputs.describe_source(self.image_set),
        }

    def get_run_settings(self, run: str) -> Settings:
        return {
            "preprocessing": ImagePreprocessing(image_size=self.config.image_size),
            "epochs": self.config.epochs,
            "gaudy_fractions": self.config.shares,
            "seed": self._seed,
            "run_number": int(run),
        }


class PaperFigures:
    """The job of each file stem under results/figures, in `jobs`."""

    def __init__(
        self,
        root: Config,
        simulations: Mapping[str, SimulationJobs],
        fits: Mapping[str, FitJobs],
        classifiers: Mapping[str, ClassifierJobs],
    ) -> None:
        self.jobs: dict[str, FigureJob] = {}
        self._simulations = simulations
        self._omitted_panels = () if root.example_images else IMAGE_PANELS
        self._add_main_figures()
        self._add_panel_figures()
        for figure in SEARCH_FIGURES if root.searches else ():
            self.jobs[figure] = FigureJob("draw_search_paper", {"figure": figure})
        self._add_classifier_figure(classifiers)
        self._add_figure_5(fits)
        self._add_true_gaudy_figure(fits)

    def build_pattern(self, stage_name: str) -> str:
        """Return the constraint of the `figure` wildcard in the rule of a stage."""
        return build_name_pattern(
            stem for stem, job in self.jobs.items() if job.stage_name == stage_name
        )

    def list_results(self) -> list[str]:
        return [name for stem in self.jobs for name in list_figure_files(f"figures/{stem}")]

    def list_withheld_results(self) -> list[str]:
        """Return the files of example images that `example_images: false` forbids.

        A whole figure that has no job is among them, since an earlier run drew its image panel.
        """
        figures = [panel[:-1] for panel in self._omitted_panels]
        stems = [stem for stem in (*self._omitted_panels, *figures) if stem not in self.jobs]
        return [name for stem in stems for name in list_figure_files(f"figures/{stem}")]

    def list_claim_tables(self) -> list[str]:
        """Return the stems of the figures whose tables bear on the gaudy paper's claims."""
        other_stems = {*SEARCH_FIGURES, *(stem for stem, _ in STANDALONE_PANELS.values())}
        return [stem for stem in self.jobs if stem not in other_stems]

    def _list_letters(self, figure: str, letters: str) -> list[str]:
        """Return "" for the whole figure, and then those of its `letters` that are drawn."""
        return ["", *(letter for letter in letters if figure + letter not in self._omitted_panels)]

    def _add_main_figures(self) -> None:
        for figure, all_letters in MAIN_FIGURES.items():
            letters = self._list_letters(figure, all_letters)
            names = [
                name
                for name, jobs in self._simulations.items()
                if _find_main_figure(jobs) == figure
            ]
            wildcards = {"curves": {"simulation": names}, "examples": {"simulation": names[:1]}}
            for letter in letters if names else ():
                settings = {"figure": figure, "letters": letters, "panel": letter}
                job = FigureJob("draw_gaudy_figure", settings, wildcards, is_panel=bool(letter))
                self.jobs[figure + letter] = job

    def _add_panel_figures(self) -> None:
        figures: dict[str, dict[str, list[str]]] = {}
        for panel in PANELS:
            names = [
                name for name, jobs in self._simulations.items() if panel in jobs.config.panels
            ]
            if names and panel in STANDALONE_PANELS:
                stem, stage_name = STANDALONE_PANELS[panel]
                self.jobs[stem] = FigureJob(stage_name, {}, {"curves": {"simulation": names}})
            elif names and f"gaudy_{panel}" not in self._omitted_panels:
                figures.setdefault(f"gaudy_{panel[:-1]}", {})[panel] = names
        for figure, panel_simulations in figures.items():
            self.jobs[figure] = self._create_panel_job(panel_simulations, "")
            for panel, names in panel_simulations.items():
                self.jobs[f"gaudy_{panel}"] = self._create_panel_job({panel: names}, panel[-1])

    def _create_panel_job(self, panel_simulations: dict[str, list[str]], letter: str) -> FigureJob:
        pairs = [(panel, name) for panel, names in panel_simulations.items() for name in names]
        names = list(dict.fromkeys(name for _, name in pairs))
        probed_names = list(dict.fromkeys(name for panel, name in pairs if panel in PROBES))
        settings = {
            "simulations": names,
            "probed_simulations": probed_names,
            "panel_simulations": panel_simulations,
            "shows_examples": not self._omitted_panels,
            "panel": letter,
        }
        first_readouts = [self._simulations[name].first_readout for name in names]
        wildcards: dict[str, dict[str, list]] = {
            "curves": {"simulation": names},
            "examples": {"simulation": names, "readout": first_readouts, "run": [1] * len(names)},
            "probes": {"simulation": probed_names},
        }
        return FigureJob("draw_panels", settings, wildcards, is_panel=bool(letter))

    def _add_classifier_figure(self, classifiers: Mapping[str, ClassifierJobs]) -> None:
        runs = [
            (jobs, run) for jobs in classifiers.values() for run in range(1, jobs.config.runs + 1)
        ]
        if runs:
            names = [jobs.name for jobs, _ in runs]
            settings = {
                "classifiers": names,
                "image_labels": [jobs.image_label for jobs, _ in runs],
            }
            accuracies: dict[str, list] = {"classifier": names, "run": [run for _, run in runs]}
            self.jobs["gaudy_supp7"] = FigureJob(
                "draw_classifiers", settings, {"accuracies": accuracies}
            )

    def _add_figure_5(self, fits: Mapping[str, FitJobs]) -> None:
        names = []
        runs: list[int] = []
        for name, jobs in fits.items():
            if jobs.config.gaudy_fig5:
                names += [name] * jobs.config.gaudy_fig5.runs
                runs += range(1, jobs.config.gaudy_fig5.runs + 1)
        wildcards: dict[str, dict[str, list]] = {
            "scores": {"fit": names, "run": runs},
            "examples": {"fit": names[:1], "run": runs[:1]},
        }
        letters = self._list_letters("gaudy_fig5", FIGURE_5_PANELS)
        for letter in letters if names else ():
            settings = {"fits": names, "letters": letters, "panel": letter}
            job = FigureJob("draw_figure_5", settings, wildcards, is_panel=bool(letter))
            self.jobs[f"gaudy_fig5{letter}"] = job

    def _add_true_gaudy_figure(self, fits: Mapping[str, FitJobs]) -> None:
        names = []
        readouts: list[str] = []
        for name, jobs in fits.items():
            if jobs.config.true_gaudy:
                names += [name] * len(jobs.readouts)
                readouts += jobs.readouts
        if names:
            wildcards = {"scores": {"fit": names, "readout": readouts}}
            self.jobs["true_gaudy"] = FigureJob("draw_true_gaudy", {"fits": names}, wildcards)


def _find_main_figure(simulation: SimulationJobs) -> str | None:
    """Return the figure of a simulation with normal and gaudy strategies and no `panels`."""
    config = simulation.config
    if config.panels or not {"normal", "gaudy"} <= simulation.strategies.keys():
        return None
    if isinstance(config.neurons, SurrogateNeurons):
        return "gaudy_fig2"
    if isinstance(config.neurons, FittedNeurons):
        return "gaudy_supp6"
    has_glm = any(readout.type == "glm" for readout in simulation.readouts.values())
    return "gaudy_fig1" if has_glm else None
