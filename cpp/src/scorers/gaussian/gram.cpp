#include "scorers/gaussian/gram.hpp"

#include <algorithm>
#include <thread>

#include "problem/factor.hpp"

namespace beamstep::detail {
namespace {

// Both sides are multiply-adds for each value of x. A search by columns reads x at the price of 12
// every few steps, or at each one if it is wide, and brings in a few terms a step.
bool whole_is_cheaper(int columns, int terms, const Plan& plan) {
  constexpr int most_whole_columns = 4000;  // 128 MB of products
  const double steps = plan.steps;
  const double width = std::min(plan.width, 20.0);
  const double by_columns = 12 * (1 + steps * (0.2 + width / 30)) +
                            steps * (0.5 + width / 2) * columns / std::max(terms, 1);
  return 12 + columns / 2.0 <= std::max(by_columns, 40.0) && columns <= most_whole_columns;
}

}  // namespace

void Gram::begin(const Sample& sample, const Plan& plan) {
  const int size = problem_.columns() + 2;
  sample_ = &sample;
  reduced_.reset();
  whole_ = sample.known_products || whole_is_cheaper(size - 2, problem_.terms().count(), plan);
  diagonal_.assign_zero(size);
  fetched_.clear();
  if (whole_) {
    if (sample.known_products) {
      products_.assign(*sample.known_products);
    } else {
      cross_products(sample, sequence(0, size), monitor_, products_);
    }
    columns_ = products_.pointers();
    for (int j = 0; j < size; ++j) diagonal_(j) = products_(j, j);
    bytes_ = sizeof(double) * static_cast<double>(length()) * size;
    return;
  }

  const Terms& terms = problem_.terms();
  columns_.assign(size, nullptr);
  bytes_ = 0;
  add_batch(regression_columns(problem_, terms.forced_columns()), diagonal_.column());
  if (terms.count() == problem_.columns()) return;
  term_blocks_.resize(terms.count());
  for (const int term : terms.candidates()) {
    const Span<int> columns = terms.columns_of(term);
    if (columns.size() > 1) cross_products(sample, columns, monitor_, term_blocks_[term]);
  }
}

void Gram::fetch(std::vector<int> columns) {
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  columns.erase(std::remove_if(columns.begin(), columns.end(), [&](int j) { return has(j); }),
                columns.end());
  if (!columns.empty()) add_batch(columns, nullptr);
}

void Gram::relate(const std::vector<std::vector<int>>& sets) {
  if (whole_) return;
  // In multiply-adds for each row. Many large sets cost more than whole columns do.
  constexpr double cost_of_a_pair = 30;
  double work = 0;
  std::vector<int> all;
  for (const std::vector<int>& set : sets) {
    work += cost_of_a_pair * count_of(set) * count_of(set);
    append<int>(all, set);
  }
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  if (work > static_cast<double>(length()) * count_of(all)) return fetch(std::move(all));
  Matrix block;
  for (const std::vector<int>& set : sets) {
    monitor_.check();
    cross_products(*sample_, set, monitor_, block);
    for (int j = 0; j < count_of(set); ++j) {
      for (int i = 0; i < j; ++i) related_[set[i] * std::int64_t{length()} + set[j]] = block(i, j);
    }
  }
}

void Gram::add_batch(const std::vector<int>& columns, double* squares) {
  const double batch_bytes = sizeof(double) * static_cast<double>(length()) * count_of(columns);
  bytes_ += batch_bytes;
  monitor_.require_memory(bytes_ + batch_bytes, narrower_search);
  Matrix batch;
  products_with_all(*sample_, columns, monitor_, batch, squares);
  for (int j = 0; j < count_of(columns); ++j) {
    double* column = fetched_.take();
    std::copy_n(batch.column(j), length(), column);
    columns_[columns[j]] = column;
  }
}

double Gram::operator()(int first, int second) const {
  if (first == second) return diagonal_(first);
  if (has(first)) return columns_[first][second];
  if (has(second)) return columns_[second][first];
  const int term = problem_.terms().term_of(first);
  if (term != problem_.terms().term_of(second)) {
    return related_.at(std::min(first, second) * std::int64_t{length()} + std::max(first, second));
  }
  const Span<int> columns = problem_.terms().columns_of(term);
  const auto position = [&](int column) {
    return std::lower_bound(columns.begin(), columns.end(), column) - columns.begin();
  };
  return term_blocks_[term](position(first), position(second));
}

const Sample& Gram::rows() {
  const int size = problem_.columns() + 2;
  if (!whole_ || sample_->size() < 4 * Index{size}) return *sample_;
  // Other workers wait here; the calling thread must still be able to notice Ctrl-C.
  while (!mutex_.try_lock()) {
    monitor_.check();
    std::this_thread::yield();
  }
  const std::lock_guard lock(mutex_, std::adopt_lock);
  if (!reduced_) {
    const std::vector<int> all = regression_columns(problem_, sequence(0, problem_.columns()));
    summary_ = summary_of(*sample_, orthogonal_factor(*sample_, all, monitor_));
    reduced_.emplace(problem_, summary_);
  }
  return *reduced_;
}

}  // namespace beamstep::detail
