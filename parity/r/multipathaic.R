# The multipathaic package, run on given draws.

# The package's multipath_aic(), whose calls of sample() get the next of `resamples`, a list of
# zero-based row numbers. The installed package is not changed.
multipathaic_on_draws <- function(X, y, family, resamples, ...) {
  drawn <- 0
  scope <- new.env(parent = asNamespace("multipathaic"))
  scope$sample <- function(...) {
    drawn <<- drawn + 1
    resamples[[drawn]] + 1
  }
  for (name in c("stability", "multipath_aic")) {
    scope[[name]] <- getExportedValue("multipathaic", name)
    environment(scope[[name]]) <- scope
  }
  result <- scope$multipath_aic(X, y, family, B = length(resamples), verbose = FALSE, ...)
  stopifnot(drawn == length(resamples))
  result
}

model_table <- function(models) list(terms = unclass(models$model), aic = models$AIC)

multipathaic_forest <- function(X, y, family, ...) {
  model_table(multipathaic::build_paths(X, y, family, verbose = FALSE, ...)$all_models)
}

multipathaic_pipeline <- function(X, y, family, resamples, ...) {
  result <- multipathaic_on_draws(X, y, family, resamples, ...)
  plausible <- result$plaus$plausible_models
  list(
    forest = model_table(result$forest$all_models),
    stability = list(pi = result$stab$pi, successful = result$stab$B),
    plausible = c(
      model_table(plausible),
      list(avg_stability = plausible$avg_stability, inclusion = result$plaus$inclusion)
    ),
    confusion = if (family == "binomial" && nrow(plausible) > 0) {
      unlist(multipathaic::confusion_metrics(result, verbose = FALSE))
    }
  )
}
