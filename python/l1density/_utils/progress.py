"""Progress reporting for long calls."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from .formatting import format_value
from .optional_imports import import_optional

type ProgressCallback = Callable[[float], object]
# The core's `workers` argument, optionally with a progress callback, and then the index of a GPU.
type ExecutionOptions = (
    int | tuple[int, ProgressCallback | None] | tuple[int, ProgressCallback | None, int | None]
)
type Progress = bool | ProgressCallback | None

NO_PROGRESS = nullcontext()


class _ProgressTracker:
    """Reports non-decreasing fractions to a callback or a bar, and 1.0 once on success."""

    def __init__(self, callback: ProgressCallback | None, label: str) -> None:
        self._callback, self._bar, self._fraction = callback, None, 0.0
        if callback is None:
            self._bar = import_optional("tqdm.auto", "progress").tqdm(
                desc=label,
                total=1.0,
                delay=0.3,
                miniters=0,
                leave=False,
                bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            )

    def __enter__(self) -> ProgressCallback:
        return lambda fraction: self._report_progress(max(self._fraction, min(fraction, 0.999)))

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error is None:
            self._report_progress(1.0)
        if self._bar is not None:
            self._bar.close()

    def _report_progress(self, fraction: float) -> None:
        if self._bar is not None:
            self._bar.update(fraction - self._fraction)
        elif self._callback:
            self._callback(fraction)
        self._fraction = fraction


def track_progress(
    progress: Progress, label: str
) -> AbstractContextManager[ProgressCallback | None]:
    """Return a context manager that yields the callback for `progress`, or None if disabled."""
    if progress is None or progress is False:
        return NO_PROGRESS
    if progress is not True and not callable(progress):
        raise TypeError(
            f"progress must be True, False or a function, but is {format_value(progress)}"
        )
    return _ProgressTracker(None if progress is True else progress, label)


def scale_progress(
    callback: ProgressCallback | None, start: float, end: float
) -> ProgressCallback | None:
    """Return a callback that maps progress in [0, 1] to [start, end] of `callback`."""
    return callback and (lambda fraction: callback(start + fraction * (end - start)))
