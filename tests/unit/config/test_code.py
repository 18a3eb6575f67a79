"""Loading user-defined callables and binding their options."""

import sys
from importlib import import_module

import pytest

from cortexfit.config.base import parse_config
from cortexfit.config.code import CodeReference
from cortexfit.config.stimuli import Transform
from cortexfit.errors import InputError


@pytest.fixture
def plugin_file(project, monkeypatch):
    """The path of the module `lab_plugin`, which is unloaded after the test."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield project / "lab_plugin.py"
    sys.modules.pop("lab_plugin", None)


def test_edited_file_is_executed_again(plugin_file):
    plugin_file.write_text("def get_value(): return 1")
    reference = parse_config(CodeReference, "lab_plugin:get_value")
    assert reference.load()() == 1
    plugin_file.write_text("def get_value(): return 2")
    assert reference.load()() == 2


def test_file_edited_after_direct_import_is_executed_again(plugin_file):
    plugin_file.write_text("def get_value(): return 1")
    sys.path.append(str(plugin_file.parent))
    import_module("lab_plugin")
    plugin_file.write_text("def get_value(): return 2")
    assert parse_config(CodeReference, "lab_plugin:get_value").load()() == 2


def test_unchanged_file_is_executed_once(plugin_file):
    plugin_file.write_text("def get_value(): return 1")
    reference = parse_config(CodeReference, "lab_plugin:get_value")
    assert reference.load() is reference.load()


def test_file_shadowed_by_installed_module_is_rejected(plugin_file):
    plugin_file.with_name("json.py").touch()
    with pytest.raises(InputError, match="is shadowed by"):
        parse_config(CodeReference, "json:loads").load()


def test_missing_module_is_rejected(project):
    with pytest.raises(InputError, match="'lab_plugin' is neither installed nor at"):
        parse_config(CodeReference, "lab_plugin:get_value")


def test_missing_attribute_suggests_similar_name(plugin_file):
    plugin_file.write_text("def get_value(): return 1")
    with pytest.raises(InputError, match="Did you mean 'get_value'"):
        parse_config(CodeReference, "lab_plugin:get_valeu").load()


def test_builtin_function_has_its_registry_name():
    transform = parse_config(Transform, {"name": "Contrast", "factor": 2})
    assert transform.name == "contrast"
    assert transform.label == "contrast factor=2"


def test_options_are_converted_to_annotated_types(plugin_file):
    plugin_file.write_text("def scale(image, factor: float = 1, **options): pass")
    transform = parse_config(Transform, {"name": "lab_plugin:scale", "factor": "1e-3", "mode": "2"})
    assert transform.bind_options().keywords == {"factor": 0.001, "mode": "2"}


@pytest.mark.parametrize(
    ("options", "message"),
    [({"facter": 2}, "no option 'facter'. Did you mean 'factor'"), ({"factor": "x"}, "not 'x'")],
)
def test_invalid_option_is_rejected(plugin_file, options, message):
    plugin_file.write_text("def scale(image, factor: float = 1): pass")
    with pytest.raises(InputError, match=message):
        parse_config(Transform, {"name": "lab_plugin:scale", **options}).bind_options()
