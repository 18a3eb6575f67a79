"""The jobs of one entry of the `features` section."""

from cortexfit.config.features import FeatureSet
from cortexfit.workflow.jobs.inputs import Settings, SharedInputs
from cortexfit.workflow.resources import StudySize


class FeatureSetJobs:
    """One feature set."""

    def __init__(self, name: str, config: FeatureSet, inputs: SharedInputs) -> None:
        self.name = name
        self.config = config
        self.image_set = inputs.register_image_set(config.images)
        self.networks = [inputs.add_network(config)]
        self.size = StudySize(inputs.count_images(self.image_set))

    def list_results(self) -> list[str]:
        return [f"features/{self.name}.zarr"]

    def get_layer_check_settings(self) -> Settings:
        return {"features": {"backbone": self.config.feature_config}, "image_size": None}

    def list_store_estimates(self) -> list[Settings]:
        study = f"features/{self.name}"
        image_count = self.size.image_count
        return [{"key": study, "study": study, "role": "backbone", "image_count": image_count}]
