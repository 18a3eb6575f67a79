"""The released compact V4 model as a named network: its file, and what it learned from."""

from cortexfit.config import cowley_v4

NAME = "cowley_v4_compact"
URL = (
    f"{cowley_v4.HOST}/{cowley_v4.RELEASE_COMMIT}/data_shared_compact_models/"
    "from_ensemble_model/shared_compact_model_200filters.keras"
)
SHA256 = "801323873cb1d1e3fc81136f3262e9c802582b9db1f316dd4e4ee24be5a4f362"
LAST_HIDDEN_LAYER = "layer4"
# Its outputs are these sessions' neurons, fitted on the first half of each session's images. It
# also learned from every train session of the release.
OUTPUT_SESSIONS = {
    "190923": range(33),
    "201025": range(33, 122),
    "210225": range(122, 177),
    "211022": range(177, 219),
}
OUTPUT_LAYER = "neurons"
IMAGE_SIZE = 112
