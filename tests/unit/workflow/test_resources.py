import pytest

from cortexfit.config.readouts import ReadoutConfig
from cortexfit.workflow.resources import StudySize, Workload, estimate_memory_mb


@pytest.mark.parametrize("stage_name", ["fit_model", "predict_held_out"])
def test_memory_request_covers_ridge_weights_of_every_neuron(stage_name):
    neuron_count = 20_000
    settings = {"readout": ReadoutConfig.model_validate("ridge")}
    workload = Workload(stage_name, settings, StudySize(1000, neuron_count))
    default_feature_count = 7 * 7 * 2560
    assert estimate_memory_mb(workload) > 4e-6 * default_feature_count * neuron_count
