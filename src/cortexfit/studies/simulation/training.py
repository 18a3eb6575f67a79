"""Stages that train a simulation's readouts, and tune their learning rates."""

from pathlib import Path

from cortexfit.config.strategies import Strategy
from cortexfit.storage.atomic import read_json, write_arrays, write_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.simulation.rate_search import search_rate_exponents
from cortexfit.studies.simulation.runs import Run, TrainingConfig
from cortexfit.studies.simulation.splits import TUNING_RUN
from cortexfit.studies.simulation.trainer import StrategyTrainer

RATE_FACTOR = 2.0
EXAMPLE_COUNT = 8


def tune_rate(
    *,
    training: TrainingConfig,
    strategy: Strategy,
    split: Path,
    neurons: Path,
    backbone_features: list[Path],
    neuron_features: list[Path],
    generator: Path | None,
    rate: Path,
    workspace: Workspace,
) -> None:
    """Find the multiple of the shared learning rate that suits `strategy`, on validation images."""
    experiment = training.open_experiment(
        split, neurons, backbone_features, neuron_features, workspace
    )
    run = Run(training, experiment, TUNING_RUN)

    def get_rate(exponent: int) -> float:
        assert training.shared_rate
        return training.shared_rate * RATE_FACTOR**exponent

    def score_exponent(exponent: int) -> float:
        trainer = StrategyTrainer(run, strategy, get_rate(exponent), [len(run.sessions)], generator)
        return trainer.compute_curve()[-1]["signed_r2"]

    chosen_exponent, scores = search_rate_exponents(score_exponent)
    score_by_rate = {get_rate(exponent): scores[exponent] for exponent in sorted(scores)}
    write_json(rate, {"rate": get_rate(chosen_exponent), "validation_r2": score_by_rate})


def train_run(
    *,
    training: TrainingConfig,
    strategies: list[Strategy],
    run_number: int,
    scored_sessions: list[int],
    split: Path,
    neurons: Path,
    backbone_features: list[Path],
    neuron_features: list[Path],
    generators: list[Path],
    rates: list[Path],
    curves: Path,
    examples: Path,
    workspace: Workspace,
) -> None:
    """Write a readout's learning curve under each strategy, and examples of the last session.

    The files of `generators` and `rates` are named after their strategies.
    """
    experiment = training.open_experiment(
        split, neurons, backbone_features, neuron_features, workspace
    )
    run = Run(training, experiment, run_number)
    generator_files = {file.stem: file for file in generators}
    tuned_rates = {file.stem: read_json(file)["rate"] for file in rates}

    rows = []
    example_pixels = {}
    for strategy in strategies:
        learning_rate = tuned_rates.get(strategy.name, training.shared_rate)
        rate_kind = "shared" if learning_rate else "own"
        if strategy.name in tuned_rates:
            rate_kind = "tuned"
        trainer = StrategyTrainer(
            run, strategy, learning_rate, scored_sessions, generator_files.get(strategy.name)
        )
        labels = {"readout": training.readout.name, "strategy": strategy.name, "run": run_number}
        rows += [
            {**labels, **scores, "rate": rate_kind, "learning_rate": learning_rate}
            for scores in trainer.compute_curve()
        ]
        last_stimuli = trainer.list_stimuli(max(scored_sessions))[0]
        pixels = experiment.backbone.get_pixels(last_stimuli)
        example_pixels[f"strategy/{strategy.name}"] = pixels[:EXAMPLE_COUNT]
    write_json(curves, rows)
    write_arrays(examples, **example_pixels)
