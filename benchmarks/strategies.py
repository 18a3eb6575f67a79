"""Time each selector on 100,000 cached candidates, against the model's forward passes over them."""

import argparse
import resource
from functools import partial
from pathlib import Path

import numpy as np
import torch
from timing import print_comparison, time_call, time_fastest_call, use_temporary_directory

from cortexfit.config.registry import SELECTORS
from cortexfit.config.strategies import Selector
from cortexfit.device import DeviceConfig
from cortexfit.readouts.ensemble import PaperEnsemble
from cortexfit.readouts.factorised import Factorised
from cortexfit.selection.context import SelectionContext
from cortexfit.storage.array_store import ArrayStore, ShardSchema
from cortexfit.workflow.process_setup import configure_process

CANDIDATE_COUNT = 100_000
STORED_ROW_COUNT = 2000
SELECTED_COUNT = 1000
FEATURE_SHAPE = (7, 7, 1024)


def store_random_features(rng):
    """Write STORED_ROW_COUNT rows to a store in the working directory, and return them lazily."""

    def compute_rows(ids):
        return rng.random((len(ids), *FEATURE_SHAPE), np.float32).astype(np.float16)

    schema = ShardSchema("features", ("image", "y", "x", "channel"))
    store = ArrayStore(Path("features"), "features", schema)
    return store.get_rows([str(index) for index in range(STORED_ROW_COUNT)], compute_rows)


def time_selectors(names, device_config, rng):
    stored_features = store_random_features(rng)
    model = Factorised(FEATURE_SHAPE, 50, width=64, members=2).to(device_config.device)
    sources = np.arange(CANDIDATE_COUNT)
    context = SelectionContext(
        model=model,
        # The candidates cycle through the stored rows, which keeps the store small.
        candidates=stored_features.select_rows(sources % STORED_ROW_COUNT),
        shown=stored_features,
        sources=sources,
        natural=np.ones(CANDIDATE_COUNT, bool),
        compute=device_config,
        rng=rng,
    )
    stored_seconds = time_fastest_call(partial(model.predict, stored_features, device_config))
    forward_seconds = stored_seconds * CANDIDATE_COUNT / STORED_ROW_COUNT
    for name in names:
        select = Selector.model_validate(name).bind_options()
        seconds, _ = time_call(select, context, SELECTED_COUNT)
        print(
            f"{name:14} {seconds:6.1f} s, {seconds / forward_seconds:.2f}x the forward passes",
            flush=True,
        )


def time_ensemble(device_config, rng):
    """Time one session of an ensemble, against training its members sequentially."""
    ensemble = PaperEnsemble(FEATURE_SHAPE, 100, members=3).to(device_config.device)
    features = torch.randn(64, *FEATURE_SHAPE, device=device_config.device).to(device_config.dtype)
    responses = torch.randn(64, 100, device=device_config.device)

    def train_readouts(readouts):
        for readout in readouts:
            readout.partial_fit(features, responses, 0.01, rng, device_config)

    print_comparison(
        "an ensemble of 3, against its members sequentially",
        time_fastest_call(partial(train_readouts, ensemble.readouts), 2),
        time_fastest_call(partial(train_readouts, [ensemble]), 2),
    )


def main():
    configure_process()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("selectors", nargs="*", default=sorted(set(SELECTORS) - {"synthesis"}))
    names = parser.parse_args().selectors
    device_config = DeviceConfig.choose()
    rng = np.random.default_rng(0)
    with use_temporary_directory():
        time_selectors(names, device_config, rng)
    peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"peak {peak_kilobytes / 1e6:.1f} GB")
    time_ensemble(device_config, rng)


if __name__ == "__main__":
    main()
