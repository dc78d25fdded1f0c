"""The command line of the scripts that consist of several independent jobs."""

import argparse
from collections.abc import Callable


def run_jobs(description: str | None, **jobs: Callable[[], None]) -> None:
    """Run the `jobs` that are named on the command line, or all of them if none is named."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("jobs", nargs="*", choices=jobs, help="the jobs to run; default: all")
    for name in parser.parse_args().jobs or jobs:
        jobs[name]()
