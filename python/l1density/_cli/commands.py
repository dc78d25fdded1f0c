"""Run a command: read the inputs, call the library, and write the report."""

import argparse
import json
import sys
from dataclasses import replace
from typing import Any

import numpy as np

import l1density as ld

from .._utils.formatting import format_label
from .._utils.progress import ProgressCallback, scale_progress, track_progress
from .arguments import MODELS_BY_OPTION, get_specified_options
from .inputs import Inputs, read_inputs
from .outputs import Report, print_text, write_csv, write_plot
lazy from .reports.compare import CompareReport
lazy from .reports.estimate import EstimateReport
lazy from .reports.fit import FitReport


def _get_library_options(args: argparse.Namespace, inputs: Inputs, *names: str) -> dict[str, Any]:
    options = get_specified_options(args, "step", "atoms", "copies", *names)
    return options | inputs.weight_options | {"nan_policy": "omit"}


def _run_estimate(
    args: argparse.Namespace, inputs: Inputs, progress: ProgressCallback | None
) -> Report:
    estimator = getattr(ld, "estimate" if args.model in (None, "auto") else args.model)
    options = _get_library_options(args, inputs, *MODELS_BY_OPTION, "rounding", "seed")
    estimate = estimator(inputs.get_sample(), bounds=(args.lower, args.upper), **options)
    return EstimateReport(estimate, inputs)


def _run_fit(args: argparse.Namespace, inputs: Inputs, progress: ProgressCallback | None) -> Report:
    options = _get_library_options(args, inputs, "families", "delta", "rounding", "seed")
    return FitReport(ld.fit(inputs.values, progress=progress, **options), inputs)


def _run_compare(
    args: argparse.Namespace, inputs: Inputs, progress: ProgressCallback | None
) -> Report:
    options = _get_library_options(args, inputs, "metric", "cells")
    columns = list(inputs.group_columns.values())
    codes = np.column_stack([each.codes for each in columns]) if columns[1:] else columns[0].codes

    def format_label(key: Any) -> str:
        pairs = zip(columns, np.atleast_1d(key), strict=True)
        return ", ".join(column.labels[code] for column, code in pairs)

    result: Any = ld.compare(inputs.values, by=codes, progress=progress, **options)
    labelled_result = replace(
        result,
        labels=list(map(format_label, result.labels)),
        skipped={format_label(key): reason for key, reason in result.skipped.items()},
    )
    return CompareReport(labelled_result, inputs, args.top, args.cluster)


COMMANDS = {"estimate": _run_estimate, "fit": _run_fit, "compare": _run_compare}


def run_command(args: argparse.Namespace) -> None:
    with track_progress(sys.stderr.isatty(), args.command) as progress:
        inputs = read_inputs(args)
        if progress:
            progress(0.3)
        report = COMMANDS[args.command](args, inputs, scale_progress(progress, 0.3, 0.9))
        if args.output:
            write_csv(args.output, report.iterate_csv_rows())
        if args.plot:
            write_plot(args.plot, report.draw_figure)
    if args.json:
        source = {"file": args.file, "column": inputs.column_name, "notes": inputs.notes}
        print_text(json.dumps(source | report.build_record(), indent=2))
        return
    description = f"{format_label(inputs.column_name)} in {inputs.source_name}"
    print_text(report.format_text({"Data": "; ".join([description, *inputs.notes])}))
    for path in filter(None, [args.output, args.plot]):
        print_text(f"Wrote {path}")
