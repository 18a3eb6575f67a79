"""The readouts as scikit-learn estimators, from (image, y, x, channel) features to responses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from cortexfit.config.readouts import ReadoutConfig, apply_fit_options
from cortexfit.device import DeviceConfig
from cortexfit.errors import InputError
from cortexfit.readouts.base import BATCH_SIZE, set_torch_seed
from cortexfit.readouts.building import build_readout
from cortexfit.readouts.factorised import Factorised
from cortexfit.readouts.layer_selection import compute_channel_variances, select_layers
from cortexfit.readouts.receptive_fields import ReceptiveFields
from cortexfit.readouts.trials import Trials
from cortexfit.storage.array_store import ArrayLike, LazyArray, iterate_batches


class BaseRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """What the estimators share. `RidgeRegressor` documents the parameters and attributes."""

    def __init__(
        self,
        *,
        layer_channels: Sequence[int] | None = None,
        layer_weights: Sequence[float] | None = None,
        random_state: int | None = 0,
        device: str = "cpu",
        precision: str = "float32",
    ) -> None:
        self.layer_channels = layer_channels
        self.layer_weights = layer_weights
        self.random_state = random_state
        self.device = device
        self.precision = precision

    def _get_readout_config(self) -> ReadoutConfig:
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        repeats: Any = None,
        groups: Any = None,
        prior_weights: Any = None,
        target_mask: np.ndarray | None = None,
    ) -> Self:
        """Fit the readout.

        Parameters
        ----------
        X : array of shape (n_images, height, width, n_channels), or (n_images, n_channels)
        y : array of shape (n_images, n_neurons), or (n_images,)
            Mean responses, NaN where a neuron was not recorded.
        repeats : array of the shape of `y`, optional
            The number of trials in each mean.
        groups : array of shape (n_images,), optional
            Labels that near-duplicate images have in common.
        prior_weights : array of shape (n_prior_neurons, n_channels), optional
            Other neurons' `FactorisedRegressor.channel_weights_`. Only that estimator uses them.
        target_mask : bool array of shape (n_neurons,), optional
            The neurons that need predictions. The others only help to fit these.

        Returns
        -------
        self
        """
        features = _validate_features(X)
        responses = _validate_responses(y, len(features))
        trials = Trials(
            features,
            responses,
            repeats=_validate_shape("repeats", repeats, np.shape(y), responses.shape),
            groups=_validate_shape("groups", groups, (len(features),)),
            target_mask=_validate_shape("target_mask", target_mask, responses.shape[1:]),
            prior_weights=_validate_shape(
                "prior_weights", prior_weights, (*np.shape(prior_weights)[:1], features.shape[3])
            ),
        )
        self.fit_trials(trials)
        self._response_shape = np.shape(y)[1:]
        return self

    def fit_trials(self, trials: Trials) -> Self:
        """Fit the readout to training data that is already validated, as the workflow's is."""
        features = trials.features
        self.layer_weights_ = None
        if self.layer_channels is not None:
            self.layer_weights_ = self._resolve_layer_weights(trials, self.layer_channels)
            variances = compute_channel_variances(self.layer_weights_, self.layer_channels)
            trials = replace(trials, channel_variances=variances)

        seed = self.random_state
        if seed is None:
            seed = int(np.random.default_rng().integers(2**31))
        device_config = DeviceConfig.choose(self.device, self.precision)
        config = self._get_readout_config()
        readout = build_readout(config, features.shape[1:], trials.responses.shape[1], seed)
        with set_torch_seed(seed):
            readout.to(device_config.device).fit(trials, device_config)
        self.readout_ = readout
        self.feature_shape_ = features.shape[1:]
        self.n_features_in_ = int(np.prod(self.feature_shape_))
        self._response_shape = trials.responses.shape[1:]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict float32 responses of shape (n_images, n_neurons), or (n_images,) as `y` had."""
        check_is_fitted(self, "readout_")
        features = _validate_features(X)
        if features.shape[1:] != self.feature_shape_:
            raise InputError(
                f"X has {features.shape[1:]} features for each image, but the model was fitted on "
                f"{self.feature_shape_}. Extract both with the same settings."
            )
        device_config = DeviceConfig.choose(self.device, self.precision)
        return self.readout_.predict(features, device_config).reshape(-1, *self._response_shape)

    def _resolve_layer_weights(self, trials: Trials, layer_channels: Sequence[int]) -> np.ndarray:
        channel_count = trials.features.shape[3]
        if sum(layer_channels) != channel_count or min(layer_channels) < 1:
            raise InputError(
                f"`layer_channels` is {list(layer_channels)}, but X has {channel_count} channels. "
                "Give the channel count of each layer."
            )
        if self.layer_weights is None:
            return select_layers(trials, layer_channels)
        weights = np.asarray(self.layer_weights, float)
        total = np.nansum(weights)
        is_valid_total = total < 1 if np.isnan(weights).any() else 0 < total < np.inf
        if weights.shape != (len(layer_channels),) or (weights < 0).any() or not is_valid_total:
            raise InputError(
                f"`layer_weights` is {weights.tolist()}. Give {len(layer_channels)} non-negative "
                "numbers with a positive sum, or with a sum below 1 if some are NaN."
            )
        return select_layers(trials, layer_channels, weights)


class RidgeRegressor(BaseRegressor):
    """Ridge regression on all features, with a cross-validated penalty for each neuron.

    Parameters
    ----------
    layer_channels : sequence of int, optional
        The channel count of each layer that the features concatenate. If it is given, the layers
        are chosen and weighted on the training data.
    layer_weights : sequence of float, optional
        Fixed weights for those layers instead. Layers with NaN share what the others leave of 1.
    random_state : int or None
    device, precision : str
        As in a config.

    Attributes
    ----------
    readout_ : Readout
        The fitted torch module.
    layer_weights_ : array of shape (n_layers,), or None without `layer_channels`
    """

    def _get_readout_config(self) -> ReadoutConfig:
        return ReadoutConfig.model_validate("ridge")


class FactorisedRegressor(BaseRegressor):
    """The `factorised` readout of a fit: a receptive field times channel weights for each neuron.

    Parameters
    ----------
    width, depth, members, loss, steps, core, refine : optional
        The readout's options. None selects the default of a fit.
    layer_channels, layer_weights, random_state, device, precision
        See `RidgeRegressor`, which also has the attributes `readout_` and `layer_weights_`.
    """

    readout_: Factorised

    def __init__(
        self,
        *,
        width: int | None = None,
        depth: int | None = None,
        members: int | None = None,
        loss: Literal["squared", "poisson"] | None = None,
        steps: int | None = None,
        core: bool | Literal["auto"] | None = None,
        refine: bool | None = None,
        layer_channels: Sequence[int] | None = None,
        layer_weights: Sequence[float] | None = None,
        random_state: int | None = 0,
        device: str = "cpu",
        precision: str = "float32",
    ) -> None:
        super().__init__(
            layer_channels=layer_channels,
            layer_weights=layer_weights,
            random_state=random_state,
            device=device,
            precision=precision,
        )
        self.width = width
        self.depth = depth
        self.members = members
        self.loss = loss
        self.steps = steps
        self.core = core
        self.refine = refine

    def _get_readout_config(self) -> ReadoutConfig:
        shared_names = BaseRegressor().get_params().keys()
        options = {
            # A parameter search can pass NumPy scalars.
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if name not in shared_names and value is not None
        }
        config = ReadoutConfig.model_validate({"type": "factorised", "options": options})
        return apply_fit_options(config)

    @property
    def receptive_fields_(self) -> ReceptiveFields:
        """Each neuron's centre `x`, `y` and s.d. `size`, as fractions of the map's width."""
        return self.readout_.get_receptive_fields()

    @property
    def channel_weights_(self) -> np.ndarray:
        """The (n_neurons, n_channels) weights that can be another fit's `prior_weights`."""
        return self.readout_.get_channel_weights()


