"""Long-lived worker processes, for comparing two installations of l1density.

A worker runs this checkout's benchmark code under a specified interpreter, so it imports the
l1density of that interpreter. Requests and responses are JSON lines on stdin and stdout.
"""

import contextlib
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import l1density as ld

REPOSITORY_ROOT = Path(__file__).parents[1]


class WorkerError(Exception):
    """A function raised an exception in a worker. The worker accepts further requests."""


@contextlib.contextmanager
def start_workers(other_python: str) -> Iterator[Sequence[subprocess.Popen[str]]]:
    """Yield two workers: the first under this interpreter, the second under `other_python`."""
    other_executable = shutil.which(other_python)
    if other_executable is None:
        raise SystemExit(f"OTHER_PYTHON must be an executable, but got {other_python!r}")
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(
                subprocess.Popen(
                    # Resolving symbolic links would bypass a virtual environment.
                    [Path(executable).absolute(), "-m", "bench.worker"],
                    cwd=REPOSITORY_ROOT,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for executable in (sys.executable, other_executable)
        ]
        current, other = call_workers(workers, "bench.worker:describe_installation")
        print(f"current: {current}\nother:   {other}", flush=True)
        yield workers


def call_workers(
    workers: Sequence[subprocess.Popen[str]], function_name: str, *arguments: Any
) -> list[Any]:
    """Call `function_name` ("module:function") in all `workers` at once; return the results."""
    for worker in workers:
        print(json.dumps([function_name, arguments]), file=worker.stdin, flush=True)
    responses = []
    for worker in workers:
        if not (line := worker.stdout.readline()):
            raise SystemExit(f"the worker under {worker.args[0]} exited with code {worker.wait()}")
        responses.append(json.loads(line))
    for worker, response in zip(workers, responses, strict=True):
        if "error" in response:
            raise WorkerError(f"under {worker.args[0]}:\n{response['error']}")
    return [response["result"] for response in responses]


def describe_installation() -> str:
    return f"l1density {ld.__version__} in {Path(ld.__file__).parent}, NumPy {np.__version__}"


def serve_requests() -> None:
    """Answer requests until stdin closes."""
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as responses:
        # Redirect other output to stderr, so that it cannot corrupt the responses.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        for line in sys.stdin:
            function_name, arguments = json.loads(line)
            try:
                response = {"result": pkgutil.resolve_name(function_name)(*arguments)}
            except Exception:
                response = {"error": traceback.format_exc()}
            print(json.dumps(response), file=responses, flush=True)


if __name__ == "__main__":
    serve_requests()
