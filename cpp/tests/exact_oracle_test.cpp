// Exact search in every family, on random problems with random constraints, against fitting every
// subset. The oracle shares nothing with the search but fit(). BEAMSTEP_ORACLE_CASES and
// BEAMSTEP_ORACLE_FIRST choose other problems.
#include <doctest/doctest.h>

#include <algorithm>
#include <beamstep/beamstep.hpp>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "search/exact/search.hpp"
#include "synthetic.hpp"

namespace beamstep::exact_oracle {

using Set = unsigned;  // a bit for each term

bool has(Set set, int term) { return (set >> term & 1U) != 0; }

Set set_of(const std::vector<int>& terms) {
  Set set = 0;
  for (const int term : terms) set |= 1U << term;
  return set;
}

class RandomProblem {
 public:
  RandomProblem(unsigned seed, Family family) : engine_(seed) {
    data.family = family;
    const int sizes[] = {12, 25, 60, 150, 400};
    rows_ = sizes[below(5)];
    terms = 5 + below(data.family == Family::negative_binomial ? 3 : 5);
    columns_ = terms + (below(3) == 0 ? 1 + below(4) : 0);
    for (int j = 0; j < columns_; ++j) data.term_of_column.push_back(j < terms ? j : below(terms));
    draw_columns();
    draw_response();
    if (below(2) == 0) draw_rules();
    data.x = MatrixView::column_major(x_.data(), rows_, columns_);
    scoring.criterion = static_cast<Criterion>(below(4));
    if (below(8) == 0) scoring.separation = Separation::exclude;
  }

  int below(int bound) { return static_cast<int>(engine_() % static_cast<unsigned>(bound)); }
  double uniform() { return (static_cast<double>(engine_()) + 0.5) / 0x1p32; }
  /// Those that carry information, and the n of the criteria.
  std::pair<double, double> counts() const {
    const auto is_used = [&](int i) { return weights_.empty() || weights_[i] > 0; };
    double used = 0;
    double events = 0;
    for (int i = 0; i < rows_; ++i) {
      used += is_used(i);
      events += is_used(i) && (event_.empty() || event_[i] == 1);
    }
    return {used, events};
  }

  Data data;
  Scoring scoring;
  int terms;

 private:
  double normal() {
    return std::sqrt(-2 * std::log(uniform())) * std::cos(6.283185307 * uniform());
  }
  double& at(int row, int column) { return x_[column * rows_ + row]; }

  void draw_columns() {
    x_.resize(static_cast<std::size_t>(rows_) * columns_);
    const double correlation = below(3) * 0.48;
    for (int i = 0; i < rows_; ++i) {
      for (int j = 0; j < columns_; ++j) {
        at(i, j) = normal() * (1 - correlation) + (j > 0 ? correlation * at(i, j - 1) : 0);
      }
    }
    const int kind = below(10);
    const int column = below(columns_ - 2);
    for (int i = 0; i < rows_; ++i) {
      const int level = below(3);
      if (kind == 0) at(i, column) = below(15) == 0;  // rare, so it may separate
      if (kind == 1) at(i, column) = -2 * at(i, column + 2);
      if (kind == 2) at(i, column) = std::exp(3 * at(i, column));
      if (kind == 3) at(i, column) = at(i, column + 1) + 1e-4 * normal();
      for (int j = 0; (kind == 4 || kind == 5) && j < 3; ++j) at(i, column + j) = level == j;
    }
    if (kind == 5) {  // and a second full set of dummies
      for (int i = 0; column > 1 && i < rows_; ++i) at(i, 1) = 1 - (at(i, 0) = below(2));
    }
  }

