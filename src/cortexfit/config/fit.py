"""Fits of recorded neurons, and their recording sessions."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cortexfit.config import cowley_v4
from cortexfit.config.backbones import AUTO, BackboneChoice, list_auto_backbones, merge_backbones
from cortexfit.config.base import (
    Choice,
    ConfigModel,
    ExistingPath,
    UniqueList,
    check_unique_names,
    normalise_choice,
    parse_config,
    validate_choice,
    validate_path,
)
from cortexfit.config.exciting_images import ExcitingImages
from cortexfit.config.networks import FeatureConfig, ImageSize
from cortexfit.config.paths import tag_strings
from cortexfit.config.plan import Position, Rig
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.response_files import ResponseFileOptions
from cortexfit.config.stimuli import RESIZE_DESCRIPTION, ImagePreprocessing, Resize

# No fit trains on an image whose stem has this suffix. Plans add it to their test images.
HELD_OUT_SUFFIX = "_heldout"
# A fit drops the trials of a plan's blank, whose stem has a number, a digest and this suffix.
BLANK_SUFFIX = "_blank"
BLANK_NAME_PATTERN = re.compile(rf".+_\d{{5}}_[0-9a-f]{{8}}{BLANK_SUFFIX}\.png")
PATH_COLUMNS = ("images", "responses", "stimuli", "regions", "mask", "trials")


def is_held_out(name: str) -> bool:
    """Return whether the file name `name` marks a test image."""
    stem = name.rpartition(".")[0]
    return stem.lower().endswith(HELD_OUT_SUFFIX)


class Session(ResponseFileOptions):
    """One recording session. The short form is the name of a session of the fit's `dataset`."""

    session: str = Field(min_length=1, description="The session's name.")
    images: ExistingPath | None = Field(
        default=None, description="A directory or zip file of the images that were presented."
    )
    responses: ExistingPath | None = Field(
        default=None, description="The file that contains the recorded responses."
    )
    role: Choice[Literal["train", "validation", "test"]] | None = Field(
        default=None,
        description="How the session is used. A `test` session, the default, or a `validation` "
        "session is scored. A `train` session only adds training data.",
    )
    optional: bool = Field(
        default=False,
        description="Whether a session of `dataset` is left out if `dataset_folder` lacks it.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        return {"session": value} if isinstance(value, str | int) else value


class GaudyFigure5Config(ConfigModel):
    """The settings of Figure 5 of Cowley & Pillow (2020)."""

    runs: int = Field(
        default=10,
        ge=1,
        le=100,
        description="The number of times that the comparison is repeated with a new random seed.",
    )
    images_per_session: int = Field(
        default=400, ge=8, description="The number of training images taken from each session."
    )


class Fit(ConfigModel):
    """Readouts fitted to recorded responses and scored on held-out images."""

    sessions: UniqueList[Session] | None = Field(
        default=None,
        description="The recording sessions, as a list or as a CSV file with one row for each. "
        "With `dataset: cowley_v4`, twelve of its sessions are used by default.",
    )
    dataset: Choice[Literal["cowley_v4", "demo"]] | None = Field(
        default=None,
        description="Built-in data to use instead of your own. `cowley_v4` is a public V4 dataset, "
        "whose sessions you can name in `sessions`. `demo` is one simulated session.",
    )
    dataset_folder: ExistingPath | None = Field(
        default=None,
        description="A local copy of `dataset` or `prior`, to read instead of downloading.",
    )
    dataset_url: str | None = Field(
        default=None, description="The URL of a mirror from which to download `dataset` or `prior`."
    )
    image_size: ImageSize = Field(
        default=112, description="The width and height in pixels to which images are resized."
    )
    resize: Resize = Field(default="stretch", description=RESIZE_DESCRIPTION)
    backbone: BackboneChoice = Field(
        default=AUTO,
        description="The network and layers whose features the readouts take as input. With "
        "`auto`, several layers and input sizes are weighted by how well they predict the training "
        "images' responses.",
    )
    backbones: UniqueList[BackboneChoice] | None = Field(
        default=None,
        description="Candidate networks and layers to compare and combine, instead of `backbone`.",
    )
    prior: Literal["cowley_v4"] | Path | None = Field(
        default=None,
        description="Earlier recordings from which the factorised readout learns which features "
        "neurons tend to use. Give `cowley_v4`, or the directory of a saved factorised model.",
    )
    readouts: UniqueList[ReadoutConfig] = Field(
        default=["ridge", "factorised"],  # type: ignore[list-item]
        validate_default=True,
        description="The readouts to fit. A readout is a model that predicts responses from "
        "features.",
    )
    neurons: Choice[Literal["different", "same"]] = Field(
        default="different",
        description="Whether each session has `different` neurons, or the `same` ones, joined by "
        "name.",
    )
    split: Choice[Literal["auto", "folds", "halves", "test_set"]] = Field(
        default="auto",
        description="How images are held out for scoring. `folds` is cross-validation, `halves` "
        "scores the second half of each session's images, and `test_set` scores the images that "
        "are marked as held out. `auto` is `test_set` if every scored session has such images, and "
        "otherwise `folds`.",
    )
    folds: int = Field(default=5, ge=2, le=20, description="The number of cross-validation folds.")
    stimulus_degrees: PositiveFloat | None = Field(
        default=None,
        description="The width of a stimulus in degrees of visual angle. By default it is taken "
        "from the plan that wrote the stimuli, if there is one.",
    )
    stimulus_position: Position | None = Field(
        default=None,
        description="The centre of a stimulus, in degrees to the right of and above the fixation "
        "point. By default it is taken from the plan that wrote the stimuli, if there is one.",
    )
    atlas_neurons: PositiveInt = Field(
        default=200,
        description="The number of best-predicted neurons that are drawn in each readout's "
        "`atlas_READOUT.pdf`.",
    )
    trial_budget: PositiveInt | None = Field(
        default=None,
        description="The number of further trials that you could record. `advice.csv` forecasts "
        "the score after them. By default it is the number that the session already has.",
    )
    target_r2: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="The score that you want to reach. `advice.csv` estimates how many further "
        "trials it takes. By default it is 1.1 times the current score.",
    )
    exciting_images: ExcitingImages | None = Field(
        default=None,
        description="The settings for synthesising the image that is predicted to excite each "
        "chosen neuron most. Without this key, no such images are made.",
    )
    gaudy_fig5: GaudyFigure5Config | None = Field(
        default=None,
        description="The settings for Figure 5 of Cowley & Pillow (2020), which is drawn only if "
        "this key is given.",
    )
    true_gaudy: bool = Field(
        default=False,
        description="Whether to compare training on the recorded gaudy and normal images.",
    )

    @field_validator("sessions", mode="before")
    @classmethod
    def _read_sessions(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, str | Path):
            return read_session_table(Path(validate_path(value, info)))
        return value

    @field_validator("prior", mode="before")
    @classmethod
    def _resolve_prior(cls, value: Any, info: ValidationInfo) -> Any:
        if normalise_choice(value) == "cowley_v4":
            return "cowley_v4"
        if not isinstance(value, str | Path):
            raise ValueError("give `cowley_v4`, or the directory of a saved model.")
        return validate_path(value, info)

    @model_validator(mode="after")
    def _check_sessions(self) -> Self:
        if not self.sessions and not self.dataset:
            raise ValueError("give `sessions`, or `dataset: cowley_v4`.")
        if self.sessions and self.dataset == "demo":
            raise ValueError("`dataset: demo` has its own session. Remove it, or `sessions`.")
        for session in self.sessions or ():
            if self.dataset and not (session.images or session.responses):
                _check_dataset_session(session.session)
            elif not (session.images and session.responses):
                raise ValueError(f"session {session.session} needs both `images` and `responses`.")
            elif session.optional:
                raise ValueError(
                    f"session {session.session} has its own files, but `optional` applies only to "
                    "sessions of `dataset`. Remove it."
                )
        check_unique_names([session.session for session in self.resolved_sessions], "sessions")
        return self

    @model_validator(mode="after")
    def _check_exciting_images(self) -> Self:
        if self.exciting_images:
            self.exciting_images.check_background(Rig().background)
        return self

    @model_validator(mode="after")
    def _check_backbones(self, info: ValidationInfo) -> Self:
        # Only user input has a context. A dump includes the default `backbone`.
        if info.context and self.backbones and "backbone" in self.model_fields_set:
            raise ValueError("`backbone` and `backbones` are mutually exclusive. Keep one.")
        return self

    @model_validator(mode="after")
    def _check_readouts(self) -> Self:
        check_unique_names([readout.name for readout in self.readouts], "readouts")
        if any(readout.type == "glm" or readout.learning_rate for readout in self.readouts):
            raise ValueError("the glm readout and `learning_rate` are for simulations only.")
        if self.prior and all(readout.type != "factorised" for readout in self.readouts):
            raise ValueError("only the factorised readout uses `prior`. Add it to `readouts`.")
        return self

    @model_validator(mode="after")
    def _check_gaudy_comparisons(self) -> Self:
        sessions = self.resolved_sessions
        roles = {session.role for session in sessions}
        if self.gaudy_fig5 and not {"train", "test"} <= roles:
            raise ValueError("`gaudy_fig5` needs both train and test sessions. Set their `role`.")
        if self.gaudy_fig5 and any(session.conditions != "images" for session in sessions):
            raise ValueError("`gaudy_fig5` ranks single images. Remove `conditions: directories`.")
        if self.true_gaudy and not any(map(_has_gaudy_images, sessions)):
            raise ValueError("`true_gaudy` needs a session that lists its `gaudy` images.")
        return self

    @property
    def preprocessing(self) -> ImagePreprocessing:
        return ImagePreprocessing(image_size=self.image_size, resize=self.resize)

    @property
    def selects_layers(self) -> bool:
        """Whether each layer is a candidate that the training data weights."""
        return bool(self.backbones) or self.backbone == AUTO

    @property
    def resolved_backbones(self) -> list[FeatureConfig]:
        """One backbone for each forward pass, in the order of the stacked features' channels."""
        if not self.backbones and isinstance(self.backbone, FeatureConfig):
            return [self.backbone]
        backbones = []
        for entry in self.backbones or [self.backbone]:
            if isinstance(entry, FeatureConfig):
                backbones.append(entry)
            else:
                backbones += list_auto_backbones(self.image_size)
        return merge_backbones(backbones, self.image_size)

    @property
    def backbone_label(self) -> str:
        """The features, as the report and `cortexfit check` describe them."""
        backbones = self.resolved_backbones
        if not self.selects_layers:
            return backbones[0].label
        labels = [f"{backbone.label} at {backbone.image_size} pixels" for backbone in backbones]
        return f"layers weighted on the training images, from {', '.join(labels)}"

    @property
    def resolved_sessions(self) -> list[Session]:
        """The sessions that are read, each with a `role`. If all are `train`, all become `test`."""
        if self.dataset == "demo":
            return [Session(session="demo", role="test")]
        sessions = self.sessions or [
            Session(session=name, optional=True) for name in cowley_v4.DEFAULT_SESSIONS
        ]
        # If none is available, planning reports the first missing file.
        sessions = [session for session in sessions if not self._is_omitted(session)] or sessions
        roles = [session.role or _get_default_role(session) for session in sessions]
        if set(roles) == {"train"}:
            roles = ["test"] * len(roles)
        return [
            session.model_copy(update={"role": role})
            for session, role in zip(sessions, roles, strict=True)
        ]

    def _is_omitted(self, session: Session) -> bool:
        if not session.optional or self.dataset_folder is None:
            return False
        return not cowley_v4.has_local_session(self.dataset_folder, session.session)


