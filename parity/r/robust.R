# Robust standard errors, from each package's own estimator.

# With Taylor linearisation, and t on the design's degrees of freedom.
survey_errors <- function(X, y, family, weights = NULL, clusters = NULL) {
  rows <- cbind(X, y = y, w = if (is.null(weights)) 1 else weights)
  rows$unit <- if (is.null(clusters)) seq_along(y) else clusters
  design <- survey::svydesign(~unit, weights = ~w, data = rows)
  family <- switch(family, gaussian = gaussian(), binomial = quasibinomial(), quasipoisson())
  fit <- survey::svyglm(reformulate(names(X), "y"), design, family = family, epsilon = 1e-13)
  table <- coef(summary(fit))
  list(errors = unname(table[, 2]), p_values = unname(table[, 4]))
}

sandwich_errors <- function(X, y, family, clusters) {
  covariance <- sandwich::vcovCL(fit_model(X, y, family), cluster = clusters, type = "HC0")
  unname(sqrt(diag(covariance)))
}

# coxph leaves out the factor G / (G - 1).
cox_errors <- function(X, y, weights, clusters) {
  y <- survival::Surv(y[[1]], y[[2]])
  fit <- survival::coxph(y ~ ., X, weights = weights, cluster = clusters, ties = "efron")
  units <- length(unique(clusters))
  unname(sqrt(diag(vcov(fit)) * units / (units - 1)))
}
