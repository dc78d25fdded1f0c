"""A scikit-learn estimator, for pipelines and parameter searches."""

import math
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
lazy from sklearn.base import BaseEstimator, DensityMixin
lazy from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from . import _core
from ._distributions.collection import is_sparse
from ._estimation.estimate import estimate
from ._estimation.histogram import histogram
from ._estimation.kde import Kernel, kde
from ._estimation.result import Estimate
from ._samples.preprocess import DeclaredBounds
from ._samples.resolution import AtomValues, Step
from ._samples.sorted_sample import NanPolicy, read_row_weights
from ._utils.arrays import FloatArray, read_array
from ._utils.columns import Column, check_aligned, get_column_names, materialize
from ._utils.datetimes import to_positions
from ._utils.formatting import format_value
from ._utils.optional_imports import import_optional
from ._utils.validation import Seed, check_integer, check_option

__all__ = ["DensityEstimator"]

import_optional("sklearn", "sklearn")

# The function of each model, and the parameters that are specific to it.
MODELS: dict[str, tuple[Callable[..., Estimate], list[str]]] = {
    "auto": (estimate, []),
    "kde": (kde, ["bandwidth", "kernel"]),
    "histogram": (histogram, ["bins"]),
}


class DensityEstimator(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn density estimator for one feature.

    Parameters
    ----------
    model : {"auto", "kde", "histogram"}, default "auto"
        Whether to fit with `l1density.estimate`, `l1density.kde` or `l1density.histogram`. Those
        functions describe the other parameters in full.
    bandwidth : float or "auto", default "auto"
        The standard deviation of the kernel. Requires ``model="kde"``.
    kernel : {"triangular", "uniform", "epanechnikov", "gaussian"}, default "triangular"
        The kernel. Requires ``model="kde"``.
    bins : int, array_like or "auto", default "auto"
        The number of bins, or their edges. Requires ``model="histogram"``.
    bounds : tuple, optional
        The lower and upper bound of the support; either may be None.
    step : float or "auto", default "auto"
        The step to which the values were rounded.
    atoms : array_like or "auto", default "auto"
        The values that are point masses.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether missing values are an error or are omitted.
    seed : int or numpy.random.Generator, default 0
        The seed of the fit.
    workers : int, optional
        The maximum number of threads. By default, all available cores.

    Attributes
    ----------
    estimate_ : l1density.Estimate
        The fitted density.
    n_features_in_ : int
        The number of features seen by `fit`, which is 1.
    feature_names_in_ : ndarray of shape (1,)
        The name of the feature, if `X` had string column names.

    See Also
    --------
    l1density.estimate : The automatic estimator.
    l1density.kde : The kernel density estimator.
    l1density.histogram : The histogram estimator.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 1))
    >>> DensityEstimator().fit(X).score_samples([[0.0]]).round(1)
    array([-0.9])
    """

    def __init__(
        self,
        model: Literal["auto", "kde", "histogram"] = "auto",
        *,
        bandwidth: float | Literal["auto"] = "auto",
        kernel: Kernel = "triangular",
        bins: ArrayLike | Literal["auto"] = "auto",
        bounds: DeclaredBounds = None,
        step: Step = "auto",
        atoms: AtomValues = "auto",
        nan_policy: NanPolicy = "raise",
        seed: Seed = 0,
        workers: int | None = None,
    ) -> None:
        self.model, self.bandwidth, self.kernel, self.bins = model, bandwidth, kernel, bins
        self.bounds, self.step, self.atoms, self.nan_policy = bounds, step, atoms, nan_policy
        self.seed, self.workers = seed, workers

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Estimate the density of `X`.

        Parameters
        ----------
        X : array_like of shape (n, 1) or (n,)
            The sample.
        y : None
            Ignored.
        sample_weight : array_like of shape (n,), optional
            Importance weights.

        Returns
        -------
        DensityEstimator
            This estimator.

        Raises
        ------
        ValueError
            If `X` has more than one feature, or a parameter of another `model` is set.
        """
        function, model_parameters = check_option("model", self.model, MODELS)
        options, defaults = self.get_params(), DensityEstimator().get_params()
        for model, (_, names) in MODELS.items():
            for name in set(names) - set(model_parameters):
                if not np.array_equal(options.pop(name), defaults[name]):
                    raise ValueError(f"{name} needs model={model!r}, but model is {self.model!r}")
        del options["model"]
        self.estimate_ = function(
            self._read_feature(X, reset=True), weights=sample_weight, **options
        )
        return self

    def score_samples(self, X: Any) -> FloatArray:
        """Compute the log density at each row, or the log of its point mass.

        Parameters
        ----------
        X : array_like of shape (n, 1) or (n,)
            The points to evaluate.

        Returns
        -------
        ndarray of shape (n,)
            The scores, with NaN for rows that ``nan_policy="omit"`` omits.

        Raises
        ------
        ValueError
            If `X` contains NaN and `nan_policy` is "raise".

        Notes
        -----
        An estimate is zero far from its data, and one such row would make `score` minus infinity.
        The estimate is therefore mixed with a Cauchy density that has the weight of 1/50 of an
        observation.
        """
        check_is_fitted(self)
        density = self.estimate_
        x = to_positions("X", self._read_feature(X, reset=False), density.time_kind)
        is_missing = ~np.isfinite(x) if self.nan_policy == "omit" else np.isnan(x)
        if is_missing.any() and self.nan_policy == "raise":
            raise ValueError(f"X has NaN in row {is_missing.argmax()}; nan_policy='omit' allows it")
        x = np.where(is_missing, 0, x)
        scores, (values, masses) = density.logpdf(x), density.atoms
        if values.size:
            nearest = values.searchsorted(x).clip(max=values.size - 1)
            scores = np.where(values[nearest] == x, np.log(masses[nearest]), scores)
        low, median, high = density.ppf([0.25, 0.5, 0.75])
        scale = (high - low) / 2 or math.sqrt(density.var()) or 1.0
        log_cauchy = math.log(scale / math.pi) - 2 * np.log(np.hypot(x - median, scale))
        cauchy_weight = _core.min_tail_count / density.n
        mixed = np.logaddexp(
            scores + math.log1p(-cauchy_weight), log_cauchy + math.log(cauchy_weight)
        )
        return np.asarray(np.where(is_missing, np.nan, mixed))

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Compute the total log-likelihood of `X`.

        Parameters
        ----------
        X : array_like of shape (n, 1) or (n,)
            The points to evaluate.
        y : None
            Ignored.
        sample_weight : array_like of shape (n,), optional
            The factor for the score of each row.

        Returns
        -------
        float
            The weighted sum of `score_samples`.
        """
        if sample_weight is None:
            return float(np.nansum(self.score_samples(X)))
        X, sample_weight = materialize(X), materialize(sample_weight)
        check_aligned({"X": X, "sample_weight": sample_weight})
        scores = self.score_samples(X)
        weights = read_row_weights(None, sample_weight, ~np.isnan(scores))
        return float(np.nansum(scores[weights > 0] * weights[weights > 0]))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> FloatArray:
        """Draw random variates from the fitted density.

        Parameters
        ----------
        n_samples : int, default 1
            The number of variates.
        random_state : int or numpy.random.RandomState, optional
            The source of randomness. By default, NumPy's global random state.

        Returns
        -------
        ndarray of shape (n_samples, 1)
            The variates.
        """
        check_is_fitted(self)
        seed = int(check_random_state(random_state).randint(2**63, dtype=np.int64))
        return self.estimate_.rvs((check_integer("n_samples", n_samples, 0), 1), seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.nan_policy == "omit"
        tags.input_tags.one_d_array = True
        return tags

    def _read_feature(self, X: Any, *, reset: bool) -> Column:
        """Return the one column of `X`. scikit-learn's conversion loses masks and time units."""
        X = materialize(X)
        table = read_array("X", X.toarray() if is_sparse(X) and X.shape[1:] == (1,) else X)
        if table.values.ndim not in (1, 2):
            raise ValueError(f"X must have shape (n, 1) or (n,), but is {format_value(X)}")
        if table.values.ndim == 2 and table.values.shape[1] != 1:
            raise ValueError(
                f"DensityEstimator takes one feature, but X has {table.values.shape[1]}: pick one, "
                "or put a step such as PCA(1) before it"
            )
        has_names = get_column_names(X) is not None and not isinstance(X, np.ndarray)
        checked = X if has_names else table.values.reshape(-1, 1)
        validate_data(self, checked, reset=reset, skip_check_array=True)
        missing = None if table.missing is None else table.missing.ravel()
        return Column(table.values.ravel(), missing, table.row_index)
