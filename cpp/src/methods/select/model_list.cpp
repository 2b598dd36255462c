#include "methods/select/model_list.hpp"

#include <algorithm>
#include <tuple>

#include "scorers/criterion.hpp"
#include "support/span.hpp"

namespace beamstep::detail {
namespace {

// Ties go to the lower shrunk loss, and then to the earlier arrival, since each search has already
// broken its own.
void rank(std::vector<ModelList::Entry*>& entries) {
  std::sort(entries.begin(), entries.end(),
            [](auto a, auto b) { return a->model.score < b->model.score; });
  for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
    const double tied = (*first)->model.score + tie_at((*first)->model.score);
    while (last != entries.end() && (*last)->model.score <= tied) ++last;
    std::sort(first, last, [](auto a, auto b) {
      return std::tuple(a->shrunk_loss == 0, a->shrunk_loss, a->arrival) <
             std::tuple(b->shrunk_loss == 0, b->shrunk_loss, b->arrival);
    });
  }
}

}  // namespace

ModelList::Entry& ModelList::add(Model model, float shrunk_loss) {
  const auto [place, is_new] = entries_.try_emplace(model.terms);
  Entry& entry = place->second;
  if (entry.shrunk_loss == 0) entry.shrunk_loss = shrunk_loss;
  if (!is_new) return entry;
  best_score_ = std::min(best_score_, model.score);
  lowest_scores_.push(model.score);
  if (count_of(lowest_scores_) - 1 > max_models_) lowest_scores_.pop();
  entry.model = std::move(model);
  entry.arrival = count_of(entries_);
  return entry;
}

double ModelList::score_of(const std::vector<int>& terms) const {
  const auto found = entries_.find(terms);
  return found == entries_.end() ? infinity : found->second.model.score;
}

double ModelList::window() const { return best_score_ + Delta_ + tie_at(best_score_); }

bool ModelList::is_cut() const {
  return count_of(lowest_scores_) > max_models_ && lowest_scores_.top() <= window();
}

double ModelList::ceiling() const {
  return is_cut() ? lowest_scores_.top() + tie_at(lowest_scores_.top()) : window();
}

std::vector<ModelList::Entry*> ModelList::wanted() {
  std::vector<Entry*> result;
  for (auto& [terms, entry] : entries_) {
    if (entry.model.score <= ceiling()) result.push_back(&entry);
  }
  rank(result);
  result.resize(std::min(count_of(result), max_models_));
  return result;
}

std::vector<Model> ModelList::models() {
  std::vector<Entry*> listed = wanted();
  for (auto& [terms, entry] : entries_) {
    if (entry.is_kept && entry.model.score > window()) listed.push_back(&entry);
  }
  rank(listed);
  std::stable_sort(listed.begin(), listed.end(),
                   [](auto a, auto b) { return a->model.terms.size() < b->model.terms.size(); });
  std::vector<Model> result;
  std::map<std::vector<int>, int> positions;
  for (const Entry* entry : listed) {
    positions.emplace(entry->model.terms, count_of(result));
    Model& model = result.emplace_back(entry->model);
    model.parent = -1;
    for (int dropped = 0; dropped < count_of(model.terms); ++dropped) {
      std::vector<int> subset = model.terms;
      subset.erase(subset.begin() + dropped);
      const auto found = positions.find(subset);
      if (found != positions.end() && (model.parent < 0 || found->second < model.parent)) {
        model.parent = found->second;
      }
    }
    for (int earlier = count_of(result) - 2; earlier >= 0 && model.parent < 0; --earlier) {
      const std::vector<int>& subset = result[earlier].terms;
      if (subset.size() < model.terms.size() &&
          std::includes(model.terms.begin(), model.terms.end(), subset.begin(), subset.end()))
        model.parent = earlier;
    }
  }
  return result;
}

}  // namespace beamstep::detail
