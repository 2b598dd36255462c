// embedded FILE ROWS COLUMNS FAMILY JOB SIZE DRAWS SECONDS
//
// Repeats a job for SECONDS, and prints its fastest time and the best score that it found. FILE
// holds doubles: x by row, then y, then for cox the events. FAMILY is a position in the
// enumeration.
#include <algorithm>
#include <beamstep/beamstep.hpp>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

namespace {

template <class Options>
Options up_to(int size) {
  Options options;
  options.max_size = size;
  return options;
}

double best_of(const beamstep::Forest& forest) {
  double best = std::numeric_limits<double>::infinity();
  for (const beamstep::Model& model : forest.models) best = std::min(best, model.score);
  return best;
}

// Returns the best score, or 0 for a method that has none.
double run(const beamstep::Data& data, const std::string& job, int size, int draws) {
  using namespace beamstep;
  if (job == "pipeline") {
    MultiPathOptions options;
    options.paths.K = size;
    options.draws.B = draws;
    options.draws.seed = 0;
    return best_of(multipath_aic(data, options).forest);
  }
  if (job == "beam" || job == "forward_stepwise") {
    auto options = up_to<BeamOptions>(size);
    if (job != "beam") options.width = 1;
    return best_of(beam_search(data, options));
  }
  if (job == "best_subset") return best_of(best_subset(data, up_to<BestSubsetOptions>(size)));
  if (job == "exact_models") return best_of(exact_models(data, up_to<ExactModelsOptions>(size)));
  if (job == "fit") {
    std::vector<int> terms(data.x.columns);
    std::iota(terms.begin(), terms.end(), 0);
    return fit(data, terms).model.score;
  }
  if (job == "bagged_stepwise") bagged_stepwise(data, up_to<BaggingOptions>(size));
  if (job == "complete_subsets") complete_subsets(data, up_to<CompleteSubsetsOptions>(size));
  if (job == "pooled_beam") pooled_beam(data, up_to<PooledOptions>(size));
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 9) {
    std::fputs("usage: embedded FILE ROWS COLUMNS FAMILY JOB SIZE DRAWS SECONDS\n", stderr);
    return 2;
  }
  const beamstep::Index rows = std::stol(arguments[2]);
  const beamstep::Index columns = std::stol(arguments[3]);
  beamstep::Data data;
  data.family = static_cast<beamstep::Family>(std::stoi(arguments[4]));
  const bool has_events = data.family == beamstep::Family::cox;

  std::vector<double> values(rows * (columns + (has_events ? 2 : 1)));
  std::ifstream file(arguments[1], std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(double)));
  data.x = beamstep::MatrixView::row_major(values.data(), rows, columns);
  data.y = {values.data() + rows * columns, rows};
  if (has_events) data.event = {data.y.values + rows, rows};

  const int size = std::stoi(arguments[6]);
  const int draws = std::stoi(arguments[7]);
  const double budget = std::stod(arguments[8]);
  double fastest = std::numeric_limits<double>::infinity();
  double best = fastest;
  double spent = 0;
  for (int runs = 0; runs < 2 || spent < budget; ++runs) {
    const auto start = std::chrono::steady_clock::now();
    best = run(data, arguments[5], size, draws);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    fastest = std::min(fastest, taken.count());
    spent += taken.count();
  }
  std::printf("%.9f %.17g\n", fastest, best);
}
