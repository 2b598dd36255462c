# The linear baselines: leaps, glmnet and BMA.

chosen_names <- function(chosen, names) {
  lapply(seq_len(nrow(chosen)), function(row) names[chosen[row, ]])
}

# leaps counts forced terms in its sizes; `max_size` does not. They go first, since leaps would
# otherwise reorder the columns.
leaps_subsets <- function(X, y, method, max_size, n_best = 1, weights = rep(1, nrow(X)),
                          force = NULL) {
  found <- summary(leaps::regsubsets(
    as.matrix(X[union(force, names(X))]), y, weights = weights, method = method, nbest = n_best,
    nvmax = max_size + length(force), force.in = if (length(force)) seq_along(force),
    really.big = TRUE
  ))
  list(terms = chosen_names(found$which[, names(X)], names(X)), rss = found$rss)
}

# glmnet's own penalties, with the lasso and the least-squares refit at each: one row a penalty,
# the intercept first.
glmnet_relaxed <- function(X, y, weights = rep(1, nrow(X)), force = NULL) {
  fit <- glmnet::glmnet(
    as.matrix(X), y, weights = weights, penalty.factor = 1 - names(X) %in% force, relax = TRUE,
    thresh = 1e-24, maxit = 1e9
  )
  rows <- function(path) unname(cbind(path$a0, t(as.matrix(path$beta))))
  list(penalties = fit$lambda, lasso = rows(fit), refit = rows(fit$relaxed))
}

bma_window <- function(X, y, odds = 20, strict = FALSE) {
  fit <- BMA::bicreg(X, y, OR = odds, strict = strict)
  list(
    terms = chosen_names(fit$which, names(X)),
    postprob = unname(fit$postprob),
    postmean = unname(fit$postmean),
    postsd = unname(fit$postsd),
    probne0 = unname(fit$probne0)
  )
}
