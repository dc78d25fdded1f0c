"""The tournament-revelation data structure."""

from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from .. import _core
from .._utils.arrays import to_float_array
from .._utils.public_api import public
from .._utils.validation import check_flag, check_integer, check_workers


@public
class Tournament:
    """Report the heaviest edge among the surviving vertices of a complete graph, repeatedly.

    Construction takes O(N² log N) time, and each run O(N²). Any number of runs and threads may
    share one `Tournament`. Among equal weights, the pair with the lowest indices comes first.

    Parameters
    ----------
    weights : array_like
        Finite edge weights for at most 32,768 vertices: a symmetric matrix, whose diagonal is
        ignored, or its condensed form.
    table : bool, default False
        Whether to store the heaviest edge of each set of survivors, for at most 23 vertices. The
        table takes 2^N bytes, and a run then takes O(N) time.
    workers : int, optional
        The number of threads. The default is all available cores.

    Attributes
    ----------
    nbytes : int
        The memory size of the sorted edges and the table.

    Raises
    ------
    ValueError
        If `weights` is not finite, has another shape, is asymmetric, or has too many vertices.

    See Also
    --------
    TournamentRun : One sequence of eliminations.
    Family : Orders its tests with a tournament.

    Examples
    --------
    >>> run = Tournament([1.0, 3.0, 2.0]).start()
    >>> run.heaviest()
    (0, 2)
    >>> run.eliminate(0)
    >>> run.heaviest()
    (1, 2)
    """

    __slots__ = ("_has_table", "_native")

    def __init__(
        self, weights: ArrayLike, *, table: bool = False, workers: int | None = None
    ) -> None:
        table = check_flag("table", table)
        array = to_float_array("weights", weights)
        if not (array.ndim == 1 or (array.ndim == 2 and array.shape[0] == array.shape[1])):
            raise ValueError(f"weights must be square or condensed, but have shape {array.shape}")
        native = _core.Tournament(array, check_workers(workers))
        self._native, self._has_table = native.with_table() if table else native, table

    def start(self) -> TournamentRun:
        """Start a run.

        Returns
        -------
        TournamentRun
            A run in which no vertex is eliminated yet.
        """
        return TournamentRun(self)

    @property
    def nbytes(self) -> int:
        """The memory size of the sorted edges and the table."""
        return self._native.bytes

    def __reduce__(self) -> Any:
        return partial(Tournament, table=self._has_table), (self._native.ranks(),)

    def __len__(self) -> int:
        return self._native.size

    def __repr__(self) -> str:
        return f"<Tournament of size {len(self)}>"


@public
class TournamentRun:
    """One sequence of eliminations in a `Tournament`, for one thread at a time.

    Parameters
    ----------
    tournament : Tournament
        The tournament to run. `Tournament.start` is equivalent.

    Attributes
    ----------
    survivors : list of int
        The vertices that are not eliminated, in increasing order.

    See Also
    --------
    Tournament : Holds the sorted edges.

    Examples
    --------
    >>> run = Tournament([1.0, 3.0, 2.0]).start()
    >>> while edge := run.heaviest():
    ...     run.eliminate(edge[0])
    >>> run.survivors
    [2]
    """

    __slots__ = ("_eliminated", "_native", "_tournament")

    def __init__(self, tournament: Tournament) -> None:
        self._tournament, self._native = tournament, tournament._native.start()
        self._eliminated: list[int] = []

    def heaviest(self) -> tuple[int, int] | None:
        """Get the heaviest edge between two survivors.

        Returns
        -------
        tuple of int, or None
            The edge ``(u, v)`` with u < v, or None if only one vertex survives.
        """
        return self._native.heaviest()

    def eliminate(self, vertex: int) -> None:
        """Eliminate one end of the heaviest edge.

        Parameters
        ----------
        vertex : int
            One of the two vertices that `heaviest` returns.

        Raises
        ------
        ValueError
            If `vertex` is not an end of that edge. The run is then unchanged.
        """
        self._native.eliminate(check_integer("vertex", vertex, 0))
        self._eliminated.append(vertex)

    @property
    def survivors(self) -> list[int]:
        """The vertices that are not eliminated, in increasing order."""
        return self._native.survivors()

    def __reduce__(self) -> Any:
        return TournamentRun, (self._tournament,), self._eliminated

    def __setstate__(self, eliminated: list[int]) -> None:
        for vertex in eliminated:
            self.eliminate(vertex)

    def __repr__(self) -> str:
        return f"<TournamentRun with {len(self.survivors):,} of {len(self._tournament):,} left>"
