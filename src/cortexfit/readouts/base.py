"""The readout base class, feature standardisation and seeding."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from cortexfit.device import DeviceConfig
from cortexfit.readouts.projection import reduce_dimension
from cortexfit.readouts.trials import Trials
from cortexfit.storage.array_store import ArrayLike, iterate_batches

BATCH_SIZE = 64
# The features of this many images stay in the processor's cache between element-wise operations.
CACHED_BATCH_SIZE = 2


class Readout(nn.Module):
    """Maps (n_images, height, width, channels) features to (n_images, n_neurons) responses.

    A subclass is constructed as `Subclass(feature_shape, neurons, **options)`, where
    `feature_shape` is (height, width, channels) and `neurons` is the neuron count. It implements
    `forward` and `fit`. The constructor's annotations validate the options from the config.

    Attributes
    ----------
    members : int
        The ensemble size; 1 for a single model.
    """

    members = 1

    def fit(self, trials: Trials, compute: DeviceConfig) -> None:
        """Fit the parameters in place to `trials`, which holds all the training data."""
        raise NotImplementedError

    def predict(self, features: ArrayLike, compute: DeviceConfig) -> np.ndarray:
        """Predict (n_images, n_neurons) responses in batches, without gradients."""
        return self.apply_in_batches(features, compute).cpu().numpy()

    def predict_members(self, features: Tensor, members: Sequence[int] | None = None) -> Tensor:
        """Predict with each ensemble member separately.

        Parameters
        ----------
        features : Tensor of shape (n_images, height, width, channels)
        members : sequence of int, optional
            Member indices. The default is all members.

        Returns
        -------
        Tensor of shape (n_members, n_images, n_neurons)
        """
        return self(features)[None]

    def compute_gradient_features(self, features: Tensor) -> Tensor:
        """Embed images for the gradient-based selectors.

        The default treats the readout as linear in `features`.

        Parameters
        ----------
        features : Tensor of shape (n_images, height, width, channels)

        Returns
        -------
        Tensor of shape (n_images, n_dimensions)
            Inner products of rows approximate those of the response gradients with respect to the
            last layer's weights, summed over neurons.
        """
        return reduce_dimension(features.flatten(1))

    @torch.no_grad()
    def apply_in_batches(
        self,
        features: ArrayLike,
        compute: DeviceConfig,
        function: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """Switch to evaluation mode and apply `function` to batches of `features`.

        Parameters
        ----------
        features : array of shape (n_images, height, width, channels)
        compute : DeviceConfig
        function : callable, optional
            Maps a batch of features to one row per image. The default is the forward pass.

        Returns
        -------
        Tensor of shape (n_images, ...)
            The concatenated outputs, in float32 on `compute.device`.
        """
        self.eval()
        function = function or self
        dtype = self.get_input_dtype(compute)
        with compute.autocast():
            outputs = [
                function(compute.to_tensor(batch, dtype)).float()
                for batch in iterate_batches(features, BATCH_SIZE)
            ]
        return torch.cat(outputs)

    def get_input_dtype(self, compute: DeviceConfig) -> torch.dtype:
        """Return the dtype in which `forward` expects its features."""
        return compute.dtype


class Standardise(nn.Module):
    """Scales each channel to zero mean and approximately unit variance on the training images."""

    mean: Tensor
    scale: Tensor

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channel_count))
        self.register_buffer("scale", torch.ones(channel_count))

    def calibrate(self, features: ArrayLike, max_image_count: int = 1024) -> None:
        """Estimate `mean` and `scale` from at most `max_image_count` evenly spaced images."""
        indices = sample_indices(len(features), max_image_count)
        moments = torch.zeros(2, len(self.mean), dtype=torch.float64)
        for batch_indices in iterate_batches(indices, CACHED_BATCH_SIZE):
            batch = torch.as_tensor(features[batch_indices]).float().flatten(1, 2)
            image_moments = torch.stack([batch.mean(1), batch.square().mean(1)])
            moments += image_moments.double().sum(1) / len(indices)
        mean, mean_square = moments
        variance = (mean_square - mean.square()).clamp(min=0)
        # The floor bounds the scale of a channel that is nearly constant only in this sample.
        variance_floor = 0.01 * variance.mean()
        self.mean.copy_(mean)
        self.scale.copy_((variance + variance_floor + 1e-12).rsqrt())

    def transform_array(self, features: np.ndarray) -> np.ndarray:
        """Return a standardised float32 copy of `features`, for the closed-form solvers."""
        copied = torch.as_tensor(features).to(torch.float32, copy=True)
        return copied.sub_(self.mean.cpu()).mul_(self.scale.cpu()).numpy()

    def forward(self, features: Tensor) -> Tensor:
        offset = (-self.mean * self.scale).to(features.dtype)
        return torch.addcmul(offset, features, self.scale.to(features.dtype))


def sample_indices(count: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced indices below `count`."""
    return np.linspace(0, count - 1, min(count, max_count)).astype(int)


def shuffle_into_batches(indices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return one epoch's (n_batches, batch_size) shuffled `indices`, with no incomplete batch."""
    batch_size = min(BATCH_SIZE, len(indices))
    epoch_size = len(indices) // batch_size * batch_size
    return rng.permutation(indices)[:epoch_size].reshape(-1, batch_size)


def resize_buffers_on_load(module: nn.Module, *names: str) -> None:
    """Make `load_state_dict` adopt the stored shapes of the buffers `names`, which `fit` sizes."""
    module.register_load_state_dict_pre_hook(partial(_resize_buffers, names))


def _resize_buffers(
    names: Sequence[str], module: nn.Module, state: Mapping[str, Tensor], prefix: str, *_: object
) -> None:
    for name in names:
        if prefix + name in state:
            setattr(module, name, module.get_buffer(name).new_empty(state[prefix + name].shape))


@contextmanager
def set_torch_seed(seed: int) -> Iterator[None]:
    """Seed torch within a `with` block, and restore the caller's random state afterwards."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def create_rng_from_torch() -> np.random.Generator:
    """Create a NumPy generator that is seeded by one draw from torch's random state."""
    return np.random.default_rng(int(torch.randint(2**62, ())))
