import pytest

from cortexfit import InputError
from cortexfit.config.base import parse_config
from cortexfit.config.fit import Fit
from cortexfit.workflow.jobs.transfer import (
    create_prior_fit,
    get_fixed_layer_weights,
    get_learned_fractions,
)


def parse_fit(**settings):
    return parse_config(Fit, {"dataset": "cowley_v4", "sessions": ["201025"], **settings})


@pytest.mark.parametrize("settings", [{}, {"backbone": "Auto"}, {"backbones": "auto"}])
def test_auto_has_one_forward_pass_for_each_size(settings):
    fit = parse_fit(image_size=128, **settings)
    assert fit.selects_layers
    assert [backbone.image_size for backbone in fit.resolved_backbones] == [128, 64, 32]
    assert Fit.model_validate_json(fit.model_dump_json()) == fit


def test_candidates_of_one_network_and_size_share_forward_pass():
    fit = parse_fit(
        backbones=[
            {"network": "edges", "layer": "edges1"},
            "cowley_v4_compact",
            {"network": "edges", "layer": ["edges2", "edges1"], "image_size": 112},
            {"network": "edges", "layer": "edges1", "image_size": 56},
        ]
    )
    assert [(backbone.layer, backbone.image_size) for backbone in fit.resolved_backbones] == [
        (["edges1", "edges2"], 112),
        (["layer4"], 112),
        (["edges1"], 56),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backbone": "auto", "backbones": ["auto"]}, "mutually exclusive"),
        ({"backbones": ["resnet18"]}, r"backbones\.0\.layer: this key is required"),
        ({"prior": "cowley"}, "cowley does not exist"),
        ({"prior": True}, "directory of a saved model"),
        ({"prior": "cowley_v4", "readouts": "ridge"}, "only the factorised readout"),
    ],
)
def test_invalid_settings_are_rejected(settings, message):
    with pytest.raises(InputError, match=message):
        parse_fit(**settings)


def test_public_prior_omits_own_train_sessions_and_refuses_scored_ones():
    prior_fit = create_prior_fit("v4", parse_fit(sessions=["201025", "201016"], prior="cowley_v4"))
    names = {session.session for session in prior_fit.resolved_sessions}
    assert names == {"190925", "190927", "190928", "190929", "201017", "201018"}
    with pytest.raises(InputError, match="learned from the recordings of session 201016"):
        create_prior_fit("v4", parse_fit(sessions=["201016"], prior="cowley_v4"))


def test_compact_model_learned_from_train_sessions_and_first_halves():
    fit = parse_fit(sessions=["201016", "201025", "210224"], backbone="cowley_v4_compact")
    assert get_learned_fractions(fit) == {"201016": 1, "201025": 0.5}
    assert get_learned_fractions(parse_fit(sessions=["201016"])) == {}


def test_release_file_is_recognised_under_another_name(shared):
    session = {
        "session": "mine",
        "images": shared / "v4/images/images_201018.zip",
        "responses": shared / "v4/responses_repeat_averaged/responses_201018.npy",
    }
    fit = parse_fit(sessions=[session], backbone="cowley_v4_compact")
    assert get_learned_fractions(fit) == {"mine": 1}


def test_compact_model_has_fixed_weight_only_on_sessions_that_it_learned_from():
    backbones = [{"network": "edges", "layer": "edges1"}, "cowley_v4_compact"]
    assert get_fixed_layer_weights(parse_fit(backbones=backbones)) == [None, 0.5]
    unseen_fit = parse_fit(backbones=backbones, sessions=["210224"])
    assert get_fixed_layer_weights(unseen_fit) == [None, None]
