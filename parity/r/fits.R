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
    multinomial = nnet::multinom(
      formula, X, weights = weights, trace = FALSE, maxit = 100000,
      reltol = if (tight) 1e-15 else 1e-8
    )
  )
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
