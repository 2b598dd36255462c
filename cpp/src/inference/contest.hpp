// Where along a line through the data a search still reports one model (Lee, Sun, Sun and Taylor
// 2016, without conditioning on the path or the signs).
//
// On the line u + t v, a rival's gain is quadratic in t, so it beats the model on one interval,
// known in closed form. Searches at a few values of t, the *probes*, find the rivals that matter.
// A greedy search can also lose the model without finding a better one; bisection finds where.
#pragma once

#include <map>

#include "beamstep/inference.hpp"
#include "inference/expansion_scorer.hpp"
#include "search/frontier/frontier.hpp"

namespace beamstep::detail {

class Contest {
 public:
  /// `estimate` is the fit of forest.models[position], at which `expansion` was made. All of the
  /// arguments must outlive the contest.
  Contest(const Sample& sample, Expansion& expansion, const Estimate& estimate,
          const Forest& forest, int position, const SelectionRule& rule, const Monitor& monitor);

  /// Truncation::pieces, between `from` <= 0 and `to` >= 0, for the line with this v.
  std::vector<double> pieces(const Vector& direction, double from, double to);
  /// As in Selective.
  double multiplicity() const;
  /// For gaussian, the residual variance of the part of the model that the strictest criterion
  /// keeps, over the model's own. Terms that were chosen for their noise make the latter too small.
  double variance_ratio();

 private:
  using Set = std::vector<int>;
  struct Stretch {
    double from;
    double to;
    bool holds(double t) const { return from < t && t < to; }
  };
  struct Rival {
    Submodel model;
    /// It is reported in place of the model where its gain falls short by less than this.
    double threshold;
    bool is_passed_over;
  };
  struct Probe {
    double t;
    bool is_lost;
  };
  struct Line {
    const Vector& direction;
    Stretch window;
    std::vector<Stretch> beaten{};
    std::vector<Probe> probes{};  // ascending
  };

  const Rival& rival(const Set& terms);
  double exact_lead(const Set& terms, double otherwise) const;
  double penalty_of(const Penalty& penalty, const Set& terms, int rank) const;
  Stretch signs_hold(const Submodel& model, const Vector& direction) const;
  Stretch where_beaten(const Rival& rival, const Vector& direction) const;
  bool loses_model(double t, Line& line);
  static std::vector<Stretch> allowed(const Line& line);
  static std::optional<double> next_probe(const Line& line);

  const Sample& sample_;
  Expansion& expansion_;
  const Estimate& estimate_;
  SelectionRule rule_;
  Monitor monitor_;
  const Set& terms_;
  Penalty penalty_;
  Submodel model_;
  double model_penalty_;
  ExpansionScorer* scorer_ = nullptr;  // the search owns it
  std::optional<FrontierSearch> search_;
  std::map<Set, double> leads_;  // by how much the model's score is below each of the forest's
  std::map<Set, Rival> rivals_;
  std::vector<const Rival*> seeds_;
  bool is_reproduced_ = true;
};

}  // namespace beamstep::detail
