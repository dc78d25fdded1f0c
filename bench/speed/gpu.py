"""Time the GPU back end beside `torch.cdist` and all cores of the same machine.

It needs a GPU and PyTorch. Each time is the minimum of several whole calls, including allocation
and, for host inputs, all copies. Each error is the largest relative one against the other method.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import l1density as ld

RNG = np.random.default_rng(0)


def measure_call(call: Callable[[], Any], seconds: float = 1.0) -> tuple[float, Any]:
    """Return the minimum milliseconds of `call` and its result. Only short calls are repeated."""
    durations: list[float] = []
    while len(durations) < 20 and sum(durations) < seconds * (3 if len(durations) == 1 else 1):
        result = None  # Frees the previous result.
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = call()
        torch.cuda.synchronize()
        durations.append(time.perf_counter() - start)
    return 1000 * min(durations), result


def report_case(
    name: str, ours: Callable[[], Any], peer_name: str, peer: Callable[[], Any]
) -> None:
    (milliseconds, result), (peer_milliseconds, expected) = measure_call(ours), measure_call(peer)
    result, expected = (torch.as_tensor(x, device="cuda").flatten() for x in (result, expected))
    error = float(((result - expected).abs() / expected.clamp(min=1e-30)).max())
    print(
        f"| {name} | {milliseconds:,.2f} | {peer_name} | {peer_milliseconds:,.2f} "
        f"| {peer_milliseconds / milliseconds:.1f} | {error:.0e} |",
        flush=True,
    )


def report_against_cpu(name: str, call: Callable[..., Any]) -> None:
    report_case(name, lambda: call(device="cuda"), "CPU", lambda: call(device="cpu"))


def draw_rows(count: int, cell_count: int, dtype: torch.dtype) -> torch.Tensor:
    rows = torch.rand(count, cell_count, dtype=torch.float64, device="cuda")
    return (rows / rows.sum(dim=1, keepdim=True)).to(dtype)


def draw_densities(count: int, piece_count: int, degree: int) -> list[ld.Density]:
    edges = np.sort(RNG.random((count, piece_count + 1)), axis=1)
    if degree == 0:
        return [
            ld.Density.from_histogram(RNG.random(piece_count) * np.diff(x), x, density=False)
            for x in edges
        ]
    return [ld.Density.from_points(x, RNG.random(piece_count + 1)) for x in edges]


def report_device_matrix(row_count: int, count: int, cell_count: int, dtype: torch.dtype) -> None:
    a, b = draw_rows(row_count, cell_count, dtype), draw_rows(count, cell_count, dtype)
    name = f"`cdist`, {row_count:,} x {count:,} rows of {cell_count:,} cells, {str(dtype)[6:]}"
    report_case(name, lambda: ld.cdist(a, b), "`torch.cdist`", lambda: torch.cdist(a, b, 1))


def time_device_rows() -> None:
    for dtype in torch.float32, torch.float64:
        report_device_matrix(16384, 16384, 1024, dtype)
    for shape in (10000, 10000, 10), (4000, 4000, 5000), (1000, 1000, 100), (100, 100, 100):
        report_device_matrix(*shape, torch.float32)
    report_device_matrix(1, 10**6, 256, torch.float32)
    report_device_matrix(50, 50, 10**6, torch.float32)


def time_host_rows() -> None:
    for count, cell_count, dtype in (
        (16384, 1024, torch.float32),
        (16384, 1024, torch.float64),
        (8192, 64, torch.float32),
        (1000, 256, torch.float64),
    ):
        a, b = (draw_rows(count, cell_count, dtype).cpu().numpy() for _ in range(2))
        name = f"`cdist`, {count:,}² NumPy rows of {cell_count:,} cells, {a.dtype}"
        report_against_cpu(name, lambda device, a=a, b=b: ld.cdist(a, b, device=device))


def time_densities() -> None:
    for count, piece_count, degree in (
        (8192, 1000, 0),
        (8192, 1000, 1),
        (4096, 50, 0),
        (300, 10**4, 1),
    ):
        a, b = (draw_densities(count, piece_count, degree) for _ in range(2))
        shape = "linear" if degree else "constant"
        name = f"`cdist`, {count:,}² densities of {piece_count:,} {shape} pieces"
        report_against_cpu(name, lambda device, a=a, b=b: ld.cdist(a, b, device=device))


def time_sketches() -> None:
    for count, estimator in (16384, "geometric_mean"), (4096, "median"):
        rows = draw_rows(count, 16, torch.float64).cpu().numpy()
        sketch = ld.sketch(rows, size=1000, estimator=estimator)
        name = f"`pdist`, {count:,} sketches of size 1,000, {estimator.replace('_', ' ')}"
        report_against_cpu(name, lambda device, sketch=sketch: ld.pdist(sketch, device=device))


def find_neighbors_with_torch(queries: torch.Tensor, rows: torch.Tensor, k: int) -> torch.Tensor:
    parts = [torch.cdist(part, rows, 1).topk(k, largest=False)[0] for part in queries.split(1024)]
    return torch.cat(parts)


def time_neighbors() -> None:
    rows = draw_rows(10**6, 256, torch.float32)
    index = ld.NeighborIndex(rows)
    for count in 1, 1000:
        queries = draw_rows(count, 256, torch.float32)
        report_case(
            f"`NeighborIndex.query`, {count:,} against 1,000,000 rows of 256 cells, k = 10",
            lambda queries=queries: index.query(queries, 10)[1],
            "`torch.cdist`, `topk`",
            lambda queries=queries: find_neighbors_with_torch(queries, rows, 10),
        )
    part = rows[:30000]
    report_case(
        "`nearest`, 30,000 rows of 256 cells, k = 10",
        lambda: ld.nearest(part, 10)[1],
        "`torch.cdist`, `topk`",
        lambda: find_neighbors_with_torch(part, part, 11)[:, 1:],
    )
    host_rows = rows[:100000].cpu().numpy()
    report_against_cpu(
        "`nearest`, 100,000 NumPy rows of 256 cells, k = 10",
        lambda device: ld.nearest(host_rows, 10, device=device)[1],
    )


def time_large_search() -> None:
    """The peer would take many minutes, so it checks only the last 1,000 rows."""
    for dtype in torch.float32, torch.float64:
        rows = draw_rows(10**6, 256, dtype)
        milliseconds, (_, distances) = measure_call(lambda rows=rows: ld.nearest(rows, 10))
        expected = find_neighbors_with_torch(rows[-1000:], rows, 11)[:, 1:]
        error = float((distances[-1000:] / expected - 1).abs().max())
        name = f"`nearest`, 1,000,000 rows of 256 cells, {str(dtype)[6:]}, k = 10"
        print(f"| {name} | {milliseconds:,.0f} | | | | {error:.0e} |", flush=True)


SECTIONS = {
    "device_rows": time_device_rows,
    "host_rows": time_host_rows,
    "densities": time_densities,
    "sketches": time_sketches,
    "neighbors": time_neighbors,
    "large_search": time_large_search,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="by default, all")
    sections = parser.parse_args().sections or SECTIONS
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {ld.instruction_set()}")
    print("| Call | ms | Peer | Its ms | Ratio | Error |\n|---|---|---|---|---|---|")
    for section in sections:
        SECTIONS[section]()


if __name__ == "__main__":
    main()
