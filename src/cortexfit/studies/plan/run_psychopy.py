"""Present the plan in this directory with PsychoPy, and write a log that cortexfit reads.

Run it with PsychoPy's Python; it does not need cortexfit. Press Escape to end the session early.

The file given as --hardware connects the rig. It can define any of these:

    NEURONS = ["unit_1", "unit_2"]
    def send_marker(trial_number): ...     # Called at each stimulus's onset.
    def is_fixating(): ...                 # Called on every frame. False aborts a trial.
    def read_responses(trial_number): ...  # Called after the fixation. One value per neuron.
"""

from __future__ import annotations

import argparse
import csv
import runpy
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from psychopy import core, data, event, visual

PLAN_DIRECTORY = Path(__file__).resolve().parent
FIXATION_RADIUS_PIXELS = 3
DEFAULT_HARDWARE = {
    "NEURONS": [],
    "send_marker": lambda trial_number: None,
    "is_fixating": lambda: True,
    "read_responses": lambda trial_number: [],
}


class Presenter:
    """Draws trials in `window`. Stimuli are never resized, so their pixels are the plan's."""

    def __init__(self, window: Any, hardware: SimpleNamespace, pixels_per_degree: float) -> None:
        self.window = window
        self.hardware = hardware
        self.pixels_per_degree = pixels_per_degree
        self.fixation_point = visual.Circle(window, radius=FIXATION_RADIUS_PIXELS, color="white")

    def present_fixation(self, trials: list[dict[str, Any]]) -> Iterator[tuple[float | None, bool]]:
        """Yield the onset of each trial, and whether fixation held to the end of its gap."""
        images = [self._load_image(trial) for trial in trials]
        is_held = False
        while not is_held:
            _, is_held = self._present_frames([], trials[0]["gap_seconds"])
        for index, trial in enumerate(trials):
            onset = None
            if is_held:
                self.window.callOnFlip(self.hardware.send_marker, int(trial["trial_number"]))
                onset, is_held = self._present_frames([images[index]], trial["duration_seconds"])
            if is_held and trial["gap_seconds"]:
                _, is_held = self._present_frames([], trial["gap_seconds"])
            yield onset, is_held
        self.window.flip()

    def _load_image(self, trial: dict[str, Any]) -> Any:
        size = int(trial["size_pixels"])
        # The image's edges are aligned to the screen's pixels, also for an odd size.
        position = [
            round(trial[key] * self.pixels_per_degree) + size % 2 / 2
            for key in ("x_degrees", "y_degrees")
        ]
        file = str(PLAN_DIRECTORY / trial["image_file"])
        return visual.ImageStim(self.window, file, pos=position, size=size, interpolate=False)

    def _present_frames(self, stimuli: list[Any], duration: float) -> tuple[float, bool]:
        """Draw for `duration` seconds, to the nearest frame. Returns the onset and `is_held`."""
        flip_times: list[float] = []
        # The last frame stays visible for one more period.
        last_flip_delay = duration - 1.5 * self.window.monitorFramePeriod
        while not flip_times or flip_times[-1] - flip_times[0] < last_flip_delay:
            for stimulus in (*stimuli, self.fixation_point):
                stimulus.draw()
            flip_times.append(self.window.flip())
            if event.getKeys(["escape"]):
                core.quit()
            if not self.hardware.is_fixating():
                return flip_times[0], False
        return flip_times[0], True


def present_trials(presenter: Presenter, trials: list[dict[str, Any]], log_file: Path) -> None:
    """Present `trials` in order, and append to `log_file` after each fixation."""
    hardware = presenter.hardware
    with log_file.open("x", buffering=1, newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(["trial", "image", "onset", "aborted", *hardware.NEURONS])
        for _, group in groupby(trials, itemgetter("fixation_number")):
            fixation_trials = list(group)
            outcomes = list(presenter.present_fixation(fixation_trials))
            for index, (onset, is_held) in enumerate(outcomes):
                trial = fixation_trials[index]
                number = int(trial["trial_number"])
                responses = [""] * len(hardware.NEURONS)
                if is_held:
                    responses = hardware.read_responses(number)
                writer.writerow([number, trial["image_file"], onset, int(not is_held), *responses])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--hardware", help="a Python file with the functions above")
    parser.add_argument("--log", type=Path, default=PLAN_DIRECTORY / "psychopy_log.csv")
    parser.add_argument("--pixels-per-degree", type=float, help="by default, the plan's")
    parser.add_argument("--screen", type=int, default=0, help="the index of the display")
    arguments = parser.parse_args()
    if arguments.log.exists():
        parser.error(f"{arguments.log} exists, and is never overwritten. Give another --log.")

    trials = data.importConditions(str(PLAN_DIRECTORY / "psychopy.csv"))
    settings = trials[0]
    pixels_per_degree = arguments.pixels_per_degree or settings["pixels_per_degree"]
    if not pixels_per_degree and (settings["x_degrees"] or settings["y_degrees"]):
        parser.error("the plan has a position but no resolution. Give --pixels-per-degree.")
    definitions = runpy.run_path(arguments.hardware) if arguments.hardware else {}
    if ("NEURONS" in definitions) != ("read_responses" in definitions):
        parser.error(f"{arguments.hardware} must define NEURONS and read_responses, or neither.")
    hardware = SimpleNamespace(**{**DEFAULT_HARDWARE, **definitions})

    window = visual.Window(
        fullscr=True,
        screen=arguments.screen,
        units="pix",
        color=[int(settings["background_level"])] * 3,
        colorSpace="rgb255",
    )
    window.mouseVisible = False
    present_trials(Presenter(window, hardware, pixels_per_degree or 0), trials, arguments.log)
    window.close()


if __name__ == "__main__":
    main()
