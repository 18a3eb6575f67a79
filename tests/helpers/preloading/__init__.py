"""An interpreter for the workflow's processes that has already imported their modules.

Importing Snakemake, torch and timm takes eight seconds, where a test's jobs take one. The tests
therefore replace `sys.executable` by client.py, which asks server.py for a fork. Tests that kill a
run, or that have the fixture `real_interpreter`, start Python as a user does.
"""

import os
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

REAL_EXECUTABLE = sys.executable
DIRECTORY = Path(__file__).parent
SERVER_ENVIRONMENT = {
    "PYTHONPATH": "",
    "PYTHONDONTWRITEBYTECODE": "",
    # Parallel tests have more threads than there are cores, so an idle thread must not spin.
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_THREAD_TIMEOUT": "4",
}


@contextmanager
def serve_preloaded_interpreter():
    """Yield the path of a program that takes the arguments of `python`."""
    with TemporaryDirectory() as directory, socket.socket(socket.AF_UNIX) as listener:
        address = f"{directory}/socket"
        listener.bind(address)
        listener.listen()
        executable = Path(directory, "python")
        client_command = [REAL_EXECUTABLE, "-IS", str(DIRECTORY / "client.py"), address]
        executable.write_text(f'#!/bin/sh\nexec {shlex.join(client_command)} "$@"\n')
        executable.chmod(0o700)
        with subprocess.Popen(
            [REAL_EXECUTABLE, "-P", DIRECTORY / "server.py", executable],
            stdin=listener,
            env=os.environ | SERVER_ENVIRONMENT,
        ) as server:
            try:
                yield str(executable)
            finally:
                server.kill()
