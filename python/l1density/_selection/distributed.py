"""Selection for many samples on a Dask cluster."""

from collections.abc import Callable
from typing import Any

from .._samples.batch import Batch
from .._utils.dask_executor import DaskExecutor, split_range
from .._utils.progress import ProgressCallback


def select_on_cluster[T](
    client: Any,
    make_family: Callable[[], Any],
    select_batch: Callable[..., T],
    batch: Batch,
    arguments: tuple[Any, ...],
    progress_callback: ProgressCallback | None,
) -> list[T]:
    """Return ``select_batch(family, part, *arguments)`` for consecutive parts of `batch`."""
    executor = DaskExecutor(client, progress_callback)
    family = executor.submit(make_family)
    parts = split_range(batch.ends.size, -(-batch.ends.size // executor.target_task_count))

    def submit_part(part: slice) -> Any:
        return executor.submit(
            select_batch, family, batch.slice_samples(part.start, part.stop), *arguments
        )

    return [
        result
        for _, result in sorted(
            executor.run_tasks(parts, submit_part), key=lambda pair: pair[0].start
        )
    ]