  void draw_response() {
    const double strengths[] = {0, 0.3, 1, 4};
    const double strength = strengths[below(4)];
    const double intercept = below(4) == 0 ? -2 : 0;
    const bool has_offset = data.family != Family::multinomial && below(4) == 0;
    const bool has_weights = below(4) == 0;
    std::vector<double> slopes(columns_);
    for (double& slope : slopes) slope = below(2) * strength * normal();
    for (int i = 0; i < rows_; ++i) {
      double linear = intercept;
      for (int j = 0; j < columns_; ++j) linear += slopes[j] * std::clamp(at(i, j), -4.0, 4.0);
      if (has_offset) linear += offset_.emplace_back(0.5 * normal());
      if (has_weights) weights_.push_back(i % 11 == 10 ? 0 : std::exp(0.7 * normal()));
      y_.push_back(draw_outcome(i, linear));
    }
    data.y = y_;
    data.event = event_;
    data.weights = weights_;
    data.offset = offset_;
    data.weight_type = WeightType::likelihood;
    data.dispersion = 1;
  }

  double draw_outcome(int row, double linear) {
    const double noisy = linear + std::log(1 / uniform() - 1);
    switch (data.family) {
      case Family::gaussian:
        return noisy;
      case Family::binomial:
        return row < 2 ? row : noisy > 0;
      case Family::gamma:
        return std::exp(noisy / 2);
      case Family::tweedie:
        return row < 2 || noisy > -1 ? std::exp(noisy / 2) : 0;
      case Family::ordinal:
      case Family::multinomial:
        return row < 3 ? row : (noisy > -1) + (noisy > 1);
      case Family::cox:
        event_.push_back(row < 3 || below(3) > 0);
        return rows_ == 60 ? std::ceil(std::exp(-noisy / 4) * 5) : std::exp(-noisy / 4);
      default:
        break;
    }
    double mean = std::exp(std::min(linear, 4.0));
    if (data.family == Family::negative_binomial) mean *= -std::log(uniform());
    double count = row == 0;
    while ((mean += std::log(uniform())) > 0) ++count;
    return count;
  }

  void draw_rules() {
    std::vector<int> order(terms);
    std::iota(order.begin(), order.end(), 0);
    for (int j = terms - 1; j > 0; --j) std::swap(order[j], order[below(j + 1)]);
    const auto any_free = [&] { return order[2 + below(terms - 2)]; };
    if (below(3) == 0) data.forced = {order[0]};
    if (below(4) == 0) data.excluded = {order[1]};
    for (int count = below(3); count > 0; --count) {
      const int later = 3 + below(terms - 3);
      data.prerequisites.emplace_back(order[later], order[below(later)]);
    }
    for (int count = below(3); count > 0; --count) {
      const int term = any_free();
      const int part = any_free();
      if (term == part) continue;
      data.requirements.emplace_back(term, part);
      if (data.prerequisites.empty() && below(3) == 0) data.requirements.emplace_back(part, term);
    }
    if (below(3) == 0) data.never_together = {{order[below(3)], order[3], order[terms - 1]}};
    if (below(3) == 0) {
      for (int term = 0; term < terms; ++term) data.costs.push_back(below(4));
      data.budget = 3 + below(6);
    }
    for (int j = 0; j < columns_ && rows_ % 2 == 0; ++j) {
      if (below(8) == 0) data.signs.emplace_back(j, 2 * below(2) - 1);
    }
  }

  std::mt19937 engine_;
  int rows_;
  int columns_;
  std::vector<double> x_, y_, event_, weights_, offset_;
};

class BruteForce {
 public:
  explicit BruteForce(const RandomProblem& problem) : data_(problem.data), terms_(problem.terms) {
    needs_ = data_.prerequisites;
    needs_.insert(needs_.end(), data_.requirements.begin(), data_.requirements.end());
    const Set open = ((1U << terms_) - 1) & ~set_of(data_.forced) & ~set_of(data_.excluded);
    const auto [rows, n] = problem.counts();
    const auto candidates = static_cast<double>(terms_of(open).size());
    for (Set set = 0; set <= open; ++set) {
      if ((set & ~open) != 0 || !is_allowed(set | set_of(data_.forced))) continue;
      const Fit& fitted = fit_of(set);
      Model model = fitted.model;
      if (fitted.rank >= rows || !each_adds_rank(set) || !has_signs(model.coefficients)) continue;
      const bool is_separated = model.perfect && data_.family != Family::gaussian;
      if (is_separated && problem.scoring.separation == Separation::exclude) continue;
      const double k = model.parameters;
      const auto size = static_cast<double>(model.terms.size());
      if (problem.scoring.criterion == Criterion::aicc && n - k - 1 <= 0) continue;
      const double log_choices =
          std::lgamma(candidates + 1) - std::lgamma(size + 1) - std::lgamma(candidates - size + 1);
      const double penalties[] = {2 * k, 2 * k + 2 * k * (k + 1) / (n - k - 1), k * std::log(n),
                                  k * std::log(n) + 2 * log_choices};
      model.score =
          -2 * model.log_likelihood + penalties[static_cast<int>(problem.scoring.criterion)];
      models.push_back(model);
    }
    std::stable_sort(models.begin(), models.end(),
                     [](const Model& a, const Model& b) { return a.score < b.score; });
  }

