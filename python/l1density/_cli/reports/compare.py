"""The report of the ``compare`` command."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..._comparison.result import Comparison
from ..._utils.formatting import format_label, format_report
from ..inputs import Inputs
from ..outputs import escape_label


@dataclass(frozen=True)
class CompareReport:
    result: Comparison
    inputs: Inputs
    top_count: int
    is_clustered: bool

    def format_text(self, first_rows: dict[str, str]) -> str:
        return f"{format_report(first_rows)}\n{self.result.summary(self.top_count)}"

    def build_record(self) -> dict[str, Any]:
        result = self.result
        fields = "labels", "metric", "omitted", "skipped", "too_small", "step", "atoms"
        return {
            "by": list(self.inputs.group_columns),
            **{name: getattr(result, name) for name in fields},
            "sizes": result.sizes.tolist(),
            "steps": result.steps.tolist(),
            "copies": result.copies.tolist(),
            "most_atypical": result.most_atypical(self.top_count),
            "atypicality": result.atypicality.tolist(),
            "distances": result.distances.tolist(),
            "noise_floor": None if result.noise_floor is None else result.noise_floor.tolist(),
        }

    def iterate_csv_rows(self) -> Iterator[Sequence[Any]]:
        labels = [escape_label(str(label)) for label in self.result.labels]
        yield [escape_label(", ".join(self.inputs.group_columns)), *labels]
        for label, row in zip(labels, self.result.distances, strict=True):
            yield [label, *row.tolist()]

    def draw_figure(self, figure: Any) -> None:
        figure.set_size_inches(8, 7)
        ax = self.result.plot(figure.subplots(), cluster=self.is_clustered)
        title = f"{self.inputs.column_name} by {', '.join(self.inputs.group_columns)}"
        ax.set_title(format_label(title, 60), parse_math=False)
