# A Cox model with strata or start times, and what survival says of it and of new rows.
#
# Both frames have the columns start, stop, event, g, w and o, whether or not the formula uses them.
cox_analysis <- function(formula, data, new, times) {
  Surv <- survival::Surv
  strata <- survival::strata
  formula <- as.formula(formula, env = environment())
  control <- survival::coxph.control(eps = 1e-11, iter.max = 100)
  fit <- survival::coxph(
    formula, data, weights = w, robust = FALSE, control = control, model = TRUE
  )
  curve <- function(row) {
    summary(survival::survfit(fit, new[row, ], se.fit = FALSE), times = times, extend = TRUE)$surv
  }
  curves <- t(vapply(seq_len(nrow(new)), curve, times))
  scored <- data
  scored$risk <- fit$linear.predictors
  has_strata <- !is.null(attr(terms(fit), "specials")$strata)
  pairs <- reformulate(c("risk", if (has_strata) "strata(g)"), formula[[2]], env = environment())
  list(
    coefficients = unname(coef(fit)),
    standard_errors = sqrt(diag(fit$var)),
    aic = AIC(fit),
    bic = BIC(fit),
    concordance = survival::concordance(pairs, scored, weights = w, reverse = TRUE)$concordance,
    martingale = unname(residuals(fit)),
    survival = unname(curves)
  )
}

# The AIC of each formula.
cox_scores <- function(formulas, data) {
  Surv <- survival::Surv
  strata <- survival::strata
  here <- environment()
  score <- function(text) {
    AIC(survival::coxph(as.formula(text, env = here), data, weights = w, robust = FALSE))
  }
  unname(vapply(formulas, score, 0))
}

# coxph leaves out the factor G / (G - 1).
subject_errors <- function(formula, data) {
  Surv <- survival::Surv
  strata <- survival::strata
  formula <- as.formula(formula, env = environment())
  fit <- survival::coxph(formula, data, weights = w, cluster = id)
  subjects <- length(unique(data$id))
  unname(sqrt(diag(fit$var) * subjects / (subjects - 1)))
}

# Graf's score, from the Kaplan-Meier estimate of censoring. Times are whole, and a censoring
# follows the events of its time.
graf_score <- function(time, event, w, survival, horizon) {
  time <- time + (1 - event) / 1000
  censoring <- survival::survfit(survival::Surv(time, 1 - event) ~ 1, weights = w)
  uncensored <- stepfun(censoring$time, c(1, censoring$surv))(pmin(time, horizon))
  known <- event == 1 | time > horizon
  sum((w / uncensored * ((time > horizon) - survival)^2)[known]) / sum(w)
}

# The Kaplan-Meier risk by a horizon in each group, with late entry.
group_risks <- function(data, group, horizon) {
  fit <- survival::survfit(survival::Surv(start, stop, event) ~ group, data, weights = w)
  1 - summary(fit, times = horizon, extend = TRUE)$surv
}
