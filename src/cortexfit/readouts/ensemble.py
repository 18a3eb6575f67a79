"""An ensemble of the paper's readouts, with independent initial weights and batch orders."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from cortexfit.device import DeviceConfig
from cortexfit.readouts.online import (
    Activation,
    OnlineReadout,
    apply_sgd_step,
    sample_epoch_batches,
)
from cortexfit.readouts.paper import BatchNorm, PaperReadout
from cortexfit.readouts.trials import Trials
from cortexfit.storage.array_store import ArrayLike


class PaperEnsemble(OnlineReadout):
    """The mean of `members` instances of PaperReadout, which documents the other parameters."""

    def __init__(
        self,
        feature_shape: tuple[int, int, int],
        neurons: int,
        members: Annotated[int, Field(ge=1, le=100)] = 25,
        activation: Activation = "relu",
        width: PositiveInt = 512,
        depth: PositiveInt = 3,
        feature_scale: PositiveFloat | None = None,
        batch_norm: BatchNorm = "recomputed",
    ) -> None:
        super().__init__()
        self.members = members
        self.readouts: Any = nn.ModuleList(
            PaperReadout(
                feature_shape,
                neurons,
                activation,
                width,
                depth,
                feature_scale=feature_scale,
                batch_norm=batch_norm,
            )
            for _ in range(members)
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.predict_members(features).mean(dim=0)

    def predict_members(self, features: Tensor, members: Sequence[int] | None = None) -> Tensor:
        member_indices = members or range(self.members)
        return torch.stack([self.readouts[index](features) for index in member_indices])

    def compute_gradient_features(self, features: Tensor) -> Tensor:
        return self.readouts[0].compute_gradient_features(features)

    def fit_normalization(self, features: ArrayLike) -> None:
        self.readouts[0].fit_normalization(features)
        statistics = self.readouts[0].standardise.state_dict()
        for readout in self.readouts[1:]:
            readout.standardise.load_state_dict(statistics)

    def fit(self, trials: Trials, compute: DeviceConfig) -> None:
        for readout in self.readouts:
            readout.fit(trials, compute)

    def partial_fit(
        self,
        features: Tensor,
        responses: Tensor,
        learning_rate: float,
        rng: np.random.Generator,
        compute: DeviceConfig,
    ) -> None:
        """Train every member on one session.

        Members train sequentially on a CPU, where a single member already fills the cache.
        """
        if compute.device != "cpu":
            self.partial_fit_vectorised(features, responses, learning_rate, rng, compute)
            return
        for readout, member_rng in zip(self.readouts, rng.spawn(self.members), strict=True):
            readout.partial_fit(features, responses, learning_rate, member_rng, compute)

    def partial_fit_vectorised(
        self,
        features: Tensor,
        responses: Tensor,
        learning_rate: float,
        rng: np.random.Generator,
        compute: DeviceConfig,
    ) -> None:
        """Apply the same updates as sequential training, with all members in each kernel call."""
        self.train()
        member_batches = [
            sample_epoch_batches(len(features), member_rng, features.device)
            for member_rng in rng.spawn(self.members)
        ]
        parameters, buffers = torch.func.stack_module_state(list(self.readouts))
        velocities = [buffer for name, buffer in buffers.items() if name.startswith("velocities.")]

        def predict_member(state: tuple[dict[str, Tensor], ...], inputs: Tensor) -> Tensor:
            return torch.func.functional_call(self.readouts[0], state, inputs)

        # Each step's indices have shape (n_members, batch_size).
        for indices in torch.stack(member_batches).flatten(1, 2).unbind(dim=1):
            # Use float32, because autocast does not reach every kernel under vmap.
            inputs = features[indices].float()
            with _NativeBatchNorm():
                predicted = torch.vmap(predict_member)((parameters, buffers), inputs)
            member_losses = (predicted - responses[indices]).square().mean(dim=(1, 2))
            loss = member_losses.sum()
            apply_sgd_step(
                loss, list(parameters.values()), velocities, learning_rate, self.momentum
            )

        stacked_state = parameters | buffers
        for member_index, readout in enumerate(self.readouts):
            member_state = {name: values[member_index] for name, values in stacked_state.items()}
            readout.load_state_dict(member_state)
            last_epoch = member_batches[member_index][-1]
            readout.update_batch_norm((features[indices] for indices in last_epoch), compute)


class _NativeBatchNorm(torch.overrides.TorchFunctionMode):
    """Disables cuDNN for batch norm only.

    cuDNN's batch norm fails under vmap. Its convolutions work, and are three times as fast.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is not nn.functional.batch_norm:
            return func(*args, **kwargs)
        with torch.backends.cudnn.flags(enabled=False):
            return func(*args, **kwargs)
