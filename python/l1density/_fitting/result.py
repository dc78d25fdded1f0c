"""The `Selection` that `fit` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._selection.result import Selection
from .._utils.formatting import format_count
from .._utils.public_api import public
from .registry import MIXTURE


@public
@dataclass(frozen=True, kw_only=True)
class FamilySelection(Selection):
    """The result of `fit`. It also has all attributes of `Selection`.

    `best` is the selected family, refitted to the full sample. Lower bounds apply to the
    distributions in `fitted`, not to every member of their families. `guarantee` applies to the
    probabilities of the `cells` bins.

    Attributes
    ----------
    parameters : mapping of str to number or list
        The parameters of `best`, by name.
    fitted : mapping of str to SciPy distribution
        Each family's fit. All except `best` were fitted without the held-out observations.
    omitted : int
        The number of missing or infinite values that were dropped.
    held_out : int
        The number of observations that the tests used.
    cells : int
        The number of bins on which the fits were compared.
    atoms : mapping of float to float
        The point masses that were removed, with their fractions of the sample. All other
        attributes describe the remaining observations.

    See Also
    --------
    fit : The function that returns this result.
    Selection : The certificate's attributes.

    Examples
    --------
    >>> import numpy as np
    >>> import l1density as ld
    >>> result = ld.fit(np.random.default_rng(0).normal(5, 2, size=4000), ["norm", "expon"])
    >>> result.name, round(result.parameters["scale"]), result.ruled_out
    ('norm', 2, ['expon'])
    """

    parameters: Mapping[str, Any] = field(repr=False)
    fitted: Mapping[str, Any] = field(repr=False, compare=False)
    omitted: int = field(repr=False)
    held_out: int = field(repr=False)
    cells: int = field(repr=False)
    atoms: Mapping[float, float] = field(default_factory=dict, repr=False, compare=False)

    def describe_best(self) -> str:
        """Format the selected distribution with its parameters.

        Returns
        -------
        str
            For example ``"norm(loc=5.01, scale=1.99)"``. A location has enough digits to resolve
            the scale.
        """
        scale = self.parameters.get("scale") or min(self.parameters.get("sigmas", [0]))

        def format_parameter(value: Any, is_location: bool) -> str:
            if isinstance(value, list):
                return f"[{', '.join(format_parameter(item, is_location) for item in value)}]"
            extra_digits = len(str(int(min(abs(value) / scale, 1e17)))) - 1 if is_location else 0
            return (
                f"{value}" if isinstance(value, int) else f"{value:.{min(5 + extra_digits, 17)}g}"
            )

        texts = (
            f"{name}={format_parameter(value, name in ('loc', 'means'))}"
            for name, value in self.parameters.items()
        )
        return f"{self.name}({', '.join(texts)})"

    def _describe_winner(self) -> str:
        family_text = f"among {self.n_candidates} families " * (self.n_candidates > 1)
        return (
            f"Chose {self.describe_best()} {family_text}with {format_count(self.tests, 'test')} on "
            f"{self.held_out:,} held-out observations, and refitted it to all {self.n:,}."
        )

    def _describe_choice(self) -> list[str]:
        count, fraction = len(self.atoms), sum(self.atoms.values())
        removal = (
            f"Removed the point masses at {format_count(count, 'value')}, "
            f"{fraction:.1%} of the sample."
        )
        return [removal] * bool(count) + super()._describe_choice()

    def _describe_certificate(self) -> list[str]:
        caveat = "Each lower bound is about one fitted distribution, not about its whole family."
        if self.fits is not None and self.guarantee is None:
            lines = self._describe_lower_bounds()
        else:
            lines = super()._describe_certificate()
        lines += [caveat] * bool(self.ruled_out)
        if self.fits is False and not any(str(name).startswith(MIXTURE) for name in self.names):
            lines.append(f"If the data have several modes, add the family {MIXTURE!r}.")
        if self.has_repeats and self.fits is False and not self.atoms:
            lines.append("With atoms='auto', the families are fitted without any point masses.")
        return lines

    def _describe_lower_bounds(self) -> list[str]:
        """Describe the certificate of a sample whose dependence is not visible in its ties."""
        claims = [f"- {claim}" for claim in self._describe_claims()]
        condition = f"If copies is right, then with probability {100 * (1 - self.delta):.15g}%:"
        return [condition] * bool(claims) + [
            *claims,
            "No upper bound is proved, since the held-out rows depend on the training rows.",
        ]

    def _describe_conditions(self) -> str:
        return "the observations are independent"

    def _describe_bound(self, factor: float, excess: float) -> str:
        return f"over {self.cells} cells, {super()._describe_bound(factor, excess)}"