  std::vector<Model> models;  ///< by score

 private:
  std::vector<int> terms_of(Set set) const {
    std::vector<int> terms;
    for (int term = 0; term < terms_; ++term) {
      if (has(set, term)) terms.push_back(term);
    }
    return terms;
  }

  const Fit& fit_of(Set set) {
    if (fits_.count(set) == 0) {
      Data plain = data_;
      static_cast<Rules&>(plain) = {data_.term_of_column, data_.forced, {}, {}};
      try {
        fits_[set] = fit(plain, terms_of(set));
      } catch (const std::invalid_argument& refusal) {
        REQUIRE(std::string(refusal.what()).find("no residual degree") != std::string::npos);
        fits_[set].rank = static_cast<int>(data_.x.rows);
      }
    }
    return fits_[set];
  }

  bool is_allowed(Set set) const {
    for (const auto& [term, part] : needs_) {
      if (has(set, term) && !has(set, part)) return false;
    }
    for (const std::vector<int>& rivals : data_.never_together) {
      if (terms_of(set & set_of(rivals)).size() > 1) return false;
    }
    double cost = 0;
    for (const int term : terms_of(set)) cost += data_.costs.empty() ? 0 : data_.costs[term];
    return cost <= data_.budget.value_or(0);
  }

  // The term and all that it needs, however indirectly.
  Set with_parts(int term) const {
    Set set = 1U << term;
    for (int round = 0; round < terms_; ++round) {
      for (const auto& [needy, part] : needs_) set |= has(set, needy) ? 1U << part : 0;
    }
    return set;
  }

  // To the others, leaving aside those that need it and that it does not need.
  bool each_adds_rank(Set set) {
    for (const int term : terms_of(set)) {
      Set others = 0;
      for (const int other : terms_of(set & ~(1U << term))) {
        if (!has(with_parts(other), term) || has(with_parts(term), other)) others |= 1U << other;
      }
      if (fit_of(others).rank == fit_of(others | 1U << term).rank) return false;
    }
    return true;
  }

  bool has_signs(const Coefficients& coefficients) const {
    const auto width = static_cast<std::size_t>(coefficients.predictors);
    for (const auto& [column, sign] : data_.signs) {
      for (const std::vector<double>& values : {coefficients.values, coefficients.shrunk}) {
        for (std::size_t j = width; j < values.size(); ++j) {
          if (coefficients.columns[j / width - 1] == column && sign * values[j] < 0) return false;
        }
      }
    }
    return true;
  }

