"""The methods section of a report, generated from the config."""

from collections.abc import Iterable, Mapping

from cortexfit import __version__
from cortexfit.config import compact_v4
from cortexfit.config.classifier import Classifier
from cortexfit.config.features import FeatureSet
from cortexfit.config.fit import Fit
from cortexfit.config.plan import Plan
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.root import Config
from cortexfit.config.search import Search
from cortexfit.config.simulation import Simulation

# The description of each split scheme.
SPLIT_DESCRIPTIONS = {
    "folds": "cross-validation over {folds} folds of images",
    "halves": "fitting on the first half of each session's images and testing on the second",
    "test_set": "a fixed set of test images, shown in every session and never used for fitting",
}
READOUT_DESCRIPTIONS = {
    "ridge": "A ridge readout is ridge regression on all the features, with a cross-validated "
    "penalty.",
    "factorised": "A factorised readout averages ridge regressions within Gaussian receptive "
    "fields by their marginal likelihood, and may blend in a small trained network.",
}


def format_methods(config: Config, split_schemes: Mapping[str, str]) -> list[str]:
    """Describe every study of a config. Citations are keys of `REFERENCES`.

    Parameters
    ----------
    config : Config
        The validated config.
    split_schemes : mapping
        Fit name -> the key of `SPLIT_DESCRIPTIONS` that the fit was scored with.

    Returns
    -------
    list of str
        A paragraph on the software, and then one for each study.
    """
    opening = (
        f"Analyses used cortexfit {__version__}, which is a Snakemake workflow (Mölder et al. "
        f"2021), with the random seed {config.seed}."
    )
    if config.simulations or config.fits:
        opening += " Scores given as r² are Pearson's r multiplied by its absolute value."
    paragraphs = [opening]
    for name, feature_set in config.features.items():
        paragraphs.append(_describe_feature_set(name, feature_set))
    for name, simulation in config.simulations.items():
        paragraphs.append(_describe_simulation(name, simulation))
    for name, search in config.searches.items():
        paragraphs.append(_describe_search(name, search))
    for name, fit in config.fits.items():
        paragraphs.append(_describe_fit(name, fit, split_schemes[name]))
    for name, classifier in config.classifiers.items():
        paragraphs.append(_describe_classifier(name, classifier))
    for name, plan in config.plans.items():
        paragraphs.append(_describe_plan(name, plan))
    return paragraphs


