"""Starting Snakemake on the bundled workflow, and passing its errors back to the Python API."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryDirectory

from cortexfit import bundle
from cortexfit.errors import InputError, WorkflowError

# Names a file to which errors are appended, instead of being printed.
ERROR_FILE_VARIABLE = "CORTEXFIT_ERROR_FILE"
# Snakemake starts with this line even when it is told to be quiet.
PROFILE_NOTICE = b"Using workflow specific profile"
SNAKEMAKE_PROGRAM = (
    "import sys; from cortexfit.workflow.process_setup import configure_process; "
    "configure_process(); import snakemake.cli; sys.argv[0] = 'snakemake'; snakemake.cli.main()"
)


def build_snakemake_command(arguments: Sequence[str]) -> list[str]:
    """Return the command that runs the workflow with these Snakemake arguments."""
    # Without -P, Snakemake looks for its plug-ins in every subdirectory of the working directory.
    command = [sys.executable, "-P", "-c", SNAKEMAKE_PROGRAM]
    if not any(re.match(r"-[cj]|--(cores|jobs|profile)", argument) for argument in arguments):
        command += ["--cores", "all"]
    if not any(argument.startswith("--workflow-profile") for argument in arguments):
        # Snakemake would otherwise prefer any local directory named `default`.
        command.append(f"--workflow-profile={bundle.ROOT / 'profiles/default'}")
    return [*command, f"--snakefile={bundle.SNAKEFILE}", *map(_resolve_model_target, arguments)]


def _resolve_model_target(argument: str) -> str:
    """Replace a model's directory by a file in it.

    The directory is not a rule's output, since Snakemake would then delete a user's files in it.
    """
    if re.fullmatch(r"(?!-).*/fits/[^/]+/models/[^/]+/?", argument):
        return f"{argument.rstrip('/')}/model.json"
    return argument


def run_snakemake(arguments: Sequence[str]) -> str:
    """Run the workflow in a subprocess, and return its stdout. Its stderr is forwarded.

    Raises
    ------
    InputError
        If the config or an input file is at fault.
    WorkflowError
        If the run failed for another reason.
    """
    with TemporaryDirectory() as directory:
        error_file = Path(directory) / "errors.jsonl"
        output_file = Path(directory) / "stdout.txt"
        environment = {
            **os.environ,
            ERROR_FILE_VARIABLE: str(error_file),
            # Jobs can then import any plug-in that the caller can.
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        }
        with (
            output_file.open("w") as output,
            subprocess.Popen(
                build_snakemake_command(arguments),
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
            ) as process,
        ):
            _forward_stderr(process)
        if process.returncode:
            raise _read_first_error(error_file, process.returncode)
        return output_file.read_text(errors="replace")


def _forward_stderr(process: subprocess.Popen[bytes]) -> None:
    """Copy the process's stderr to `sys.stderr`, which a notebook displays, until it ends."""
    assert isinstance(process.stderr, BufferedReader)
    try:
        first_line = process.stderr.readline()
        if not first_line.startswith(PROFILE_NOTICE):
            print(first_line.decode(errors="replace"), end="", file=sys.stderr, flush=True)
        while chunk := process.stderr.read1():
            print(chunk.decode(errors="replace"), end="", file=sys.stderr, flush=True)
    except BaseException:
        process.kill()  # An interrupted caller must not leave the workflow running.
        raise


def _read_first_error(error_file: Path, exit_code: int) -> Exception:
    if not error_file.exists():
        return WorkflowError(f"Snakemake exited with status {exit_code}. Its output has the cause.")
    error = json.loads(error_file.read_text().splitlines()[0])
    error_class = InputError if error["is_input_error"] else WorkflowError
    return error_class(error["message"])


def report_error(message: str, is_input_error: bool) -> None:
    """Print an error from inside Snakemake, or pass it to the `run_snakemake` that is waiting."""
    if ERROR_FILE_VARIABLE not in os.environ:
        print(f"\ncortexfit: {message}\n", file=sys.stderr)
        return
    with Path(os.environ[ERROR_FILE_VARIABLE]).open("a") as file:
        file.write(json.dumps({"message": message, "is_input_error": is_input_error}) + "\n")
