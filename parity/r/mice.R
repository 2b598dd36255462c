# Rubin's rules, from mice.

# `stacked` is the completed copies of X, each below the last.
pooled_fit <- function(stacked, y, family, copies) {
  fits <- lapply(split(stacked, rep(seq_len(copies), each = nrow(stacked) / copies)), function(X) {
    if (family != "cox") return(fit_model(X, y, family))
    y <- survival::Surv(y[[1]], y[[2]])
    survival::coxph(y ~ ., X, ties = "efron", model = TRUE)
  })
  table <- summary(mice::pool(mice::as.mira(fits)), conf.int = TRUE)
  list(
    estimate = table$estimate, standard_error = table$std.error, p_value = table$p.value,
    lower = table[["2.5 %"]], upper = table[["97.5 %"]]
  )
}
