"""The report of the ``fit`` command."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._plotting.data import WeightedValues
from ..._plotting.density import plot_cell_masses
from ..._plotting.view import compute_sample_view
from ..._utils.formatting import describe_observations, describe_units, format_report
from ..inputs import Inputs
from ..outputs import format_axes
lazy from ..._fitting.result import FamilySelection


@dataclass(frozen=True)
class FitReport:
    result: FamilySelection
    inputs: Inputs

    def format_text(self, first_rows: dict[str, str]) -> str:
        result = self.result
        fit_descriptions = {
            True: "not rejected",
            False: "poor: rejected",
            None: "untested",
        }
        rows = {
            "Observations": describe_observations(result.n, result.omitted),
            **describe_units(self.inputs.time_kind),
            "Best": result.describe_best(),
            "Fit": fit_descriptions[result.fits],
            "Details": result.summary(),
        }
        return format_report(first_rows | rows)

    def build_record(self) -> dict[str, Any]:
        result = self.result
        fields = (
            "n",
            "omitted",
            "step",
            "name",
            "parameters",
            "fits",
            "tied",
            "ruled_out",
            "skipped",
        )
        details = "guarantee", "slack", "delta", "tests", "held_out", "cells"
        lower_bounds = [] if result.lower_bounds is None else result.lower_bounds.tolist()
        bounds = zip(result.names, lower_bounds, strict=False)
        return {
            **{name: getattr(result, name) for name in (*fields, *details)},
            "time_kind": self.inputs.time_kind,
            "atoms": {"values": list(result.atoms), "masses": list(result.atoms.values())},
            "lower_bounds": {name: bound for name, bound in bounds if not math.isnan(bound)},
        }

    def iterate_csv_rows(self) -> Iterator[Sequence[Any]]:
        best, is_discrete = self.result.best, self._is_discrete
        edges = compute_sample_view(*self._get_continuous_data(), is_discrete=is_discrete)[1]
        x = edges[:-1] + 0.5 if is_discrete else edges
        zeros = np.zeros(x.size)
        pdf, mass = (zeros, best.pmf(x)) if is_discrete else (best.pdf(x), zeros)
        yield "x", "pdf", "cdf", "point_mass"
        yield from np.column_stack([x, pdf, best.cdf(x), mass]).tolist()

    def draw_figure(self, figure: Any) -> None:
        result, name = self.result, str(self.result.name)
        if result.lower_bounds is None:
            curve_axes = figure.subplots()
        else:
            figure.set_figwidth(11)
            curve_axes, bounds_axes = figure.subplots(1, 2, width_ratios=[2, 1])
            result.plot(bounds_axes).spines[["top", "right"]].set_visible(False)
        data = self._get_continuous_data()
        view, edges = compute_sample_view(*data, is_discrete=self._is_discrete)
        plot_cell_masses(
            curve_axes,
            view,
            edges,
            np.diff(result.best.cdf(edges)),
            data,
            self.inputs.time_kind,
            is_discrete=self._is_discrete,
            label="fit",
        )
        suffix = " (rejected)" * (result.fits is False)
        format_axes(curve_axes, f"Best fit: {name}{suffix}", self.inputs.column_name)

    @property
    def _is_discrete(self) -> bool:
        return hasattr(getattr(self.result.best, "dist", None), "pmf")

    def _get_continuous_data(self) -> WeightedValues:
        values, weights = self.inputs.get_plot_data()
        is_kept = ~np.isin(values, list(self.result.atoms))
        return values[is_kept], weights[is_kept]
