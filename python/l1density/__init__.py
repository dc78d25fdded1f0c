"""Density estimation, selection with an L1 guarantee, and total variation distances."""

from ._core import instruction_set, instruction_sets, set_instruction_set
from ._pickle_migration import register_moved_modules as _register_moved_modules
lazy from . import sklearn as sklearn
lazy from ._comparison.compare import compare
lazy from ._comparison.result import Comparison
lazy from ._distances.neighbor_index import NeighborIndex
lazy from ._distances.neighbors import nearest
lazy from ._distances.pairwise import cdist, distance, pdist
lazy from ._distances.sketch import Sketch, cauchy_pair_density, sketch
lazy from ._distributions.density import Density
lazy from ._distributions.histogram_nd import HistogramND
lazy from ._estimation.cross_validation import WidthSearch
lazy from ._estimation.estimate import estimate
lazy from ._estimation.histogram import histogram
lazy from ._estimation.kde import kde
lazy from ._estimation.metadata import Blend
lazy from ._estimation.result import Estimate
lazy from ._fitting.fit import fit
lazy from ._fitting.result import FamilySelection
lazy from ._io.serialization import load, save
lazy from ._selection.batch_result import Selections
lazy from ._selection.family import Family
lazy from ._selection.result import Selection
lazy from ._selection.select import select
lazy from ._selection.tournament import Tournament, TournamentRun
lazy from ._utils.devices import devices

__version__ = "0.3.0"

__all__ = [
    "Blend",
    "Comparison",
    "Density",
    "Estimate",
    "Family",
    "FamilySelection",
    "HistogramND",
    "NeighborIndex",
    "Selection",
    "Selections",
    "Sketch",
    "Tournament",
    "TournamentRun",
    "WidthSearch",
    "cauchy_pair_density",
    "cdist",
    "compare",
    "devices",
    "distance",
    "estimate",
    "fit",
    "histogram",
    "instruction_set",
    "instruction_sets",
    "kde",
    "load",
    "nearest",
    "pdist",
    "save",
    "select",
    "set_instruction_set",
    "sketch",
]

_register_moved_modules()


def __dir__() -> list[str]:
    """List the names except `sklearn`, which `help` would import even without its extra."""
    return sorted(globals().keys() - {"sklearn"})
