"""Types from optional dependencies, for annotations.

The value of a `type` alias is evaluated only on request, so `inspect.signature` and `help` neither
import these libraries nor need them.
"""

lazy import distributed
lazy import matplotlib.axes
lazy import scipy.interpolate

type Axes = matplotlib.axes.Axes
type Client = distributed.Client
type PPoly = scipy.interpolate.PPoly
