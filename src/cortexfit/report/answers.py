"""Each study's answer in a few sentences, from its result tables."""

from collections.abc import Callable, Mapping

import pandas as pd

from cortexfit.readouts.learning_curves import BASELINE_STRATEGY
from cortexfit.report.tables import format_estimate, format_value
from cortexfit.rsa.layer_comparison import SIGNIFICANCE_LEVEL

# A study's non-empty tables, by file name.
Tables = Mapping[str, pd.DataFrame]

MAX_LISTED_SESSIONS = 3
MAX_LISTED_STRATEGIES = 3
MAX_LISTED_TARGETS = 12


def _format_column(row: pd.Series, column: str) -> str:
    return format_estimate(row[column], row[f"{column}_low"], row[f"{column}_high"])


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def summarise_fit(tables: Tables) -> list[str]:
    """Give the score of `factorised`, or else of the first readout, and what more trials add."""
    scores = tables.get("summary.csv", pd.DataFrame(columns=["r2"])).dropna(subset="r2")
    if scores.empty:
        return ["No neuron has a score. The column `note` of neurons.csv gives the reasons."]
    readout = "factorised" if "factorised" in set(scores.readout) else scores.readout.iloc[0]
    scores = scores[scores.readout == readout]
    sentences = []
    if len(scores) > MAX_LISTED_SESSIONS:
        lowest, highest = scores.loc[scores.r2.idxmin()], scores.loc[scores.r2.idxmax()]
        sentences.append(
            f"The mean held-out r² of the {readout} readout ranges from "
            f"{_format_column(lowest, 'r2')} in {_describe_session(lowest)} to "
            f"{_format_column(highest, 'r2')} in {_describe_session(highest)}."
        )
    else:
        sentences += [_describe_fit_score(row) for _, row in scores.iterrows()]
    if "advice.csv" in tables:
        sentences += _describe_budget(tables["advice.csv"], readout)
    return sentences


def _describe_session(row: pd.Series) -> str:
    return f"session {row.session}" + ("" if pd.isna(row.region) else f", region {row.region}")


def _describe_fit_score(row: pd.Series) -> str:
    sentence = (
        f"The {row.readout} readout predicts the {_format_count(row.neurons, 'neuron')} of "
        f"{_describe_session(row)} with a mean held-out r² of {_format_column(row, 'r2')}"
    )
    if pd.notna(row.noise_ceiling):
        sentence += f", where a perfect model would reach {row.noise_ceiling:.2f}"
    return f"{sentence}."


def _describe_budget(advice: pd.DataFrame, readout: str) -> list[str]:
    """Describe the best use of the budget in the last session, if it has a forecast."""
    rows = advice[(advice.readout == readout) & (advice.question == "budget")].dropna(subset="r2")
    if rows.empty:
        return []
    row = rows.loc[rows[rows.session == rows.session.iloc[-1]].r2.idxmax()]
    return [
        f"Another {_format_count(int(row.new_images), 'image')}, with "
        f"{_format_count(row.repeats, 'trial')} of each, are forecast to bring session "
        f"{row.session} to {_format_column(row, 'r2')}."
    ]


def summarise_search(tables: Tables) -> list[str]:
    """Name the winning layer of each target, or the peak of its time course."""
    sentences = []
    for file_name, describe_target in (
        ("layers.csv", _describe_best_layer),
        ("timecourse.csv", _describe_peak),
    ):
        if file_name in tables:
            targets = (
                tables[file_name].dropna(subset="rho").groupby(["target", "dataset"], sort=False)
            )
            for (target, dataset), rows in targets:
                sentences.append(f"For {target} in dataset {dataset}, {describe_target(rows)}.")
    if len(sentences) > MAX_LISTED_TARGETS:
        omitted_count = len(sentences) - MAX_LISTED_TARGETS
        sentences[MAX_LISTED_TARGETS:] = [f"The tables have {omitted_count:,} more."]
    return sentences or ["No layer has a score."]


def _describe_layer(row: pd.Series) -> str:
    return f"the model {row.network}" if pd.isna(row.layer) else f"{row.layer} of {row.network}"


def _describe_best_layer(rows: pd.DataFrame) -> str:
    best = rows.loc[rows.rho.idxmax()]
    text = (
        f"the best match is {_describe_layer(best)}, with a held-out score of "
        f"{format_estimate(best.score, best.low, best.high)}"
    )
    if best.p >= SIGNIFICANCE_LEVEL:
        return f"{text}, which is not significantly above chance"
    if len(rows) == 1:
        return text
    tied_count = int(rows.tied.sum() - best.tied)
    if not tied_count:
        return f"{text}. It is significantly better than every other layer"
    return f"{text}. It is tied with {tied_count} of the {_format_count(len(rows) - 1, 'other')}"


def _describe_peak(rows: pd.DataFrame) -> str:
    layers = rows[rows.significant].dropna(subset="layer")
    if layers.empty:
        return "no layer has a significant cluster of time points"
    peak = layers.loc[layers.score.idxmax()]
    return (
        f"the highest held-out score is {peak.score:.3f}, from {_describe_layer(peak)} at time "
        f"{format_value(peak.time)}, in a cluster with a corrected p of {peak.p:.2g}"
    )


def summarise_simulation(tables: Tables) -> list[str]:
    """Give the best readout's score on normal images, and the gains of other strategies."""
    scores = tables["summary.csv"].dropna(subset="final_r2")
    if scores.empty:
        return ["No readout has a score."]
    baselines = scores[scores.strategy == BASELINE_STRATEGY]
    best = scores.loc[(scores if baselines.empty else baselines).final_r2.idxmax()]
    sentences = [
        f"After {best.schedule} of the strategy {best.strategy}, the {best.readout} readout "
        f"reaches a held-out r² of {_format_column(best, 'final_r2')}."
    ]
    others = scores[(scores.readout == best.readout) & (scores.strategy != best.strategy)]
    if len(baselines) and len(others):
        gains = [
            f"{_format_column(row, 'final_gain')} with {row.strategy}"
            for _, row in others.nlargest(MAX_LISTED_STRATEGIES, "final_gain").iterrows()
        ]
        sentences.append(f"That changes by {', and by '.join(gains)}.")
    return sentences


def summarise_plan(tables: Tables) -> list[str]:
    """Count the images of each role, and the trials."""
    conditions = tables["conditions.csv"]
    roles = conditions.role
    counts = ", ".join(f"{count:,} {role}" for role, count in roles.value_counts().items())
    return [
        f"The plan shows {_format_count(len(roles), 'image')} ({counts}) in "
        f"{_format_count(conditions.repeats.sum(), 'trial')}, not counting any blanks."
    ]


# By the directory of the study's results.
SUMMARY_FUNCTIONS: dict[str, Callable[[Tables], list[str]]] = {
    "fits": summarise_fit,
    "searches": summarise_search,
    "simulations": summarise_simulation,
    "plans": summarise_plan,
}