def _format_list(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _describe_feature_set(name: str, feature_set: FeatureSet) -> str:
    if feature_set.image_size:
        size = f"{feature_set.image_size}-pixel images"
    else:
        size = "the network's input size"
    if feature_set.pool:
        pooling = f"average-pooled in {feature_set.pool} x {feature_set.pool} windows"
    elif feature_set.grid:
        pooling = f"average-pooled to at most {feature_set.grid} x {feature_set.grid}"
    else:
        pooling = "without pooling"
    return (
        f"Feature set {name} holds the activations of {feature_set.label} for {feature_set.images} "
        f"({size}; transform: {feature_set.transform.label}), {pooling}."
    )


def _describe_simulation(name: str, simulation: Simulation) -> str:
    readouts = simulation.resolved_readouts
    strategies = simulation.resolved_strategies
    inputs = f"features of {simulation.backbone.label}" if simulation.backbone else "pixels"
    noise = f"noise: {simulation.noise.label}" if simulation.noise else "no noise"
    text = (
        f"In simulation {name}, readouts ({_format_list(each.name for each in readouts)}) learned "
        f"simulated neurons ({simulation.neurons.label}; {noise}) from {inputs}. Each strategy "
        f"({_format_list(each.name for each in strategies)}) had {simulation.runs} paired runs of "
        f"{simulation.sessions} sessions of {simulation.images_per_session} "
        f"{simulation.image_size}-pixel images, and was scored on {simulation.test_images} "
        "held-out images. 95% intervals came from Student's t over runs."
    )
    if any(readout.is_online for readout in readouts):
        text += (
            f" The readouts of Cowley & Pillow 2020 followed the {simulation.protocol} protocol, "
            f"with {simulation.rate_mode} learning rates unless they set their own."
        )
    if any(
        each.name.startswith("gaudy") for strategy in strategies for each in strategy.transforms
    ):
        text += " Gaudy images have each colour value set to 0 or 255 (Cowley & Pillow 2020)."
    return text + _describe_readouts(readouts)


def _describe_readouts(readouts: Iterable[ReadoutConfig]) -> str:
    types = dict.fromkeys(readout.type for readout in readouts)
    return "".join(
        f" {READOUT_DESCRIPTIONS[each]}" for each in types if each in READOUT_DESCRIPTIONS
    )


def _describe_search(name: str, search: Search) -> str:
    networks = _format_list(network.label for network in search.networks)
    return (
        f"Search {name} followed Jozwik et al. 2019. It compared the {search.distance}-distance "
        f"representational dissimilarity matrices (RDMs) of {networks} with those of the datasets "
        f"({_format_list(search.datasets)}) by {search.comparison.title()} correlation, over "
        f"scales ({_format_list(search.scale)}), noise ({_format_list(search.noise)}), pooling "
        f"({_format_list(search.pool)}), depth averaging ({_format_list(search.depth_average)}) "
        f"and PCA ({_format_list(search.pca)}). Models were chosen and scored on different stimuli "
        f"and subjects (up to {search.stimulus_folds} x {search.subject_folds} folds; repeats: "
        f"{search.repeats}). A held-out score is the mean signed square of the "
        f"{search.held_out_comparison.title()} correlation, divided by the upper noise ceiling "
        "(Nili et al. 2014) if there are several subjects. Its 95% interval allows for new stimuli "
        f"and subjects, and its p-value came from {search.bootstraps} permutations of the stimuli. "
        "Each layer was scored in the same way, and with its plain features on all stimuli. Any "
        "time-resolved target was scored at each time point, with a cluster-mass test."
    )


def _describe_fit(name: str, fit: Fit, split_scheme: str) -> str:
    readouts = _format_list(readout.name for readout in fit.readouts)
    scoring = SPLIT_DESCRIPTIONS[split_scheme].format(folds=fit.folds)
    session_count = len(fit.resolved_sessions)
    text = (
        f"In fit {name}, readouts ({readouts}) mapped features of {fit.backbone_label} "
        f"({fit.image_size}-pixel images) to the mean responses in {session_count} "
        f"session{'s' * (session_count > 1)}, and were scored by {scoring}."
        f"{_describe_readouts(fit.readouts)} Near-duplicate images stayed on one side of each "
        "split. 95% intervals came from a jackknife over images"
        f"{', widened for cross-validation' if split_scheme == 'folds' else ''}. Where images were "
        "repeated, noise correction followed Pospisil & Bair 2021, and its mean weighted each "
        "neuron by the fraction of its variance that was signal."
    )
    if fit.dataset == "cowley_v4":
        text += " The public recordings are those of Cowley et al. 2023."
    if fit.prior:
        source = "the recordings of Cowley et al. 2023" if fit.prior == "cowley_v4" else fit.prior
        text += f" The factorised readout took a prior from {source}."
    if any(backbone.network == compact_v4.NAME for backbone in fit.resolved_backbones):
        text += f" The network {compact_v4.NAME} is the model of Cowley et al. 2023."
    if fit.exciting_images:
        text += (
            f" Most-exciting images came from {fit.exciting_images.steps} steps of gradient "
            f"ascent, at a root-mean-square contrast of at most {fit.exciting_images.contrast:g}."
        )
    return text


def _describe_classifier(name: str, classifier: Classifier) -> str:
    return (
        f"Classifier {name} was trained on {classifier.images or classifier.dataset} for "
        f"{classifier.epochs} epochs in {classifier.runs} paired runs, with gaudy shares of "
        f"{_format_list(classifier.shares)}."
    )


def _describe_plan(name: str, plan: Plan) -> str:
    fit_clause = f", with fit {plan.fit}" if plan.strategy.select and plan.fit else ""
    return f"Plan {name} drew on {plan.pool} (strategy: {plan.strategy.name}{fit_clause})."