def _check_dataset_session(name: str) -> None:
    if name in cowley_v4.SESSIONS_WITHOUT_IMAGES:
        raise ValueError(f"the release has no images for session {name}. Remove it.")
    validate_choice(name, cowley_v4.read_sessions(), "session")


def _get_default_role(session: Session) -> str:
    return "test" if session.images else cowley_v4.read_sessions()[session.session]["role"]


def _has_gaudy_images(session: Session) -> bool:
    is_from_dataset = not session.images
    return bool(session.gaudy) or (is_from_dataset and session.session in cowley_v4.GAUDY)


def read_session_table(file: Path) -> list[Session]:
    """Read a table that has one row for each session.

    Parameters
    ----------
    file : Path
        A delimited text or xlsx file. A column that is not a field of `Session`, such as notes,
        is ignored, unless its name resembles a field's. Relative paths in the table are resolved
        against the directory of `file`.

    Returns
    -------
    list of Session
    """
    # Imported here because it imports NumPy.
    from cortexfit.io.table_cells import MISSING
    from cortexfit.io.tables import TextTable

    table = TextTable(file)
    table.require_column("session")
    column_indices = {
        key: index for key in Session.model_fields if (index := table.find_column(key)) is not None
    }
    _reject_misspelt_columns(file, list(table.cells[0]), column_indices)

    sessions = []
    for line_number, cells in zip(table.lines[1:], table.cells[1:], strict=True):
        fields = {}
        for key, index in column_indices.items():
            cell = cells[index]
            # A marker of a missing value, such as "NA", is a valid session name.
            if not cell or (key != "session" and cell.lower() in MISSING):
                continue
            fields[key] = cell.replace("\\", "/") if key in PATH_COLUMNS else cell
        source = f"{file}, line {line_number}"
        sessions.append(parse_config(Session, tag_strings(fields, file.parent), source))
    return sessions


def _reject_misspelt_columns(file: Path, header: list[str], column_indices: dict[str, int]) -> None:
    """Raise ValueError if an unrecognised column's name resembles a field that has no column."""
    absent_keys = [key for key in Session.model_fields if key not in column_indices]
    for index, name in enumerate(header):
        if index in column_indices.values():
            continue
        matches = get_close_matches(name.lower(), absent_keys, n=1, cutoff=0.8)
        if matches:
            raise ValueError(f"{file} has a column {name!r}. Did you mean {matches[0]!r}?")
