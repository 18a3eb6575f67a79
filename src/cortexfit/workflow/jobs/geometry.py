"""The size and position at which a recorded session's stimuli were presented."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from cortexfit.config.fit import Fit
from cortexfit.config.plan import Position
from cortexfit.storage.plans import get_rig_settings


class StimulusGeometry(NamedTuple):
    """In degrees of visual angle. A value is None if it is unknown.

    Attributes
    ----------
    degrees
        The width of a stimulus.
    position
        Its centre, to the right of and above the fixation point.
    """

    degrees: float | None = None
    position: Position | None = None

    def describe(self) -> str:
        """Return a phrase for `cortexfit check`, or "" if nothing is known."""
        phrases = []
        if self.degrees:
            phrases.append(f"{self.degrees:g} degrees wide")
        if self.position:
            phrases.append(f"centred at ({self.position[0]:g}, {self.position[1]:g}) degrees")
        return ", ".join(phrases)


def resolve_geometry(
    fit: Fit, image_names: Sequence[str], manifests: Iterable[dict[str, Any]]
) -> StimulusGeometry:
    """Return the fit's own settings, and for each that is unset, that of the session's plan.

    Parameters
    ----------
    image_names
        The files of the session's image set.
    manifests
        Plans that may have written those files. Nothing is inherited from plans that disagree.
    """
    file_names = {PurePosixPath(name).name for name in image_names}
    geometries = {
        _get_plan_geometry(manifest)
        for manifest in manifests
        if any(PurePosixPath(row["image"]).name in file_names for row in manifest["stimuli"])
    }
    inherited = geometries.pop() if len(geometries) == 1 else StimulusGeometry()
    return StimulusGeometry(
        fit.stimulus_degrees or inherited.degrees, fit.stimulus_position or inherited.position
    )


def _get_plan_geometry(manifest: dict[str, Any]) -> StimulusGeometry:
    rig = get_rig_settings(manifest)
    x, y = rig.get("position", (0, 0))
    return StimulusGeometry(rig.get("degrees"), (x, y))
