"""The columns of curves.csv by which figures find a simulation's readouts and strategies."""

from collections.abc import Mapping
from itertools import takewhile

from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.simulation import ExperimentConfig, Simulation
from cortexfit.config.strategies import Strategy
from cortexfit.workflow.jobs.inputs import Settings


def get_variant(name: str, simulations: Mapping[str, Simulation]) -> str:
    """Return `name` if an earlier simulation has its labels but other settings, or else "main"."""
    for earlier_name in takewhile(lambda other_name: other_name != name, simulations):
        if _has_conflicting_labels(simulations[name], simulations[earlier_name]):
            return name
    return "main"


def _has_conflicting_labels(first: Simulation, second: Simulation) -> bool:
    """Return whether two simulations give the same labels to different settings."""
    first_settings = _map_labels_to_settings(first)
    second_settings = _map_labels_to_settings(second)
    shared_labels = first_settings.keys() & second_settings.keys()
    return any(first_settings[label] != second_settings[label] for label in shared_labels)


def _map_labels_to_settings(simulation: Simulation) -> dict[str, object]:
    labels = [
        simulation.images,
        simulation.neurons.label,
        simulation.backbone and simulation.backbone.label,
        simulation.noise,
        simulation.images_per_session,
        simulation.protocol,
    ]
    settings = [simulation.select_fields(ExperimentConfig), simulation.test_images]
    parts: list[Strategy | ReadoutConfig] = [
        *simulation.resolved_strategies,
        *simulation.resolved_readouts,
    ]
    return {repr([*labels, part.name]): [*settings, part] for part in parts}


def label_readout(readout: ReadoutConfig) -> Settings:
    """Return the columns by which figures find a readout."""
    activation = readout.options.get("activation", "relu")
    return {
        "readout": readout.name,
        "members": readout.options.get("members", 1),
        "activation": activation if readout.is_paper_network else None,
        "feature_scale": readout.options.get("feature_scale"),
    }


def label_strategy(strategy: Strategy) -> Settings:
    """Return the columns by which figures find a strategy. `level` is its first numeric option."""
    options = strategy.transform.options.values()
    return {
        "strategy": strategy.name,
        "transform": "+".join(transform.name for transform in strategy.transforms),
        "level": next((value for value in options if isinstance(value, int | float)), None),
        "share": strategy.share,
        "selector": strategy.selector,
    }
