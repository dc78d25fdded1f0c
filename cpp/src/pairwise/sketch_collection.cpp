// A sketch as a collection of distributions, for the neighbor search.
#include <utility>

#include "pairwise/distribution_collection.hpp"
#include "sketch/sketch_distance.hpp"

namespace l1density::detail {
namespace {

class SketchCollection final : public DistributionCollection {
public:
    SketchCollection(Sketch sketch, Estimator estimator)
        : sketch_(std::move(sketch)), estimator_(estimator) {}

    [[nodiscard]] std::size_t size() const override { return sketch_.count(); }

    /// Only the approximate methods request subsets that are not contiguous, and none applies here.
    void compute_exact(const MemberSubset& rows, const MemberSubset& columns,
                       const DistanceMatrix& matrix, const Execution& execution) const override {
        validate_members(matrix.metric, execution)
            .compute_exact_to(*this, {rows.get_range(), columns.get_range()}, matrix, execution);
    }

    void compute_exact_to(const DistributionCollection& other, const Tile& tile,
                          const DistanceMatrix& matrix, const Execution& execution) const override {
        estimate_distances(get_row(tile.rows.begin),
                           check_kind<SketchCollection>(other).get_row(tile.columns.begin),
                           sketch_.size(), matrix, estimator_, execution);
    }

    [[nodiscard]] const DistributionCollection& validate_members(
        Metric metric, const Execution& /*execution*/) const override {
        if (const Metric expected = sketch_.metadata().metric; metric != expected) {
            throw_invalid_argument("metric must be the sketch's metric, ",
                                   get_metric_traits(expected).name, ", but is ",
                                   get_metric_traits(metric).name);
        }
        return *this;
    }

    void check_comparable(const DistributionCollection& other) const override {
        const auto& sketches = check_kind<SketchCollection>(other);
        sketch_.check_compatible(sketches.sketch_);
        if (sketch_.size() != sketches.sketch_.size() || estimator_ != sketches.estimator_) {
            throw_invalid_argument("the sketches must have the same estimator and size, but have ",
                                   sketch_.size(), " and ", sketches.sketch_.size(),
                                   " coordinates");
        }
    }

    [[nodiscard]] cuda::OperandPointer make_operand(Range members,
                                                    const Execution& /*execution*/) const override {
        return make_sketch_operand(get_row(members.begin), members.size(), sketch_.size(),
                                   sketch_.metadata().metric, estimator_);
    }

private:
    [[nodiscard]] const double* get_row(std::size_t member) const {
        return sketch_.values().data() + member * sketch_.size();
    }

    Sketch sketch_;
    Estimator estimator_;
};

}  // namespace

std::shared_ptr<DistributionCollection> make_collection(Sketch sketch, Estimator estimator) {
    return std::make_shared<SketchCollection>(std::move(sketch), estimator);
}

}  // namespace l1density::detail
