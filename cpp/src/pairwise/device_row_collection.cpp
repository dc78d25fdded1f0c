// Probability rows in device memory, as a collection. Every operation runs on their GPU.
#include "pairwise/distribution_collection.hpp"

namespace l1density::detail {
namespace {

class DeviceRowCollection final : public DistributionCollection {
public:
    explicit DeviceRowCollection(const DeviceRows& rows) : rows_(rows) {}

    [[nodiscard]] std::size_t size() const override { return rows_.row_count; }
    [[nodiscard]] bool is_on_device() const override { return true; }

    void compute_exact(const MemberSubset& rows, const MemberSubset& columns,
                       const DistanceMatrix& matrix, const Execution& execution) const override {
        const auto make_side = [&](const MemberSubset& members) {
            return make_operand(members.get_range(), execution);
        };
        cuda::fill_matrix(rows, columns, make_side, matrix, execution);
    }

    [[nodiscard]] cuda::OperandPointer make_operand(Range members,
                                                    const Execution& execution) const override {
        return cuda::make_operand(rows_, members, false, execution);
    }

    [[nodiscard]] std::shared_ptr<const cuda::BlockCache> load_on_gpu(
        const Execution& execution) const override {
        return cuda::load_reference(cuda::make_operand(rows_, {0, size()}, true, execution), true,
                                    execution);
    }

private:
    DeviceRows rows_;
};

}  // namespace

std::shared_ptr<DistributionCollection> make_collection(const DeviceRows& rows) {
    return std::make_shared<DeviceRowCollection>(rows);
}

}  // namespace l1density::detail
