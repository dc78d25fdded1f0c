"""The result of a selection, with its certificate."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._distributions.random_variables import repair_random_variables
from .._distributions.snapshots import Snapshot, read_snapshot
from .._utils.arrays import FloatArray
from .._utils.formatting import format_count, format_list
from .._utils.optional_types import Axes
from .._utils.public_api import public
lazy from .._plotting.bounds import plot_lower_bounds

RULE_NAMES = {
    "modified_minimum_distance": "modified minimum distance",
    "loss_weight": "minimum loss-weight",
    "minimum_distance": "Yatracos' minimum distance",
    "scheffe_tournament": "the Scheffé tournament",
}


ROUNDING_PHRASES = {
    "unknown": "rounded (to nearest, down or up)",
    "nearest": "rounded",
    "down": "rounded down",
    "up": "rounded up",
    "toward_zero": "truncated toward zero",
}


def _format_bound(value: float, round_outward: Callable[[float], int]) -> str:
    """Format a bound with three digits, rounded in the direction that keeps it valid."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2) if value else 1.0
    return f"{round_outward(round(value / unit, 9)) * unit:.3g}"


def describe_bound(factor: float, excess: float) -> str:
    """Return a sentence that states the error bound `factor` * opt + `excess`."""
    text = (
        f"its L1 error is at most {_format_bound(factor, math.ceil)} times the best "
        f"candidate's, plus {math.ceil(excess * 1000) / 1000:g}."
    )
    if excess >= 2:
        text += " No L1 error exceeds 2, so the bound is uninformative."
    return text


