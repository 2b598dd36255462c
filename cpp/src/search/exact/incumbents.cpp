#include "search/exact/incumbents.hpp"

#include <algorithm>
#include <iterator>

namespace beamstep::detail::exact {
namespace {

// What a kept entry costs by the time that it is also a Model.
double bytes_for(int size) { return 3 * sizeof(Incumbents::Entry) + sizeof(Model) + 32.0 * size; }

}  // namespace

Incumbents::Incumbents(const Goal& goal, const Penalty& penalty, Monitor monitor)
    : goal_(goal), monitor_(std::move(monitor)), sizes_(goal.max_size + 1) {
  for (int size = 0; size <= goal.max_size; ++size) sizes_[size].penalty = penalty.for_size(size);
}

Incumbents::Entry Incumbents::scored(std::vector<int> terms, const Fit& fit) const {
  const double score = fit.minus_two_log_likelihood + penalty(count_of(terms), fit.rank) +
                       effects().surcharge(terms);
  return {score, std::move(terms), fit};
}

Model Incumbents::describe(const Entry& entry) const {
  Model model;
  model.terms = entry.terms;
  model.deviance = entry.fit.deviance;
  model.score = entry.score / effects().unit();
  model.perfect = entry.fit.perfect;
  model.unbounded = entry.fit.unbounded;
  sizes_[0].penalty.describe(entry.fit.rank, entry.fit.minus_two_log_likelihood, model);
  return model;
}

void Incumbents::offer(const std::vector<int>& terms, const Fit& fit) {
  const int size = count_of(terms);
  Entry entry = scored(terms, fit);
  const double score = entry.score;
  if (score == infinity || score > cutoff(size)) return;

  const std::lock_guard lock(mutex_);
  Size& kept = sizes_[size];
  if (score > cutoff(size) || kept.tied.count(entry) > 0) return;
  if (!kept.best.insert(std::move(entry)).second) return;
  bytes_ += bytes_for(size);
  if (count_of(kept.best) > goal_.n_best) {
    kept.tied.insert(kept.best.extract(std::prev(kept.best.end())));
  }
  if (count_of(kept.best) == goal_.n_best) lower_cutoff(size, kept.best.rbegin()->score);
  if (score < best_score_) {
    best_score_ = score;
    lower_all_cutoffs(score + goal_.Delta * effects().unit());
  }
  if (goal_.max_models < unlimited) {
    lowest_scores_.push(score);
    if (count_of(lowest_scores_) > goal_.max_models + 1) lowest_scores_.pop();
    if (count_of(lowest_scores_) > goal_.max_models) lower_all_cutoffs(lowest_scores_.top());
  }
  monitor_.require_memory(bytes_, "use a smaller n_best, Delta or max_size");
}

void Incumbents::lower_cutoff(int size, double score) {
  const double lowered = score + tie(score);
  if (lowered >= cutoff(size)) return;
  sizes_[size].cutoff.store(lowered, std::memory_order_relaxed);
  for (std::set<Entry>* entries : {&sizes_[size].tied, &sizes_[size].best}) {
    while (!entries->empty() && entries->rbegin()->score > lowered) {
      entries->erase(std::prev(entries->end()));
      bytes_ -= bytes_for(size);
    }
  }
}

void Incumbents::lower_all_cutoffs(double score) {
  for (int size = 0; size <= goal_.max_size; ++size) lower_cutoff(size, score);
}

Index Incumbents::count() const {
  Index total = 0;
  for (const Size& kept : sizes_) total += count_of(kept.best);
  return total;
}

bool Incumbents::is_outranked(const Entry& entry) {
  const std::lock_guard lock(mutex_);
  const std::set<Entry>& best = sizes_[entry.terms.size()].best;
  return count_of(best) == goal_.n_best && !(entry < *best.rbegin());
}

// The entries come by score. Those that differ by rounding alone are put in the order for ties.
void Incumbents::sort_ties(std::vector<Entry>::iterator first,
                           std::vector<Entry>::iterator end) const {
  while (first != end) {
    const double tied = first->score + tie(first->score);
    const auto last =
        std::find_if(first, end, [&](const Entry& entry) { return entry.score > tied; });
    std::sort(first, last, [](const Entry& a, const Entry& b) {
      return std::tie(a.fit.shrunk_loss, a.terms) < std::tie(b.fit.shrunk_loss, b.terms);
    });
    first = last;
  }
}

std::vector<Incumbents::Entry> Incumbents::ranked() const {
  std::vector<Entry> result;
  for (const Size& kept : sizes_) {
    const int start = count_of(result);
    result.insert(result.end(), kept.best.begin(), kept.best.end());
    result.insert(result.end(), kept.tied.begin(), kept.tied.end());
    sort_ties(result.begin() + start, result.end());
    result.resize(start + kept.best.size());
    monitor_.check();
  }
  if (is_cut()) {
    std::sort(result.begin(), result.end());
    sort_ties(result.begin(), result.end());
    result.resize(goal_.max_models);
    std::stable_sort(result.begin(), result.end(), [](const Entry& a, const Entry& b) {
      return a.terms.size() < b.terms.size();
    });
  }
  return result;
}

void Limits::update(int size, int surplus) {
  Size& known = sizes_[size];
  const double cutoff = incumbents_.cutoff(size) - surcharge_;
  if (cutoff != known.cutoff) known.by_surplus.clear();
  known.cutoff = cutoff;
  for (int next = count_of(known.by_surplus); next <= surplus; ++next) {
    const double penalty = incumbents_.penalty(size, starting_rank_ + size + next);
    known.by_surplus.push_back(penalty == infinity ? -infinity : loss_at_(cutoff - penalty));
  }
}

}  // namespace beamstep::detail::exact
