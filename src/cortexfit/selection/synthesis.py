"""The paper's synthesis of images that maximise ensemble disagreement."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from cortexfit.progress import report_progress
from cortexfit.selection.context import SelectionContext, SynthesisedImages, deduplicate_by_source

BATCH_SIZE = 8


def synthesise_images(
    context: SelectionContext,
    count: int,
    steps: PositiveInt = 20,
    step: PositiveFloat = 0.1,
    diversity: NonNegativeFloat = 1.0,
) -> SynthesisedImages:
    """Optimise the generator's input by gradient ascent, starting from random candidates.

    Parameters
    ----------
    context : SelectionContext
        Requires an ensemble `model` and an `image_generator`.
    count : int
        The number of images.
    steps : int
        Gradient steps per image.
    step : float
        The step length, as a fraction of the norm of the initial features.
    diversity : float
        The weight of the feature distance from the nearest image of an earlier batch.
    """
    assert context.image_generator
    compute = context.compute
    context.model.eval()
    shuffled_indices = context.rng.permutation(len(context.sources))
    start_indices = deduplicate_by_source(shuffled_indices, context.sources)[:count]

    # A latent is an input of the generator, and has the shape of the features.
    completed_latents = compute.to_tensor(context.candidates[:0])
    for offset in report_progress(range(0, count, BATCH_SIZE), "synthesising", "batch"):
        latents = compute.to_tensor(context.candidates[start_indices[offset : offset + BATCH_SIZE]])
        step_lengths = step * _compute_norms(latents)
        # Rectified features stay non-negative.
        lower_bound = latents.min().clamp(max=0)
        for _ in range(steps):
            gradient = _compute_gradient(context, latents, completed_latents, diversity)
            update = step_lengths * gradient / _compute_norms(gradient).clamp(min=1e-20)
            latents = (latents + update).clamp(min=lower_bound)
        completed_latents = torch.cat([completed_latents, latents])

    with torch.no_grad(), compute.autocast():
        batches = completed_latents.split(BATCH_SIZE)
        images = torch.cat([context.image_generator.generate(batch) for batch in batches])
    pixels = (255 * images).round().byte().permute(0, 2, 3, 1).cpu().numpy()
    return SynthesisedImages(start_indices, pixels)


def _compute_gradient(
    context: SelectionContext, latents: Tensor, completed_latents: Tensor, diversity: float
) -> Tensor:
    """Differentiate a random member pair's disagreement, plus the diversity term, by `latents`."""
    assert context.image_generator
    model = context.model
    member_pair = context.rng.choice(model.members, 2, replace=False).tolist()
    inputs = latents.detach().requires_grad_()
    with context.compute.autocast():
        with torch.no_grad():
            partner_predictions = model.predict_members(latents, member_pair[::-1])
        images = context.image_generator.generate(inputs)
        features = context.image_generator.extract_features(images)
        differences = model.predict_members(features, member_pair) - partner_predictions
        objective = _compute_rms(differences, start_dim=2).sum()
    if len(completed_latents) > 0:
        distances = torch.cdist(latents.flatten(1), completed_latents.flatten(1))
        nearest_latents = completed_latents[distances.argmin(dim=1)]
        separation = _compute_rms(features - nearest_latents, start_dim=1).sum()
        objective = objective + diversity * separation
    (gradient,) = torch.autograd.grad(objective, inputs)
    return gradient


def _compute_norms(latents: Tensor) -> Tensor:
    """Return each latent's Euclidean norm, with shape (n_images, 1, 1, 1)."""
    return torch.linalg.vector_norm(latents, dim=(1, 2, 3), keepdim=True)


def _compute_rms(values: Tensor, start_dim: int) -> Tensor:
    """Return the root mean square over `start_dim` and all later dimensions."""
    mean_square = values.float().flatten(start_dim).square().mean(dim=-1)
    return (mean_square + 1e-12).sqrt()
