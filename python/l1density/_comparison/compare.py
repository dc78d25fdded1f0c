"""`compare`: the distances between samples, with their noise floors."""

from typing import Any, Literal

import numpy as np

from .. import _core
from .._distances.metrics import L1_MULTIPLES
from .._samples.groups import read_groups
from .._samples.resolution import AtomValues, Copies, Step, read_atoms, read_copies, read_step
from .._samples.sorted_sample import NanPolicy
from .._utils.arrays import FloatArray, IntArray
from .._utils.progress import Progress, track_progress
from .._utils.validation import check_integer, check_option, check_workers, is_auto
from .result import Comparison


def compare(
    groups: Any,
    *,
    by: Any = None,
    metric: Literal["l1", "tv"] = "l1",
    cells: int | Literal["auto"] = "auto",
    counts: Any = None,
    weights: Any = None,
    step: Step = "auto",
    atoms: AtomValues = "auto",
    copies: Copies = "auto",
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
    progress: Progress = False,
) -> Comparison:
    """Compute the distance between each pair of samples, with its noise floor.

    Each pair is counted in bins whose edges are its pooled quantiles, so there are no bins to
    choose. The noise floor is the 95% quantile of the distance if both samples have the same
    distribution.

    Parameters
    ----------
    groups : mapping, sequence, table or grouped column
        A mapping or sequence of samples, a table with one in each column, or a pandas column after
        ``groupby``. With `by`, one column of values.
    by : array_like or table, optional
        Each value's label, or a table whose rows are the labels.
    metric : {"l1", "tv"}, default "l1"
        The L1 distance, from 0 to 2, or the total variation distance, which is half of it.
    cells : int or "auto", default "auto"
        The approximate number of bins for each pair. By default it grows with the cube root of the
        sample sizes.
    counts : optional
        The frequency of each value, in the same form as `groups`.
    weights : optional
        The importance weight of each value, in the same form as `groups`. Weighted samples have no
        noise floor.
    step : float, "auto" or None, default "auto"
        The step to which the values were rounded. 0 or None declares them exact. By default each
        group's rounding is detected, and a pair is compared at the coarser of its two.
    atoms : array_like, "auto" or None, default "auto"
        The values to compare as point masses. By default they are detected in each group.
    copies : float or "auto", default "auto"
        The number of rows that are worth one independent observation, in every group. By default
        it is estimated from each group's ties. It raises the noise floor.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether missing and infinite values raise an error or are dropped.
    workers : int, optional
        The maximum number of threads. By default all cores are used.
    progress : bool or callable, default False
        True shows a progress bar. A callable receives the completed fraction.

    Returns
    -------
    Comparison
        The matrices of distances and noise floors, with the groups' labels.

    Raises
    ------
    ValueError
        If no group has observations, or a group has invalid values, counts or weights, or
        distinct integers or timestamps are too close together for float64 in their range.
    TypeError
        If `groups` is not in one of these forms, or mixes numbers, timestamps and durations.
    MemoryError
        If the matrices do not fit in the available memory.

    See Also
    --------
    pdist : Distances between distributions rather than samples.

    Examples
    --------
    >>> z = np.random.default_rng(0).normal(size=3000)
    >>> result = compare({"a": z[:1000], "b": z[1000:2000], "moved": z[2000:] + 0.5})
    >>> result.differs[0], result.most_atypical(1)
    (array([False, False,  True]), ['moved'])
    """
    metric_scale = check_option("metric", metric, L1_MULTIPLES).scale
    worker_count = check_workers(workers)
    bin_count = 0 if is_auto("cells", cells) else check_integer("cells", cells, 2)
    declared_step, declared_copies = read_step(step), read_copies(copies)
    labels, batch, omitted, skipped, time_kind, scale = read_groups(
        groups, by, counts, weights, nan_policy
    )
    declared_atoms = read_atoms(atoms, time_kind)
    if scale:
        declared_step = declared_step and declared_step * scale.ticks_per_unit
        if declared_atoms is not None and declared_atoms.size:
            declared_atoms = np.atleast_1d(scale.to_offsets("atoms", atoms))
    size = len(labels)
    _core.check_memory(26 * size**2, f"comparing {size:,} groups", "compare fewer at a time")
    with track_progress(progress, "compare") as callback:
        distances, floors, steps, group_copies, group_atoms = _core.compare(
            batch.values,
            batch.counts,
            batch.ends,
            batch.is_weighted,
            declared_step,
            declared_atoms,
            declared_copies,
            bin_count,
            (worker_count, callback),
        )
    if metric_scale != 1:
        distances *= metric_scale
        floors *= metric_scale
    if scale:
        steps, group_atoms = steps / scale.ticks_per_unit, scale.to_positions(group_atoms)
    return Comparison(
        labels=labels,
        distances=distances.reshape(size, size),
        noise_floor=None if batch.is_weighted else floors.reshape(size, size),
        sizes=batch.sizes,
        metric=metric,
        omitted=omitted,
        skipped=skipped,
        step=_find_median_step(steps, batch.sizes),
        atoms=tuple(sorted(set(group_atoms.tolist()))),
        steps=steps,
        copies=group_copies,
    )


def _find_median_step(steps: FloatArray, sizes: IntArray) -> float:
    """Return the upper median of the observations' steps."""
    order = steps.argsort()
    cumulative_sizes = sizes[order].cumsum()
    return float(steps[order[cumulative_sizes.searchsorted(cumulative_sizes[-1] / 2, "right")]])