class _ConfiguredRegressor(BaseRegressor):
    """Any other readout that a config names."""

    def __init__(self, config: ReadoutConfig, **parameters: Any) -> None:
        super().__init__(**parameters)
        self.config = config

    def _get_readout_config(self) -> ReadoutConfig:
        return self.config


def create_regressor(config: ReadoutConfig, **parameters: Any) -> BaseRegressor:
    """Return the estimator of a fit's readout. `parameters` are those of `RidgeRegressor`."""
    if config.type == "ridge":
        return RidgeRegressor(**parameters)
    if config.type == "factorised":
        return FactorisedRegressor(**parameters).set_params(**config.options)
    return _ConfiguredRegressor(config, **parameters)


def _validate_features(values: Any) -> ArrayLike:
    """Return finite (n_images, height, width, n_channels) floats. Cached rows stay on disk."""
    if isinstance(values, LazyArray):
        return values
    features = np.asarray(values)
    if features.ndim not in (2, 4) or not features.size or features.dtype.kind not in "biuf":
        raise InputError(
            f"X is {features.dtype} of shape {features.shape}. Give numbers of shape "
            "(n_images, height, width, n_channels), or (n_images, n_channels)."
        )
    dtype = np.float16 if features.dtype == np.float16 else np.float32
    features = np.require(features, dtype, ["C_CONTIGUOUS", "WRITEABLE"])
    if not all(np.isfinite(batch).all() for batch in iterate_batches(features, BATCH_SIZE)):
        raise InputError("X contains NaN or infinite values. Remove those images or channels.")
    return features if features.ndim == 4 else features[:, None, None]


def _validate_responses(values: Any, image_count: int) -> np.ndarray:
    """Return (n_images, n_neurons) float32 responses."""
    responses = np.asarray(values, np.float32)
    if responses.ndim not in (1, 2) or len(responses) != image_count or not responses.size:
        raise InputError(
            f"y has shape {responses.shape}, but X has {image_count} images. Give responses of "
            f"shape ({image_count}, n_neurons), averaged over any repeats."
        )
    if np.isinf(responses).any():
        raise InputError("y contains infinite values. Mark missing responses as NaN.")
    return responses.reshape(image_count, -1)


def _validate_shape(
    name: str, values: Any, shape: tuple[int, ...], new_shape: tuple[int, ...] | None = None
) -> np.ndarray | None:
    """Return None, or `values` as an array of `new_shape`, if they have `shape`."""
    if values is None:
        return None
    if np.shape(values) != shape:
        raise InputError(f"`{name}` has shape {np.shape(values)}. Give one of shape {shape}.")
    return np.asarray(values).reshape(new_shape or shape)
