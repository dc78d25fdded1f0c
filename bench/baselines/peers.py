"""Estimators from other libraries. Each function takes a sample and returns the estimated cdf."""

import os
import sysconfig

import adaptivekde
import KDEpy
import khisto
import numpy as np
from pyvinecopulib.core import Kde1d
from scipy import stats

import l1density as ld
from bench.baselines.plug_in import fit_gaussian_kde, fit_plug_in_kde

# khisto searches PATH for its executable, and this environment may not be activated.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])


def _integrate_curve(x, heights):
    return ld.Density.from_points(x, np.maximum(heights, 0)).cdf


def _fit_numpy_histogram(x):
    return ld.Density.from_histogram(*np.histogram(x, "auto")).cdf


def _fit_scipy_kde(x):
    bandwidth = float(np.sqrt(stats.gaussian_kde(x).covariance[0, 0]))
    return fit_gaussian_kde(x, bandwidth).cdf


def _fit_kde1d(x):
    model = Kde1d()
    model.fit(x)
    return model.cdf


def _fit_khisto(x):
    return ld.Density.from_histogram(*khisto.histogram(x, density=False)).cdf


def _fit_ssvkernel(x):
    heights, grid, *_ = adaptivekde.ssvkernel(x, nbs=1)
    return _integrate_curve(grid, heights)


PEERS = {
    "plug-in": lambda x: fit_plug_in_kde(x).cdf,
    "NumPy histogram": _fit_numpy_histogram,
    "SciPy gaussian_kde": _fit_scipy_kde,
    "KDEpy ISJ": lambda x: _integrate_curve(*KDEpy.FFTKDE(bw="ISJ").fit(x).evaluate(2**14)),
    "pyvinecopulib Kde1d": _fit_kde1d,
    "khisto": _fit_khisto,
    "adaptivekde ssvkernel": _fit_ssvkernel,
}
