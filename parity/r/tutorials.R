# The steps of the clinical and the credit tutorial.

# A formula in which survival's specials can be found.
survival_formula <- function(terms) {
  Surv <- survival::Surv
  strata <- survival::strata
  reformulate(c(terms, "strata(cohort)"), quote(Surv(years, died)), env = environment())
}

# What mice puts in the gaps: for each column, a matrix of gaps x copies. The fits to those copies
# are pooled.
imputed_cox <- function(data, terms, copies) {
  data$hazard <- mice::nelsonaalen(data, years, died)
  predictors <- mice::make.predictorMatrix(data)
  predictors[, "years"] <- 0
  imputed <- mice::mice(data, copies, "pmm", predictors, printFlag = FALSE, seed = 1)
  fit <- function(copy) survival::coxph(survival_formula(terms), copy, model = TRUE)
  fits <- lapply(mice::complete(imputed, "all"), fit)
  table <- summary(mice::pool(mice::as.mira(fits)), conf.int = TRUE)
  list(
    fills = lapply(Filter(nrow, imputed$imp), function(fill) unname(as.matrix(fill))),
    aic = mean(vapply(fits, AIC, 0)),
    table = list(
      estimate = table$estimate, standard_error = table$std.error,
      lower = table[["2.5 %"]], upper = table[["97.5 %"]]
    ),
    survival = rowMeans(vapply(fits, survival_at, numeric(nrow(data)), mice::complete(imputed), 5))
  )
}

survival_at <- function(fit, rows, horizon) {
  rows$years <- horizon
  exp(-predict(fit, rows, type = "expected"))
}

# The score of docs/select.md, for a model of `size` terms among p.
ebicc <- function(fit, size, p, n) {
  k <- length(coef(fit))
  penalty <- k * log(n) + 2 * lchoose(p, min(size, p %/% 2))
  -2 * as.numeric(logLik(fit)) + penalty * n / (n - k - 1)
}

# In each fold: fit every subset, and average those within 6 of the best.
validated_cox <- function(data, terms, folds, horizon) {
  subsets <- lapply(seq_along(terms), function(size) combn(terms, size, simplify = FALSE))
  subsets <- unlist(subsets, recursive = FALSE)
  for (fold in unique(folds)) {
    training <- data[folds != fold, ]
    rows <- data[folds == fold, ]
    fit <- function(own) survival::coxph(survival_formula(own), training, model = TRUE)
    fits <- lapply(subsets, fit)
    scores <- mapply(ebicc, fits, lengths(subsets), length(terms), sum(training$died))
    good <- scores <= min(scores) + 6
    weights <- prop.table(exp((min(scores) - scores[good]) / 2))
    average <- function(...) drop(sapply(fits[good], ...) %*% weights)
    data$survival[folds == fold] <- average(survival_at, rows, horizon)
    data$linear[folds == fold] <- log(average(function(fit) {
      linear <- function(rows) predict(fit, rows, reference = "zero")
      exp(linear(rows) - mean(linear(training)))
    }))
  }
  slope <- unname(coef(survival::coxph(survival_formula("linear"), data)))
  data$cohort <- interaction(data$cohort, folds)
  c(
    concordance = survival::concordance(survival_formula("linear"), data, reverse = TRUE)$concordance,
    # graf_score takes whole times.
    brier = graf_score(
      round(data$years * 365.25), data$died, rep(1, nrow(data)), data$survival, horizon * 365.25
    ),
    calibration_slope = slope
  )
}

# A number with gaps becomes two columns: itself, filled with its mean, and an indicator.
indicated <- function(x) {
  if (!anyNA(x)) return(x)
  cbind(replace(x, is.na(x), mean(x, na.rm = TRUE)), is.na(x))
}

credit_fit <- function(data, terms, weights = NULL) {
  X <- data[0]
  for (term in terms) X[[term]] <- indicated(eval(str2lang(term), data))
  fit_model(X, data$bad, "binomial", weights)
}

# The score of each model, or Inf if a sign is wrong. A model has a 1 for each term that it holds.
signed_scores <- function(data, terms, signs, models) {
  vapply(lapply(models, as.logical), function(held) {
    fit <- credit_fit(data, terms[held])
    slopes <- coef(fit)[match(seq_len(sum(held)), attr(model.matrix(fit), "assign"))]
    if (any(slopes * signs[held] < 0)) Inf else ebicc(fit, sum(held), length(terms), nrow(data))
  }, 0)
}

# One model's coefficients, and its metrics on folds.
credit_analysis <- function(data, terms, folds) {
  fit <- credit_fit(data, terms)
  chance <- numeric(nrow(data))
  for (fold in unique(folds)) {
    chance[folds == fold] <- fitted(credit_fit(data, terms, 1 * (folds != fold)))[folds == fold]
  }
  strata <- survival::strata
  list(
    estimate = unname(coef(fit)),
    standard_error = unname(sqrt(diag(vcov(fit)))),
    validated = c(
      auc = survival::concordance(data$bad ~ chance + strata(folds))$concordance,
      brier = mean((data$bad - chance)^2),
      log_loss = -mean(dbinom(data$bad, 1, chance, log = TRUE))
    )
  )
}
