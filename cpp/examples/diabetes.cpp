// Run as: diabetes_cpp < python/beamstep/datasets/diabetes.csv
#include <beamstep/beamstep.hpp>
#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

namespace {

constexpr int columns = 10;

void print_model(const char* label, const beamstep::Model& model) {
  std::printf("%s: AIC %.6f, terms", label, model.aic);
  for (const int term : model.terms) std::printf(" %d", term);
  std::printf("\n");
}

void analyse(const beamstep::Data& data) {
  beamstep::MultiPathOptions options;
  options.draws.seed = 1;
  beamstep::Control control;
  control.threads = 2;
  const beamstep::MultiPathResult result = beamstep::multipath_aic(data, options, control);
  std::printf("stability:");
  for (const double pi : result.stability.pi) std::printf(" %.6f", pi);
  std::printf("\n");

  std::vector<beamstep::Coefficients> fitted;
  for (const int position : result.plausible.models) {
    const beamstep::Model& model = result.forest.models[position];
    print_model("plausible", model);
    fitted.push_back(beamstep::fit(data, model.terms).model.coefficients);
  }
  const std::vector<double> means =
      beamstep::predict(data.family, fitted, data.x, {}, result.plausible.weights);
  std::printf("first prediction: %.6f\n", means[0]);

  beamstep::BeamOptions beam;
  beam.width = 1;
  beam.max_size = 5;
  print_model("stepwise", beamstep::beam_search(data, beam).models.back());
  beamstep::BestSubsetOptions exact;
  exact.max_size = 5;
  print_model("best subset", beamstep::best_subset(data, exact).models.back());
}

}  // namespace

int main() {
  std::vector<double> x;
  std::vector<double> y;
  std::string header;
  std::getline(std::cin, header);
  for (double value = 0; std::cin >> value; std::cin.ignore()) {
    (x.size() == (y.size() + 1) * columns ? y : x).push_back(value);
  }

  beamstep::Data data;
  data.family = beamstep::Family::gaussian;
  data.y = y;
  data.x = beamstep::MatrixView::row_major(x.data(), data.y.size, columns);
  try {
    analyse(data);
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
