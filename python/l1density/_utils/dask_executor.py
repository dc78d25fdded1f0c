"""Task execution on a Dask cluster. Dask handles scheduling and recovery from lost workers."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .formatting import format_value
from .optional_imports import import_optional
from .progress import ProgressCallback
from .warning_filters import ignore_warnings

TASKS_PER_THREAD = 4


class DaskExecutor:
    """Submits tasks to a ``distributed.Client``, and reports their progress."""

    def __init__(self, client: Any, progress_callback: ProgressCallback | None) -> None:
        self._distributed = import_optional("distributed", "dask")
        if not isinstance(client, self._distributed.Client):
            raise TypeError(f"client must be a distributed.Client, but is {format_value(client)}")
        self._client, self._progress_callback = client, progress_callback
        self.target_task_count = TASKS_PER_THREAD * max(sum(client.nthreads().values()), 1)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with ignore_warnings("Sending large graph"):
            return self._client.submit(function, *arguments, pure=False)

    def store_value(self, value: Any) -> Any:
        """Return a future of `value`. Unlike scattered data, it survives the loss of a worker."""
        return self.submit(_OpaqueValue.get_value, _OpaqueValue(value))

    def run_tasks[T](
        self, tasks: Sequence[T], submit_task: Callable[[T], Any]
    ) -> Iterator[tuple[T, Any]]:
        """Yield each task with its result, in order of completion.

        At most `target_task_count` tasks are pending at a time, which bounds the memory for
        results.
        """
        unsubmitted, running = iter(tasks), dict[Any, T]()
        completed = self._distributed.as_completed(loop=self._client.loop)
        try:
            for completed_count in range(len(tasks)):
                for task in itertools.islice(unsubmitted, self.target_task_count - len(running)):
                    running[future := submit_task(task)] = task
                    completed.add(future)
                future = next(completed)
                yield running.pop(future), future.result()
                if self._progress_callback:
                    self._progress_callback((completed_count + 1) / len(tasks))
        finally:
            self._client.cancel(list(running))


class _OpaqueValue:
    """Hides a value from Dask, which would search every item of a list for futures."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def get_value(self) -> Any:
        return self._value


def split_range(size: int, max_length: int) -> list[slice]:
    """Split ``range(size)`` into slices of nearly equal length, at most `max_length` each."""
    count = -(-size // max_length)
    return [slice(size * k // count, size * (k + 1) // count) for k in range(count)]
