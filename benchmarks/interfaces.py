"""Time each job through each interface, from an empty cache, beside a plain script."""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import interface_cases as cases
from timing import time_call, use_temporary_directory, write_config

import cortexfit
from cortexfit.bundle import SNAKEFILE

PLAIN_SCRIPT = Path(__file__).resolve().with_name("plain_jobs.py")
INTERFACES = ("plain", "snakemake", "command", "python")
SIZE_NAMES = ("small", "large")
MODEL = "fits/fit/models/factorised"
MODEL_IMAGE_COUNT = 150
MIN_REPORTED_SECONDS = 0.5

# The interpreter's arguments, by interface.
WORKFLOW_ARGUMENTS = {
    "snakemake": ["-m", "snakemake", "-s", SNAKEFILE, "--cores", "all", "--quiet", "all"],
    "command": ["-m", "cortexfit", "run", "--quiet", "all"],
    "python": ["-c", "import cortexfit; cortexfit.run('config.yaml')"],
}
FEATURE_PROGRAM = (
    "import cortexfit; "
    "cortexfit.extract_features('images', 'resnet18.a1_in1k', 'layer3.0', image_size=112)"
)
PREDICT_ARGUMENTS = {
    "command": ["-m", "cortexfit", "predict", f"results/{MODEL}", "images", "predicted.csv"],
    "python": ["-c", f"import cortexfit; cortexfit.predict('results/{MODEL}', 'images')"],
}


class Job(NamedTuple):
    """`create_inputs` takes the photographs and one of `sizes`, and returns a config."""

    create_inputs: Callable
    sizes: tuple[int, int]
    arguments: dict[str, list] = WORKFLOW_ARGUMENTS


def create_model_and_images(photos, image_count):
    cortexfit.run(cases.create_fit(photos, MODEL_IMAGE_COUNT), [MODEL])
    Path("images").rename("training_images")
    return cases.link_images(photos, image_count)


# A large size is ten times a usual session's or stimulus set's. scale.py has such a simulation.
JOBS = {
    "features": Job(
        cases.create_features,
        (150, 12_000),
        WORKFLOW_ARGUMENTS | {"python": ["-c", FEATURE_PROGRAM]},
    ),
    "search": Job(cases.create_search, (25, 920)),
    "fit": Job(cases.create_fit, (150, 12_000)),
    "predict": Job(create_model_and_images, (150, 12_000), PREDICT_ARGUMENTS),
    "plan": Job(cases.create_plan, (100, 10_000)),
    "gaudy": Job(
        cases.link_images, (150, 12_000), {"command": ["-m", "cortexfit", "gaudy", "images", "out"]}
    ),
    "simulation": Job(cases.create_simulation, (1, 10)),
}


def time_interpreter(arguments):
    def run_interpreter():
        process = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        assert process.returncode == 0, process.stderr

    return time_call(run_interpreter)[0]


def sum_seconds_by_rule():
    seconds = Counter()
    for log in Path("logs").rglob("*.log"):
        for duration in re.findall(r"Finished in ([\d.]+) s", log.read_text()):
            seconds[log.parts[1].removesuffix(".log")] += float(duration)
    return {
        rule: round(total, 1)
        for rule, total in seconds.most_common()
        if total >= MIN_REPORTED_SECONDS
    }


def time_job(name, size, interfaces, photos):
    """Print each interface's seconds. The command's workflow also runs with nothing to do."""
    job = JOBS[name]
    arguments = {"plain": [PLAIN_SCRIPT, name, str(size)]} | job.arguments
    for interface in filter(arguments.__contains__, interfaces):
        with use_temporary_directory():
            write_config(job.create_inputs(photos, size))
            line = f"{name} {size}, {interface}: {time_interpreter(arguments[interface]):.1f} s"
            if arguments[interface] == WORKFLOW_ARGUMENTS["command"]:
                idle_seconds = time_interpreter(arguments[interface])
                line += f", then {idle_seconds:.1f} s {sum_seconds_by_rule()}"
            print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a directory of at least 12,000 JPEG files")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--sizes", nargs="+", choices=SIZE_NAMES, default=SIZE_NAMES)
    options = parser.parse_args()

    photos = sorted(options.photos.resolve().glob("*.jpg"))
    for name in options.jobs:
        for size_name in options.sizes:
            size = JOBS[name].sizes[SIZE_NAMES.index(size_name)]
            time_job(name, size, options.interfaces, photos)


if __name__ == "__main__":
    main()
