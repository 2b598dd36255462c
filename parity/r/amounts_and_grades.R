# Gamma, Tweedie and proportional odds, as fits.R has the other families.

fit_amounts_or_grades <- function(X, y, family, weights = NULL, offset = NULL, tight = TRUE,
                                  power = 1.5) {
  if (family == "ordinal") y <- factor(y)
  terms <- c("1", sprintf("`%s`", names(X)), if (!is.null(offset)) "offset(offset)")
  formula <- reformulate(terms, "y", env = environment())
  if (family == "ordinal") {
    if (is.null(weights)) weights <- rep(1, length(y))
    control <- if (tight) list(reltol = 1e-15, maxit = 1000) else list()
    return(MASS::polr(formula, X, weights = weights, Hess = tight, control = control))
  }
  control <- if (tight) glm.control(epsilon = 1e-15, maxit = 200) else glm.control()
  law <- if (family == "gamma") Gamma("log") else statmod::tweedie(power, link.power = 0)
  fit <- glm(formula, law, X, weights = weights, control = control)
  if (family == "tweedie") {
    # statmod gives no likelihood. This is mgcv's density, at the best dispersion. Where speed is
    # compared it is spared, and the deviance ranks the models.
    fit$aic <- 2 * (fit$rank + 1) +
      if (tight) tweedie_loss(fit, power) else length(y) * log(deviance(fit))
  }
  fit
}

tweedie_loss <- function(fit, power) {
  loss <- function(log_phi) {
    by_weight <- split(data.frame(y = fit$y, mu = fitted(fit)), fit$prior.weights)
    -2 * sum(mapply(function(rows, weight) {
      sum(mgcv::ldTweedie(rows$y, rows$mu, power, exp(log_phi) / weight)[, 1])
    }, by_weight, sort(unique(fit$prior.weights))))
  }
  optimize(loss, log(deviance(fit) / sum(fit$y > 0)) + c(-3, 1), tol = 1e-9)$objective
}

describe_amounts_or_grades <- function(X, y, family, ...) {
  fit <- fit_amounts_or_grades(X, y, family, ...)
  errors <- sqrt(diag(vcov(fit)))
  list(
    aic = AIC(fit),
    deviance = deviance(fit),
    # polr's thresholds come last, and are minus intercepts.
    coefficients = unname(c(if (family == "ordinal") -fit$zeta, coef(fit))),
    standard_errors = unname(errors[c(names(fit$zeta), names(coef(fit)))]),
    dispersion = if (family == "ordinal") 1 else summary(fit)$dispersion,
    fitted = unname(fitted(fit))
  )
}

# plain_forest(), with these fits.
forest_of_amounts_or_grades <- function(...) {
  loop <- plain_forest
  environment(loop) <- list2env(list(fit_model = fit_amounts_or_grades))
  loop(...)
}
