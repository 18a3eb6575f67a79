"""What the benchmarks share. Run them on an otherwise idle machine."""

import sys
import time
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from ruamel.yaml import YAML

MAX_REPEATED_SECONDS = 3
POLL_INTERVAL_SECONDS = 0.2


def time_call(function, *arguments):
    """Return the seconds that a call takes, and its result."""
    start_time = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start_time, result


def time_fastest_call(function, repeat_count=3):
    """Return the least of `repeat_count` timings, or of fewer if the calls are slow."""
    durations = []
    while len(durations) < repeat_count and sum(durations) < MAX_REPEATED_SECONDS:
        durations.append(time_call(function)[0])
    return min(durations)


def print_comparison(name, baseline_seconds, seconds):
    print(
        f"{name:58} baseline {baseline_seconds:9.2f} s  cortexfit {seconds:8.2f} s  "
        f"{baseline_seconds / seconds:5.1f}x",
        flush=True,
    )


@contextmanager
def use_temporary_directory():
    with TemporaryDirectory() as directory, chdir(directory):
        yield


def write_config(config):
    YAML(typ="safe").dump(config, Path("config.yaml"))


def time_command_line(config, *targets):
    """Run the workflow here. Returns its seconds, and the peak gigabytes of its largest process."""
    write_config(config)
    start_time = time.perf_counter()
    peak_bytes = 0
    process = psutil.Popen([sys.executable, "-m", "cortexfit", "run", *targets, "--quiet", "all"])
    while psutil.wait_procs([process], POLL_INTERVAL_SECONDS)[1]:
        with suppress(psutil.NoSuchProcess):
            for member in (process, *process.children(recursive=True)):
                peak_bytes = max(peak_bytes, member.memory_info().rss)
    assert process.returncode == 0
    return time.perf_counter() - start_time, peak_bytes / 1e9


def measure_cpu_seconds(config, *targets):
    """Run the workflow here on one core, and return the CPU time of all its processes.

    Nothing waits for the jobs' processes, so their times are sampled while they run.
    """
    write_config(config)
    command = [sys.executable, "-m", "cortexfit", "run", *targets, "--cores", "1", "--quiet", "all"]
    process = psutil.Popen(command)
    seconds_by_process = {}
    while psutil.wait_procs([process], POLL_INTERVAL_SECONDS / 2)[1]:
        with suppress(psutil.NoSuchProcess):
            for member in (process, *process.children(recursive=True)):
                cpu_times = member.cpu_times()
                seconds_by_process[member.pid] = cpu_times.user + cpu_times.system
    assert process.returncode == 0
    return sum(seconds_by_process.values())
