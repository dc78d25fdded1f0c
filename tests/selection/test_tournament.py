"""`Tournament` against brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import squareform

import l1density as ld
import reference


@pytest.mark.parametrize("size", [1, 2, 3, 7, 20, 50])
def test_runs_match_brute_force_with_tied_weights(rng, size):
    for levels in 1, 3, 1000:
        weights = rng.integers(-levels, levels, size * (size - 1) // 2) * rng.choice([-0.5, 0.5])
        square = squareform(weights)
        for tournament in ld.Tournament(weights), ld.Tournament(square + np.eye(size)):
            # Interleaved, since runs must be independent.
            runs = [(tournament.start(), set(range(size))) for _ in range(2)]
            for _ in range(size - 1):
                for run, active in runs:
                    assert run.heaviest() == reference.find_heaviest_edge(square, active)
                    loser = run.heaviest()[rng.integers(2)]
                    run.eliminate(loser)
                    active.remove(loser)
            for run, active in runs:
                assert (run.heaviest(), run.survivors) == (None, sorted(active))


WEIGHTS = {
    "uniform": lambda rng, n: rng.random(n),
    "few values": lambda rng, n: rng.choice([-0.0, 0.0, 1, 2], n),
    "last bits": lambda rng, n: 1 + rng.integers(5000, size=n) * 2.0**-52,
    "every exponent": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.uniform(-320, 307, n),
    "denormal": lambda rng, n: rng.integers(-99, 99, n) * 5e-324,
    "one outlier": lambda rng, n: np.r_[1.7e308, -1.7e308, rng.normal(size=n - 2)],
}


@pytest.mark.parametrize("kind", WEIGHTS)
def test_large_tournaments_follow_a_stable_sort(rng, kind):
    size = 1500
    weights = WEIGHTS[kind](rng, size * (size - 1) // 2)
    order = np.argsort(-weights, kind="stable")
    u, v = (ends[order] for ends in np.triu_indices(size, 1))
    tournament = ld.Tournament(weights)
    assert (len(tournament), tournament.nbytes) == (size, 4 * weights.size)
    run, active, cursor = tournament.start(), np.ones(size, bool), 0
    for _ in range(size - 1):
        while not (
            is_surviving := active[u[cursor : cursor + 999]] & active[v[cursor : cursor + 999]]
        ).any():
            cursor += 999
        cursor += is_surviving.argmax()
        assert run.heaviest() == (u[cursor], v[cursor])
        loser = (u, v)[rng.integers(2)][cursor]
        run.eliminate(loser)
        active[loser] = False


def test_invalid_elimination_leaves_run_unchanged():
    run = ld.Tournament([1, 3, 2]).start()
    for vertex in 1, 99:
        with pytest.raises(ValueError, match=rf"vertex {vertex}: the heaviest edge is \(0, 2\)"):
            run.eliminate(vertex)
    with pytest.raises(ValueError, match="is -1"):
        run.eliminate(-1)
    run.eliminate(2)
    run.eliminate(0)
    with pytest.raises(ValueError, match="only vertex 1 is left"):
        run.eliminate(1)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "have length 2"),
        ([1, np.nan, 2], r"weights\[1\] = nan"),
        ([[0, np.inf], [np.inf, 0]], r"weights\[0, 1\] = inf"),
        ([[0, 1], [2, 0]], r"weights\[0, 1\] = 1 and weights\[1, 0\] = 2"),
        (np.ones((2, 3)), r"shape \(2, 3\)"),
        (np.ones((0, 0)), "but got 0"),
        (3.0, r"shape \(\)"),
    ],
)
def test_invalid_weights_are_rejected(weights, message):
    with pytest.raises(ValueError, match=message):
        ld.Tournament(weights)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 12, 23])
def test_decision_table_reports_same_edges(rng, size):
    weights = rng.integers(4, size=size * (size - 1) // 2)
    untabulated, tabulated = ld.Tournament(weights), ld.Tournament(weights, table=True)
    assert tabulated.nbytes == untabulated.nbytes + 2**size
    for _ in range(200):
        expected, run = untabulated.start(), tabulated.start()
        while edge := expected.heaviest():
            assert run.heaviest() == edge
            loser = edge[rng.integers(2)]
            expected.eliminate(loser)
            run.eliminate(loser)
        assert (run.heaviest(), run.survivors) == (None, expected.survivors)


def test_decision_table_has_a_limit():
    with pytest.raises(ValueError, match="at most 23 vertices, but got 24"):
        ld.Tournament(np.ones((24, 24)), table=True)
