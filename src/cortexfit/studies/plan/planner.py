"""Which images a plan can still use, given every earlier plan and what was recorded."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cortexfit.config.plan import Plan
from cortexfit.config.stimuli import NORMAL, Transform
from cortexfit.errors import InputError, format_truncated_list
from cortexfit.features.sources import Stimuli
from cortexfit.images.identity import compute_pixel_id, compute_thumbnail, has_near_duplicate
from cortexfit.images.index import ImageIndex, apply_transform
from cortexfit.images.thumbnails import decode_thumbnail, encode_thumbnail
from cortexfit.io.image_files import resize_image
from cortexfit.seeds import shuffle_by_name
from cortexfit.storage.digests import compute_file_sha256
from cortexfit.storage.plans import MANIFEST_FILE, get_rig_settings, read_plan_manifest
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.splits import Recordings
from cortexfit.studies.plan.export import Stimulus


class Planner:
    """Divides a plan's budget between the test set, requeued images and new images.

    Parameters
    ----------
    written_manifests, earlier_plans
        The manifests of the plans that are written, and the directories of those that precede
        this one in the same run.
    images, split
        The pool's index, and the split of the plan's fit.

    Attributes
    ----------
    fixed_stimuli : list of Stimulus
        The test set, and then the requeued images.
    strategy_ids, random_ids : list of str
        Random new images for the strategy's share of the budget, and for the remainder.
    unused_ids : list of str
        The rest of the pool, shuffled.
    """

    def __init__(
        self,
        name: str,
        plan: Plan,
        seed: int,
        written_manifests: Sequence[Path],
        earlier_plans: Sequence[Path],
        images: Path,
        split: Path | None,
        workspace: Workspace,
    ) -> None:
        self.name = name
        self.plan = plan
        files = [*written_manifests, *(directory / MANIFEST_FILE for directory in earlier_plans)]
        # A renamed or copied plan has one manifest under several names.
        distinct_files = {compute_file_sha256(file): file for file in files}.values()
        manifests = map(read_plan_manifest, distinct_files)
        self.history = sorted(manifests, key=lambda manifest: manifest["number"])
        self.pool = ImageIndex(images, workspace)
        self.recordings = Recordings(split, workspace) if split else None
        self.sessions = list(self.recordings.sessions.values()) if self.recordings else []
        self.unused_ids = shuffle_by_name(self.pool.index_by_id, seed, "plan", name)
        self._exclude_presented_images()

        test_stimuli = self._draw_test_set()
        training_count = plan.count_training_images(len(test_stimuli))
        if training_count < 1:
            raise InputError(
                f"plans.{name}: the {len(test_stimuli)} test images leave no budget for training "
                "images. Increase `images` or `trials`, or decrease `test_images`."
            )
        if plan.exciting_images and self.recordings:
            exciting_count = min(plan.exciting_images.max_count, len(self.recordings.neurons))
            if exciting_count > training_count:
                raise InputError(
                    f"plans.{name}: `exciting_images` needs {exciting_count} images, but the "
                    f"budget allows {training_count} besides the test images. Increase `images` or "
                    "`trials`, or choose fewer neurons."
                )
            training_count -= exciting_count
        requeued_stimuli = list(self._iterate_aborted_stimuli())[:training_count]
        self.fixed_stimuli = test_stimuli + requeued_stimuli
        new_ids = self._take_unused_ids(training_count - len(requeued_stimuli))
        strategy_count = plan.strategy.resolve_share(None).count_strategy_images(len(new_ids))
        self.strategy_ids = new_ids[:strategy_count]
        self.random_ids = new_ids[strategy_count:]

    def _exclude_presented_images(self) -> None:
        """Exclude the earlier plans' stimuli and their sources, and the recorded images."""
        rows = [row for manifest in self.history for row in manifest["stimuli"]]
        ids = [row[key] for row in rows for key in ("source_id", "pixel_id")]
        thumbnails = {row["source_id"]: decode_thumbnail(row["source_thumbnail"]) for row in rows}
        # The pool's thumbnail of a source is complete, unlike that in a manifest of format 1.
        pool_ids = [image_id for image_id in ids if image_id in self.pool.index_by_id]
        thumbnails.update(zip(pool_ids, self.pool.get_thumbnails(pool_ids), strict=True))
        for session in self.sessions:
            session_ids = [image_id for members in session.member_ids for image_id in members]
            ids += session_ids
            session_thumbnails = session.images.get_thumbnails(session_ids)
            thumbnails.update(zip(session_ids, session_thumbnails, strict=True))
        self._exclude_images(ids, np.array(list(thumbnails.values())))

    def _exclude_images(self, ids: list[str], thumbnails: np.ndarray) -> None:
        """Remove these images and their near-duplicates from `unused_ids`."""
        excluded_ids = set(ids)
        is_duplicate = has_near_duplicate(self.pool.get_thumbnails(self.unused_ids), thumbnails)
        self.unused_ids = [
            image_id
            for image_id, has_duplicate in zip(self.unused_ids, is_duplicate, strict=True)
            if not has_duplicate and image_id not in excluded_ids
        ]

    def _take_unused_ids(self, count: int) -> list[str]:
        if len(self.unused_ids) < count:
            raise InputError(
                f"The pool {self.pool.source} is exhausted: {self.name} needs {count} more images, "
                f"but {len(self.unused_ids)} have not been shown. Add images, or lower the budget."
            )
        ids = self.unused_ids[:count]
        self.unused_ids = self.unused_ids[count:]
        return ids

    def _draw_test_set(self) -> list[Stimulus]:
        """Return the earlier plans' test set, extended to `test_images` if it is smaller."""
        earlier_names = {
            row["source_id"]: row["source"]
            for manifest in self.history
            for row in manifest["stimuli"]
            if row["role"] == "test"
        }
        count = self.plan.test_images
        if count is None:
            count = len(earlier_names) or self.plan.count_default_test_images()
        ids = list(earlier_names)[:count]
        missing_names = [
            earlier_names[image_id] for image_id in ids if image_id not in self.pool.index_by_id
        ]
        if missing_names:
            raise InputError(
                f"{self.pool.source} lacks the earlier plans' test images "
                f"{format_truncated_list(missing_names, 3)}. Copy them into it, or set "
                "`test_images: 0`."
            )
        added_ids = self._take_unused_ids(count - len(ids))
        self._exclude_images(added_ids, self.pool.get_thumbnails(added_ids))
        return self.describe_stimuli(Stimuli(ids + added_ids), "test")

    def _iterate_aborted_stimuli(self) -> Iterator[Stimulus]:
        """Yield what a recorded plan failed to present, unless a later plan already has it."""
        # An image that the config excludes was not aborted.
        handled_ids = {
            image_id for session in self.sessions for image_id in session.ids + session.excluded_ids
        }
        aborted_rows: dict[str, dict[str, Any] | None] = {}
        for manifest in self.history:
            aperture = {"aperture": get_rig_settings(manifest).get("aperture")}
            rows = [row | aperture for row in manifest["stimuli"] if row["role"] != "test"]
            was_recorded = any(row["pixel_id"] in handled_ids for row in rows)
            for row in rows:
                was_aborted = was_recorded and row["pixel_id"] not in handled_ids
                aborted_rows[row["source_id"]] = row if was_aborted else None

        for row in filter(None, aborted_rows.values()):
            for session in self.sessions:
                if row["pixel_id"] in session.images.index_by_id:
                    render = partial(self._render_file, session.images, row["pixel_id"], NORMAL)
                    yield Stimulus(
                        row["source"],
                        row["source_id"],
                        row["source_thumbnail"],
                        row["transform"],
                        "requeued",
                        render,
                        # Unlike a circle, a soft aperture changes an image each time it is applied.
                        has_aperture=row["aperture"] == self.plan.rig.aperture == "soft",
                    )
                    break

    def describe_stimuli(self, stimuli: Stimuli, role: str) -> list[Stimulus]:
        """Return the record of each of `stimuli`, with a function that renders it for the rig."""
        records = []
        thumbnails = self.pool.get_thumbnails(stimuli.ids)
        for index, image_id in enumerate(stimuli.ids):
            label = stimuli.transform.label
            render = partial(self._render_file, self.pool, image_id, stimuli.transform)
            if stimuli.pixels is not None:
                label = f"synthesised {label}"
                render = partial(self._render_pixels, stimuli.pixels[index], stimuli.transform)
            thumbnail = encode_thumbnail(thumbnails[index])
            name = self.pool.get_name(image_id)
            records.append(Stimulus(name, image_id, thumbnail, label, role, render))
        return records

    def describe_exciting_image(self, neuron: str, image: np.ndarray) -> Stimulus:
        """Return the record of an image that was synthesised for `neuron`."""
        thumbnail = encode_thumbnail(compute_thumbnail(image))
        image_id = compute_pixel_id(image)

        def render_image() -> np.ndarray:
            # Resampling overshoots at edges, which could exceed the rig's `levels`.
            return self._render_pixels(image, NORMAL).clip(image.min(), image.max())

        return Stimulus(neuron, image_id, thumbnail, "synthesised", "exciting", render_image)

    def _render_file(self, images: ImageIndex, image_id: str, transform: Transform) -> np.ndarray:
        return self._render_pixels(images.read_image(image_id), transform)

    def _render_pixels(self, image: np.ndarray, transform: Transform) -> np.ndarray:
        """Resize before transforming, so that gaudy edges stay sharp."""
        resized_image = resize_image(image, self.plan.rig.image_size, self.plan.rig.resize)
        return apply_transform(transform, resized_image[None])[0]
