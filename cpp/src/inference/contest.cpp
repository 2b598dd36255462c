#include "inference/contest.hpp"

#include <algorithm>
#include <cmath>

#include "inference/hybrid.hpp"

namespace beamstep::detail {
namespace {

// An exact search is too slow to repeat, so a beam looks for its rivals, a few sizes past the
// model.
constexpr int finding_width = 20;
constexpr int finding_sizes = 2;
constexpr int most_seeds = 64;  // of the forest's models, the best are rivals on every line
constexpr int rivals_per_probe = 3;
// One that trails by less than this at a probe may win between that one and the next.
constexpr double near_miss = 1.5;
constexpr int most_probes = 60;
// A rival this close in score bounds the line near the estimate, where every digit counts. Outside
// the gaussian family it is fitted, and its quadratic is shifted to pass through that fit.
constexpr double close_lead = 8;
// A rival must win by more than this, since a copy of the model ties with it but for rounding.
constexpr double least_win = 1e-6;

// In standard errors. What lies far from the estimate has little probability, and matters less.
double spacing_at(double t) { return 1.25 + 0.3 * std::abs(t); }
double tolerance_at(double t) { return 0.01 + 0.08 * std::abs(t); }

KeepRule repeating_rule(const SelectionRule& rule, int size) {
  const PathOptions& options = rule.search;
  if (rule.by_size) return {size, std::nullopt, infinity, rule.exact ? finding_width : options.L};
  if (!rule.exact) return {*options.K, options.eps, options.delta, options.L};
  return {std::min(size + finding_sizes, *options.K), std::nullopt, infinity, finding_width};
}

}  // namespace

Contest::Contest(const Sample& sample, Expansion& expansion, const Estimate& estimate,
                 const Forest& forest, int position, const SelectionRule& rule,
                 const Monitor& monitor)
    : sample_(sample),
      expansion_(expansion),
      estimate_(estimate),
      rule_(rule),
      monitor_(monitor),
      terms_(forest.models[position].terms),
      penalty_(rule.search.scoring, expansion.dimensions(), sample.problem()),
      model_(expansion, expansion.model_columns(terms_)),
      model_penalty_(penalty_of(penalty_, terms_, model_.rank())) {
  // Along an unbounded coefficient the deviance is flat, and its expansion says nothing of rivals.
  is_reproduced_ = estimate.drift.empty();
  if (!is_reproduced_) return;
  rule_.Delta *= penalty_.unit();
  auto scorer = std::make_unique<ExpansionScorer>(expansion);
  scorer_ = scorer.get();
  search_.emplace(sample.problem(), repeating_rule(rule, count_of(terms_)), rule.search.scoring,
                  monitor.part(0, monitor.threads()), std::move(scorer));

  std::vector<std::pair<double, const Set*>> ranked;
  for (const Model& other : forest.models) {
    if (other.terms == terms_ || (rule.by_size && other.terms.size() != terms_.size())) continue;
    const double lead = leads_[other.terms] =
        (other.score - forest.models[position].score) * penalty_.unit();
    if (lead + rule_.Delta > -least_win) ranked.emplace_back(lead, &other.terms);
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.resize(std::min(count_of(ranked), most_seeds));
  for (const auto& [lead, terms] : ranked) seeds_.push_back(&rival(*terms));
  const Constraints& constraints = sample.problem().constraints();
  for (const int term : rule.by_size ? Span<int>() : Span<int>(terms_)) {
    const Set fewer = constraints.without(terms_, term);
    if (constraints.admits(fewer)) seeds_.push_back(&rival(fewer));
  }
  if (rule.exact) return;
  const Vector nowhere = Vector::Zero(expansion.size());
  Line point{nowhere, {0, 0}};
  is_reproduced_ = !loses_model(0, point);
}

double Contest::penalty_of(const Penalty& penalty, const Set& terms, int rank) const {
  return penalty.for_size(count_of(terms))(rank) + penalty.surcharge(terms);
}

double Contest::exact_lead(const Set& terms, double otherwise) const {
  const std::vector<int> columns = sample_.problem().terms().model_columns(terms);
  const double unknowns = (count_of(columns) + 8.0) * expansion_.dimensions().predictors;
  expansion_.spend(8 * static_cast<double>(sample_.size()) * unknowns * unknowns);
  try {
    const Estimate fit = estimate_model(sample_, columns, monitor_);
    if (fit.perfect && rule_.search.scoring.separation == Separation::exclude) return infinity;
    return fit.minus_two_log_likelihood - estimate_.minus_two_log_likelihood +
           penalty_of(penalty_, terms, count_of(fit.columns) + 1) - model_penalty_;
  } catch (const std::invalid_argument&) {
    return otherwise;
  }
}

const Contest::Rival& Contest::rival(const Set& terms) {
  if (const auto found = rivals_.find(terms); found != rivals_.end()) return found->second;
  monitor_.check();
  Submodel model(expansion_, expansion_.model_columns(terms));
  const Vector& target = expansion_.target();
  const double loss =
      expansion_.loss_of(model_.whiten(target).squaredNorm() - model.whiten(target).squaredNorm());
  double lead = loss + penalty_of(penalty_, terms, model.rank()) - model_penalty_;
  const auto known = leads_.find(terms);
  if (known != leads_.end()) {
    if (std::min(lead, known->second) + rule_.Delta < close_lead * penalty_.unit())
      lead = known->second;
  } else if (lead + rule_.Delta < close_lead * penalty_.unit() && expansion_.squares() == 0) {
    lead = exact_lead(terms, lead);
  }
  const double threshold = expansion_.shortfall_at(loss - lead - rule_.Delta - least_win);
  const bool is_passed_over = known != leads_.end() && lead + rule_.Delta <= -least_win;
  return rivals_.emplace(terms, Rival{std::move(model), threshold, is_passed_over}).first->second;
}

// Each coefficient is linear in t, so it has its sign on a half-line.
Contest::Stretch Contest::signs_hold(const Submodel& model, const Vector& direction) const {
  Stretch result{-infinity, infinity};
  const Constraints& constraints = sample_.problem().constraints();
  if (!constraints.has_signs()) return result;
  const Vector values = model.solve(expansion_.target());
  const Vector slopes = model.solve(direction);
  for (int at = 0; at < count_of(model.coefficients()); ++at) {
    const int column = expansion_.column_of(model.coefficients()[at]);
    const int sign = column < sample_.problem().columns() ? constraints.sign_of(column) : 0;
    if (sign * slopes[at] > 0) {
      result.from = std::max(result.from, -values[at] / slopes[at]);
    } else if (sign * slopes[at] < 0) {
      result.to = std::min(result.to, -values[at] / slopes[at]);
    } else if (sign * values[at] < 0) {
      return {0, 0};
    }
  }
  return result;
}

// Solves a t^2 + 2 b t + c < 0, the rival's shortfall less its threshold.
Contest::Stretch Contest::where_beaten(const Rival& rival, const Vector& direction) const {
  const Vector own = model_.whiten(expansion_.target());
  const Vector own_slope = model_.whiten(direction);
  const Vector other = rival.model.whiten(expansion_.target());
  const Vector other_slope = rival.model.whiten(direction);
  const double a = own_slope.squaredNorm() - other_slope.squaredNorm();
  const double b = own.dot(own_slope) - other.dot(other_slope);
  const double c = own.squaredNorm() - other.squaredNorm() - rival.threshold;
  Stretch result = signs_hold(rival.model, direction);
  // A rival that holds all of the model's columns follows the line as closely as the model does.
  constexpr double rounding = 1e-9;
  if (a <= rounding * own_slope.squaredNorm()) return c < 0 ? result : Stretch{0, 0};
  if (!(b * b > a * c)) return {0, 0};
  const double root = std::sqrt(b * b - a * c);
  return {std::max(result.from, (-b - root) / a), std::min(result.to, (-b + root) / a)};
}

// Searches at t, and notes the rivals that it finds. Returns whether the search fails to report the
// model for a reason that no rival's interval accounts for.
bool Contest::loses_model(double t, Line& line) {
  monitor_.check();
  Vector target = expansion_.target() + t * line.direction;
  const double gain = model_.whiten(target).squaredNorm();
  scorer_->aim(std::move(target), gain);
  const Tree* tree = nullptr;
  try {
    tree = &search_->run(sample_);
  } catch (const StartFailure&) {
    return !rule_.exact;  // no model has the forced terms' signs
  }

  bool is_reached = false;
  std::vector<std::pair<double, int>> ahead;
  for (int node = tree->first_model; node < count_of(tree->nodes); ++node) {
    const Span<int> terms = tree->terms_of(node);
    const double lead = tree->nodes[node].score - model_penalty_ + rule_.Delta;
    if (std::equal(terms.begin(), terms.end(), terms_.begin(), terms_.end())) {
      is_reached = true;
    } else if (lead < near_miss * penalty_.unit() &&
               (!rule_.by_size || terms.size() == count_of(terms_))) {
      const bool is_larger =
          std::includes(terms.begin(), terms.end(), terms_.begin(), terms_.end());
      if (lead < least_win || !is_larger) ahead.emplace_back(lead, node);
    }
  }
  std::sort(ahead.begin(), ahead.end());
  int taken = 0;
  bool is_beaten = false;
  bool is_overtaken = false;
  for (const auto& [lead, node] : ahead) {
    const Rival& other = rival({tree->terms_of(node).begin(), tree->terms_of(node).end()});
    if (other.is_passed_over) continue;
    is_beaten = is_beaten || lead < least_win;
    // One that wins on the data as they are was out of the search's reach there, and is not here.
    const Stretch beaten = where_beaten(other, line.direction);
    if (beaten.holds(0)) {
      is_overtaken = is_overtaken || beaten.holds(t);
    } else {
      line.beaten.push_back(beaten);
    }
    if (++taken == rivals_per_probe) break;
  }
  return !rule_.exact && (is_overtaken || (!is_reached && !is_beaten));
}

// The window, less where a rival wins, and less what is nearest to a probe that lost the model.
std::vector<Contest::Stretch> Contest::allowed(const Line& line) {
  std::vector<Stretch> excluded = line.beaten;
  const std::vector<Probe>& probes = line.probes;
  for (int at = 0; at < count_of(probes); ++at) {
    if (!probes[at].is_lost) continue;
    excluded.push_back(
        {at > 0 ? (probes[at - 1].t + probes[at].t) / 2 : -infinity,
         at + 1 < count_of(probes) ? (probes[at].t + probes[at + 1].t) / 2 : infinity});
  }
  std::sort(excluded.begin(), excluded.end(),
            [](const Stretch& a, const Stretch& b) { return a.from < b.from; });
  std::vector<Stretch> result;
  double from = line.window.from;
  for (const Stretch& gap : excluded) {
    if (gap.from >= gap.to || gap.from >= line.window.to) continue;
    if (gap.from > from) result.push_back({from, gap.from});
    from = std::max(from, gap.to);
  }
  if (from < line.window.to) result.push_back({from, line.window.to});
  return result;
}

// A piece stands once a probe is near each of its ends, and none of its gaps is wide. Of the points
// that this asks for, the nearest to the estimate comes first.
std::optional<double> Contest::next_probe(const Line& line) {
  std::optional<double> next;
  const auto ask = [&](double t) {
    if (!next || std::abs(t) < std::abs(*next)) next = t;
  };
  for (const Stretch& piece : allowed(line)) {
    std::vector<double> inside;
    for (const Probe& probe : line.probes) {
      if (piece.from <= probe.t && probe.t <= piece.to) inside.push_back(probe.t);
    }
    if (inside.empty()) {
      const double near = piece.from > 0 ? piece.from : piece.to;
      ask(near + std::copysign(std::min(tolerance_at(near), piece.to - piece.from) / 2, near));
      continue;
    }
    for (const auto& [end, last] :
         {std::pair(piece.from, inside.front()), {piece.to, inside.back()}}) {
      const double gap = std::abs(end - last);
      if (gap <= tolerance_at(end)) continue;
      ask(last +
          std::copysign(std::min(gap - tolerance_at(end) / 2, spacing_at(last)), end - last));
    }
  }
  return next;
}

std::vector<double> Contest::pieces(const Vector& direction, double from, double to) {
  if (!is_reproduced_) return {};
  const Stretch signs = signs_hold(model_, direction);
  Line line{direction, {std::max(from, signs.from), std::min(to, signs.to)}, {}, {{0, false}}};
  for (const Rival* seed : seeds_) {
    const Stretch beaten = where_beaten(*seed, direction);
    if (!beaten.holds(0)) line.beaten.push_back(beaten);
  }
  while (const std::optional<double> t = next_probe(line)) {
    // Past the limit, all that is still in doubt is left out.
    const Probe probe{*t, count_of(line.probes) > most_probes || loses_model(*t, line)};
    const auto later = [&](const Probe& other) { return other.t > *t; };
    line.probes.insert(std::find_if(line.probes.begin(), line.probes.end(), later), probe);
  }
  std::vector<double> ends;
  for (const Stretch& piece : allowed(line)) ends.insert(ends.end(), {piece.from, piece.to});
  return ends;
}

// The band must hold for nearly all of the noise terms that are selected, however few those are.
double Contest::multiplicity() const {
  const double candidates = std::max(1.0, static_cast<double>(expansion_.size()));
  if (rule_.by_size || terms_.empty()) return candidates;
  const double price = (penalty_.for_size(count_of(terms_))(model_.rank()) -
                        penalty_.for_size(count_of(terms_) - 1)(model_.rank() - 1)) /
                       penalty_.unit();
  const Hybrid column(expansion_.dimensions().predictors, infinity, 1);
  constexpr double least_chance = 1e-100;
  const double chance = column.beyond(std::sqrt(std::max(price, 0.0)));
  return std::max(candidates, 1 / std::max(chance, least_chance));
}

// Terms leave in the order of what each adds to all the others, the least first.
double Contest::variance_ratio() {
  if (expansion_.squares() == 0) return 1;
  const double gain = model_.whiten(expansion_.target()).squaredNorm();
  const auto shortfall_of = [&](const Submodel& part) {
    monitor_.check();
    return gain - part.whiten(expansion_.target()).squaredNorm();
  };
  const auto less = [](Set terms, int term) {
    terms.erase(std::find(terms.begin(), terms.end(), term));
    return terms;
  };
  std::vector<std::pair<double, int>> order;
  for (const int term : terms_) {
    const Submodel part(expansion_, expansion_.model_columns(less(terms_, term)));
    order.emplace_back(shortfall_of(part) / std::max(1, model_.rank() - part.rank()), term);
  }
  std::sort(order.begin(), order.end());
  const Penalty strict = penalty_.under(Criterion::ebicc);
  const double rows = expansion_.dimensions().observations;
  double least = penalty_of(strict, terms_, model_.rank());
  double ratio = 1;
  Set kept = terms_;
  for (const auto& [added, term] : order) {
    kept = less(kept, term);
    const Submodel part(expansion_, expansion_.model_columns(kept));
    const double shortfall = shortfall_of(part);
    const double score = expansion_.loss_of(shortfall) + penalty_of(strict, kept, part.rank());
    if (score >= least) continue;
    least = score;
    ratio = (1 + shortfall / expansion_.squares()) * (rows - model_.rank()) / (rows - part.rank());
  }
  return std::max(ratio, 1.0);
}

}  // namespace beamstep::detail
