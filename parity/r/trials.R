# A logistic regression of events out of trials.
describe_trials <- function(X, y, trials) {
  fit <- glm(cbind(y, trials - y) ~ ., binomial, X, control = glm.control(epsilon = 1e-13))
  list(
    coefficients = unname(coef(fit)),
    standard_errors = unname(sqrt(diag(vcov(fit)))),
    aic = AIC(fit) + 2 * sum(lchoose(trials, y))
  )
}
