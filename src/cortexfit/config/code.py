"""References to built-in and user-defined callables, and the options passed to them."""

import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from pydantic import Field, JsonValue, TypeAdapter, ValidationError

from cortexfit.config.base import ConfigModel, format_validation_error, validate_choice
from cortexfit.config.paths import convert_to_string, get_base_directory
from cortexfit.errors import InputError, suggest_names

# The content of each source file when this process last executed it.
_EXECUTED_SOURCES: dict[Path, bytes] = {}


class CodeReference(ConfigModel):
    """A parsed `module:callable`, where the module is installed or is a file beside the config."""

    module: str = Field(description="The name under which the module is imported.")
    attribute: str = Field(description="The name of the callable in the module.")
    file: Path | None = Field(
        default=None,
        description="The source file of a user's module, so that editing it invalidates results.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        module, _, attribute = value.rpartition(":")
        module = module.removesuffix(".py")
        if module.startswith("cortexfit."):
            return {"module": module, "attribute": attribute}
        relative_path = module if "/" in module else module.replace(".", "/")
        file = (get_base_directory(value) / f"{relative_path}.py").resolve()
        if file.is_file():
            return {"module": file.stem, "attribute": attribute, "file": file}
        try:
            module_spec = importlib.util.find_spec(module)
        except (ImportError, ValueError):
            module_spec = None
        if module_spec is None:
            raise ValueError(f"{module!r} is neither installed nor at {file}. Check {value!r}.")
        return {"module": module, "attribute": attribute, "file": module_spec.origin}

    def load(self) -> Callable[..., Any]:
        """Import the module and return the callable, as its source file defines it now."""
        if self.file:
            module = _import_user_module(self.module, self.file)
        else:
            module = import_module(self.module)
        if not hasattr(module, self.attribute):
            suggestion = suggest_names(self.attribute, dir(module))
            raise InputError(f"{module.__file__} has no {self.attribute!r}. {suggestion}")
        return getattr(module, self.attribute)


def _import_user_module(name: str, file: Path) -> ModuleType:
    """Import the module `name` from `file`, executing the file again if it has been edited."""
    if "." not in name and str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    was_imported = name in sys.modules
    module = import_module(name)
    if Path(module.__file__ or "").resolve() != file.resolve():
        raise InputError(f"{file} is shadowed by the module {module.__file__}. Rename your file.")
    if file.suffix != ".py":
        return module

    source = file.read_bytes()
    if file in _EXECUTED_SOURCES:
        is_stale = source != _EXECUTED_SOURCES[file]
    else:
        # A notebook may have imported a single-file module before the file was edited.
        is_stale = was_imported and file.stem == name
    if is_stale:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    _EXECUTED_SOURCES[file] = source
    return module


def get_code_reference(name: str, registry: Mapping[str, str], kind: str) -> str:
    """Return the `module:callable` of a name in `registry`, or `name` if it is one already."""
    if ":" in name:
        return name
    return registry[validate_choice(name, registry, kind)]


class FunctionConfig(ConfigModel):
    """A function and its options, written as `NAME` or `{name: NAME, OPTION: VALUE, ...}`.

    NAME is a key of the subclass's `registry`, or a user's `module:callable`. The subclass's
    `kind`, such as "transform", appears in error messages.
    """

    registry: ClassVar[Mapping[str, str]]
    kind: ClassVar[str]

    code: CodeReference = Field(description="The function, derived from `name`.")
    options: dict[str, JsonValue] = Field(
        default_factory=dict,
        description="The function's keyword arguments, which are all keys other than `name`.",
    )

    @classmethod
    def normalise_keys(cls, mapping: dict[Any, Any]) -> dict[str, Any]:
        """Keep a user's keys as they are, because they are the function's keyword arguments."""
        return super().normalise_keys(mapping) if "code" in mapping else mapping

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"name": value}
        if not isinstance(value, dict) or "code" in value:
            return value
        options = dict(value)
        name = convert_to_string(options.pop("name", ""))
        return {"code": get_code_reference(name, cls.registry, cls.kind), "options": options}

    @property
    def name(self) -> str:
        """The registry name of a built-in function, or the name of a user's function."""
        names_by_reference = {reference: name for name, reference in self.registry.items()}
        reference = f"{self.code.module}:{self.code.attribute}"
        return names_by_reference.get(reference, self.code.attribute)

    @property
    def label(self) -> str:
        """The name followed by the options, such as "contrast factor=2"."""
        options = [f"{key}={value}" for key, value in self.options.items()]
        return " ".join([self.name, *options])

    def bind_options(self) -> Callable[..., Any]:
        """Return the function with the options bound, each validated against its annotation."""
        function = self.code.load()
        parameters = inspect.signature(function, eval_str=True).parameters
        options = {}
        for key, value in self.options.items():
            adapter = TypeAdapter(self._get_option_type(key, parameters))
            try:
                options[key] = adapter.validate_python(value)
            except ValidationError as error:
                cause = format_validation_error(error.errors()[0])
                raise InputError(f"{self.label}: {cause}") from None
        return partial(function, **options)

    def _get_option_type(self, key: str, parameters: Mapping[str, inspect.Parameter]) -> Any:
        """Return the annotation of the parameter `key`, or raise if the function rejects it."""
        if key in parameters:
            annotation = parameters[key].annotation
            return Any if annotation is inspect.Parameter.empty else annotation
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            return Any
        option_names = [
            name
            for name, parameter in parameters.items()
            if parameter.default is not parameter.empty
        ]
        suggestion = suggest_names(key, option_names)
        raise InputError(f"{self.label}: there is no option {key!r}. {suggestion}")
