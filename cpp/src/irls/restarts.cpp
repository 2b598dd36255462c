#include "irls/restarts.hpp"

namespace beamstep::detail {

bool find_lower_minimum(const Likelihood& likelihood, Newton& newton, Columns design,
                        Solution& solution, std::vector<double>& coefficients) {
  const std::vector<double> grid = likelihood.rival_dispersions(count_of(coefficients));
  const int points = count_of(grid);
  std::vector<std::vector<double>> fits(points);
  std::vector<double> profile(points);
  for (int j = 0; j < points; ++j) {
    fits[j] = j == 0 ? coefficients : fits[j - 1];
    profile[j] = newton.minimise_from(design, fits[j], {grid[j], true}).loss;
  }
  bool improved = false;
  for (int j = 0; j < points; ++j) {
    if ((j > 0 && profile[j - 1] <= profile[j]) ||
        (j + 1 < points && profile[j + 1] < profile[j])) {
      continue;
    }
    const Solution rival = newton.minimise_from(design, fits[j], {grid[j]});
    const bool is_lower = solution.outcome == Outcome::failed ||
                          rival.loss < safe_bound(likelihood, solution.loss, 0);
    if (rival.outcome == Outcome::failed || !is_lower) continue;
    solution = rival;
    coefficients = fits[j];
    improved = true;
  }
  return improved;
}

}  // namespace beamstep::detail
