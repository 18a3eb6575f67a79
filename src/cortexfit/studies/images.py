"""The stage that indexes an image set."""

from pathlib import Path

from cortexfit.config.stimuli import ImageSet
from cortexfit.images.demo import write_crops
from cortexfit.images.demo_scenes import write_scenes
from cortexfit.images.index import write_image_index
from cortexfit.storage.atomic import write_atomically
from cortexfit.storage.workspace import Workspace


def index_images(
    *, image_set: ImageSet | None, archive: Path | None, index_file: Path, workspace: Workspace
) -> None:
    """Index the images of `image_set`, or else of the downloaded `archive`."""
    source = image_set.path if image_set else archive
    if image_set and image_set.demo_count:
        source = index_file.with_name("crops" if image_set.demo_crops else "scenes")
        write_images = write_crops if image_set.demo_crops else write_scenes
        with write_atomically(source) as temporary_path:
            write_images(temporary_path, image_set.demo_count)
    assert source
    write_image_index(source, index_file, workspace)
