# The multi-path search as a plain loop that refits every distinct candidate with fit_model().
# A term is a column of the data frame X, so a factor enters whole. Source fits.R first.

# Returns each model's terms and AIC, by size and then by AIC. With eps = -Inf and delta = Inf it
# is a beam of width L.
plain_forest <- function(X, y, family, weights = NULL, offset = NULL, force = character(),
                         K = min(ncol(X), 10), eps = 1e-6, delta = 2, L = 100, tight = TRUE) {
  fitted <- new.env()
  model_of <- function(terms) {
    key <- paste(c(0, which(names(X) %in% terms)), collapse = " ")
    if (is.null(fitted[[key]])) {
      terms <- intersect(names(X), terms)
      fit <- fit_model(X[terms], y, family, weights, offset, tight)
      fitted[[key]] <- list(terms = terms, aic = AIC(fit))
    }
    fitted[[key]]
  }
  aic_of <- function(models) vapply(models, function(model) model$aic, 0)
  surviving_children <- function(parent) {
    unused <- setdiff(names(X), parent$terms)
    children <- lapply(unused, function(term) model_of(c(parent$terms, term)))
    aic <- aic_of(children)
    children[parent$aic - aic >= eps & aic <= min(aic, Inf) + delta]
  }

  forest <- frontier <- list(model_of(force))
  for (step in seq_len(K)) {
    children <- unique(unlist(lapply(frontier, surviving_children), recursive = FALSE))
    if (length(children) == 0) break
    frontier <- head(children[order(aic_of(children))], L)
    forest <- c(forest, frontier)
  }
  list(terms = lapply(forest, function(model) model$terms), aic = aic_of(forest))
}

# Each term's mean share of the deepest frontier. `resamples` is a list of zero-based row numbers.
plain_stability <- function(X, y, family, resamples, weights = NULL, offset = NULL, ...) {
  shares <- vapply(resamples, function(zero_based) {
    rows <- zero_based + 1
    drawn_y <- if (family == "cox") y[rows, ] else y[rows]
    models <- plain_forest(X[rows, ], drawn_y, family, weights[rows], offset[rows], ...)$terms
    deepest <- models[lengths(models) == max(lengths(models))]
    rowMeans(vapply(deepest, function(terms) names(X) %in% terms, logical(ncol(X))))
  }, numeric(ncol(X)))
  setNames(rowMeans(shares), names(X))
}
