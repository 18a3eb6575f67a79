import re
import shutil

import pytest

from cortexfit import bundle
from cortexfit.config.loader import load_config
from cortexfit.workflow.jobs.inputs import SharedInputs
from cortexfit.workflow.project import Project
from helpers.images import write_images

PHOTO_COUNT = 200_000


def create_placeholder_inputs(template, directory):
    """Create each data/ path of a template. A `Project` lists its inputs, but decodes none."""
    for name in set(re.findall(r"\bdata/[\w./]+", template.read_text())):
        path = directory / name
        if path.suffix:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        else:
            write_images(path, 3)


@pytest.mark.parametrize(
    "template", sorted(bundle.CONFIGS.glob("*.yaml")), ids=lambda file: file.stem
)
def test_template_builds_project(project, template, monkeypatch):
    count_images = SharedInputs.count_images

    def count_images_with_large_photo_set(inputs, name):
        return PHOTO_COUNT if name == "photos" else count_images(inputs, name)

    monkeypatch.setattr(SharedInputs, "count_images", count_images_with_large_photo_set)
    create_placeholder_inputs(template, project)
    shutil.copy(template, "config.yaml")

    results = Project(load_config("config.yaml")).list_results()

    assert {"claims.csv", "report.html"} < set(results)
    assert len(results) == len(set(results))
