"""The base class of the schema, its shared field types, and validation of user input."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from cortexfit.config.paths import resolve_path
from cortexfit.errors import InputError, suggest_names

T = TypeVar("T")
ModelT = TypeVar("ModelT", bound="ConfigModel")

MAX_LISTED_CHOICES = 30


class ConfigModel(BaseModel):
    """An immutable model with case-insensitive keys, in which an unknown key is an error.

    A value of None selects the field's default. Every model can be validated again from its own
    JSON dump, without a validation context.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @classmethod
    def normalise_keys(cls, mapping: dict[Any, Any]) -> dict[str, Any]:
        """Convert the keys to lower case, reject unknown ones, and drop those that are None."""
        fields = convert_keys_to_lower_case(mapping)
        if len(fields) < len(mapping):
            raise ValueError("a key is given twice, in different letter case. Keep one.")
        for key in fields:
            if key not in cls.model_fields:
                suggestion = suggest_names(key, cls.model_fields, MAX_LISTED_CHOICES)
                raise ValueError(f"unknown key {key!r}. {suggestion}")
        return {key: item for key, item in fields.items() if item is not None}

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        """Convert a short form, such as a bare name, to the equivalent mapping.

        A mapping has already passed through `normalise_keys`.
        """
        return value

    def select_fields(self, base: type[ModelT]) -> ModelT:
        """Return an instance of the base class `base`, with this model's values for its fields.

        A job that takes the result is not invalidated by a change to any other field.
        """
        return base.model_construct(**{field: getattr(self, field) for field in base.model_fields})

    @model_validator(mode="before")
    @classmethod
    def _normalise_input(cls, value: Any) -> Any:
        if isinstance(value, dict):
            value = cls.normalise_keys(value)
        return cls.expand_short_form(value)


def convert_keys_to_lower_case(mapping: Mapping[Any, T]) -> dict[str, T]:
    return {str(key).lower(): item for key, item in mapping.items()}


def normalise_choice(value: Any) -> Any:
    """Strip a string and convert it to lower case. Other types are returned unchanged."""
    return value.strip().lower() if isinstance(value, str) else value


def validate_choice(value: str, choices: Collection[str], kind: str) -> str:
    """Return the normalised `value`, or raise ValueError("unknown KIND") if not in `choices`."""
    choice = normalise_choice(value)
    if choice not in choices:
        suggestion = suggest_names(value, choices, MAX_LISTED_CHOICES)
        raise ValueError(f"unknown {kind} {value!r}. {suggestion}")
    return choice


def validate_path(value: Any, info: ValidationInfo) -> Any:
    """Resolve a path in user input and check that it exists.

    Without a validation context the value comes from a dump, and was checked before it was dumped.
    """
    if not info.context or not isinstance(value, str | Path):
        return value
    path = resolve_path(value)
    if not path.exists():
        raise ValueError(f"{path} does not exist. Paths are relative to the config file.")
    return path


def wrap_in_list(value: Any) -> Any:
    """Return a list or a tuple unchanged, and any other value as a list of one item."""
    return value if isinstance(value, list | tuple) else [value]


def reject_duplicates(values: list[T]) -> list[T]:
    """Return `values`, or raise ValueError for the first item that equals an earlier one."""
    for index, value in enumerate(values):
        if value in values[:index]:
            raise ValueError(f"{getattr(value, 'name', value)} is listed twice. Keep one.")
    return values


def create_sweep_validator(
    expand_sweep: Callable[[dict[str, Any]], list[dict[str, Any]]],
) -> BeforeValidator:
    """Create a list validator that replaces each entry that has `vary` by `expand_sweep(entry)`."""

    def expand_sweeps(value: Any) -> list[Any]:
        entries: list[Any] = []
        for entry in wrap_in_list(value):
            fields = convert_keys_to_lower_case(entry) if isinstance(entry, dict) else {}
            entries += expand_sweep(fields) if "vary" in fields else [entry]
        return entries

    return BeforeValidator(expand_sweeps)


def check_unique_names(names: Iterable[str], kind: str) -> None:
    """Raise ValueError if a name occurs twice. `kind` is a plural noun for the message."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"two {kind} have the name {name!r}. Give each a different name.")


ExistingPath = Annotated[Path, BeforeValidator(validate_path)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$", max_length=100)]
Choice = Annotated[T, BeforeValidator(normalise_choice)]
UniqueList = Annotated[
    list[T], BeforeValidator(wrap_in_list), Field(min_length=1), AfterValidator(reject_duplicates)
]


def parse_config(model: type[ModelT], raw: Any, source: str = "") -> ModelT:
    """Validate user input, resolving its paths and checking that they exist.

    Parameters
    ----------
    model : type
        The `ConfigModel` subclass to validate against.
    raw : Any
        A mapping, or a short form that `model` accepts. A relative path is resolved against the
        working directory, unless `paths.tag_strings` has tagged it with another.
    source : str
        Where `raw` was read from. It is the prefix of each error message.

    Returns
    -------
    ConfigModel
        An instance of `model`.

    Raises
    ------
    InputError
        With one line for each invalid key.
    """
    try:
        return model.model_validate(_convert_dates_to_strings(raw), context={"user_input": True})
    except ValidationError as error:
        prefix = f"{source}: " if source else ""
        lines = [prefix + format_validation_error(details) for details in error.errors()]
        raise InputError("\n".join(lines)) from None


def _convert_dates_to_strings(value: Any) -> Any:
    """YAML parses 2024-03-01 as a date, but no field is a date: it is a name or a path."""
    if isinstance(value, dict):
        return {
            _convert_dates_to_strings(key): _convert_dates_to_strings(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_convert_dates_to_strings(item) for item in value]
    return str(value) if isinstance(value, date) else value


def format_validation_error(details: Mapping[str, Any]) -> str:
    """Format one item of `ValidationError.errors()` as "key.path: cause"."""
    # Pydantic adds union tags such as "(gabor)", and the marker "[key]", to the location.
    keys = [str(part) for part in details["loc"] if not str(part).startswith(("(", "["))]
    if details["type"] == "value_error":
        cause = str(details["ctx"]["error"])
    elif details["type"] == "missing":
        cause = "this key is required. Add it."
    elif details["type"] == "string_pattern_mismatch":
        cause = f"{details['input']!r} cannot be a name. Use letters, digits, '_', '.' and '-'."
    else:
        cause = f"{details['msg']}, not {details['input']!r:.60}."
    location = ".".join(keys)
    return f"{location}: {cause}" if location else cause
