"""Usage: client.py SOCKET ARGUMENTS. Runs `python ARGUMENTS` in a fork of server.py."""

import json
import os
import re
import socket
import sys

WORKFLOW_PATTERN = re.compile(r"(-P )?-(m (cortexfit|snakemake)|c import .*snakemake\.cli)")
MAX_DESCRIPTOR = 256


def is_open(descriptor):
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True


def main():
    address, *arguments = sys.argv[1:]
    if not WORKFLOW_PATTERN.match(" ".join(arguments)):
        os.execv(sys.executable, [sys.executable, *arguments])
    descriptors = list(filter(is_open, range(MAX_DESCRIPTOR)))
    request = {
        "arguments": arguments,
        "descriptors": descriptors,
        "directory": os.getcwd(),  # noqa: PTH109 (importing pathlib would double the start-up time)
        "environment": dict(os.environ),
    }
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"\0"], descriptors)
        connection.sendall(json.dumps(request).encode() + b"\n")
        sys.exit(int(connection.recv(8)))


main()
