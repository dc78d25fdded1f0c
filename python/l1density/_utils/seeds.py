"""Seeds for calls that were given none."""

import itertools
import os


def _restart_sequence() -> None:
    global _seeds
    _seeds = itertools.count(int.from_bytes(os.urandom(8)) // 4)


def draw_fresh_seed() -> int:
    """Return the next of consecutive seeds from a random start, without a system call."""
    return next(_seeds)


_seeds: itertools.count[int]
_restart_sequence()
os.register_at_fork(after_in_child=_restart_sequence)
