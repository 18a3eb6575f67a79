"""Running the `cortexfit` command."""

import os
import subprocess
import sys

from helpers.preloading import REAL_EXECUTABLE


def build_command(*arguments):
    return [sys.executable, "-m", "cortexfit", *map(str, arguments)]


def start_killable_run(*arguments, **options):
    """Start `cortexfit run` as the leader of a process group that includes its jobs."""
    command = [REAL_EXECUTABLE, *build_command("run", *arguments)[1:]]
    return subprocess.Popen(command, start_new_session=True, **options)


def run_command(*arguments, cwd=None, **environment):
    """Run `cortexfit ARGUMENTS`. Returns its exit code, and its stdout and stderr merged."""
    process = subprocess.run(
        build_command(*arguments),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
        check=False,
    )
    return process.returncode, process.stdout
