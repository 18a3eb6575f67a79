"""For each claim of the gaudy paper, figure tables in which its effect is planted.

`PLANTED_TABLES[claim](sign)` returns file stem -> table. The claim is true if `sign` is 1, and
false if it is -1. Many tables also hold rows that would change the verdict if the claim's
computation included them by mistake.
"""

from functools import partial

import numpy as np
import pandas as pd

from cortexfit.papers.cowley2020.gains import CONDITION_COLUMNS

EFFECT = 0.05
NOISE_SD = 0.0005
RUNS = (1, 2, 3, 4)
SAMPLE_COUNT = 40
CURVE_DEFAULTS = dict.fromkeys(["simulation", *CONDITION_COLUMNS], "x") | {
    "readout": "paper_relu",
    "noise": "none",
    "selector": "random",
    "level": np.nan,
    "share": 0.5,
    "members": 1,
}


def create_strategy(name, r2, **labels):
    """Describe one learning curve. `r2` is a constant, or has one value for each session."""
    return {"strategy": name, "transform": name, "r2": r2} | labels


def create_level(transform, level, r2):
    return create_strategy(f"{transform}_{level}", r2, transform=transform, level=level)


def create_curves(*strategies):
    """Return a curve table. The runs differ by more than `EFFECT`, so claims must pair them."""
    rng = np.random.default_rng(0)
    rows = [
        CURVE_DEFAULTS | strategy | {"run": run, "session": session, "r2": r2 + run / 5}
        for strategy in strategies
        for run in RUNS
        for session, r2 in enumerate(np.atleast_1d(strategy["r2"]), start=1)
    ]
    curves = pd.DataFrame(rows)
    return curves.assign(r2=curves.r2 + rng.normal(0, NOISE_SD, len(curves)))


def create_pair(gain, **labels):
    return [create_strategy("normal", 0, **labels), create_strategy("gaudy", gain, **labels)]


def create_glm_pair(activation, gain, **labels):
    return create_pair(gain, readout="glm", neurons=f"Gabor, {activation}", **labels)


def create_probe(**columns):
    """Return a probe table. Each column is a pair: the normal values, and the gaudy values."""
    tables = [
        pd.DataFrame({name: pair[index] for name, pair in columns.items()}).assign(
            images=images, condition="x", number=lambda table: table.index + 1
        )
        for index, images in enumerate(["normal", "gaudy"])
    ]
    return pd.concat(tables)


def draw_samples(seed=0):
    return np.random.default_rng(seed).normal(size=SAMPLE_COUNT)


def get_deviation(sign):
    """Return the difference to plant for a claim that two quantities are about equal."""
    return 0 if sign > 0 else EFFECT


def plant_gain(sign, *, stem):
    return {stem: create_curves(*create_pair(sign * EFFECT))}


def plant_glm_gain(sign, *, activation):
    strategies = create_glm_pair(activation, -sign * EFFECT, noise="gaussian")
    for name in ("linear", "relu", "sigmoid"):
        strategies += create_glm_pair(name, sign * (EFFECT if name == activation else -EFFECT))
    return {"gaudy_fig1": create_curves(*strategies)}


def plant_glm_order(sign, *, larger, smaller):
    strategies = [*create_glm_pair(larger, 0.2 + sign * EFFECT), *create_glm_pair(smaller, 0.2)]
    return {"gaudy_fig1": create_curves(*strategies)}


def plant_glm_noise(sign):
    noisy_pair = create_glm_pair("relu", 0.2 - get_deviation(sign), noise="gaussian")
    return {"gaudy_fig1": create_curves(*create_glm_pair("relu", 0.2), *noisy_pair)}


def plant_colour_count(sign):
    rows = {"row": ["normal", "gaudy", "gaudy"], "colours": [900, 2, 8 if sign > 0 else 9]}
    return {"gaudy_fig2b": pd.DataFrame(rows)}


def plant_threshold(sign, *, transform):
    variant = create_strategy(transform, 0.2 - get_deviation(sign))
    return {"gaudy_fig2": create_curves(*create_pair(0.2), variant)}


def plant_readout_gain(sign, *, readout, other_readout):
    strategies = create_pair(sign * EFFECT, readout=readout)
    strategies += create_pair(-sign * EFFECT, readout=other_readout)
    return {"gaudy_fig2": create_curves(*strategies)}


def plant_sigmoid_advantage(sign):
    sigmoid_pair = create_pair(0.2 + sign * EFFECT, readout="paper_sigmoid")
    return {"gaudy_fig2": create_curves(*create_pair(0.2), *sigmoid_pair)}


def plant_separation(sign):
    """If `sign` is -1, the two clouds overlap, although each response shifts consistently."""
    first, second = np.random.default_rng(0).normal(size=(2, 500))
    shift = 4 if sign > 0 else 0.3
    return {"gaudy_fig3a": create_probe(pc1=(first, first), pc2=(second, second + shift))}


