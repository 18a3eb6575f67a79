"""The stimuli and subjects that a search holds out."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cortexfit.errors import InputError
from cortexfit.images.splits import assign_folds
from cortexfit.rsa.combination import WeightedRdmModel
from cortexfit.rsa.heldout import MIN_TEST_STIMULI, HeldOutPrediction
from cortexfit.rsa.model_selection import RsaDataset, assign_subject_ids
from cortexfit.rsa.similarity import find_measured_stimuli, get_pair_indices
from cortexfit.studies.search.grid import Grid
from cortexfit.studies.search.stimuli import find_known_stimuli, group_stimuli


def create_selection_datasets(grid: Grid) -> dict[str, RsaDataset]:
    """Return the datasets with `role: select`, with their stimulus folds and subject ids."""
    targets = {
        name: dataset_targets
        for name, dataset_targets in grid.targets.items()
        if grid.search.datasets[name].role == "select"
    }
    folds = assign_stimulus_folds(grid, targets) if targets else {}
    subject_ids = {
        target: assign_subject_ids({name: grid.get_subject_names(name, target) for name in names})
        for target, names in grid.selection_datasets.items()
    }
    return {
        name: RsaDataset(
            grid.get_rdms(name),
            dataset_targets,
            folds[name],
            {target: subject_ids[target][name] for target in dataset_targets},
        )
        for name, dataset_targets in targets.items()
    }


def assign_stimulus_folds(
    grid: Grid, targets: Mapping[str, Mapping[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """Assign stimuli to folds, balancing those that each target covers.

    Parameters
    ----------
    grid
    targets
        The subjects' RDMs by dataset and target.

    Returns
    -------
    dict
        Each dataset's (n_repeats, n_stimuli) folds. Near-duplicates share a fold in all datasets.
    """
    labels = group_stimuli([grid.stimuli[name] for name in targets])
    groups = dict(zip(targets, labels, strict=True))
    # A group keeps the fold that it is assigned first. No dataset's name contains a space.
    measured_groups = {
        f"{name} {target}": groups[name][find_measured_stimuli(rdms)]
        for name, dataset_targets in targets.items()
        for target, rdms in dataset_targets.items()
    }
    min_size = min(map(len, measured_groups.values()))
    fold_count = int(np.clip(min_size // MIN_TEST_STIMULI, 2, grid.search.stimulus_folds))
    folds = assign_folds(measured_groups | groups, fold_count, grid.search.repeats, grid.seed)
    return {name: folds[name] for name in targets}


def predict_new_stimuli(
    grid: Grid,
    models: Iterable[WeightedRdmModel],
    selection_datasets: Sequence[str],
    dataset: str,
    target: str,
) -> tuple[HeldOutPrediction, str]:
    """Apply `models` to the stimuli of `dataset` that are new to `selection_datasets`.

    Returns
    -------
    prediction : HeldOutPrediction
    scheme : str
        "test", or "same_stimuli" if too few stimuli are new and all are used.
    """
    selection_stimuli = [grid.stimuli[name] for name in selection_datasets]
    is_known = find_known_stimuli(grid.stimuli[dataset], selection_stimuli)
    subject_rdms = grid.targets[dataset][target]
    is_measured = find_measured_stimuli(subject_rdms)
    stimuli = np.flatnonzero(is_measured & ~is_known)
    scheme = "test"
    if len(stimuli) < MIN_TEST_STIMULI:
        stimuli = np.flatnonzero(is_measured)
        scheme = "same_stimuli"
    if len(stimuli) < MIN_TEST_STIMULI:
        raise InputError(
            f"Target {target} of dataset {dataset} has {len(stimuli)} stimuli. A test score "
            f"requires at least {MIN_TEST_STIMULI}. Add stimuli, or remove the target."
        )

    rdms = np.stack([grid.compute_model_rdm(dataset, model) for model in models])
    pairs = get_pair_indices(len(is_measured), stimuli)
    return HeldOutPrediction(rdms[:, pairs], stimuli, np.arange(len(subject_rdms))), scheme
