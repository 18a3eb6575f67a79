"""Loading config files, and the directory that each relative path is resolved against."""

from pathlib import Path

import pytest

from cortexfit.config.loader import load_config, load_workflow_config
from cortexfit.errors import InputError
from helpers.configs import create_simulation_config, write_config

STUDY = {"classifiers": {"cifar": {"dataset": "cifar10"}}}
SESSION = {"session": "day", "images": "data", "responses": "data.npy"}


def create_input_directory(directory):
    """Create a directory with the same file names as every other one that this creates."""
    (directory / "data").mkdir(parents=True)
    (directory / "data.npy").touch()
    (directory / "lab.py").touch()
    (directory / "sessions.csv").write_text("session,images,responses\nday,data,data.npy\n")
    return directory


@pytest.fixture
def first(project):
    return create_input_directory(project.parent / "first")


@pytest.fixture
def second(project):
    return create_input_directory(project.parent / "second")


@pytest.fixture
def load_both(first, second):
    """A function that writes one config into each directory and loads the two."""

    def load_configs(first_config, second_config, overrides=None):
        files = [write_config(first, first_config), write_config(second, second_config)]
        return load_workflow_config({}, files, overrides or {})

    return load_configs


def test_equal_image_paths_resolve_against_their_files(load_both, first, second):
    config = load_both(STUDY | {"images": {"a": "data"}}, {"images": {"b": {"path": "data"}}})
    assert config.images["a"].path == first / "data"
    assert config.images["b"].path == second / "data"


@pytest.mark.parametrize("sessions", [[SESSION], "sessions.csv"])
def test_equal_session_paths_resolve_against_their_files(load_both, first, second, sessions):
    fit = {"sessions": sessions}
    config = load_both({"fits": {"a": fit}}, {"fits": {"b": fit}})
    for name, directory in {"a": first, "b": second}.items():
        (session,) = config.fits[name].sessions
        assert session.images == directory / "data"
        assert session.responses == directory / "data.npy"


def test_equal_checkpoints_resolve_against_their_files(load_both, first, second):
    backbone = {"network": "alexnet", "layer": "features", "checkpoint": "data.npy"}
    fit = {"dataset": "cowley_v4", "backbone": backbone}
    config = load_both({"fits": {"a": fit}}, {"fits": {"b": fit}})
    assert config.fits["a"].backbone.checkpoint == first / "data.npy"
    assert config.fits["b"].backbone.checkpoint == second / "data.npy"


def test_equal_plugin_names_resolve_against_their_files(load_both, first, second):
    simulation = {
        "images": "photos",
        "neurons": {"gabor": "relu"},
        "backbone": {"network": "lab:build", "layer": "first"},
        "readouts": ["lab:Bare", {"type": "lab:Typed"}],
        "strategies": [
            "lab:bare",
            {"name": "lab:named"},
            {"transform": {"name": "lab:nested", "factor": 2}},
            {"transform": "lab:varied", "name": "varied", "vary": {"factor": [1, 2]}},
            {"select": "lab:select", "pool": ["lab:pooled"]},
        ],
    }
    config = load_both(
        {"images": {"photos": "data"}, "simulations": {"a": simulation}},
        {"simulations": {"b": simulation}},
    )
    for name, directory in {"a": first, "b": second}.items():
        loaded = config.simulations[name]
        references = [loaded.backbone.builder, loaded.strategies[-1].select.code]
        references += [readout.code for readout in loaded.readouts]
        references += [strategy.transforms[0].code for strategy in loaded.strategies]
        assert {reference.file for reference in references} == {directory / "lab.py"}


def test_equal_output_directories_resolve_against_their_files(load_both, first, second):
    config = load_both(STUDY | {"results": "output"}, {"cache": "output"})
    assert config.results == first / "output"
    assert config.cache == second / "output"


def test_later_file_replaces_path_and_its_directory(load_both, second):
    config = load_both(STUDY | {"images": {"a": "data"}}, {"images": {"a": "data"}})
    assert config.images["a"].path == second / "data"


