# One model, fitted by R's own function for its family.
#
# X is a data frame. y is a vector, or for "cox" a data frame of time and event. With `tight`, the
# iterative fitters run to full convergence; without it they stop at their default tolerances.

fit_model <- function(X, y, family, weights = NULL, offset = NULL, tight = TRUE) {
  if (family == "cox") y <- survival::Surv(y[[1]], y[[2]])
  if (family == "multinomial") {
    # nnet's quasi-Newton method stops early on unscaled columns.
    X[] <- lapply(X, function(column) if (is.numeric(column)) drop(scale(column)) else column)
  }
  terms <- c("1", sprintf("`%s`", names(X)), if (!is.null(offset)) "offset(offset)")
  formula <- reformulate(terms, "y", env = environment())
  control <- if (tight) glm.control(epsilon = 1e-13, maxit = 200) else glm.control()
  switch(family,
    gaussian = lm(formula, X, weights = weights),
    binomial = ,
    poisson = glm(formula, family, X, weights = weights, control = control),
    negative_binomial = MASS::glm.nb(formula, X, weights = weights, control = control),
    cox = survival::coxph(
      formula, X, weights = weights, robust = FALSE, ties = "efron",
      control = if (tight) {
        survival::coxph.control(eps = 1e-11, iter.max = 100)
      } else {
        survival::coxph.control()
      }
    ),
    multinomial = {
      fit <- nnet::multinom(formula, X, weights = weights, trace = FALSE, maxit = 1000)
      if (!tight) return(fit)
      start <- newton_finish(fit, model.matrix(formula, X))
      nnet::multinom(formula, X, weights = weights, trace = FALSE, Wts = start, reltol = 1e-15)
    }
  )
}

# Where a class is partly separated, multinom stalls up to 4e-4 above the limiting deviance at any
# tolerance. Damped Newton steps finish its work. Returns network weights to restart it from.
newton_finish <- function(fit, design) {
  weights <- drop(fit$weights)
  observed <- round(fitted(fit) + residuals(fit))
  probabilities <- function(coefficients) {
    linear <- cbind(0, design %*% coefficients)
    prop.table(exp(linear - linear[cbind(seq_along(weights), max.col(linear, "first"))]), 1)
  }
  deviance <- function(coefficients) {
    -2 * sum(weights * log(rowSums(observed * probabilities(coefficients))))
  }
  coefficients <- t(coef(fit))
  classes <- seq_len(ncol(coefficients))
  repeat {
    p <- probabilities(coefficients)[, -1]
    gradient <- crossprod(design, weights * (observed[, -1] - p))
    hessian <- do.call(rbind, lapply(classes, function(j) do.call(cbind, lapply(classes,
      function(k) crossprod(design, weights * p[, j] * ((j == k) - p[, k]) * design)
    ))))
    step <- solve(hessian + diag(1e-14, nrow(hessian)), c(gradient), tol = 0)
    before <- deviance(coefficients)
    while (!isTRUE(deviance(coefficients + step) <= before)) step <- step / 2
    coefficients <- coefficients + step
    if (before - deviance(coefficients) < 1e-11) break
  }
  # The network has a bias unit and a first class, both held at zero.
  c(rbind(0, cbind(0, coefficients)))
}

describe_fit <- function(X, y, family, ...) {
  fit <- fit_model(X, y, family, ...)
  if (family == "multinomial") {
    return(list(aic = AIC(fit), fitted = unname(fitted(fit))))
  }
  list(
    aic = AIC(fit),
    bic = BIC(fit),
    coefficients = coef(fit),
    standard_errors = sqrt(diag(vcov(fit))),
    theta = fit$theta,
    fitted = unname(if (family == "cox") exp(fit$linear.predictors) else fitted(fit))
  )
}

# The terms that step() adds to `force`, in order, and the AIC of the model that it ends at.
forward_step <- function(X, y, family, criterion, force = NULL, weights = NULL) {
  start <- reformulate(c("1", force), "y", env = environment())
  fit <- switch(family,
    gaussian = lm(start, X, weights = weights),
    glm(start, family, X, weights = weights)
  )
  penalty <- switch(criterion, aic = 2, bic = log(nrow(X)))
  fit <- step(fit, reformulate(names(X)), direction = "forward", k = penalty, trace = 0)
  list(terms = attr(terms(fit), "term.labels"), aic = AIC(fit), score = AIC(fit, k = penalty))
}

# lm's own figures for the columns that it keeps.
least_squares <- function(X, y) {
  fit <- fit_model(X, y, "gaussian")
  kept <- !is.na(coef(fit))
  list(columns = names(X)[kept[-1]], coefficients = unname(coef(fit)[kept]), rss = deviance(fit))
}
