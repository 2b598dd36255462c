// The two exact methods. Each returns the models that the goal asks for, by size and score.
#pragma once

#include <chrono>
#include <optional>

#include "beamstep/control.hpp"
#include "beamstep/forest.hpp"
#include "problem/sample.hpp"
#include "support/checks.hpp"

namespace beamstep::detail::exact {

class Deadline {
 public:
  explicit Deadline(std::optional<double> seconds) : seconds_(seconds.value_or(infinity)) {}
  bool has_passed() const {
    return std::chrono::duration<double>(Clock::now() - start_).count() >= seconds_;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double seconds_;
};

/// The wanted models are those that meet all of max_size, n_best and Delta.
struct Goal {
  int max_size;
  int n_best;    ///< of each size
  double Delta;  ///< from the best score of any size
  Scoring scoring;
  bool with_coefficients;
};

/// A search that runs out of time is at least as good as a beam of this width.
constexpr int fallback_width = 10;

/// Gaussian only.
Forest branch_and_bound(const Sample& sample, const Goal& goal, const Deadline& deadline,
                        const Control& control);

/// Any family: a beam that is wide enough to hold every subset.
Forest enumerate(const Sample& sample, const Goal& goal, const Deadline& deadline,
                 const Control& control);

}  // namespace beamstep::detail::exact
