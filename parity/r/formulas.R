# For each formula, its terms, and for the response, the offset and each column of model.matrix
# two weighted sums: one over the training rows and one over the new rows.
formula_sums <- function(formulas, data, new, weights, with_rms = FALSE) {
  kept <- options(contrasts = c("contr.treatment", "contr.treatment"))
  on.exit(options(kept))
  scope <- list2env(list(bs = splines::bs, ns = splines::ns))
  if (with_rms) scope$rcs <- rms::rcs
  typed <- function(rows) {
    rows[c("p", "q")] <- rows[c("p", "q")] == 1
    rows$o <- factor(rows$o, c("low", "mid", "high"), ordered = TRUE)
    rows
  }
  data <- typed(data)
  new <- typed(new)
  sums <- function(values) unname(signif(drop(weights[seq_len(NROW(values))] %*% values), 13))
  lapply(unname(formulas), function(text) {
    frame <- model.frame(as.formula(text, scope), data, drop.unused.levels = TRUE)
    model <- terms(frame)
    unseen <- model.frame(model, new, xlev = .getXlevels(model, frame))
    offset <- model.offset(frame)
    matrix <- model.matrix(model, frame)
    list(
      widths = tabulate(attr(matrix, "assign"), length(attr(model, "term.labels"))),
      response = sums(as.numeric(model.response(frame))),
      offset = if (is.null(offset)) 0 else sums(offset),
      training = sums(matrix)[-1],
      new = sums(model.matrix(model, unseen))[-1]
    )
  })
}

spline_knots <- function(values, counts) {
  Map(function(x, count) unname(attr(rms::rcs(x, count), "parms")), values, counts)
}
