// The cross-products of several draws at once. Rows with the same counts in all of the draws form
// one product, which each draw takes as often as it holds them. So a row is multiplied once for the
// group, and not once for each draw that holds it.
#pragma once

#include <vector>

#include "problem/sample.hpp"

namespace beamstep::detail {

/// How many draws are best taken together in a search of `steps` steps; 1 where that does not pay.
int draws_that_share(const Problem& problem, int steps);

/// Whether draws, that many together, gain from an x that lies by rows. Shared products pick
/// scattered rows, and a wide search passes over its draw's rows many times.
bool prefers_rows(const Problem& problem, int together);

/// What Gram would compute for each draw, given its counts.
std::vector<Matrix> shared_products(const Problem& problem,
                                    const std::vector<std::vector<Index>>& counts,
                                    const Monitor& monitor);

}  // namespace beamstep::detail
