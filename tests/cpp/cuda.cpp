// The GPU back end against the CPU: on emulated GPUs, and on the first real one if there is one.
#include <cstring>

#include "cuda/back_end.hpp"
#include "cuda/pipeline.hpp"
#include "harness.hpp"
#include "l1density/approximate.hpp"
#include "l1density/device.hpp"
#include "l1density/neighbor_index.hpp"

namespace {

namespace cuda = ld::detail::cuda;
using Indices = std::vector<std::int64_t>;

const ld::Execution& get_gpu_execution() {
    static const ld::Execution execution{.device = ld::Device::cuda()};
    return execution;
}

void check_close(const Values& actual, const Values& expected, double tolerance) {
    check(std::ranges::equal(actual, expected,
                             [&](double a, double b) { return is_near(a, b, tolerance * b); }),
          "the GPU's distances equal the CPU's");
}

/// Compares `pdist`, `cdist` and `nearest` between the two processors.
void check_queries(const ld::Distributions& items, ld::Metric metric, double tolerance) {
    const auto run_queries = [&](const ld::Execution& execution) {
        const std::size_t row_count = items.size() / 2;
        const std::size_t k = std::min<std::size_t>(3, items.size() - 1);
        const std::size_t pair_count = ld::pair_count(items.size());
        const std::size_t matrix_size = row_count * (items.size() - row_count);
        Values results(pair_count + matrix_size + k * items.size());
        Indices indices(k * items.size());
        const std::span out(results);
        items.pdist(out.first(pair_count), metric, {}, execution);
        items.cdist(row_count, out.subspan(pair_count, matrix_size), metric, {}, execution);
        items.nearest(k, indices, out.last(indices.size()), metric, {}, execution);
        return results;
    };
    check_close(run_queries(get_gpu_execution()), run_queries({}), tolerance);
}

template <class Real>
void check_rows(std::size_t count, std::size_t cell_count, ld::Metric metric) {
    const Values masses = Random(2).draw_uniform(count * cell_count);
    const std::vector<Real> values(masses.begin(), masses.end());
    check_queries(ld::Distributions(std::vector{ld::Rows<Real>(values, cell_count)}), metric,
                  sizeof(Real) == sizeof(float) ? 1e-4 : 1e-11);
}

void check_sketches(std::size_t count, std::size_t size) {
    const Values masses = Random(3).draw_uniform(count * 5);
    for (const ld::Metric metric : {ld::Metric::l1, ld::Metric::l2}) {
        const auto sketch =
            ld::sketch(ld::Rows<double>(masses, 5), {.metric = metric, .size = size});
        check_queries({sketch, ld::Estimator::geometric_mean}, metric, 1e-9);
        if (metric == ld::Metric::l1 && count < 100) {
            check_queries({sketch, ld::Estimator::median}, metric, 0);
        }
    }
}

/// Passes transposed integer counts in device memory, and reads the results from device memory.
void check_device_arrays(std::size_t count, std::size_t k) {
    constexpr std::size_t cell_count = 3;
    Values masses;
    std::vector<std::int32_t> transposed(count * cell_count);
    for (std::size_t row = 0; row < count; ++row) {
        // Sorted rows with exact distances overflow the candidates of the merge kernel.
        for (const std::size_t mass : {row, std::size_t{1024} - row, std::size_t{1024}}) {
            transposed[masses.size() % cell_count * count + row] = static_cast<std::int32_t>(mass);
            masses.push_back(static_cast<double>(mass));
        }
    }
    const ld::Execution& execution = get_gpu_execution();
    cuda::Pipeline pipeline(execution);
    const cuda::Memory input = pipeline.get_gpu().allocate(4 * transposed.size(), "the input");
    pipeline.upload_items(input, 0, transposed.size(), 4,
                          [&](ld::detail::Range items, void* staging) {
                              std::memcpy(staging, &transposed[items.begin], 4 * items.size());
                          });
    pipeline.complete_all();
    ld::DeviceRows rows{input.get(), ld::ElementType::int32,
                        count,       cell_count,
                        1,           static_cast<std::ptrdiff_t>(count)};
    const ld::Distributions on_host(std::vector{ld::Rows<double>(masses, cell_count)});

    Values expected(count * count);
    Values actual(count * count);
    auto* const matrix =
        reinterpret_cast<double*>(pipeline.allocate_until_end(8 * actual.size(), "out"));
    ld::cdist(ld::Rows<double>(masses, cell_count), {masses, cell_count}, expected);
    ld::gpu::cdist(ld::Distributions(rows), ld::Distributions(rows),
                   ld::OutputSpan::on_device(matrix, actual.size()), ld::Metric::l1, execution);
    pipeline.download_values(matrix, actual, ld::ElementType::float64);
    check(actual == expected, "cdist fills a symmetric matrix in device memory");

    const auto query_index = [&](const ld::NeighborIndex& index, const ld::Distributions& queries) {
        std::pair neighbors(Indices(count * k), Values(count * k));
        index.query(queries, k, neighbors.first, neighbors.second);
        return neighbors;
    };
    rows.precision = ld::ElementType::float32;
    const ld::NeighborIndex index(ld::Distributions(rows), ld::Metric::l1, execution);
    check(query_index(index, ld::Distributions(rows)) ==
              query_index(ld::NeighborIndex(on_host), on_host),
          "an index of device rows finds the CPU's neighbors");
}

void check_small_inputs() {
    for_each_degree_and_metric([](int degree, ld::Metric metric) {
        check_queries(ld::Distributions(make_test_densities(degree, metric)), metric, 1e-9);
        check_queries(ld::Distributions(Random(4).draw_densities(3, degree, 600)), metric, 1e-9);
    });
    for (const ld::Metric metric : {ld::Metric::tv, ld::Metric::l2}) {
        check_rows<float>(35, 17, metric);
        check_rows<double>(5, 300, metric);
    }
    check_sketches(33, 18);
}

}  // namespace

void test_cuda() {
    cuda::emulate_gpus(1, 1U << 17U);
    check_small_inputs();
    check_device_arrays(40, 5);
    cuda::emulate_gpus(1, 1U << 26U);
    check_rows<double>(281, 9, ld::Metric::l1);
    cuda::emulate_gpus(0, 0);
    if (ld::count_gpus() == 0) {
        return;
    }
    check_small_inputs();
    check_device_arrays(600, 300);
    check_sketches(321, 33);
    for (const ld::Metric metric : {ld::Metric::l1, ld::Metric::l2}) {
        for (const std::size_t cell_count : {33, 1025}) {
            check_rows<float>(401, cell_count, metric);
            check_rows<double>(321, 4 * cell_count, metric);
        }
    }
}
