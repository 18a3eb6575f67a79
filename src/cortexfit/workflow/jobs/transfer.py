"""What a fit learns from the public V4 release, through its prior or its networks."""

from cortexfit.config import compact_v4, cowley_v4
from cortexfit.config.fit import Fit, Session
from cortexfit.config.networks import FeatureConfig
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.errors import InputError
from cortexfit.storage.digests import compute_git_blob_id

PRIOR_SESSIONS = ("190925", "190927", "190928", "190929", "201016", "201017", "201018")
# The total weight of the layers of a network that has learned from the training responses.
LEARNED_NETWORK_WEIGHT = 0.5
# No response file of the release is this large, so a larger file is not read to identify it.
MAX_RELEASE_FILE_BYTES = 500_000_000
# Only the channel weights are used, and refinement would double the time to fit them.
PRIOR_READOUT = ReadoutConfig.model_validate({"type": "factorised", "options": {"refine": False}})


def identify_release_session(session: Session) -> str | None:
    """Return the name in the release of the recordings that `session` reads, if they are in it."""
    file = session.responses
    if file is None:
        return session.session if session.session in cowley_v4.read_sessions() else None
    if file.suffix != ".npy" or file.stat().st_size > MAX_RELEASE_FILE_BYTES:
        return None
    blob_id = compute_git_blob_id(file)
    for name, record in cowley_v4.read_sessions().items():
        if blob_id in (record["trials"], record["means"]):
            return name
    return None


def create_prior_fit(name: str, fit: Fit) -> Fit:
    """Return the fit of the release's train sessions that `prior: cowley_v4` stands for.

    It has the backbones of `fit`, and leaves out the sessions on which `fit` itself trains.

    Raises
    ------
    InputError
        If `fit`, whose name is `name`, scores one of those sessions or has them all.
    """
    session_names = list(PRIOR_SESSIONS)
    for session in fit.resolved_sessions:
        release_name = identify_release_session(session)
        if release_name not in PRIOR_SESSIONS:
            continue
        if session.role != "train":
            raise InputError(
                f"fits.{name}: the prior cowley_v4 learned from the recordings of session "
                f"{session.session}, so their scores would not be held out. Score other sessions, "
                "or remove `prior`."
            )
        session_names = [other for other in session_names if other != release_name]
    if not session_names:
        raise InputError(f"fits.{name} trains on every session of its `prior`. Remove `prior`.")
    settings = {
        "dataset": "cowley_v4",
        "sessions": [Session(session=session_name) for session_name in session_names],
        "readouts": [PRIOR_READOUT],
        "prior": None,
        "neurons": "different",
        "split": "halves",
        "gaudy_fig5": None,
        "true_gaudy": False,
    }
    return fit.model_copy(update=settings)


def get_learned_fractions(fit: Fit) -> dict[str, float]:
    """Return, by session, the leading fraction of its images that a backbone learned from."""
    if not any(map(_is_compact_model, fit.resolved_backbones)):
        return {}
    fractions = {}
    for session in fit.resolved_sessions:
        release_name = identify_release_session(session)
        if release_name in compact_v4.OUTPUT_SESSIONS:
            fractions[session.session] = 0.5
        elif release_name and cowley_v4.read_sessions()[release_name]["role"] == "train":
            fractions[session.session] = 1.0
    return fractions


def get_fixed_layer_weights(fit: Fit) -> list[float | None] | None:
    """Return each candidate layer's weight, or None for one that the training data weights.

    Responses that a network was trained on overestimate its accuracy, so they do not weight its
    layers. The result is None if `fit` has a fixed backbone.
    """
    if not fit.selects_layers:
        return None
    has_learned = bool(get_learned_fractions(fit))
    is_fixed = [
        has_learned and _is_compact_model(backbone)
        for backbone in fit.resolved_backbones
        for _ in backbone.layer
    ]
    return [LEARNED_NETWORK_WEIGHT / sum(is_fixed) if fixed else None for fixed in is_fixed]


def _is_compact_model(backbone: FeatureConfig) -> bool:
    return backbone.network == compact_v4.NAME and backbone.pretrained
