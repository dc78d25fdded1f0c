#include "l1density/contest.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "l1density/distance.hpp"
#include "support/parallel.hpp"
#include "support/validation.hpp"

namespace l1density {

using namespace detail;

namespace {

class AveragedContest final : public Contest {
public:
    explicit AveragedContest(std::vector<std::shared_ptr<Contest>> folds)
        : folds_(std::move(folds)), fold_weight_(1 / static_cast<double>(folds_.size())) {
        if (folds_.empty()) {
            throw_invalid_argument("folds is empty");
        }
        for (const auto& fold : folds_) {
            check_length("each fold's candidates", fold->size(), folds_.front()->size(),
                         "the same as the first");
        }
    }

    [[nodiscard]] std::size_t size() const override { return folds_.front()->size(); }

    [[nodiscard]] std::vector<double> distances(const Execution& execution) const override {
        // Fits to more observations have more pieces.
        const double nanoseconds_per_pair = 200 + 3 * std::min(folds_.front()->observations(), 1e4);
        const auto fold_distances = parallel_map(
            folds_.size(),
            static_cast<double>(folds_.size() * pair_count(size())) * nanoseconds_per_pair,
            execution, [&](std::size_t fold, const Execution& inner) {
                return folds_[fold]->distances(inner);
            });
        std::vector<double> average(pair_count(size()));
        for (const std::vector<double>& distances : fold_distances) {
            for (std::size_t pair = 0; pair < average.size(); ++pair) {
                average[pair] += fold_weight_ * distances[pair];
            }
        }
        return average;
    }

    [[nodiscard]] ScheffeTest test(std::size_t first, std::size_t second,
                                   const Execution& execution) const override {
        ScheffeTest average;
        for (const auto& fold : folds_) {
            const ScheffeTest test = fold->test(first, second, execution);
            average.first += fold_weight_ * test.first;
            average.second += fold_weight_ * test.second;
            average.sample += fold_weight_ * test.sample;
        }
        return average;
    }

private:
    std::vector<std::shared_ptr<Contest>> folds_;
    double fold_weight_;
};

}  // namespace

void Contest::integrals(std::size_t /*first*/, std::size_t /*second*/, std::span<double> /*out*/,
                        const Execution& /*execution*/) const {
    throw_invalid_argument("Rule::minimum_distance requires a Contest that overrides integrals");
}

double Contest::slack(double delta) const {
    return compute_sampling_slack(size(), observations(), delta);
}

double compute_sampling_slack(std::size_t candidate_count, double sample_size, double delta) {
    if (candidate_count < 2) {
        return 0;
    }
    const auto tail_count = static_cast<double>(2 * pair_count(candidate_count));
    return std::sqrt(2 * (std::log(tail_count) - std::log(delta)) / sample_size);
}

double compute_cdf_slack(double sample_size, double delta) {
    return std::sqrt(-std::log(delta / 2) / (2 * sample_size));
}

std::shared_ptr<Contest> make_averaged_contest(std::vector<std::shared_ptr<Contest>> folds) {
    return std::make_shared<AveragedContest>(std::move(folds));
}

}  // namespace l1density
