"""Time every public function and command against a peer, on tiny, typical and large inputs.

Both sides use their default thread counts. The output is a Markdown table. Requires Linux.
"""

import argparse
from collections.abc import Mapping

from bench.baselines import native
from bench.speed.operations import SCALES, Case, Operation, filter_operations
from bench.timing import Call, read_memory_megabytes, reset_peak_memory, time_in_loops

# A peer is skipped on the large input if its projected time there exceeds this.
PEER_TIMEOUT_SECONDS = 15
COLUMNS = "Operation", "Input", "ms", "C++ ms", "Peer", "Peer ms", "Ratio", "MB", "Utilization"


def measure_peak_megabytes(call: Call) -> float:
    """Return the growth of this process during `call`, or the peak that a subprocess reports."""
    reset_peak_memory()
    initial_megabytes = read_memory_megabytes("VmRSS")
    subprocess_peak = getattr(call(), "peak_megabytes", None)
    return subprocess_peak or max(read_memory_megabytes("VmHWM") - initial_megabytes, 0)


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def format_utilization(case: Case, seconds: float) -> str:
    """Return the time of `case` at the machine's peak throughput, as a percentage of `seconds`."""
    flop_rate, byte_rate = native.measure_peak_throughput()
    min_seconds = {"arithmetic": case.flop_count / flop_rate, "memory": case.byte_count / byte_rate}
    resource = max(min_seconds, key=min_seconds.get)
    return f"{min_seconds[resource] / seconds:.0%} {resource}" if min_seconds[resource] else ""


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def benchmark_operation(operation: Operation, cpp_times: Mapping[str, dict[str, float]]) -> None:
    """Print one row per scale. `cpp_times` has the seconds from C++, by scale and operation."""
    peer_seconds = 0.0
    for scale, size in operation.sizes.items():
        case = operation.create_case(size)
        has_peer = scale != "large" or 10 * peer_seconds < PEER_TIMEOUT_SECONDS
        if has_peer:
            our_seconds, peer_seconds = time_in_loops([case.run_ours, case.run_peer])
        else:
            [our_seconds] = time_in_loops([case.run_ours])
        if scale != "large" and case.check_results:
            case.check_results(case.run_ours(), case.run_peer())
        cpp_seconds = cpp_times.get(scale, {}).get(operation.name)
        print_row(
            operation.name,
            operation.input_template.format(size),
            format_number(1e3 * our_seconds),
            format_number(1e3 * cpp_seconds) if cpp_seconds else "",
            operation.peer_name,
            format_number(1e3 * peer_seconds) if has_peer else "",
            format_number(peer_seconds / our_seconds) if has_peer else "",
            format_number(round(measure_peak_megabytes(case.run_ours))) if scale != "tiny" else "",
            format_utilization(case, our_seconds) if scale == "large" else "",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="substrings of operation names; default: all")
    filters = parser.parse_args().filters
    operations = filter_operations(filters)
    flop_rate, byte_rate = native.measure_peak_throughput()
    print(f"Peak throughput: {flop_rate / 1e9:.0f} float64 GFLOP/s, {byte_rate / 1e9:.0f} GB/s")
    cpp_times = {
        scale: native.time_cpp_calls(index) for index, scale in enumerate(SCALES) if not filters
    }
    print_row(*COLUMNS)
    print("|---" * len(COLUMNS) + "|")
    for operation in operations:
        benchmark_operation(operation, cpp_times)


if __name__ == "__main__":
    main()
