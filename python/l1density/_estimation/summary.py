"""The text of `Estimate.summary`."""

import numpy as np

from .. import _core
from .._distributions.density import Density
from .._samples.preprocess import UNBOUNDED
from .._selection.result import describe_bound
from .._utils.datetimes import format_position
from .._utils.formatting import describe_observations, describe_units, format_count
from .cross_validation import DELTA, SINGLE_SPLIT_PARTS, WidthSearch
from .metadata import Blend, EstimateMetadata

MAX_LISTED_ATOMS = 5
MAX_LISTED_CANDIDATES = 4


def get_report_rows(density: Density, metadata: EstimateMetadata) -> dict[str, str]:
    """Return the labelled rows of the summary of an estimate."""
    rows = {"Observations": describe_observations(metadata.n, metadata.omitted)}
    if metadata.effective_n and metadata.effective_n != metadata.n:
        rows["Observations"] += f"; with their weights, worth {metadata.effective_n:,.0f}"
    rows |= describe_units(metadata.time_kind)
    if metadata.bounds != UNBOUNDED:
        rows["Bounds"] = " to ".join(
            format_position(end, metadata.time_kind) for end in metadata.bounds
        )
    if metadata.step or metadata.has_uneven_steps:
        step_text = f"{metadata.step:,.8g} s" if metadata.time_kind else f"{metadata.step:.4g}"
        steps = "steps that vary" if metadata.has_uneven_steps else f"steps of {step_text}"
        rows["Rounding"] = f"to {steps}; each value is spread over its cell"
    values, masses = density.atoms
    if values.size:
        listed_indices = np.sort(np.argsort(-masses, kind="stable")[:MAX_LISTED_ATOMS])
        rows["Point masses"] = ", ".join(
            f"{masses[k]:.1%} at {format_position(values[k], metadata.time_kind)}"
            for k in listed_indices
        )
        if values.size > MAX_LISTED_ATOMS:
            rows["Point masses"] += f", and {values.size - MAX_LISTED_ATOMS:,} more"
    rows["Model"] = describe_model(density, metadata)
    if metadata.blend:
        rows |= _get_blend_rows(density, metadata, metadata.blend)
    if search := metadata.search:
        split = "one split" if search.folds == 1 else f"{search.folds} folds"
        rows["Chosen by"] = (
            f"minimum loss-weight on {split}: {format_count(search.tests, 'test')} among "
            f"{format_count(len(search.widths), 'width')} from {search.widths[0]:.3g} to "
            f"{search.widths[-1]:.3g}"
        )
        rows["Guarantee"] = _describe_guarantee(metadata, search)
    return rows


def describe_model(density: Density, metadata: EstimateMetadata) -> str:
    """Return the fitted model of an estimate as a phrase."""
    if density.breaks.size == 0:
        return "point masses only"
    if metadata.blend:
        components = [
            f"{weight:.0%} {name}"
            for name, weight in metadata.blend.weights.items()
            if weight >= 0.005
        ]
        unlisted_count = len(components) - MAX_LISTED_CANDIDATES
        return ", ".join(components[:MAX_LISTED_CANDIDATES]) + (
            f", and {unlisted_count} more" if unlisted_count > 0 else ""
        )
    if metadata.kernel:
        return f"{metadata.kernel} kernel, bandwidth {metadata.width:.4g}"
    if metadata.width is None:
        return f"histogram, {format_count(density.breaks.size - 1, 'bin')} as given"
    return f"histogram, bin width {metadata.width:.4g}"


def _get_blend_rows(density: Density, metadata: EstimateMetadata, blend: Blend) -> dict[str, str]:
    """Return the rows that apply only to the automatic estimator."""
    rows = {}
    if blend.copies > 1:
        rows["Repeats"] = f"{blend.copies:.3g} values count as one observation"
    if blend.clusters > 1:
        rows["Clusters"] = f"{blend.clusters}, fitted separately; an outlier counts as one"
    rows["Chosen by"] = "penalised likelihood"
    if blend.held_out:
        passed_count = len(blend.weights) - len(blend.screened_out)
        rows["Chosen by"] += (
            f", among the {passed_count} of {format_count(len(blend.weights), 'candidate')} that "
            f"passed Scheffé tests on {blend.held_out:,} held-out observations"
        )
    return rows | {"Guarantee": _describe_excess(density, metadata, blend)}


def _describe_excess(density: Density, metadata: EstimateMetadata, blend: Blend) -> str:
    """Return the error bound of the automatic estimator, or the reason that it has none."""
    if blend.held_out == 0 or _core.compute_sampling_slack(2, blend.held_out, DELTA) >= 1:
        return "none of use; with this few observations the bound is uninformative"
    if blend.excess is None:
        return "none is proved with weights, copies, irregular rounding, or atoms amid rounding"
    has_atoms = density.atoms[0].size > 0
    is_conditional = bool(metadata.step or has_atoms)
    assumption = ", with the rounding and point masses taken as known" * is_conditional
    scope = " for the continuous part" * has_atoms
    bound = describe_bound(3, blend.excess)
    return (
        f"for independent observations{assumption}: "
        f"with probability {1 - DELTA:.0%}{scope}, {bound}"
    )


def _describe_guarantee(metadata: EstimateMetadata, search: WidthSearch) -> str:
    """Return the error bound of a width search, or the reason that it has none."""
    if search.slack is not None:
        reference = (
            ", against the distribution that is uniform within each rounding interval"
            if metadata.step
            else ""
        )
        bound = describe_bound(3, 2 * search.slack)
        return f"for independent observations{reference}: with probability {1 - DELTA:.0%}, {bound}"
    if search.folds == 1:
        return "none is proved, because of weights, point masses or repeated values"
    if _core.compute_sampling_slack(2, metadata.n / SINGLE_SPLIT_PARTS, DELTA) >= 1:
        return "none; with this few observations even the bound for one split is uninformative"
    return "none is proved for averaged folds; one split has one, and is less accurate on average"
