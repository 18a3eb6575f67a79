"""A simulation's test, validation and training images, and the sessions of each run."""

from dataclasses import dataclass
from pathlib import Path

from cortexfit.errors import InputError
from cortexfit.images.index import ImageIndex
from cortexfit.images.splits import split_held_out
from cortexfit.seeds import shuffle_by_name
from cortexfit.storage.atomic import read_json, write_json
from cortexfit.storage.workspace import Workspace

# Learning rates are tuned on this run. The runs that are reported are numbered from 1.
TUNING_RUN = 0
DEFAULT_CALIBRATION_COUNT = 500


def split_images(
    *,
    seed: int,
    test_count: int,
    validation_count: int,
    source_label: str,
    images: Path,
    split: Path,
    workspace: Workspace,
) -> None:
    """Divide a set into test, validation and training images. Near-duplicates stay together."""
    image_index = ImageIndex(images, workspace)
    ids = shuffle_by_name(image_index.index_by_id, seed, "split")
    # A small set keeps at least half of its non-test images for training.
    validation_count = min(validation_count, max(len(ids) - test_count, 0) // 2)
    parts = split_held_out(image_index.get_thumbnails(ids), [test_count, validation_count])
    ids_by_part = {
        name: [ids[index] for index in indices]
        for name, indices in zip(("test", "validation", "training"), parts, strict=True)
    }
    write_json(split, {**ids_by_part, "source_label": source_label})


@dataclass(frozen=True)
class Split:
    """The pixel ids of each part. `source_label` names the image set in error messages."""

    test: list[str]
    validation: list[str]
    training: list[str]
    source_label: str

    @classmethod
    def load(cls, file: Path) -> "Split":
        return cls(**read_json(file))

    def draw_sessions(
        self, seed: int, run: int, session_count: int, session_size: int, pool_size: int | None
    ) -> list[list[str]]:
        """Return the source images of each session of a run. All strategies share them."""
        if run == TUNING_RUN:
            session_size = min(session_size, len(self.training))
            session_count = min(session_count, len(self.training) // session_size)
        image_count = session_count * session_size
        pool = self.get_pool(run, image_count, pool_size)
        if len(pool) < image_count:
            raise InputError(
                f"{session_count} sessions of {session_size} need {image_count} training images, "
                f"but {self.source_label} leaves {len(pool)} after duplicates and the test set. "
                "Add images, or lower `sessions` or `images_per_session`."
            )
        ids = shuffle_by_name(pool, seed, "run", run)
        return [ids[start : start + session_size] for start in range(0, image_count, session_size)]

    def get_pool(self, run: int, required_count: int, pool_size: int | None) -> list[str]:
        """Return the images that a run can train on.

        The tuning run never gets a validation image. Other runs are scored on the test images
        alone, and get the validation images if there are too few without them.
        """
        if run != TUNING_RUN and len(self.training) < required_count:
            return (self.training + self.validation)[:pool_size]
        return self.training[:pool_size]

    def get_calibration_ids(self, count: int) -> list[str]:
        """Return the first `count` training images, or the default number if `count` is 0."""
        return self.training[: count or DEFAULT_CALIBRATION_COUNT]
