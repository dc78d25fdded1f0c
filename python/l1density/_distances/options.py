"""The metric and accuracy of a distance computation, and the calls that pass them to the core."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.arrays import FloatArray
from .._utils.devices import GpuIndex
from .._utils.progress import ExecutionOptions
from .._utils.validation import Seed, check_fraction, check_seed
from .metrics import NATIVE_METRICS, Metric, check_metric
from .operands import make_native_collection
from .output import allocate_neighbors, choose_precision
from .sketch import ESTIMATORS, Sketch

type Neighbors = tuple[NDArray[np.int64], FloatArray]

DEFAULT_DELTA = 0.01

# Constructing an `Accuracy` takes a tenth of the time of a small call.
_get_accuracy = functools.lru_cache(_core.Accuracy)


class DistanceOptions(NamedTuple):
    """Validated options, as plain values that can be pickled for another process.

    The operands `a` and `b` of its methods are both sketches, or both the `native` attributes of
    collections of one kind.
    """

    metric: _core.Metric
    eps: float = 0.0
    delta: float = DEFAULT_DELTA
    seed: int = 0
    gpu_index: GpuIndex = None

    def compute_matrix(
        self, a: Any, b: Any, execution: ExecutionOptions, out: FloatArray | None = None
    ) -> FloatArray:
        """Return the distances from `a` to `b`, or the condensed matrix of `a` if `b` is None."""
        if self.gpu_index is not None:
            execution = self._select_gpu(execution)
        if isinstance(a, Sketch):
            flat = a._estimate_distances(b, execution, out)
        else:
            flat = _core.distances(a, b, self.metric, _get_accuracy(*self[1:4]), execution, out)[0]
        if out is not None:
            return out
        return flat if b is None else flat.reshape(len(a), len(b))

    def find_neighbors(self, a: Any, b: Any, k: int, execution: ExecutionOptions) -> Neighbors:
        """Return the `k` nearest neighbors within `a`, or on the other side if `b` is not None.

        With `b`, the rows of the result and its indices refer to the concatenation of `a` and `b`.
        """
        if self.gpu_index is not None:
            execution = self._select_gpu(execution)
        items = a
        if isinstance(a, Sketch):
            items = (a if b is None else a.join(b))._native, ESTIMATORS[a.estimator]
        elif b is not None:
            items = a + b if isinstance(a, list) else np.concatenate([a, b])
        row_count = 0 if b is None else len(a)
        accuracy = _get_accuracy(*self[1:4])
        indices, distances = _core.nearest(items, k, self.metric, accuracy, execution, row_count)
        return indices.reshape(-1, k), distances.reshape(-1, k)

    def fill_matrix_on_gpu(self, a: Any, b: Any, out: Any, execution: ExecutionOptions) -> None:
        """As `compute_matrix`, where the operands and `out` may be in the memory of the GPU."""
        precision = choose_precision(a, a if b is None else b)
        rows = make_native_collection(a, precision)
        columns = None if b is None else make_native_collection(b, precision)
        _core.fill_matrix_on_gpu(rows, columns, out, self.metric, self._select_gpu(execution))

    def find_neighbors_on_gpu(
        self, rows: _core.DeviceArray, k: int, execution: ExecutionOptions
    ) -> tuple[Any, Any]:
        """As `find_neighbors`, where the rows and the result are in the memory of the GPU."""
        precision = choose_precision(rows)
        neighbors = allocate_neighbors(rows, k, precision, self.gpu_index)
        members = make_native_collection(rows, precision)
        _core.find_neighbors_on_gpu(
            members, k, *neighbors, self.metric, self._select_gpu(execution)
        )
        return neighbors

    def _select_gpu(self, execution: ExecutionOptions) -> ExecutionOptions:
        workers, callback = (execution, None) if isinstance(execution, int) else execution[:2]
        return workers, callback, self.gpu_index


DEFAULT_OPTIONS = DistanceOptions(_core.Metric.l1)


def check_distance_options(
    distributions: Any,
    metric: Metric | None,
    eps: float | None,
    delta: float | None,
    seed: Seed | None,
    gpu_index: GpuIndex,
) -> DistanceOptions:
    """Validate the arguments of a call on `distributions`, and replace None by the defaults."""
    if isinstance(distributions, Sketch):
        distributions._check_arguments(metric=metric, eps=eps, delta=delta, seed=seed)
        return DistanceOptions(NATIVE_METRICS[distributions.metric], gpu_index=gpu_index)
    if metric is None and eps is None and delta is None and seed is None and gpu_index is None:
        return DEFAULT_OPTIONS
    return DistanceOptions(
        DEFAULT_OPTIONS.metric if metric is None else check_metric(metric),
        0.0 if eps is None else check_fraction("eps", eps),
        DEFAULT_DELTA if delta is None else check_fraction("delta", delta),
        0 if seed is None else check_seed(seed),
        gpu_index,
    )


def check_no_client(client: object) -> None:
    """Reject a Dask client in a call that has an array on a GPU."""
    if client is not None:
        raise TypeError(
            "client= needs arrays in host memory, but one is on a GPU: pass NumPy arrays with "
            "device='cuda', or omit client"
        )