def plant_ratio(sign, *, stem, column):
    normal = np.exp(draw_samples())
    gaudy = normal * np.exp(sign * EFFECT + NOISE_SD * draw_samples(1))
    return {stem: create_probe(**{column: (normal, gaudy)})}


def plant_minor_variance(sign):
    normal = 1 / np.arange(1, SAMPLE_COUNT + 1)
    log_ratios = sign * np.repeat([-1, EFFECT], SAMPLE_COUNT // 2) + NOISE_SD * draw_samples()
    return {"gaudy_supp2a": create_probe(variance=(normal, normal * np.exp(log_ratios)))}


def plant_sweep(sign, *, stem, transform, differences):
    """`differences` maps a level to its r2 minus that of `gaudy`, in multiples of `EFFECT`."""
    levels = [
        create_level(transform, level, 0.3 + sign * EFFECT * difference)
        for level, difference in differences.items()
    ]
    return {stem: create_curves(*create_pair(0.3), *levels)}


def plant_strong_edges(sign):
    levels = [
        create_level("gaudy_strong_edges", 10, 0.3 - get_deviation(sign)),
        create_level("gaudy_strong_edges", 50, 0.3 - sign),
    ]
    return {"gaudy_fig3e": create_curves(*create_pair(0.3), *levels)}


def plant_active_learning(sign, *, stem, advantage):
    """`gaudy` exceeds active learning by `advantage` if `sign` is 1."""
    r2 = 0.3 - (advantage if sign > 0 else -EFFECT)
    strategies = [
        create_strategy(name, r2, transform="normal", selector=name)
        for name in ("disagreement", "coreset", "synthesis")
    ]
    gaudy_pool = create_strategy("coreset_gaudy", sign, transform="gaudy", selector="coreset")
    return {stem: create_curves(*create_pair(0.3), *strategies, gaudy_pool)}


def plant_bump(sign):
    normal = [0.1, 0.3, 0.3 - sign * EFFECT, 0.5, 0.6, 0.7, 0.2]
    gaudy = [0.1, 0.3, 0.3 + sign * 0.2, 0.6, 0.7, 0.8, 0.9]
    curves = create_curves(create_strategy("normal", normal), create_strategy("gaudy", gaudy))
    return {"gaudy_fig4b": curves}


def plant_plateau(sign, *, stem):
    r2 = [0.1, 0.3, 0.5, 0.5, 0.5, 0.5 + get_deviation(sign)]
    return {stem: create_curves(create_strategy("normal", r2), create_strategy("gaudy", r2))}


def create_figure_5_scores(readout=0.6, linear=0.6, even_mix=0.6, random=0.6, gaudy_like=0.6):
    """Return Figure 5's table, with these mean scores under each measure and penalty."""
    means = {
        ("readout", "random", 0.0): random,
        ("readout", "most gaudy", 0.5): even_mix,
        ("readout", "most gaudy", 1.0): gaudy_like,
        ("readout", "least gaudy", 0.5): 1.2 - even_mix,
        ("readout", "all images", 0.0): readout,
        ("linear", "all images", 0.0): linear,
    }
    conditions = [
        (*labels, penalty, r2 + offset)
        for labels, r2 in means.items()
        for penalty, offset in (("fixed", -0.06), ("tuned", 0.06))
    ]
    neuron_offsets = np.linspace(-0.1, 0.1, SAMPLE_COUNT)
    scores = pd.DataFrame(
        [
            (*labels, run, neuron, r2 + neuron_offset)
            for *labels, r2 in conditions
            for run in (RUNS if labels[0] == "readout" else RUNS[:1])
            for neuron, neuron_offset in enumerate(neuron_offsets)
        ],
        columns=["model", "training", "share", "penalty", "run", "neuron", "r2"],
    )
    r2 = scores.r2 + np.random.default_rng(0).normal(0, NOISE_SD, len(scores))
    return scores.assign(fit="v4", session="day", r2=r2, r2_corrected=r2, r2_inflated=r2)


def plant_figure_5(sign, **signs):
    """`signs` gives the direction in which each argument of `create_figure_5_scores` moves."""
    means = {name: 0.6 + sign * direction * EFFECT for name, direction in signs.items()}
    return {"gaudy_fig5": create_figure_5_scores(**means)}


def plant_linear_map_score(sign):
    linear = 0.6 if sign > 0 else 0.3
    return {"gaudy_fig5": create_figure_5_scores(linear=linear, readout=0.9 - linear)}


def plant_score_agreement(sign):
    r2 = 0.5 + 0.1 * draw_samples()
    explained_variance = r2 - get_deviation(sign) - NOISE_SD * np.abs(draw_samples(1))
    table = pd.DataFrame({"r2": r2, "explained_variance": explained_variance, "condition": "x"})
    return {"gaudy_supp2b": table}


def plant_mix(sign):
    all_gaudy = create_strategy("all_gaudy", 0.3 - sign * EFFECT, transform="gaudy", share=1)
    few_gaudy = create_strategy("few_gaudy", -sign, transform="gaudy", share=0.1)
    return {"gaudy_supp2c": create_curves(*create_pair(0.3), all_gaudy, few_gaudy)}


def plant_nonlinear_advantage(sign):
    strategies = [
        create_strategy("normal", 0.3 + sign * EFFECT),
        create_strategy("gaudy", -sign),
        create_strategy("normal", 0.3, readout="paper_linear"),
        create_strategy("gaudy", sign, readout="paper_linear"),
    ]
    return {"gaudy_supp3c": create_curves(*strategies)}


def plant_linear_readout_gain(sign):
    linear_pair = create_pair(get_deviation(sign), readout="paper_linear")
    return {"gaudy_supp3c": create_curves(*create_pair(sign), *linear_pair)}


def plant_hidden_variance(sign, *, state):
    table = pd.DataFrame({"state": np.repeat(["trained", "untrained"], SAMPLE_COUNT // 2)})
    log_ratios = sign * np.where(table.state == state, EFFECT, -1) + NOISE_SD * draw_samples()
    return {"gaudy_supp4a": table.assign(ratio=np.exp(log_ratios), condition="x")}


def plant_contrast(sign):
    levels = [
        create_level("contrast", 4, 0.3 - get_deviation(sign)),
        create_level("contrast", 2, 0.3 - get_deviation(-sign)),
    ]
    return {"gaudy_supp4b": create_curves(*create_pair(0.3), *levels)}


def plant_texture(sign):
    levels = [create_level("gaudy_textureless", level, sign * EFFECT) for level in (1, 3)]
    return {"gaudy_supp4c": create_curves(*create_pair(0.3), *levels)}


def plant_colour_controls(sign):
    controls = [create_strategy(name, 0.3 - sign * EFFECT) for name in ("gaudy_grey", "gaudy_dark")]
    other = create_strategy("gaudy_smoothed", sign)
    return {"gaudy_supp4d": create_curves(*create_pair(0.3), *controls, other)}


def plant_ensembles(sign):
    strategies = [
        create_strategy("normal", r2, readout=str(members), members=members)
        for members, r2 in ((1, 0), (5, sign * EFFECT), (25, 2 * sign * EFFECT))
    ]
    return {"gaudy_supp5a": create_curves(*strategies)}


def plant_disagreement(sign):
    """Between runs, disagreement and error vary in the opposite direction."""
    tables = [
        pd.DataFrame(
            {
                "run": run,
                "disagreement": draw_samples() + 10 * run,
                "error": sign * (draw_samples() + 0.5 * draw_samples(run) - 10 * run),
            }
        )
        for run in RUNS
    ]
    return {"gaudy_supp5b": pd.concat(tables).assign(condition="x")}


def plant_classifier_gain(sign):
    curves = create_curves(
        create_strategy("gaudy", sign * EFFECT, share=0.5), create_strategy("normal", 0, share=0)
    )
    return {"gaudy_supp7": curves.assign(accuracy=curves.r2, classifier="x", epochs=1)}


def plant_true_gaudy_gain(sign):
    gains = sign * EFFECT * np.array([0, 1, -1])
    table = pd.DataFrame({"share": [0, 0.5, 1], "gain": gains})
    table = table.assign(gain_low=gains - 0.01, gain_high=gains + 0.01)
    return {"true_gaudy": table.assign(fit="v4", session="day", readout="ridge", images=100)}


PLANTED_TABLES = {
    "Fig 1b: gaudy images train a linear GLM better": partial(plant_glm_gain, activation="linear"),
    "Fig 1c: gaudy images train a relu GLM better": partial(plant_glm_gain, activation="relu"),
    "Fig 1d: gaudy images train a sigmoid GLM better": partial(
        plant_glm_gain, activation="sigmoid"
    ),
    "Fig 1: the gain is larger for a relu GLM than for a linear one": partial(
        plant_glm_order, larger="relu", smaller="linear"
    ),
    "Fig 1: the gain is larger for a sigmoid GLM than for a relu one": partial(
        plant_glm_order, larger="sigmoid", smaller="relu"
    ),
    "Fig 1: output noise changes the gain little": plant_glm_noise,
    "Fig 2b: at most eight colours remain": plant_colour_count,
    "Fig 2b: a per-channel threshold trains like the mean": partial(
        plant_threshold, transform="gaudy_channel"
    ),
    "Fig 2b: a median threshold trains like the mean": partial(
        plant_threshold, transform="gaudy_median"
    ),
    "Fig 2c: a gaudy mix trains the ReLU readout better": partial(
        plant_readout_gain, readout="paper_relu", other_readout="paper_sigmoid"
    ),
    "Fig 2d: a gaudy mix trains the sigmoid readout better": partial(
        plant_readout_gain, readout="paper_sigmoid", other_readout="paper_relu"
    ),
    "Fig 2c-d: the gain is larger with sigmoids": plant_sigmoid_advantage,
    "Fig 3a: responses to gaudy images lie apart": plant_separation,
    "Fig 3b: they vary more along the top 50 components": partial(
        plant_ratio, stem="gaudy_fig3b", column="variance"
    ),
    "Fig 3c: their prediction errors are larger": partial(
        plant_ratio, stem="gaudy_fig3c", column="error"
    ),
    "Fig 3d: blur reduces performance": partial(
        plant_sweep,
        stem="gaudy_fig3d",
        transform="gaudy_smoothed",
        differences={0.25: 1, 2: -1, 2.5: -2},
    ),
    "Fig 3e: converting the strongest 10% matches or exceeds all": plant_strong_edges,
    "Fig 3f: converting the weakest 10% falls short of all": partial(
        plant_sweep, stem="gaudy_fig3f", transform="gaudy_weak_edges", differences={10: -1, 70: 1}
    ),
    "Fig 3f: converting the weakest 60-80% exceeds all": partial(
        plant_sweep,
        stem="gaudy_fig3f",
        transform="gaudy_weak_edges",
        differences={50: -9, 60: 1, 80: 1, 90: -9},
    ),
    "Fig 4b: gaudy images train an ensemble better": partial(plant_gain, stem="gaudy_fig4b"),
    "Fig 4b: gaudy images beat active learning": partial(
        plant_active_learning, stem="gaudy_fig4b", advantage=EFFECT
    ),
    "Fig 4b: the normal curve has an early bump": plant_bump,
    "Fig 5b: the readout beats a linear map on V4": partial(plant_figure_5, readout=1),
    "Fig 5d: an even mix beats random images alone": partial(
        plant_figure_5, even_mix=1, gaudy_like=2
    ),
    "Fig 5d: an even mix beats gaudy-like images alone": partial(
        plant_figure_5, even_mix=1, random=2
    ),
    "Supp 1: gaudy images raise the variance of pixels": partial(
        plant_ratio, stem="gaudy_supp1a", column="variance"
    ),
    "Supp 1: gaudy images raise the design objective": partial(
        plant_ratio, stem="gaudy_supp1b", column="objective"
    ),
    "Supp 1d: scores have levelled off by half of the sessions": partial(
        plant_plateau, stem="gaudy_supp1d"
    ),
    "Supp 2a: gaudy images raise the variance along minor feature dimensions": plant_minor_variance,
    "Supp 2b: r2 stands for the fraction of variance explained": plant_score_agreement,
    "Supp 2c: a mix beats gaudy images alone": plant_mix,
    "Supp 2d: the gain holds with a deeper readout": partial(plant_gain, stem="gaudy_supp2d"),
    "Supp 2e: the gain holds for a readout from pixels": partial(plant_gain, stem="gaudy_supp2e"),
    "Supp 3a: scores have levelled off by half of the sessions": partial(
        plant_plateau, stem="gaudy_supp3a"
    ),
    "Supp 3b: the gain holds with residual blocks": partial(plant_gain, stem="gaudy_supp3b"),
    "Supp 3c: a nonlinear readout beats a linear one": plant_nonlinear_advantage,
    "Supp 3c: a linear readout gains nothing from gaudy images": plant_linear_readout_gain,
    "Supp 4a: gaudy images diversify a trained readout's hidden activity": partial(
        plant_hidden_variance, state="trained"
    ),
    "Supp 4a: gaudy images diversify an untrained readout's hidden activity": partial(
        plant_hidden_variance, state="untrained"
    ),
    "Supp 4b: gaudy images train like 400% contrast": plant_contrast,
    "Supp 4c: removing texture keeps the gain": plant_texture,
    "Supp 4d: altering colours falls short of gaudy": plant_colour_controls,
    "Supp 5a: ensembles beat one network": plant_ensembles,
    "Supp 5b: disagreement tracks error": plant_disagreement,
    "Supp 5c: gaudy matches or beats active learning for other neurons": partial(
        plant_active_learning, stem="gaudy_supp5c", advantage=0
    ),
    "Supp 6: the gain holds for surrogates fitted to V4": partial(plant_gain, stem="gaudy_supp6"),
    "Supp 6: pretrained features explain about 60% of V4": plant_linear_map_score,
    "Supp 7: gaudy augmentation improves a classifier": plant_classifier_gain,
    "Thesis: a mix with true gaudy images trains models of real neurons better": (
        plant_true_gaudy_gain
    ),
}