  const Data& data_;
  int terms_;
  std::vector<std::pair<int, int>> needs_;
  std::map<Set, Fit> fits_;
};

constexpr double tolerance = 1e-6;

// Models that tie may swap places, so each must be valid and have the score due to its place.
void check_models(const std::vector<Model>& found, const std::vector<Model>& all,
                  const detail::exact::Goal& goal) {
  std::vector<Model> expected;
  std::map<std::size_t, int> taken;
  for (const Model& model : all) {
    if (static_cast<int>(model.terms.size()) > goal.max_size) continue;
    if (!expected.empty() && model.score > expected[0].score + goal.Delta) break;
    if (taken[model.terms.size()]++ < goal.n_best) expected.push_back(model);
  }
  if (static_cast<int>(expected.size()) > goal.max_models) expected.resize(goal.max_models);
  REQUIRE(found.size() == expected.size());
  std::map<Set, double> score_of;
  for (const Model& model : all) score_of[set_of(model.terms)] = model.score;
  std::vector<double> scores;
  for (const Model& model : found) {
    const auto same = score_of.extract(set_of(model.terms));
    REQUIRE(!same.empty());
    REQUIRE(std::abs(model.score - same.mapped()) < tolerance);
    scores.push_back(model.score);
  }
  std::sort(scores.begin(), scores.end());
  for (std::size_t place = 0; place < scores.size(); ++place) {
    REQUIRE(std::abs(scores[place] - expected[place].score) < tolerance);
  }
}

// Returns whether the problem has a model.
bool check_problem(unsigned seed, Family family) {
  RandomProblem problem(seed, family);
  const Data& data = problem.data;
  const Scoring& scoring = problem.scoring;
  Forest everything;
  try {
    everything = best_subset(data, {{}, 1 << 20, {}, scoring});
  } catch (const std::invalid_argument& refusal) {
    const std::string cause = refusal.what();
    CAPTURE(cause);
    // The rules contradict each other, or the starting model is invalid, or every model is.
    if (cause.find("no model") == 0) REQUIRE(BruteForce(problem).models.empty());
    return false;
  }
  const std::vector<Model> all = BruteForce(problem).models;
  detail::exact::Goal goal;
  check_models(everything.models, all, goal);

  const int least = static_cast<int>(everything.models[0].terms.size());
  goal.max_size = problem.below(2) == 0 ? problem.terms : std::max(least, problem.below(5));
  goal.n_best = 1 + problem.below(3);
  const Forest best = best_subset(data, {goal.max_size, goal.n_best, {}, scoring});
  check_models(best.models, all, goal);
  // Pruning must not change which of the tied models come first.
  std::map<std::size_t, int> taken;
  auto next = best.models.begin();
  for (const Model& model : everything.models) {
    if (goal.max_size < 2 || next == best.models.end()) break;
    if (taken[model.terms.size()]++ < goal.n_best) REQUIRE((next++)->terms == model.terms);
  }

  goal.n_best = detail::exact::unlimited;
  goal.Delta = 9 * problem.uniform();
  const Forest near = exact_models(data, {goal.Delta, goal.max_size, {}, scoring});
  check_models(near.models, all, goal);
  REQUIRE(near.stop_reason == StopReason::exhausted);

  const detail::Monitor monitor({});
  const detail::Problem checked(data, monitor);
  const detail::Sample sample(checked);
  goal.scoring = scoring;
  goal.max_models = 1 + problem.below(12);
  const auto whole = detail::exact::complete(sample, goal, {all.back().terms}, 1e12, monitor);
  REQUIRE(whole.finished);
  REQUIRE(whole.cut == (static_cast<int>(near.models.size()) > goal.max_models));
  check_models(whole.forest.models, all, goal);
  REQUIRE(std::abs(whole.forest.score_bound - near.score_bound) < tolerance);
  const auto part =
      detail::exact::complete(sample, goal, {}, whole.work * problem.uniform(), monitor);
  REQUIRE(part.forest.score_bound <= near.score_bound + tolerance);
  return true;
}

TEST_CASE("exact search equals brute force in every family, under any constraints") {
  const int first = tests::setting("BEAMSTEP_ORACLE_FIRST", 0);
  const int cases = tests::setting("BEAMSTEP_ORACLE_CASES", 120);
  int checked = 0;
  for (int seed = first; seed < first + cases; ++seed) {
    CAPTURE(seed);
    const Family family = tests::all_families[seed % std::size(tests::all_families)];
    CHECK_NOTHROW(checked += check_problem(seed, family));
  }
  CHECK(checked >= 0.8 * cases);
}

// Five terms fit the twelve counts exactly, with coefficients in the thousands.
TEST_CASE("a fit that drifts far away still bounds its subsets") {
  CHECK(check_problem(10088, Family::poisson));
}

TEST_CASE("a model whose fit never settles is not lost") {
  CHECK(check_problem(30952, Family::multinomial));
}

}  // namespace beamstep::exact_oracle
