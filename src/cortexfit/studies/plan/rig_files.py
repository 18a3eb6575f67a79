"""The order of a plan's trials, and the files that give it to a rig's software."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.config.plan import Rig
from cortexfit.io.result_tables import write_table
from cortexfit.storage.plans import LOG_FILE, STIMULUS_DIRECTORY

PSYCHOPY_SCRIPT = Path(__file__).with_name("run_psychopy.py")


def order_trials(conditions: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Spread each stimulus's repeats evenly, so that a session that ends early stays balanced.

    Parameters
    ----------
    conditions
        One row per stimulus, with the columns image and repeats.

    Returns
    -------
    pandas.DataFrame
        One row per trial, with the columns trial (from 1) and image.
    """
    trials = conditions.loc[conditions.index.repeat(conditions.repeats)]
    times = (trials.groupby(level=0).cumcount() + rng.random(len(trials))) / trials.repeats
    images = trials.image.to_numpy()[np.argsort(times.to_numpy())]
    return pd.DataFrame({"trial": np.arange(len(images)) + 1, "image": images})


def write_rig_files(directory: Path, trials: pd.DataFrame, rig: Rig) -> None:
    """Write `trials` as a plain list, as a log to fill in, for PsychoPy and for MonkeyLogic."""
    write_table(trials, directory / "trials.csv")
    write_table(trials.assign(aborted=""), directory / LOG_FILE)
    write_table(_create_psychopy_conditions(trials, rig), directory / "psychopy.csv")
    shutil.copyfile(PSYCHOPY_SCRIPT, directory / PSYCHOPY_SCRIPT.name)
    monkeylogic_file = directory / STIMULUS_DIRECTORY / "monkeylogic.txt"
    _create_monkeylogic_conditions(trials, rig).to_csv(monkeylogic_file, sep="\t", index=False)


def _create_psychopy_conditions(trials: pd.DataFrame, rig: Rig) -> pd.DataFrame:
    """Builder makes a variable of each column, so no column has one of its default names."""
    x, y = rig.position
    columns = {
        "trial_number": trials.trial,
        "fixation_number": (trials.trial - 1) // rig.images_per_fixation + 1,
        "image_file": trials.image,
        "x_degrees": x,
        "y_degrees": y,
        "size_pixels": rig.image_size,
        "pixels_per_degree": rig.pixels_per_degree,
        "duration_seconds": rig.duration_seconds,
        "gap_seconds": rig.gap_seconds,
        "background_level": rig.background,
    }
    return pd.DataFrame(columns)


def _create_monkeylogic_conditions(trials: pd.DataFrame, rig: Rig) -> pd.DataFrame:
    """Return one condition per fixation, with a task object for each of its images."""
    x, y = rig.position
    task_objects = [f"pic({Path(image).stem},{x:g},{y:g})" for image in trials.image]
    count = rig.images_per_fixation
    columns: dict[str, object] = {"Condition": np.arange(len(task_objects) // count) + 1}
    # Without these settings, the user's timing file decides.
    if rig.duration is not None or rig.gap is not None or count > 1:
        columns["Info"] = (
            f"'duration_ms',{1000 * rig.duration_seconds:g},'gap_ms',{1000 * rig.gap_seconds:g},"
            f"'image_count',{count}"
        )
    columns |= {
        "Frequency": 1,
        "Block": 1,
        "Timing File": rig.timing_file,
        "TaskObject#1": "fix(0,0)",
    }
    for index in range(count):
        columns[f"TaskObject#{index + 2}"] = task_objects[index::count]
    return pd.DataFrame(columns)
