"""The ``l1density`` command."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import _core
from .arguments import parse_arguments
lazy from .commands import run_command


def _discard_buffered_output() -> None:
    """Flush stdout to the null device, so that a closed pipe raises no second error at exit."""
    descriptor = sys.stdout.fileno()
    original = os.dup(descriptor)
    try:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), descriptor)
        sys.stdout.flush()
    finally:
        os.dup2(original, descriptor)
        os.close(original)


def main(arguments: Sequence[str] | None = None) -> int:
    """Return the exit status: 0, or 1 for invalid input. Invalid usage raises SystemExit(2)."""
    args = parse_arguments(arguments)
    if args.cmake_dir:
        print(Path(_core.__file__).parent / "lib/cmake/l1density")
        return 0
    try:
        run_command(args)
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_buffered_output()
        return 141
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        print(f"l1density: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
