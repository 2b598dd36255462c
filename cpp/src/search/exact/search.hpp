// Exact search in any family: the models that a goal asks for, and whether none is missing.
#pragma once

#include <chrono>
#include <limits>
#include <optional>
#include <vector>

#include "beamstep/forest.hpp"
#include "problem/sample.hpp"
#include "support/checks.hpp"

namespace beamstep::detail::exact {

constexpr int unlimited = std::numeric_limits<int>::max();

/// The wanted models are those that meet all of max_size, n_best and Delta.
struct Goal {
  int max_size = unlimited;
  int n_best = unlimited;   ///< of each size
  double Delta = infinity;  ///< from the best score of any size
  Scoring scoring;
  bool with_coefficients = false;
  int max_models = unlimited;  ///< of all sizes together, where n_best is unlimited
};

class Deadline {
 public:
  explicit Deadline(std::optional<double> seconds = {}) : seconds_(seconds.value_or(infinity)) {}
  bool is_set() const { return seconds_ < infinity; }
  bool has_passed(double grace = 0) const {
    return std::chrono::duration<double>(Clock::now() - start_).count() >= seconds_ + grace;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double seconds_;
};

/// The models come by size, then by score. Tied ones come by their loss under a weak ridge prior if
/// they are separated, and then by their terms. stop_reason is `exhausted` or `time_limit`. Refuses
/// a problem that is too large, and throws StartFailure if the starting model cannot be fitted.
Forest search(const Sample& sample, Goal goal, const Deadline& deadline, const Monitor& monitor);

/// About a second's work for one core with AVX-512.
constexpr double work_of_a_second = 1.5e10;

struct Completion {
  /// As search()'s, with coefficients if the goal asks for them. If it is not finished, the best
  /// that were met: the seeds among them, or none at all where the problem was too large to begin.
  Forest forest;
  bool finished = false;  ///< no model that the goal asks for is missing, but for max_models
  bool cut = false;       ///< more than max_models were found, and only the best are here
  double work = 0;        ///< that was spent
};

/// Completes a list of good models, the `seeds`, each a set of ascending terms, best first. It
/// stops after `work` multiply-adds, counted by formula and on one thread, so the outcome does not
/// depend on the machine, or on the order of the columns, unless rounding tips a comparison. It
/// gives up at once on a problem that is far too large.
Completion complete(const Sample& sample, Goal goal, const std::vector<std::vector<int>>& seeds,
                    double work, const Monitor& monitor);

}  // namespace beamstep::detail::exact
