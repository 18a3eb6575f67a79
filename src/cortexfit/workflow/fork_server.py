"""Starts each job's process by forking one that has already imported torch.

Importing torch and timm takes longer than most jobs. The server imports each module when a job
first needs it. A job reports its own result through a pipe, so no exit status is ever read.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from cortexfit.workflow.process_setup import configure_process, limit_threads

WORKER_MODULE = "cortexfit.workflow.worker"
MAX_MESSAGE_BYTES = 2**16
STREAM_COUNT = 3


class ForkServer:
    """The client side. The server starts on first use, and exits when this process does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def start_worker(self, modules: Sequence[str], streams: Sequence[int]) -> None:
        """Start a worker with `modules` imported, and `streams` as stdin, stdout and stderr."""
        if sys.platform != "linux":  # Forking without exec is unsafe on other systems.
            stdin, stdout, stderr = streams
            command = [sys.executable, "-P", "-m", WORKER_MODULE]
            subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr)
            return
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start_server()
            assert self._socket
            socket.send_fds(self._socket, [json.dumps(modules).encode()], streams)

    def _start_server(self) -> None:
        self._socket, server_socket = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with server_socket:
            descriptor = server_socket.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(descriptor)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[descriptor],
            )


def serve_requests(connection: socket.socket) -> None:
    """Fork a worker for each request, until the client closes `connection`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps the workers.
    worker = import_module(WORKER_MODULE)
    while True:
        message, streams, _, _ = socket.recv_fds(connection, MAX_MESSAGE_BYTES, STREAM_COUNT)
        if not message:
            return
        for module in json.loads(message):
            with suppress(Exception):  # The worker repeats the import, and reports the error.
                import_module(module)
        if os.fork() == 0:
            connection.close()
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for standard_stream, stream in enumerate(streams):
                os.dup2(stream, standard_stream)
                os.close(stream)
            worker.main()
        for stream in streams:
            os.close(stream)


if __name__ == "__main__":
    configure_process()
    limit_threads(1)  # Most jobs have one thread, and then need not set it.
    serve_requests(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)  # Finalising torch takes a second, during which callers wait for stderr to close.
