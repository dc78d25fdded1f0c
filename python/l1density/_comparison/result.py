"""The result of `compare`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._distances.metrics import METRIC_TRAITS
from .._utils.arrays import FloatArray, IntArray
from .._utils.formatting import (
    describe_observations,
    format_count,
    format_label,
    format_list,
    format_report,
)
from .._utils.optional_types import Axes
from .._utils.public_api import public
from .._utils.validation import check_flag, check_integer
lazy from .._plotting.heat_map import plot_heat_map

LABEL_WIDTH = 28


@public
@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare`. All arrays follow the order of `labels`.

    Attributes
    ----------
    labels : list
        The labels of the groups that have observations.
    distances : ndarray of shape (n_groups, n_groups)
        The symmetric matrix of distances, with a zero diagonal.
    noise_floor : ndarray of shape (n_groups, n_groups) or None
        The 95% quantile of each distance if both samples have the same distribution. It is None
        with importance weights.
    sizes : ndarray of shape (n_groups,)
        The number of observations in each group.
    metric : str
        ``"l1"`` or ``"tv"``.
    omitted : int
        The number of missing or infinite values that were dropped.
    skipped : mapping
        The reason, by label, for each group that was not compared.
    step : float
        The median of `steps` over all observations.
    atoms : tuple of float
        The values that are point masses in at least one group.
    steps : ndarray of shape (n_groups,)
        The step of each group's lattice, or 0 if it has none, as with exact values, significant
        figures and samples that are too small to show one.
    copies : ndarray of shape (n_groups,)
        The number of each group's rows that are worth one independent observation. A pair in
        which both groups repeat the same values treats them as a discrete distribution instead.

    See Also
    --------
    compare : The function that returns this result.

    Examples
    --------
    >>> import l1density as ld
    >>> result = ld.compare({"low": range(50), "high": range(50, 100)})
    >>> result.labels, float(result.distances[0, 1]), bool(result.differs[0, 1])
    (['low', 'high'], 2.0, True)
    """

    labels: list[Hashable]
    distances: FloatArray
    noise_floor: FloatArray | None
    sizes: IntArray
    metric: str
    omitted: int
    skipped: Mapping[Hashable, str]
    step: float
    atoms: tuple[float, ...]
    steps: FloatArray = field(default_factory=lambda: np.empty(0))
    copies: FloatArray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        # Results that version 0.3.0 saved have one step for all groups, and no copies.
        if not self.steps.size:
            size = len(self.labels)
            vars(self).update(steps=np.full(size, self.step), copies=np.ones(size))

    def __setstate__(self, state: dict[str, Any]) -> None:
        Comparison.__init__(self, **state)

    @property
    def differs(self) -> NDArray[np.bool_] | None:
        """Whether each distance exceeds its noise floor, with a false positive rate of about 5%."""
        return None if self.noise_floor is None else self.distances > self.noise_floor

    @property
    def atypicality(self) -> FloatArray:
        """The mean excess of each group's distances over their noise floors."""
        excess = self.distances - (0 if self.noise_floor is None else self.noise_floor)
        return self._compute_row_means(np.maximum(excess, 0, out=excess))

    @property
    def mean_distances(self) -> FloatArray:
        """The mean distance from each group to the others."""
        return self._compute_row_means(self.distances)

    @property
    def too_small(self) -> list[Hashable]:
        """The labels of the groups for which most noise floors equal the maximum distance."""
        if self.noise_floor is None:
            return []
        is_too_small = (
            self._compute_row_means(self.noise_floor >= METRIC_TRAITS[self.metric].maximum) > 0.5
        )
        return [self.labels[k] for k in np.flatnonzero(is_too_small).tolist()]

    def most_atypical(self, count: int = 10) -> list[Hashable]:
        """Rank the groups by `atypicality`.

        Parameters
        ----------
        count : int, default 10
            The maximum number of labels to return.

        Returns
        -------
        list
            The labels, in order of decreasing `atypicality`.
        """
        return [self.labels[k] for k in self._rank_groups()[: check_integer("count", count, 0)]]

    def summary(self, top: int = 10) -> str:
        """Format a report with a table of the most atypical groups.

        Parameters
        ----------
        top : int, default 10
            The maximum number of groups in the table.

        Returns
        -------
        str
            The report.
        """
        table = self._format_table(check_integer("top", top, 0))
        return f"{format_report(self._build_summary_rows())}\n\n{table}".rstrip()

    def plot(self, ax: Axes | None = None, *, cluster: bool = True) -> Axes:
        """Draw the distances as a heat map, in which those below the noise floor are grey.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default they are created.
        cluster : bool, default True
            Whether to order the groups so that similar ones are adjacent.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        return plot_heat_map(
            ax,
            self.distances,
            self.noise_floor,
            self.labels,
            self._rank_groups(),
            self._metric_name,
            cluster=check_flag("cluster", cluster),
        )

    def __repr__(self) -> str:
        differences = "" if self.noise_floor is None else f": {self._describe_differences()}"
        return f"<Comparison of {format_count(len(self.labels), 'group')}{differences}>"

    @property
    def _metric_name(self) -> str:
        return METRIC_TRAITS[self.metric].label

    def _compute_row_means(self, table: FloatArray | NDArray[np.bool_]) -> FloatArray:
        return np.asarray(table.sum(axis=1) / max(len(self.labels) - 1, 1))

    def _rank_groups(self) -> list[int]:
        return np.lexsort([-self.mean_distances, -self.atypicality]).tolist()  # type: ignore[no-any-return]

    def _describe_differences(self) -> str:
        pair_count = len(self.labels) * (len(self.labels) - 1) // 2
        differing_count = int(np.count_nonzero(self.distances > self.noise_floor)) // 2  # type: ignore[operator]
        return f"{differing_count:,} of {format_count(pair_count, 'pair')} above the noise floor"

    def _build_summary_rows(self) -> dict[str, str]:
        min_size, max_size = int(self.sizes.min()), int(self.sizes.max())
        sizes = f"{min_size:,} to " * bool(min_size < max_size) + format_count(
            max_size, "observation"
        )
        rows = {
            "Groups": f"{len(self.labels):,}, of {sizes}",
            "Observations": describe_observations(int(self.sizes.sum()), self.omitted),
        }
        if self.step:
            rows["Rounding"] = f"to steps of {self.step:.4g}"
        if other_count := np.count_nonzero(
            (self.steps > 0) & ~np.isclose(self.steps, self.step, 1e-3, 0)
        ):
            typical = rows.get("Rounding", "none")
            rows["Rounding"] = (
                f"{typical}, with other steps in {format_count(int(other_count), 'group')}; each "
                "pair is compared at its coarser step"
            )
        if self.copies.max() > 1:
            rows["Repeats"] = f"up to {self.copies.max():.3g} rows per independent observation"
        if self.atoms:
            rows["Point masses"] = "at " + format_list(
                map("{:.15g}".format, self.atoms), len(self.atoms)
            )
        for title, labels in ("Empty", list(self.skipped)), ("Too small", self.too_small):
            if labels:
                rows[title] = format_list(map(format_label, labels), len(labels))
        rows["Measure"] = f"{self._metric_name}, from 0 to {METRIC_TRAITS[self.metric].maximum:g}"
        if self.noise_floor is None:
            return rows | {"Differences": "with importance weights, there is no noise floor"}
        error_rate = (
            f"with independent observations, the false positive rate is up to about "
            f"{_core.noise_floor_alpha:.0%}"
        )
        return rows | {"Differences": f"{self._describe_differences()}; {error_rate}"}

    def _format_table(self, top: int) -> str:
        indices = self._rank_groups()[:top] if len(self.labels) > 1 else []
        columns = {
            "Most atypical": [format_label(self.labels[k], LABEL_WIDTH) for k in indices],
            "Size": [f"{size:,}" for size in self.sizes[indices]],
            "Mean distance": [f"{mean:.3f}" for mean in self.mean_distances[indices]],
        }
        if self.noise_floor is not None:
            floors = self.noise_floor[indices]
            columns["Mean floor"] = [f"{mean:.3f}" for mean in self._compute_row_means(floors)]
            fractions = self._compute_row_means(self.distances[indices] > floors)
            columns["Differs from"] = [f"{fraction:.0%}" for fraction in fractions]
        column_texts = [[title, *texts] for title, texts in columns.items()]
        aligned = [
            [(text.rjust if k else text.ljust)(max(map(len, column))) for text in column]
            for k, column in enumerate(column_texts)
        ]
        return "\n".join("  ".join(line) for line in zip(*aligned, strict=True)) if indices else ""
