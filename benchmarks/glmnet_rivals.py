"""glmnet's tuned fits, and the test losses by which they and the pooled beam are compared."""

import numpy as np
from scipy.special import logsumexp

from benchmarks.peers import in_r

Rows = tuple[np.ndarray, np.ndarray]  # X and y
# Ridge's default path often ends before its best penalty, so it gets a longer one.
RIVALS = {
    "Lasso": "alpha = 1",
    "Ridge": "alpha = 0, lambda.min.ratio = 1e-6, nlambda = 50",
    "Elastic net": "alpha = 0.5",
    "Relaxed lasso": "relax = TRUE",
}


def tuned_glmnet(rival: str, family: str, X: np.ndarray, y: np.ndarray, folds: np.ndarray):
    """A call that returns the coefficients of least cross-validated deviance."""
    code = f"""fit <- glmnet::cv.glmnet(X, {response_of(family)}, family = "{family}",
                                        foldid = c(folds), {RIVALS[rival]})
        found <- coef(fit, s = "lambda.min", gamma = "gamma.min")
        as.matrix(if (is.list(found)) do.call(cbind, found) else found)"""
    call = in_r("glmnet", code, X=X, y=y, folds=folds + 1.0)
    return lambda: with_intercept(np.array(call()), X)


def with_intercept(coefficients: np.ndarray, X: np.ndarray) -> np.ndarray:
    """(1 + columns) x predictors. Cox's intercept is 0."""
    return np.pad(coefficients, ((X.shape[1] + 1 - len(coefficients), 0), (0, 0)))


def loss_on(family: str, coefficients: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    """MSE, log loss, Poisson deviance, or minus Breslow's log partial likelihood an event."""
    linear = coefficients[0] + X @ coefficients[1:]
    eta = linear[:, 0]
    if family == "gaussian":
        return float(np.mean((y - eta) ** 2))
    if family == "poisson":
        return float(2 * np.mean(y * (np.log(np.maximum(y, 1)) - eta) - y + np.exp(eta)))
    if family == "cox":
        time, event = y[:, 0], y[:, 1] == 1
        order = np.argsort(-time)
        at_risk = np.searchsorted(-time[order], -time[event], side="right")
        return float(np.mean(np.logaddexp.accumulate(eta[order])[at_risk - 1] - eta[event]))
    if family == "binomial":
        return float(np.mean(np.logaddexp(0, eta) - y * eta))
    return float(np.mean(logsumexp(linear, axis=1) - linear[np.arange(len(y)), y.astype(int)]))


def even_folds(family: str, y: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Random folds that share out the classes, or Cox's events."""
    order = random.permutation(len(y))
    if family in ("binomial", "multinomial", "cox"):
        strata = y[:, 1] if family == "cox" else y
        order = order[np.argsort(strata[order], kind="stable")]
    return np.argsort(order) % count


def validated_glmnet(
    family: str, relax: bool, training: Rows, validation: Rows
) -> dict[str, np.ndarray]:
    """The lasso's coefficients of least validation loss, and if asked the relaxed lasso's."""
    code = f"""fit <- glmnet::glmnet(X, {response_of(family)}, family = "{family}",
                                     nlambda = 50, relax = {str(relax).upper()})
        sapply({"4:0 / 4" if relax else "1"}, simplify = "array", function(gamma) {{
            found <- coef(fit, gamma = gamma)
            sapply(if (is.list(found)) found else list(found), as.matrix, simplify = "array")
        }})"""
    X, y = training
    # Coefficients x penalties x predictors x gammas.
    found = np.array(in_r("glmnet", code, X=X, y=y)())
    paths = [[with_intercept(each, X) for each in path] for path in found.transpose(3, 1, 0, 2)]
    losses = np.array([[loss_on(family, each, *validation) for each in path] for path in paths])
    gamma, penalty = np.unravel_index(np.nanargmin(losses), losses.shape)
    lasso = {"Lasso": paths[0][np.nanargmin(losses[0])]}
    return lasso | {"Relaxed lasso": paths[gamma][penalty]} if relax else lasso


def response_of(family: str) -> str:
    return "survival::Surv(y[, 1], y[, 2])" if family == "cox" else "c(y)"
