#include <algorithm>
#include <functional>
#include <numeric>

#include "beamstep/baselines.hpp"
#include "methods/baselines/nested_fit.hpp"
#include "methods/baselines/size_path.hpp"
#include "resampling/random.hpp"

namespace beamstep {

using namespace detail;

namespace {

// C(terms, size), or any number above `most` if it is that large.
double subset_count(int terms, int size, double most) {
  double count = 1;
  for (int i = 1; i <= std::min(size, terms - size) && count <= most; ++i) {
    count = count * (terms - i + 1) / i;
  }
  return count;
}

// Moves ascending positions below `bound` on to the next such set in dictionary order.
void next_subset(std::vector<int>& positions, int bound) {
  int last = count_of(positions) - 1;
  while (last >= 0 && positions[last] == bound - count_of(positions) + last) --last;
  if (last >= 0) std::iota(positions.begin() + last, positions.end(), positions[last] + 1);
}

// The most columns that `size` candidate terms can have.
int widest(const Terms& terms, int size) {
  std::vector<int> widths;
  for (const int term : terms.candidates()) widths.push_back(terms.columns_of(term).size());
  std::partial_sort(widths.begin(), widths.begin() + size, widths.end(), std::greater<>());
  return std::accumulate(widths.begin(), widths.begin() + size, 0);
}

// Terms in an order, and the fits of its longer prefixes.
struct Ordering {
  std::vector<int> terms;
  std::vector<int> columns;
  std::vector<int> column_counts;  // of each fit, which has that prefix of `columns`
  std::vector<double> values;      // the fits' coefficients, one after another

  void fit_prefixes(int smallest, NestedFit& fit) {
    const std::vector<int>& held = fit.terms();
    const auto shared = std::mismatch(held.begin(), held.end(), terms.begin(), terms.end());
    fit.truncate(std::min(smallest, static_cast<int>(shared.first - held.begin())));
    column_counts.clear();
    values.clear();
    for (int size = smallest; size <= count_of(terms); ++size) {
      while (count_of(held) < size) fit.push(terms[held.size()]);
      column_counts.push_back(fit.columns().size());
      append<double>(values, {fit.coefficients(), fit.columns().size() + 1});
    }
    columns.assign(fit.columns().begin(), fit.columns().end());
  }
};

class Averager {
 public:
  Averager(const ReducedRows& rows, int most_columns, int workers, double all_orderings,
           const Monitor& monitor)
      : monitor_(monitor), each_(monitor.part(1 / all_orderings, workers)) {
    fits_.reserve(workers);
    for (int worker = 0; worker < workers; ++worker) fits_.emplace_back(rows, most_columns, each_);
  }

  // Averages `count` orderings that next(terms) writes. Their prefixes of size `smallest` and
  // above go to sums[size].
  template <class Next>
  void average(int count, int smallest, const Next& next, std::vector<CoefficientSum>& sums) {
    for (Index first = 0; first < count; first += fits_per_round) {
      const Index items = std::min<Index>(fits_per_round, count - first);
      for (Index item = 0; item < items; ++item) next(round_[item].terms);
      monitor_.parallel_for(items, count_of(fits_), [&](Index item, int worker) {
        each_.check();
        round_[item].fit_prefixes(smallest, fits_[worker]);
      });
      each_.advance(static_cast<double>(items));
      for (const Ordering& ordering : Span<Ordering>(round_).part(0, items)) {
        const double* values = ordering.values.data();
        int size = smallest;
        for (const int columns : ordering.column_counts) {
          sums[size++].add({ordering.columns.data(), columns}, values, 1.0 / count);
          values += columns + 1;
        }
      }
    }
  }

 private:
  const Monitor& monitor_;
  Monitor each_;
  std::vector<NestedFit> fits_;
  std::vector<Ordering> round_ = std::vector<Ordering>(fits_per_round);
};

}  // namespace

std::vector<Coefficients> complete_subsets(const Data& data, const CompleteSubsetsOptions& options,
                                           const Control& control) {
  const int most = options.max_subsets;
  require(most >= 1, "max_subsets must be at least 1");
  const Monitor monitor(control);
  const Problem problem(data, monitor);
  const Terms& terms = problem.terms();
  require(!problem.constraints().has_limits() && !problem.constraints().has_signs() &&
              problem.constraints().leaders().empty(),
          "complete subsets take terms in any combination, so they can't honour never_together, "
          "requires, a budget or signs");
  require(problem.constraints().empty(),
          "complete subsets take terms in any combination, so an interaction can't wait for its "
          "parts: force the parts, or give the product as a column of its own");
  const Sample sample(problem);
  std::vector<CoefficientSum> sums = sums_by_size(sample, options.max_size, monitor);
  std::vector<int> candidates = terms.candidates();
  const int pool = count_of(candidates);

  // The sizes with too many subsets lie in one run, around half of the terms.
  std::vector<int> listed;
  std::vector<int> sampled;
  double orderings = 0;
  for (int size = 0; size < count_of(sums); ++size) {
    const double count = subset_count(pool, size, most);
    (count <= most ? listed : sampled).push_back(size);
    if (count <= most || sampled.size() == 1) orderings += std::min<double>(count, most);
  }

  const int most_columns = widest(terms, count_of(sums) - 1);
  const double work_per_row = orderings * most_columns * most_columns;
  const ReducedRows rows(sample, terms.model_columns(candidates), work_per_row, monitor);
  const double work_per_round =
      static_cast<double>(rows.length()) * work_per_row * std::min(1.0, fits_per_round / orderings);
  Averager averager(rows, most_columns, monitor.workers_for(fits_per_round, work_per_round),
                    orderings, monitor);

  for (const int size : listed) {
    std::vector<int> positions = sequence(0, size);
    const auto next = [&](std::vector<int>& subset) {
      subset.clear();
      for (const int position : positions) subset.push_back(candidates[position]);
      next_subset(positions, pool);
    };
    averager.average(static_cast<int>(subset_count(pool, size, most)), size, next, sums);
  }
  if (!sampled.empty()) {
    // Each prefix of a random ordering is a uniformly random subset of its size.
    Index drawn = 0;
    const auto next = [&](std::vector<int>& ordering) {
      Random random = Random(options.seed).branch(drawn++);
      std::vector<Index> swaps(sampled.back());
      for (int i = 0; i < count_of(swaps); ++i) {
        swaps[i] = i + random.below(pool - i);
        std::swap(candidates[i], candidates[swaps[i]]);
      }
      ordering.assign(candidates.begin(), candidates.begin() + count_of(swaps));
      // Undone, so that an ordering's first terms do not depend on max_size.
      for (int i = count_of(swaps) - 1; i >= 0; --i) std::swap(candidates[i], candidates[swaps[i]]);
    };
    averager.average(most, sampled.front(), next, sums);
  }

  std::vector<Coefficients> means;
  means.reserve(sums.size());
  for (const CoefficientSum& sum : sums) {
    const Coefficients mean = sum.total();
    means.push_back(problem.original_units(mean.columns, mean.columns, mean.values.data(), 1));
  }
  return means;
}

}  // namespace beamstep