@public
@dataclass(frozen=True)
class Selection:
    """The selected candidate, with its certificate.

    If the candidates were fixed before sampling and the observations are independent, then with
    probability ``1 - delta`` the `guarantee` and all `lower_bounds` hold together. Importance
    weights give no certificate: `slack`, `fits`, `guarantee` and `lower_bounds` are then None.

    Attributes
    ----------
    index : int
        The index of the selected candidate.
    name : hashable
        Its key or label if the candidates had them, otherwise its index.
    best : object
        The selected candidate as it was passed. A row, or an object that has changed since, is a
        copy.
    method : str
        The selection rule.
    tests : int
        The number of Scheffé tests that the rule ran.
    slack : float or None
        A bound on the sampling error of every test.
    delta : float
        The failure probability of the certificate.
    n_candidates, n : int
        The number of candidates, and of observations.
    fits : bool or None
        False if the selected candidate is ruled out. True does not prove that it is correct.
    guarantee : tuple of float, or None
        ``(a, b)``: the selected candidate's L1 error is at most a times the best candidate's, plus
        b. None for black-box models on rounded values.
    lower_bounds : ndarray or None
        A lower bound on each candidate's L1 error, by index; NaN for skipped candidates.
    names : sequence
        The name of each candidate, by index.
    tied : sequence
        The names of the other candidates within 2 / √(n / copies) of the selected one in L1.
    skipped : mapping
        For each candidate that was invalid, the reason, by name.
    step : float or tuple of float
        The rounding step, or 0 if the values lie on no lattice; for points, one per coordinate.
    has_repeats : bool
        Whether repeated values may be the reason why the selected candidate does not fit.
    rounding : {"unknown", "nearest", "down", "up", "toward_zero"}
        The rounding direction that the certificate assumes. With "unknown", it holds for each.
    has_uneven_steps : bool
        Whether the rounding step varies between values, as with significant figures.
    copies : float
        The number of rows that counted as one independent observation.

    See Also
    --------
    select, Family.select : The functions that return it.

    Examples
    --------
    >>> from l1density import select
    >>> result = select({"fair": [0.5, 0.5], "loaded": [0.1, 0.9]}, [0, 1], counts=[10, 90])
    >>> result.name, result.fits, result.ruled_out
    ('loaded', True, ['fair'])
    """

    index: int
    name: Hashable
    best: Any = field(repr=False, compare=False)
    method: str
    tests: int
    slack: float | None
    delta: float
    n_candidates: int
    n: int
    fits: bool | None = None
    guarantee: tuple[float, float] | None = field(default=None, repr=False)
    lower_bounds: FloatArray | None = field(default=None, repr=False, compare=False)
    names: Sequence[Hashable] = field(default=(), repr=False, compare=False)
    tied: Sequence[Hashable] = field(default=(), repr=False)
    skipped: Mapping[Hashable, str] = field(default_factory=dict, repr=False, compare=False)
    step: float | tuple[float, ...] = field(default=0.0, repr=False)
    has_repeats: bool = field(default=False, repr=False, compare=False)
    # These defaults also describe the pickles of version 0.3.0.
    rounding: str = field(default="nearest", repr=False)
    has_uneven_steps: bool = field(default=False, repr=False)
    copies: float = field(default=1.0, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"best": self.best}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        repair_random_variables(state)

    @property
    def ruled_out(self) -> list[Hashable] | None:
        """The names of the candidates with a positive lower bound; None without a certificate."""
        if self.lower_bounds is None:
            return None
        return [self.names[k] for k in np.flatnonzero(self.lower_bounds > 0).tolist()]

    def summary(self) -> str:
        """Describe the selection and its certificate.

        Returns
        -------
        str
            One statement on each line. Bounds are rounded so that they remain valid.
        """
        lines = [*self._describe_choice(), *self._describe_certificate()]
        if self.tied:
            names = format_list(map(repr, self.tied), len(self.tied))
            lines.append(f"Tied with it, too near to tell apart on this sample: {names}.")
        if self.skipped:
            reasons = (f"{name!r} ({reason})" for name, reason in self.skipped.items())
            lines.append(f"Skipped: {format_list(reasons, len(self.skipped))}.")
        return "\n".join(lines)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the lower bounds of the selected candidate and of those with the smallest bounds.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is the current axes.

        Returns
        -------
        matplotlib.axes.Axes
            The axes with the bar chart.

        Raises
        ------
        ValueError
            If the sample had importance weights.
        """
        if self.lower_bounds is None:
            raise ValueError("lower_bounds is None, because importance weights give no certificate")
        return plot_lower_bounds(ax, self.lower_bounds, self.names, self.index, self.tied)

    def _describe_winner(self) -> str:
        return (
            f"Chose candidate {self.name!r} of {self.n_candidates:,} by {RULE_NAMES[self.method]}, "
            f"with {format_count(self.tests, 'test')} on {format_count(self.n, 'observation')}."
        )

    def _describe_bound(self, factor: float, excess: float) -> str:
        return describe_bound(factor, excess)

    def _describe_choice(self) -> list[str]:
        lines = [self._describe_winner()]
        phrase = ROUNDING_PHRASES[self.rounding]
        if self.has_uneven_steps:
            lines.append(
                f"The values are taken as {phrase} to varying steps, so each stands for an "
                "interval."
            )
        elif np.any(self.step):
            steps = ", ".join(f"{step:.4g}" for step in np.atleast_1d(self.step))
            lines.append(
                f"The values are taken as {phrase} to steps of {steps}, so errors are those of the "
                "probabilities of the rounded values."
            )
        if self.copies > 1:
            lines.append(f"Every {self.copies:.3g} rows count as one independent observation.")
        return lines

    def _describe_conditions(self) -> str:
        return "the observations are independent and did not shape the candidates"

    def _describe_certificate(self) -> list[str]:
        if self.slack is None:
            return ["With importance weights, no bound is proved."]
        claims = list(self._describe_claims())
        confidence = f"{100 * (1 - self.delta):.15g}%"
        conditions = self._describe_conditions()
        if self.has_uneven_steps or np.any(self.step):
            conditions += ", and that is how they were rounded"
        lines = [f"If {conditions}, then with probability {confidence}:"]
        lines = [*lines, *(f"- {claim}" for claim in claims)] if claims else []
        if not self.guarantee:
            lines.append("No upper bound is proved for black-box models on rounded values.")
        if self.has_repeats and not self.fits:
            lines.append(
                "Some values are repeated. A point mass, or rounding that was not detected, is "
                "enough to rule out a density. If you know the step, give it."
            )
        if self.fits:
            lines.append("The winner is not shown to be wrong, which does not prove it right.")
        return lines

    def _describe_claims(self) -> Iterator[str]:
        if self.guarantee and self.n_candidates - len(self.skipped) > 1:
            yield self._describe_bound(*self.guarantee)
        if (bounds := self.lower_bounds) is None:
            return
        if not self.fits:
            lower_bound = _format_bound(bounds[self.index], math.floor)
            yield f"it does not fit: its L1 error is at least {lower_bound}."
        indices = np.flatnonzero(bounds > 0)
        indices = indices[indices != self.index]
        if indices.size:
            texts = (
                f"{self.names[k]!r} ({_format_bound(bounds[k], math.floor)})"
                for k in indices[np.argsort(bounds[indices], kind="stable")].tolist()
            )
            yield f"ruled out, with L1 errors of at least: {format_list(texts, indices.size)}."


def create_selection(**fields: Any) -> Selection:
    """Return ``Selection(**fields)``, without the slow assignments of a frozen dataclass."""
    selection = Selection.__new__(Selection)
    vars(selection).update(fields)
    return selection


def _get_best(selection: Selection) -> Any:
    stored = vars(selection)["best"]
    best = read_snapshot(stored)
    if type(stored) is Snapshot and best is not stored.original:
        _set_best(selection, best)  # Later reads return the same copy.
    return best


def _set_best(selection: Selection, best: Any) -> None:
    vars(selection)["best"] = best


# In the class body, the dataclass would use the property as the field's default.
Selection.best = property(_get_best, _set_best, doc="The selected candidate as it was passed.")
