// Random calls of the C interface, with degenerate data and wild options. Each must be refused with
// a message, or give numbers. BEAMSTEP_FUZZ_FIRST and BEAMSTEP_FUZZ_CASES choose the seeds.
#include <climits>
#include <string>

#include "c_views.hpp"
#include "synthetic.hpp"

namespace beamstep::tests {
namespace {

class FuzzCase {
 public:
  explicit FuzzCase(int seed)
      : random_(detail::scramble(seed)),
        problem_{all_families[below(6)], 1 + below(one_in(3) ? 6 : 45), below(8),
                 static_cast<std::uint64_t>(seed), one_in(4) ? 20.0 : 1.0} {
    if (one_in(3)) problem_.add_weights();
    if (one_in(4)) problem_.add_offset();
    if (one_in(3) && problem_.columns >= 3) problem_.add_factor();
    if (!problem_.event.empty() && one_in(2)) problem_.add_starts();
    if (!problem_.event.empty() && one_in(2)) problem_.add_strata(1 + below(12));
    for (int count = below(3); count > 0; --count) distort();
    data_ = view_of(problem_);
    data_.family = usually(data_.family);
    if (one_in(40)) data_.x.rows = -below(2);
    if (one_in(40)) data_.x.columns = -below(2);
    if (one_in(80)) data_.x.values = nullptr;
    if (one_in(80)) data_.y = nullptr;
    if (one_in(20)) data_.term_of_column = list(problem_.columns, problem_.columns / 2);
    if (one_in(5)) data_.forced = terms();
    if (one_in(8)) data_.excluded = terms();
    if (one_in(8)) data_.prerequisites = list(2 * below(4), problem_.columns);
  }

