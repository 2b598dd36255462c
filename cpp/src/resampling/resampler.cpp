#include "resampling/resampler.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "resampling/split.hpp"
#include "support/checks.hpp"
#include "support/span.hpp"

namespace beamstep {
namespace detail {

Resampler::Resampler(const DrawOptions& options, Index all_rows, const std::vector<Index>* rows,
                     VectorView frequencies, Span<int> clusters)
    : options_(options),
      rows_(rows && static_cast<Index>(rows->size()) < all_rows ? rows : nullptr),
      frequencies_(frequencies),
      clusters_(options.clusters.empty() ? clusters : options.clusters),
      positions_(rows_ ? static_cast<Index>(rows_->size()) : all_rows),
      fraction_(
          options.fraction.value_or(options.resampling == Resampling::bootstrap ? 0.8 : 0.5)) {
  draw_count(options);
  for (std::size_t draw = 0; draw < options.resamples.size(); ++draw) {
    for (const Index row : options.resamples[draw]) {
      require(row >= 0 && row < all_rows, "resamples[", draw, "] holds row ", row,
              ", but the rows are numbered 0 to ", all_rows - 1);
    }
  }
  if (!options.resamples.empty()) return;

  const double most = options.resampling == Resampling::complementary_pairs ? 0.5 : 1;
  require(fraction_ > 0 && fraction_ <= most, "resample_fraction must be above 0 and at most ",
          most, ", but is ", fraction_);
  for (const auto& [labels, name] :
       {std::pair(Span<int>(options.strata), "strata"), std::pair(clusters_, "clusters")}) {
    require(labels.empty() || labels.size() == all_rows, name, " has ", labels.size(),
            " labels for ", all_rows, " rows");
    require(labels.empty() || options.block_length == 0, "block_length cannot be used with ", name);
  }
  require(frequencies.empty() || options.block_length == 0,
          "block_length cannot be used with frequency weights, whose individuals have no order");
  require(options.block_length >= 0 && options.block_length <= positions_ / 2,
          "block_length must be at most half of the ", positions_, " rows, but is ",
          options.block_length);
  const bool moving_blocks =
      options.block_length > 0 && options.resampling == Resampling::bootstrap;
  if (moving_blocks || (options.strata.empty() && clusters_.empty() && frequencies.empty() &&
                        options.block_length == 0)) {
    strata_.push_back({positions_, drawn_from(positions_), 0});
    require(strata_[0].drawn >= 2, "resample_fraction ", fraction_, " of ", positions_,
            " rows leaves fewer than two rows a draw");
  } else {
    group_rows();
  }
}

Index Resampler::frequency(Index position) const {
  if (frequencies_.empty()) return 1;
  return static_cast<Index>(frequencies_[rows_ ? (*rows_)[position] : position]);
}

Index Resampler::drawn_from(Index units) const {
  return std::max<Index>(1, static_cast<Index>(fraction_ * static_cast<double>(units)));
}

// Strata and units are numbered by their first rows, so the labels themselves do not matter.
void Resampler::group_rows() {
  std::unordered_map<int, int> stratum_of_label;
  std::unordered_map<Index, std::pair<int, Index>> unit_of_cluster;
  std::vector<int> stratum_of(positions_);
  unit_of_.resize(positions_);
  for (Index position = 0; position < positions_; ++position) {
    const Index row = rows_ ? (*rows_)[position] : position;
    const int label = options_.strata.empty() ? 0 : options_.strata[row];
    const int stratum = stratum_of_label.try_emplace(label, count_of(strata_)).first->second;
    if (stratum == count_of(strata_)) strata_.emplace_back();
    stratum_of[position] = stratum;
    Index& units = strata_[stratum].units;
    if (clusters_.empty() && options_.block_length == 0) {
      if (std::vector<Index>& starts = strata_[stratum].starts; !frequencies_.empty()) {
        if (starts.empty()) starts.push_back(0);
        starts.push_back(starts.back() + frequency(position));
      }
      unit_of_[position] = units++;
      continue;
    }
    const Index cluster = clusters_.empty() ? position / options_.block_length : clusters_[row];
    const auto [entry, is_new] = unit_of_cluster.try_emplace(cluster, stratum, units);
    require(entry->second.first == stratum, "the cluster of row ", row,
            " lies in more than one stratum; strata must be constant within clusters");
    units += is_new ? 1 : 0;
    unit_of_[position] = entry->second.second;
  }
  Index units = 0;
  bool draws_differ = false;
  for (Stratum& stratum : strata_) {
    const Index drawable = stratum.starts.empty() ? stratum.units : stratum.starts.back();
    draws_differ = draws_differ || drawable > 1;
    stratum.first_unit = units;
    stratum.drawn = drawn_from(drawable);
    units += stratum.units;
    require(drawable >= 2 || options_.resampling != Resampling::complementary_pairs,
            "complementary pairs need at least two rows or clusters in each stratum");
  }
  require(draws_differ,
          "every draw would be the same: no stratum has more than one row or cluster");
  for (Index position = 0; position < positions_; ++position) {
    unit_of_[position] += strata_[stratum_of[position]].first_unit;
  }
}

void Resampler::count(int draw, Index first, Index last, std::vector<Index>& counts) const {
  const int members = options_.resampling == Resampling::complementary_pairs ? 2 : 1;
  const Random random = Random(options_.seed).branch(draw / members);
  const auto spread_over = [&](int index, Index from, Index to, Index* out) {
    const Stratum& stratum = strata_[index];
    if (!stratum.starts.empty()) {
      return spread_individuals(options_.resampling, random.branch(index), stratum.starts,
                                stratum.drawn, draw % members, out);
    }
    spread(options_.resampling, random.branch(index), stratum.units, stratum.drawn, draw % members,
           from, to, out);
  };
  if (!unit_of_.empty()) {
    std::vector<Index> by_unit(strata_.back().first_unit + strata_.back().units);
    for (int index = 0; index < count_of(strata_); ++index) {
      spread_over(index, 0, strata_[index].units, &by_unit[strata_[index].first_unit]);
    }
    counts.resize(last - first);
    for (Index position = first; position < last; ++position) {
      counts[position - first] =
          by_unit[unit_of_[position]] * (clusters_.empty() ? 1 : frequency(position));
    }
  } else if (options_.resamples.empty() && options_.block_length == 0) {
    counts.assign(last - first, 0);
    spread_over(0, first, last, counts.data());
  } else {
    counts.assign(positions_, 0);
    options_.resamples.empty() ? count_blocks(random, counts) : count_given(draw, counts);
    counts.resize(last);
    counts.erase(counts.begin(), counts.begin() + first);
  }
}

void Resampler::count_given(int draw, std::vector<Index>& counts) const {
  for (const Index row : options_.resamples[draw]) {
    if (!rows_) {
      counts[row] += frequency(row);
      continue;
    }
    const auto found = std::lower_bound(rows_->begin(), rows_->end(), row);
    const Index position = found - rows_->begin();
    if (found != rows_->end() && *found == row) counts[position] += frequency(position);
  }
}

// The circular block bootstrap, in which every row is equally likely. The last block is cut short.
void Resampler::count_blocks(Random random, std::vector<Index>& counts) const {
  for (Index left = strata_[0].drawn; left > 0; left -= options_.block_length) {
    const Index start = random.below(positions_);
    for (Index k = 0; k < std::min(left, options_.block_length); ++k) {
      ++counts[(start + k) % positions_];
    }
  }
}

}  // namespace detail

int draw_count(const DrawOptions& options) {
  constexpr int most_draws = 1'000'000;
  detail::require(options.resampling >= Resampling::bootstrap &&
                      options.resampling <= Resampling::complementary_pairs,
                  "unknown resampling");
  const bool paired = options.resampling == Resampling::complementary_pairs;
  if (!options.resamples.empty()) {
    detail::require(options.resamples.size() <= most_draws, "resamples has over a million draws");
    detail::require(!paired || options.resamples.size() % 2 == 0,
                    "complementary pairs need an even number of resamples");
    return detail::count_of(options.resamples);
  }
  detail::require(options.B >= 1 && options.B <= most_draws, "B must be between 1 and ", most_draws,
                  ", but is ", options.B);
  return paired ? 2 * options.B : options.B;
}

std::vector<int> draw_counts(const DrawOptions& options, Index rows, int draw) {
  detail::require(rows >= 1 && rows <= 2'000'000'000, "rows is out of range");
  detail::require(draw >= 0 && draw < draw_count(options), "there is no draw number ", draw);
  std::vector<Index> counts;
  detail::Resampler(options, rows, nullptr).count(draw, 0, rows, counts);
  return {counts.begin(), counts.end()};
}

}  // namespace beamstep
