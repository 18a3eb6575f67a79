"""Properties that every model of the schema must have."""

import json
import pkgutil
from importlib import import_module

import pytest

import cortexfit.config
from cortexfit import bundle
from cortexfit.config.base import ConfigModel
from cortexfit.config.code import FunctionConfig
from cortexfit.config.loader import load_config, read_yaml
from cortexfit.config.networks import NetworkConfig
from cortexfit.config.response_files import ResponseFileOptions
from cortexfit.config.root import Config
from cortexfit.config.search import Factors, RdmMethod, ValidationConfig
from cortexfit.config.simulation import ExperimentConfig

MODULES = [
    import_module(f"cortexfit.config.{module.name}")
    for module in pkgutil.iter_modules(cortexfit.config.__path__)
]
MODEL_CLASSES = [
    value
    for module in MODULES
    for value in vars(module).values()
    if isinstance(value, type)
    and issubclass(value, ConfigModel)
    and value.__module__ == module.__name__
    and value not in (ConfigModel, FunctionConfig)
]
SELECTED_BASES = (
    ExperimentConfig,
    Factors,
    NetworkConfig,
    RdmMethod,
    ResponseFileOptions,
    ValidationConfig,
)

CONFIG_WITH_EVERY_MODEL = """
results: output
images: {photos: data, crops: {demo_crops: 5}}
features:
  unpooled: {images: photos, network: "lab:build", layer: first, checkpoint: data.npy}
  gaudy: {images: crops, network: alexnet, layer: [a, b], grid: 3, transform: gaudy}
simulations:
  gabor: {images: photos, neurons: {gabor: relu}, noise: {kind: poisson}, panels: fig3b}
  surrogate:
    images: photos
    neurons: &backbone {network: alexnet, layer: a}
    backbone: *backbone
    readouts: [paper_relu, {type: "lab:Readout", options: {penalty: null}}]
    strategies:
      - "lab:flip"
      - {transform: contrast, vary: {factor: [2, 4]}}
      - {select: bait, pool: [normal, gaudy]}
      - {select: {name: synthesis, steps: 2}, generator: {width: 32}}
  fitted: {images: photos, neurons: {fit: lab}, backbone: *backbone}
  compact: {images: photos, neurons: {compact_v4: 201025}, backbone: *backbone}
  saved: {images: photos, neurons: {model: data}, backbone: *backbone}
searches:
  grid:
    datasets:
      main:
        images: photos
        targets:
          IT: {path: data.npy, window: [70, 90]}
          V4: {path: data.npy, kind: Patterns, axes: runs stimuli voxels, distance: crossnobis}
        simulated: {V1: {cell: first}}
        models: {category: data.npy}
    networks: [alexnet, {network: "lab:build", name: lab, layers: []}]
    pca: [false, 0.9, 10]
fits:
  lab:
    sessions:
      - {session: 1, images: data, responses: data.npy, axes: neurons images, window: 0 0.1}
  v4: {dataset: cowley_v4, gaudy_fig5: {runs: 2}, true_gaudy: true, exciting_images: {}}
plans:
  day1: {pool: photos, trials: 100, rig: {degrees: 4, pixels_per_degree: 28}}
classifiers:
  cifar: {dataset: cifar10}
"""


def iterate_values(value):
    """Yield `value` and everything nested in it, including mapping keys."""
    yield value
    if isinstance(value, ConfigModel):
        value = dict(value)
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        for item in value:
            yield from iterate_values(item)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data.npy").touch()
    (tmp_path / "lab.py").touch()
    (tmp_path / "config.yaml").write_text(CONFIG_WITH_EVERY_MODEL)
    return load_config(tmp_path / "config.yaml")


@pytest.fixture
def models(config):
    """Every model in the config, and the models that the workflow derives from them."""
    models = [value for value in iterate_values(config) if isinstance(value, ConfigModel)]
    models += [
        model.select_fields(base)
        for model in models
        for base in SELECTED_BASES
        if isinstance(model, base)
    ]
    for simulation in config.simulations.values():
        models += [simulation.preprocessing, *simulation.resolved_strategies]
    return models + config.fits["v4"].resolved_sessions


@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_every_field_has_description(model_class):
    for key, field in model_class.model_fields.items():
        assert field.description, key
        assert field.description.endswith("."), key


@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_json_dump_validates_to_equal_model(models, model_class):
    instances = [model for model in models if type(model) is model_class]
    assert instances, f"Add a {model_class.__name__} to CONFIG_WITH_EVERY_MODEL."
    for model in instances:
        assert model_class.model_validate(json.loads(model.model_dump_json())) == model
        assert model_class.model_validate_json(model.model_dump_json()) == model


def test_dump_validates_after_input_file_is_deleted(config, tmp_path):
    (tmp_path / "data.npy").unlink()
    assert Config.model_validate(config.model_dump(mode="json")) == config


def test_validated_strings_are_plain(config):
    assert {type(value) for value in iterate_values(config) if isinstance(value, str)} == {str}


@pytest.mark.parametrize("template", sorted(bundle.CONFIGS.glob("*.yaml")), ids=lambda p: p.stem)
def test_template_validates_and_round_trips(template):
    # Without a validation context, the template's data files need not exist.
    config = Config.model_validate(read_yaml(template))
    assert Config.model_validate(config.model_dump(mode="json")) == config