  /// Returns whether the call gave a result.
  bool run() {
    // A call that is still running after 200 callbacks, which is 10 s, fails as cancelled.
    int callbacks = 0;
    const beamstep_control control{
        usually(below(3)),
        [](double, void* count) { return int{++*static_cast<int*>(count) < 200}; }, &callbacks,
        one_in(20) ? static_cast<std::size_t>(below(20'000)) : 0};
    Owner owner;
    const beamstep_status status = call(control, &owner.result);
    INFO(std::string(error_.message));
    CHECK((status == BEAMSTEP_OK || status == BEAMSTEP_INVALID_ARGUMENT));
    CHECK((owner.result != nullptr) == (status == BEAMSTEP_OK));
    CHECK((error_.message[0] == 0) == (status == BEAMSTEP_OK));
    if (owner.result) inspect(*owner.result);
    return owner.result != nullptr;
  }

 private:
  int below(Index bound) { return static_cast<int>(random_.below(bound)); }
  bool one_in(int times) { return below(times) == 0; }
  int usually(int value) {
    constexpr int wild[] = {INT_MIN, -2, -1, 0, 1, 7, 2'000'000, INT_MAX};
    return one_in(30) ? wild[below(8)] : value;
  }
  double extreme() {
    constexpr double wild[] = {NAN,    HUGE_VAL, -HUGE_VAL, 1e308, 1e99, -1e99, 1e15, 1e9,
                               1e-300, 5e-324,   1e-12,     0,     -1,   0.5,   2,    800};
    return wild[below(16)];
  }
  double usually(double value) { return one_in(30) ? extreme() : value; }

  beamstep_integers list(Index count, Index bound) {
    std::vector<int>& values = lists_.emplace_back(count);
    for (int& value : values) value = below(bound);
    if (count > 0) values[0] = usually(values[0]);
    if (one_in(60)) return {nullptr, below(3) - 1};
    return view_of(values);
  }
  beamstep_integers terms() { return list(below(4), problem_.columns); }
  beamstep_scoring scoring() { return {usually(below(4)), usually(1.0), usually(below(2))}; }

  void distort() {
    const Index rows = problem_.rows;
    std::vector<double>* vectors[] = {&problem_.x,     &problem_.x,       &problem_.x,
                                      &problem_.y,     &problem_.weights, &problem_.offset,
                                      &problem_.event, &problem_.start,   &problem_.strata};
    std::vector<double>& all = *vectors[below(std::size(vectors))];
    if (all.empty()) return;
    const Index columns = static_cast<Index>(all.size()) / rows;
    double* target = &all[below(columns) * rows];
    const double* source = one_in(3) ? problem_.y.data() : &all[below(columns) * rows];
    const double value = extreme();
    const double gap = one_in(2) ? 0 : std::pow(10.0, -below(16));
    const int kind = below(6);
    if (kind == 0) target[below(rows)] = value;
    for (Index row = 0; row < rows; ++row) {
      if (kind == 1) target[row] *= value;
      if (kind == 2) target[row] += value;
      if (kind == 3) target[row] = source[row] + gap * normal(random_);
      if (kind == 4) target[row] = one_in(8) ? 1 : 0;
      if (kind == 5) target[row] = std::round(target[row]);
    }
  }

  beamstep_multipath_options multipath_options() {
    beamstep_multipath_options options{usually(below(6)),
                                       usually(1e-6),
                                       usually(2.0),
                                       usually(1 + below(8)),
                                       scoring(),
                                       usually(below(3)),
                                       usually(1 + below(3)),
                                       usually(-1.0),
                                       1,
                                       {},
                                       {},
                                       one_in(6) ? usually(below(5)) : 0,
                                       usually(2.0),
                                       usually(0.3)};
    if (one_in(6)) options.strata = list(problem_.rows, 3);
    if (one_in(6)) options.clusters = list(problem_.rows, 12);
    return options;
  }

  beamstep_status call(const beamstep_control& control, beamstep_result** result) {
    const int method = below(5);
    if (method == 4) {
      const beamstep_select_options options{multipath_options(), usually(1 + below(20)),
                                            usually(0.01 * below(2))};
      return beamstep_select(&data_, &options, &control, result, &error_);
    }
    if (method == 0) {
      const beamstep_multipath_options options = multipath_options();
      return beamstep_multipath(&data_, &options, &control, result, &error_);
    }
    if (method == 1) {
      const beamstep_beam_options options{usually(1 + below(5)), usually(below(9) - 1), scoring()};
      return beamstep_beam(&data_, &options, &control, result, &error_);
    }
    if (method == 2) {
      const beamstep_best_subset_options options{usually(below(9) - 1), usually(1 + below(3)),
                                                 usually(-1.0), scoring()};
      return beamstep_best_subset(&data_, &options, &control, result, &error_);
    }
    return beamstep_fit(&data_, terms(), &control, result, &error_);
  }

  void inspect(const beamstep_result& result) {
    REQUIRE(result.model_count > 0);
    for (int position = 0; position < result.model_count; ++position) {
      const beamstep_model& model = result.models[position];
      CHECK((std::isfinite(model.score) && std::isfinite(model.deviance)));
      if (model.coefficients && (position == 0 || one_in(4))) predict_with(&model, nullptr, 1);
    }
    for (int term = 0; term < result.term_count; ++term) {
      CHECK((result.stability[term] >= 0 && result.stability[term] <= 1));
    }
    if (result.plausible_count > 0) {
      predict_with(result.plausible, result.plausible_weights, result.plausible_count);
    }
  }

  void predict_with(const beamstep_model* models, const double* weights, int count) {
    const Index width = models->family == BEAMSTEP_MULTINOMIAL || models->family == BEAMSTEP_ORDINAL
                            ? models->predictors + 1
                            : 1;
    const bool fits = !one_in(10);
    std::vector<double> out(data_.x.rows * width + (fits ? 0 : 2 * below(2) - 1));
    const beamstep_status status =
        beamstep_predict(models, weights, count, data_.x, data_.offset, out.data(),
                         static_cast<Index>(out.size()), &error_);
    INFO("predicting: ", std::string(error_.message));
    CHECK(status == (fits ? BEAMSTEP_OK : BEAMSTEP_INVALID_ARGUMENT));
    CHECK(std::none_of(out.begin(), out.end(), [](double mean) { return std::isnan(mean); }));
  }

  Random random_;
  Synthetic problem_;
  std::vector<std::vector<int>> lists_;
  beamstep_data data_{};
  beamstep_error error_{};
};

}  // namespace

TEST_CASE("fuzzing the C interface") {
  const int first = setting("BEAMSTEP_FUZZ_FIRST", 0);
  const int cases = setting("BEAMSTEP_FUZZ_CASES", 3000);
  int answered = 0;
  for (int seed = first; seed < first + cases; ++seed) {
    CAPTURE(seed);
    answered += FuzzCase(seed).run() ? 1 : 0;
  }
  CHECK(answered >= cases / 5);
}

}  // namespace beamstep::tests
