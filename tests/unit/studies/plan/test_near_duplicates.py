"""Near-duplicates in plans, and in the summary of `cortexfit check`."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cortexfit.config.plan import Plan
from cortexfit.images.identity import group_near_duplicates
from cortexfit.images.index import ImageIndex, write_image_index
from cortexfit.images.transforms import make_gaudy
from cortexfit.storage.plans import read_plan_manifest
from cortexfit.storage.workspace import Workspace
from cortexfit.studies import input_summary
from cortexfit.studies.plan.export import export_plan
from cortexfit.studies.plan.planner import Planner
from helpers.images import create_image, write_images

VERSION_1_MANIFEST = Path(__file__).parents[3] / "regression/stored/version1/day1/manifest.json"


def index_images(source, project_directory):
    workspace = Workspace(project_directory / "cache", project_directory)
    index_file = project_directory / "indices" / source.name / "index.npz"
    write_image_index(source, index_file, workspace)
    return ImageIndex(index_file, workspace)


def create_planner(pool, manifests=(), **settings):
    plan = Plan(**{"pool": "photos", "images": 1, "test_images": 0, "rig": {"size": 32}} | settings)
    return Planner("day", plan, 0, manifests, [], pool.index_file, None, pool.workspace)


def list_available_names(planner):
    ids = planner.strategy_ids + planner.random_ids + planner.unused_ids
    return set(map(planner.pool.get_name, ids))


def write_mirrored_plan(pool, directory):
    """Export 3 stimuli that no comparison of content relates to their sources."""
    planner = create_planner(pool, images=4, test_images=3)
    stimuli = [
        stimulus._replace(render=lambda render=stimulus.render: render()[::-1])
        for stimulus in planner.fixed_stimuli
    ]
    header = {"name": "day", "number": 1, "settings": {}}
    export_plan(directory, planner.plan, stimuli, header, np.random.default_rng(0))
    return [stimulus.source_id for stimulus in stimuli]


def test_images_in_one_outline_do_not_exhaust_a_pool(tmp_path):
    y, x = np.indices((32, 32)) - 15.5
    in_oval = (np.hypot(x / 9, y / 12) < 1)[..., None]
    (tmp_path / "photos").mkdir()
    for seed in range(100):
        image = np.where(in_oval, create_image(seed) // 2 + 40, np.uint8(255))
        Image.fromarray(image).save(tmp_path / f"photos/{seed}.png")
    planner = create_planner(index_images(tmp_path / "photos", tmp_path), images=30, test_images=3)
    assert len(list_available_names(planner)) == 97


@pytest.mark.parametrize(
    "create_copy",
    [
        Image.fromarray,
        lambda image: Image.fromarray(image).resize((96, 96)),
        lambda image: Image.fromarray(make_gaudy(image)),
    ],
    ids=["original", "resized", "gaudy"],
)
def test_version_1_manifest_excludes_copies_of_its_sources(tmp_path, create_copy):
    (tmp_path / "photos").mkdir()
    names = {seed: f"image_{seed + 1}.png" for seed in range(24)}
    for seed, name in names.items():
        create_copy(create_image(seed)).save(tmp_path / "photos" / name)
    planner = create_planner(index_images(tmp_path / "photos", tmp_path), [VERSION_1_MANIFEST])
    source_names = {row["source"] for row in read_plan_manifest(VERSION_1_MANIFEST)["stimuli"]}
    assert list_available_names(planner) == set(names.values()) - source_names


@pytest.mark.parametrize("image_set", ["day", "day/stimuli"])
def test_manifest_groups_stimuli_with_their_sources(tmp_path, image_set):
    pool = index_images(write_images(tmp_path / "photos", 6), tmp_path)
    source_ids = write_mirrored_plan(pool, tmp_path / "day")
    stimuli = index_images(tmp_path / image_set, tmp_path)
    thumbnails = np.vstack([pool.get_thumbnails(source_ids), stimuli.get_thumbnails(stimuli.ids)])
    assert group_near_duplicates(thumbnails).tolist() == [0, 1, 2, 0, 1, 2]


def test_exported_stimuli_in_a_later_pool_are_excluded(tmp_path):
    pool = index_images(write_images(tmp_path / "photos", 6), tmp_path)
    write_mirrored_plan(pool, tmp_path / "day")
    later_pool = write_images(tmp_path / "later/photos", 1, first_seed=100)
    for file in (tmp_path / "day/stimuli").glob("*.png"):
        file.rename(later_pool / file.name)
    planner = create_planner(index_images(later_pool, tmp_path), [tmp_path / "day/manifest.json"])
    assert list_available_names(planner) == {"image_1.png"}


@pytest.mark.parametrize(
    "text", ["not JSON", "[]", '{"tool": "cortexfit"}', '{"format_version": "1.0", "stimuli": []}']
)
def test_manifest_of_other_software_is_ignored(tmp_path, text):
    (write_images(tmp_path / "photos", 2) / "manifest.json").write_text(text)
    assert len(index_images(tmp_path / "photos", tmp_path).ids) == 2


def test_summary_lists_groups_among_a_bounded_number_of_images(tmp_path, monkeypatch):
    photos = write_images(tmp_path / "photos", 4)
    Image.fromarray(make_gaudy(create_image(1))).save(photos / "image_5.png")
    images = index_images(photos, tmp_path)
    assert input_summary.describe_near_duplicates(images) == (
        "near-duplicates in photos: 2 images in 1 group; largest: image_2.png, image_5.png"
    )
    monkeypatch.setattr(input_summary, "MAX_GROUPED_IMAGE_COUNT", 4)
    assert input_summary.describe_near_duplicates(images) == (
        "near-duplicates in photos (first 4 distinct images only): none"
    )
