"""A nonlinear core shared by all neurons, with a spatial mask and channel weights per neuron."""

import torch
from torch import Tensor, nn

from cortexfit.readouts.receptive_fields import MAP_EXTENT

ABS_SMOOTHING = 0.25


class Core(nn.Module):
    """Maps standardised features to standardised responses.

    Parameters
    ----------
    feature_shape : (height, width, channels)
    neuron_count : int
    width : int
        The number of hidden channels.
    depth : int
        The number of residual blocks.

    Attributes
    ----------
    centres, log_precisions : Parameter of shape (2, 1, n_neurons) and (n_neurons,)
        The Gaussian that is the prior of each neuron's spatial mask.
    departures : Parameter of shape (n_positions, n_neurons)
        Unconstrained offsets from the Gaussian's logits, which weight decay keeps small.
    shaping : Parameter of shape (4, n_neurons)
        Rectification before pooling, rectification after pooling, gain and offset.
    """

    positions: Tensor

    def __init__(
        self, feature_shape: tuple[int, int, int], neuron_count: int, width: int, depth: int
    ) -> None:
        super().__init__()
        row_count, column_count, channel_count = feature_shape
        self.entry = nn.Conv2d(channel_count, width, 1)
        self.blocks = nn.ModuleList(_build_block(width) for _ in range(depth))
        self.head = nn.Conv2d(width, neuron_count, 1)
        self.head.weight.data *= 0.1
        self.centres = nn.Parameter(torch.zeros(2, 1, neuron_count))
        self.log_precisions = nn.Parameter(torch.full((neuron_count,), -2.0))
        self.departures = nn.Parameter(torch.zeros(row_count * column_count, neuron_count))
        initial_shaping = torch.tensor([0.5, 0.5, 1, -0.5])
        self.shaping = nn.Parameter(initial_shaping[:, None].repeat(1, neuron_count))
        coordinates = [
            (torch.arange(size) + 0.5) * MAP_EXTENT / size - MAP_EXTENT / 2
            for size in (row_count, column_count)
        ]
        positions = torch.cartesian_prod(*coordinates).T[..., None]
        self.register_buffer("positions", positions, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """Map (n_images, height, width, channels) features to (n_images, n_neurons) responses."""
        maps = self._compute_maps(self._compute_hidden(features))
        masks = self._compute_masks()
        input_rectification, output_rectification, gain, offset = self.shaping
        drive = ((maps + input_rectification * maps.abs()) * masks).sum(dim=1)
        rectified_drive = drive + output_rectification * compute_smooth_abs(drive)
        return rectified_drive * gain + offset

    def compute_head_gradients(self, features: Tensor) -> Tensor:
        """Differentiate each response with respect to its neuron's channel weights.

        Returns
        -------
        Tensor of shape (n_images, n_neurons, width)
        """
        hidden = self._compute_hidden(features)
        maps = self._compute_maps(hidden)
        masks = self._compute_masks()
        input_rectification, output_rectification, gain, _ = self.shaping
        drive_slopes = (1 + input_rectification * maps.sign()) * masks
        drive = (drive_slopes * maps).sum(dim=1, keepdim=True)
        output_slopes = 1 + output_rectification * drive / compute_smooth_abs(drive)
        map_gradients = drive_slopes * gain * output_slopes
        return map_gradients.mT @ hidden.flatten(2).mT

    def get_gaussians(self) -> Tensor:
        """Return the (n_neurons, 3) s.d., y and x of the Gaussian part of each mask."""
        sd = (2 * self.log_precisions.exp()).rsqrt()
        return torch.column_stack([sd, self.centres[:, 0].T]).detach()

    def _compute_hidden(self, features: Tensor) -> Tensor:
        """Return the last hidden layer, channels first."""
        hidden = self.entry(features.permute(0, 3, 1, 2))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return hidden

    def _compute_maps(self, hidden: Tensor) -> Tensor:
        """Apply the channel weights, giving (n_images, n_positions, n_neurons) in float32."""
        return self.head(hidden).permute(0, 2, 3, 1).flatten(1, 2).float()

    def _compute_masks(self) -> Tensor:
        """Return (n_positions, n_neurons) spatial masks that sum to 1 over positions."""
        squared_distances = (self.positions - self.centres).square().sum(dim=0)
        logits = self.departures - squared_distances * self.log_precisions.exp()
        return logits.softmax(dim=0)


def _build_block(width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(width, width, 3, padding=1, groups=width),
        nn.Conv2d(width, 2 * width, 1),
        nn.GELU(),
        nn.Conv2d(2 * width, width, 1),
    )


def compute_smooth_abs(values: Tensor) -> Tensor:
    """Return sqrt(values**2 + ABS_SMOOTHING), which is differentiable at 0."""
    return (values.square() + ABS_SMOOTHING).sqrt()
