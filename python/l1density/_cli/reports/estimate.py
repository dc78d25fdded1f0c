"""The report of the ``estimate`` command."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._estimation.modes import find_modes
from ..._estimation.result import Estimate
from ..._plotting.view import compute_linear_view
from ..._utils.datetimes import format_position
from ..._utils.formatting import format_report
from ..inputs import Inputs
from ..outputs import format_axes

CURVE_POINT_COUNT = 501
MAX_LISTED_MODES = 8


def _compute_quartiles(estimate: Estimate) -> list[float]:
    return [estimate.ppf(p) for p in (0.25, 0.5, 0.75)]


@dataclasses.dataclass(frozen=True)
class EstimateReport:
    estimate: Estimate
    inputs: Inputs

    def format_text(self, first_rows: dict[str, str]) -> str:
        estimate = self.estimate
        # Three significant digits of the range, regardless of its distance from zero.
        left, right, _ = compute_linear_view(estimate._native)
        digits = 3 + int(np.log10(max(abs(left), abs(right)) / (right - left) + 1))

        def format_values(values: list[float]) -> str:
            if estimate.time_kind == "timestamps":
                unit = max(
                    unit
                    for unit in (1e-3, 1, 60, 86_400)
                    if unit <= max((right - left) / 100, 1e-3)
                )
                return ", ".join(
                    format_position(value // unit * unit, "timestamps") for value in values
                )
            return ", ".join(f"{float(f'{value:.{digits}g}'):.15g}" for value in values)

        rows = first_rows | estimate._get_report_rows()
        rows["Quartiles"] = format_values(_compute_quartiles(estimate))
        if modes := find_modes(estimate):
            rows["Modes"] = (
                format_values(modes) if len(modes) <= MAX_LISTED_MODES else f"{len(modes)} modes"
            )
        return format_report(rows)

    def build_record(self) -> dict[str, Any]:
        estimate = self.estimate
        fields = "n", "omitted", "step", "has_uneven_steps", "time_kind"
        values, masses = estimate.atoms
        return {
            **{
                name: getattr(estimate, name)
                for name in (*fields, "model", "kernel", "bandwidth", "width")
            },
            "atoms": {"values": values.tolist(), "masses": masses.tolist()},
            "search": dataclasses.asdict(estimate.search) if estimate.search else None,
            "blend": dataclasses.asdict(estimate.blend) if estimate.blend else None,
            "mean": estimate.mean(),
            "quartiles": _compute_quartiles(estimate),
            "modes": find_modes(estimate),
            "support": estimate.support(),
        }

    def iterate_csv_rows(self) -> Iterator[Sequence[Any]]:
        """Evaluate on a uniform grid, at uniformly spaced quantiles, and at each atom."""
        estimate, (values, masses) = self.estimate, self.estimate.atoms
        x = values
        if estimate.breaks.size:
            grid = compute_linear_view(estimate._native).make_grid(CURVE_POINT_COUNT)
            levels = np.r_[1e-4, np.linspace(0, 1, CURVE_POINT_COUNT)[1:-1], 1 - 1e-4]
            x = np.unique(np.r_[grid, estimate.ppf(levels), values])
        point_masses = np.zeros(x.size)
        point_masses[x.searchsorted(values)] = masses
        yield "x", "pdf", "cdf", "point_mass"
        for position, *cells in np.c_[x, estimate.pdf(x), estimate.cdf(x), point_masses].tolist():
            is_date = estimate.time_kind == "timestamps"
            yield format_position(position, "timestamps") if is_date else position, *cells

    def draw_figure(self, figure: Any) -> None:
        estimate, (values, weights) = self.estimate, self.inputs.get_plot_data()
        ax = estimate.plot(figure.subplots(), data=values, weights=weights, label="estimate")
        model = (
            f"mostly {estimate.blend.leader}"
            if estimate.blend
            else estimate._get_report_rows()["Model"]
        )
        format_axes(ax, model.capitalize(), self.inputs.column_name)
