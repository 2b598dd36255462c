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
#include <string>
#include <vector>

namespace {

beamstep::Forest run(const beamstep::Data& data, const std::string& job, int size, int draws) {
  if (job == "beam") {
    beamstep::BeamOptions options;
    options.max_size = size;
    return beamstep::beam_search(data, options);
  }
  beamstep::MultiPathOptions options;
  options.paths.K = size;
  options.draws.B = draws;
  options.draws.seed = 0;
  return beamstep::multipath_aic(data, options).forest;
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
    const beamstep::Forest forest = run(data, arguments[5], size, draws);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    fastest = std::min(fastest, taken.count());
    spent += taken.count();
    for (const beamstep::Model& model : forest.models) best = std::min(best, model.score);
  }
  std::printf("%.9f %.17g\n", fastest, best);
}
