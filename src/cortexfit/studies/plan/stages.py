"""Stages that choose the next session's stimuli."""

from pathlib import Path
from typing import Any

import numpy as np

from cortexfit.config.networks import FeatureConfig
from cortexfit.config.plan import Plan
from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.features.sources import FeatureSource, Stimuli, create_feature_source
from cortexfit.seeds import create_rng, shuffle_by_name
from cortexfit.storage.array_store import concatenate_arrays
from cortexfit.storage.atomic import write_atomically, write_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.plan.export import export_plan
from cortexfit.studies.plan.planner import Planner

# Modules that need torch are imported inside the functions, because most plans do not select.


def extract_candidates(
    *,
    name: str,
    plan: Plan,
    seed: int,
    written_manifests: list[Path],
    preprocessing: ImagePreprocessing,
    backbones: list[FeatureConfig],
    earlier_plans: list[Path],
    images: Path,
    split: Path | None,
    network: list[Path],
    features: Path,
    training_ids: Path,
    workspace: Workspace,
) -> None:
    """Cache the features of a plan's candidates, and of the images that train its generator."""
    from cortexfit.studies.selection import list_candidates

    planner = Planner(name, plan, seed, written_manifests, earlier_plans, images, split, workspace)
    source = create_feature_source(planner.pool, preprocessing, backbones, network)
    strategy = plan.strategy
    candidate_ids = []
    if planner.strategy_ids:
        pool = planner.strategy_ids + planner.unused_ids
        candidate_ids = list_candidates(strategy, pool, len(planner.strategy_ids))
    generator_ids = []
    if strategy.is_synthesis:
        generator_image_count = strategy.generator_config.images
        generator_ids = shuffle_by_name(planner.pool.index_by_id, seed)[:generator_image_count]
    for transform in strategy.transforms:
        source.get_values(Stimuli(candidate_ids + generator_ids, transform))
    source.write_manifest(features, strategy.transforms)
    write_json(training_ids, {"training": generator_ids})


def choose_stimuli(
    *,
    name: str,
    plan: Plan,
    seed: int,
    written_manifests: list[Path],
    typed_settings: dict[str, Any],
    earlier_plans: list[Path],
    images: Path,
    split: Path | None,
    candidate_features: Path | None,
    session_features: list[Path],
    model: Path | None,
    scores: Path | None,
    generator: Path | None,
    plan_directory: Path,
    workspace: Workspace,
) -> None:
    """Write a plan's stimuli and files into `plan_directory`.

    `typed_settings` holds the keys that the user set, for the manifest. The features, the model
    and the generator are needed only by a strategy that selects, and the model and its `scores` by
    exciting images.
    """
    planner = Planner(name, plan, seed, written_manifests, earlier_plans, images, split, workspace)
    strategy_stimuli = [Stimuli(planner.strategy_ids, plan.strategy.transform)]
    if plan.strategy.select and planner.strategy_ids:
        assert candidate_features
        strategy_stimuli = _select_stimuli(
            planner, seed, candidate_features, session_features, model, generator, workspace
        )
    stimuli = list(planner.fixed_stimuli)
    if plan.exciting_images:
        from cortexfit.studies.fit.exciting_images import create_exciting_images

        assert planner.recordings and model and scores
        neurons, pixels = create_exciting_images(
            plan.exciting_images, plan.rig, planner.recordings, model, scores, workspace
        )
        stimuli += map(planner.describe_exciting_image, neurons.neuron, pixels)
    for new_stimuli in (*strategy_stimuli, Stimuli(planner.random_ids)):
        stimuli += planner.describe_stimuli(new_stimuli, "new")

    number = len(planner.history) + 1
    header = {"name": name, "number": number, "seed": seed, "settings": typed_settings}
    with write_atomically(plan_directory) as temporary_path:
        export_plan(temporary_path, plan, stimuli, header, create_rng(seed, "trials", name))


def _select_stimuli(
    planner: Planner,
    seed: int,
    candidate_features: Path,
    session_features: list[Path],
    model: Path | None,
    generator: Path | None,
    workspace: Workspace,
) -> list[Stimuli]:
    from cortexfit.device import DeviceConfig
    from cortexfit.readouts.base import Readout
    from cortexfit.readouts.receptive_fields import ReceptiveFields
    from cortexfit.readouts.serialization import load_readout
    from cortexfit.studies.selection import StimulusSelector

    device_config = DeviceConfig.choose(workspace.device, workspace.precision)
    readout = load_readout(model.parent, trust_code=True) if model else Readout()
    field = planner.plan.rig.locate_receptive_field()
    receptive_field = ReceptiveFields(*np.array(field)[:, None]) if field else None
    training_features = [
        FeatureSource.from_manifest(manifest, workspace).get_values(Stimuli(session.ids))
        for session, manifest in zip(planner.sessions, session_features, strict=True)
    ]
    strategy = planner.plan.strategy
    source = FeatureSource.from_manifest(candidate_features, workspace)
    selector = StimulusSelector(strategy, source, generator, device_config, receptive_field)
    selection = selector.select(
        planner.strategy_ids + planner.unused_ids,
        len(planner.strategy_ids),
        readout.to(device_config.device),
        concatenate_arrays(training_features) if training_features else None,
        create_rng(seed, "select", planner.name),
    )
    return selection.to_stimuli(strategy)
