"""Usage: server.py EXECUTABLE, with a listening socket as stdin. Forks once for each client."""

import atexit
import fcntl
import gc
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
from importlib import import_module
from importlib.machinery import PathFinder
from io import BytesIO

MODULES = """snakemake.cli smart_open ruamel.yaml xarray h5py hdf5storage
scipy.io scipy.ndimage scipy.optimize scipy.stats sklearn.base skimage.data skimage.transform
matplotlib.figure matplotlib.backends.backend_agg matplotlib.backends.backend_pdf
torch timm safetensors.torch cortexfit.cli cortexfit.workflow.rule_context
cortexfit.workflow.worker cortexfit.storage.zarr_groups""".split()  # noqa: SIM905
MAX_DESCRIPTOR = 256


def supervise_request(connection):
    """Run a request in a child, and report its exit code. The child dies if the client does."""
    _, descriptors, _, _ = socket.recv_fds(connection, 1, MAX_DESCRIPTOR)
    request = json.loads(connection.makefile("rb").readline())
    process_id = os.fork()
    if process_id == 0:
        connection.close()
        adopt_client_state(request, descriptors)
        os._exit(run_program(request["arguments"]))
    for descriptor in descriptors:
        os.close(descriptor)
    ready, _, _ = select.select([connection, os.pidfd_open(process_id)], [], [])
    if connection in ready:
        os.kill(process_id, signal.SIGKILL)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1])
    if connection not in ready:
        connection.sendall(str(exit_code).encode())


def adopt_client_state(request, descriptors):
    """Take the client's open files, directory and environment, and new random seeds."""
    duplicates = [fcntl.fcntl(each, fcntl.F_DUPFD, MAX_DESCRIPTOR) for each in descriptors]
    for descriptor in descriptors:
        os.close(descriptor)
    for duplicate, descriptor in zip(duplicates, request["descriptors"], strict=True):
        os.dup2(duplicate, descriptor)
        os.close(duplicate)
    os.chdir(request["directory"])
    os.environ.clear()
    os.environ.update(request["environment"])
    added_paths = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    sys.path[:] = dict.fromkeys([*added_paths, *sys.path])
    if PathFinder.find_spec("cortexfit").origin != sys.modules["cortexfit"].__file__:
        # PYTHONPATH names an edited copy of the package.
        for name in [name for name in sys.modules if name.partition(".")[0] == "cortexfit"]:
            del sys.modules[name]
    sys.modules["numpy"].random.seed()
    sys.modules["torch"].seed()


def run_program(arguments):
    """Do as `python [-P] -m MODULE ...` or `python [-P] -c CODE ...`. Returns the exit code."""
    if arguments[0] == "-P":
        del arguments[0]
    else:
        sys.path.insert(0, "")
    mode, program, *sys.argv[1:] = arguments
    exit_code = 0
    try:
        if mode == "-m":
            if program.startswith("cortexfit."):
                sys.modules.pop(program, None)  # runpy warns about a module that is imported.
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        else:
            exec(program, {"__name__": "__main__"})
    except SystemExit as error:
        exit_code = error.code or 0
        if not isinstance(exit_code, int):
            print(exit_code, file=sys.stderr)
            exit_code = 1
    except BaseException:
        traceback.print_exc()
        exit_code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return exit_code


def preload_modules():
    from matplotlib.figure import Figure

    from cortexfit.workflow.job_runner import NETWORK_MODULES
    from cortexfit.workflow.stages import STAGES

    stage_modules = [f"cortexfit.{stage.module}" for stage in STAGES.values()]
    for module in (*MODULES, *NETWORK_MODULES, *stage_modules):
        import_module(module)
    # These calls find Snakemake's plug-ins and Matplotlib's fonts, which are then memoised.
    sys.modules["snakemake.cli"].get_argument_parser()
    Figure().add_subplot().figure.savefig(BytesIO(), format="pdf")
    gc.freeze()


def main():
    sys.executable = sys.argv[1]
    listener = socket.socket(fileno=0)
    select.select([listener], [], [])  # Tests that start no workflow cause no imports.
    preload_modules()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        connection, _ = listener.accept()
        with connection:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                listener.detach()
                try:
                    supervise_request(connection)
                finally:
                    os._exit(0)


main()