def test_override_resolves_against_working_directory(load_both, project, first):
    create_input_directory(project)
    config = load_both(
        STUDY | {"images": {"a": "data", "b": "data"}, "results": "output"},
        {"seed": 1},
        overrides={"images": {"b": "data"}, "results": "output"},
    )
    assert config.images["a"].path == first / "data"
    assert config.images["b"].path == project / "data"
    assert config.results == Path("output")


@pytest.mark.parametrize("key", ["results", "Results", "CACHE"])
def test_output_directory_key_resolves_in_any_letter_case(first, key):
    config = load_config(write_config(first, STUDY | {key: "output"}))
    assert getattr(config, key.lower()) == first / "output"


@pytest.mark.parametrize("settings", [{}, {"results": None, "cache": None}])
def test_default_output_directories_are_in_working_directory(first, settings):
    config = load_config(write_config(first, STUDY | settings))
    assert (config.results, config.cache) == (Path("results"), Path("cache"))


def test_braces_in_output_directory_are_rejected(project):
    with pytest.raises(InputError, match=r"cache: .*braces"):
        load_config(STUDY | {"Cache": "{run}"})


def test_module_config_resolves_against_files_of_its_subtree(first, second):
    files = [
        write_config(first, {"cortexfit": STUDY | {"images": {"a": "data"}}}),
        write_config(
            second, {"cortexfit": {"images": {"b": "data"}}, "other": {"images": {"a": "data"}}}
        ),
    ]
    config = load_workflow_config(STUDY | {"images": {"a": "data", "b": "data"}}, files, None)
    assert config.images["a"].path == first / "data"
    assert config.images["b"].path == second / "data"


def test_module_value_that_replaces_file_value_resolves_against_working_directory(project, first):
    create_input_directory(project)
    file = write_config(first, {"cortexfit": STUDY | {"images": {"a": "data", "b": "old"}}})
    config = load_workflow_config(STUDY | {"images": {"a": "data", "b": "data"}}, [file], None)
    assert config.images["a"].path == first / "data"
    assert config.images["b"].path == project / "data"


def test_module_value_copied_from_another_key_resolves_against_its_file(first):
    file = write_config(first, {"photo_directory": "data"})
    config = load_workflow_config(STUDY | {"images": {"a": "data"}}, [file], None)
    assert config.images["a"].path == first / "data"


def test_module_config_without_files_resolves_against_working_directory(project):
    create_input_directory(project)
    config = load_workflow_config(STUDY | {"images": {"a": "data"}}, [], None)
    assert config.images["a"].path == project / "data"


def test_workflow_config_is_parsed_as_yaml_1_2(project):
    (project / "photos").mkdir()
    file = write_config(project, create_simulation_config())
    file.write_text(file.read_text() + "seed: 012\n")
    parsed_by_snakemake = create_simulation_config() | {"seed": 10, "device": "cpu"}
    config = load_workflow_config(parsed_by_snakemake, [file], {"device": "cpu"})
    assert config.seed == load_config(file).seed == 12
    assert config.device == "cpu"


def test_date_is_accepted_as_name_and_as_path(first):
    (first / "2024-03-01").mkdir()
    (first / "config.yaml").write_text(
        "fits:\n  2024-03-02:\n    sessions:\n"
        "      - {session: 2024-03-01, images: 2024-03-01, responses: data.npy}"
    )
    (session,) = load_config(first / "config.yaml").fits["2024-03-02"].sessions
    assert (session.session, session.images) == ("2024-03-01", first / "2024-03-01")


def test_demo_is_default_without_study_or_file(project):
    config = load_workflow_config({"seed": 3}, [], {"seed": 3})
    assert config.simulations
    assert config.seed == 3


def test_local_config_takes_precedence_over_demo(project):
    write_config(project, STUDY)
    config = load_workflow_config({}, [], {})
    assert list(config.classifiers) == ["cifar"]
    assert not config.simulations


def test_study_key_in_another_letter_case_does_not_load_demo(project):
    config = load_workflow_config({"Classifiers": STUDY["classifiers"]}, [], None)
    assert not config.simulations


@pytest.mark.parametrize(
    ("text", "message"), [("seed: [", "Cannot read the config"), ("- 1", "is not a config")]
)
def test_malformed_file_is_reported(project, text, message):
    (project / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config("config.yaml")
