"""Validation and derived settings of a simulation."""

import pytest

from cortexfit.config.loader import load_config
from cortexfit.errors import InputError
from helpers.configs import create_simulation_config


def load_simulation(**overrides):
    config = create_simulation_config(**overrides) | {"images": {"photos": {"demo_crops": 1}}}
    return load_config(config).simulations["tiny"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sesions": 3}, "simulations.tiny: unknown key 'sesions'. Did you mean 'sessions'"),
        ({"Runs": 3}, "given twice, in different letter case"),
        ({"images": "fotos"}, "no image set 'fotos'"),
        ({"neurons": {"gabor": "tanh"}}, r"simulations\.tiny\.neurons\.gabor: .*not 'tanh'"),
        ({"neurons": {"fit": "lab"}}, "there is no fit 'lab'"),
        ({"neurons": {"compact_v4": "201016"}}, "session of the compact model"),
        ({"noise": {"kind": "recorded"}}, "needs `compact_v4` neurons"),
        ({"readouts": ["factorized"]}, "Did you mean 'factorised'"),
        ({"readouts": ["ridge", {"name": "ridge", "type": "factorised"}]}, "the name 'ridge'"),
        ({"readouts": [{"typ": "ridge"}]}, "unknown key 'typ'. Did you mean 'type'"),
        ({"strategies": ["lcdm"]}, "Did you mean 'lcmd'"),
        ({"strategies": [{"transfrom": "gaudy"}]}, "Did you mean 'transform'"),
        ({"strategies": [{"name": "gaudy", "share": 1, "Share": 0}]}, "given twice"),
        ({"strategies": ["normal", {"transform": "gaudy", "vary": {"share": []}}]}, "`vary` needs"),
        ({"strategies": [{"transform": "contrast", "vary": {"factor": 2}}]}, "`vary` needs"),
        ({"strategies": ["gaudy"], "panels": ["fig3b"]}, "fig3b needs the strategy `normal`"),
        ({"panels": ["fig3b", "FIG3B"]}, "fig3b is listed twice"),
        ({"readouts": [{"type": "paper_relu", "vary": {"width": 2}}]}, "`vary` needs a readout's"),
        ({"panels": "conditions"}, "shows only paper_. readouts. Remove ridge"),
        ({"score_sessions": [3]}, "`score_sessions` includes 3"),
    ],
)
def test_invalid_setting_gives_one_line_error(overrides, message):
    with pytest.raises(InputError, match=message) as error:
        load_simulation(**overrides)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("share", "expected_shares"), [(None, [0, 0.5, 0.5, 1, 0.2]), (0.3, [0, 0.3, 0.3, 0.3, 0.2])]
)
def test_strategy_share_overrides_simulation_share_and_default(share, expected_shares):
    strategies = ["normal", "gaudy", "coreset", "lcmd", {"select": "bait", "share": 0.2}]
    simulation = load_simulation(strategies=strategies, share=share)
    assert [strategy.share for strategy in simulation.resolved_strategies] == expected_shares


def test_readout_and_sweep_keys_are_case_insensitive():
    simulation = load_simulation(
        readouts=[{"Type": "paper_relu", "Options": {"width": 8}}],
        strategies=[{"Transform": "contrast", "Vary": {"factor": [2]}}],
    )
    assert simulation.readouts[0].options == {"activation": "relu", "width": 8}
    assert simulation.strategies[0].transform.label == "contrast factor=2"


def test_vary_creates_one_strategy_for_each_level():
    simulation = load_simulation(
        strategies=[
            {"transform": "contrast", "vary": {"factor": [2, 4]}},
            {"transform": "gaudy", "name": "mixed", "vary": {"share": [0.1]}},
        ]
    )
    assert [
        (strategy.name, strategy.transform.label, strategy.share)
        for strategy in simulation.strategies
    ] == [
        ("contrast_2", "contrast factor=2", None),
        ("contrast_4", "contrast factor=4", None),
        ("mixed_0.1", "gaudy", 0.1),
    ]


@pytest.mark.parametrize(
    ("score_sessions", "expected_sessions"), [(None, [1, 2, 3, 5, 10, 12]), ([7, 2], [2, 7])]
)
def test_score_sessions_applies_only_to_refitted_readouts(score_sessions, expected_sessions):
    simulation = load_simulation(sessions=12, score_every=4, score_sessions=score_sessions)
    online_readout, refitted_readout = simulation.readouts
    assert simulation.list_scored_sessions(online_readout) == [1, 4, 8, 12]
    assert simulation.list_scored_sessions(refitted_readout) == expected_sessions
