#include "scorers/irls/restarts.hpp"

namespace beamstep::detail {

bool find_lower_minimum(const Likelihood& likelihood, Newton& newton, Columns design,
                        Solution& solution, std::vector<double>& coefficients) {
  const DispersionProfile* family = likelihood.profile();
  if (!family) return false;
  std::vector<double> grid = family->starting_values(count_of(coefficients));
  if (grid.empty()) return false;
  // No lower minimum lies where even the saturated model's loss is higher; nor beyond a point whose
  // loss above the saturated one, which only rises, is too high already.
  while (grid.size() > 1 && family->saturated_loss(grid[1]) > solution.loss)
    grid.erase(grid.begin());
  const double room = solution.loss - family->saturated_loss(grid.back());
  std::vector<std::vector<double>> fits;
  std::vector<double> profile;
  for (const double dispersion : grid) {
    fits.push_back(fits.empty() ? coefficients : fits.back());
    const Solution held = newton.minimise_from(design, fits.back(), {dispersion, true});
    profile.push_back(held.loss);
    if (held.outcome == Outcome::converged && held.loss - family->saturated_loss(dispersion) > room)
      break;
  }
  const int points = count_of(profile);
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
