"""Other tools, each as a call on data that is already in the form that the tool wants."""

from functools import cache, partial

import abess
import glum
import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn import linear_model
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchmarks.timing import LONGEST_SECONDS, Call
from parity.comparisons import package_of
from parity.r_session import installed_version, session, to_r

_FITS_IN_R = {
    "gamma": "glm.fit(X, c(y), family = Gamma('log')); NULL",
    "tweedie": "glm.fit(X, c(y), family = statmod::tweedie(1.5, 0)); NULL",
    "ordinal": "MASS::polr(factor(y) ~ X[, -1]); NULL",
}


def numeric(X) -> np.ndarray:
    """Peers take numbers only, so factors must become indicator columns."""
    return pd.get_dummies(X, drop_first=True).to_numpy(float) if isinstance(X, pd.DataFrame) else X


def on_numbers(call, X, *arguments) -> Call:
    """Encoding factors is part of the job, as it is in beamstep's time."""
    return lambda: call(numeric(X), *arguments)


def stopped_in_time(code: str) -> str:
    """R code that runs in a fork, and is killed when it has taken too long."""
    return f"""job <- parallel::mcparallel({{ {code}; TRUE }})
        answer <- parallel::mccollect(job, wait = FALSE, timeout = {LONGEST_SECONDS})
        stopifnot(is.null(answer) || isTRUE(answer[[1]]))
        if (is.null(answer)) {{
            tools::pskill(job$pid, tools::SIGKILL)
            parallel::mccollect(job)
        }}"""


def in_r(package: str, code: str, **values) -> Call | None:
    """Run R code on the named values. The functions of parity/r are at hand."""
    if installed_version(package) is None:
        return None
    from rpy2.robjects import numpy2ri

    converted = {
        name: numpy2ri.numpy2rpy(value) if isinstance(value, np.ndarray) else to_r(value)
        for name, value in values.items()
    }
    return partial(_function(code, tuple(values)), **converted)


@cache
def _function(code: str, arguments: tuple[str, ...]):
    return session().r(f"function({', '.join(arguments)}) {{ {code} }}")


def leaps(X, y, size: int, method: str) -> Call | None:
    code = "leaps::regsubsets(X, drop(y), nvmax = size, method = method, really.big = TRUE)"
    code = stopped_in_time(code) if method == "exhaustive" else code
    return in_r("leaps", code, X=numeric(X), y=y, size=size, method=method)


def lm_subsets(X, y) -> Call | None:
    code = "library(lmSubsets); lmSubsets(X, drop(y))"
    return in_r("lmSubsets", stopped_in_time(code) if X.shape[1] >= 60 else code, X=X, y=y)


def branch_glm(X, y, family: str, criterion: str, Delta: float) -> Call | None:
    """Its default "switch" algorithm. The call returns the scores of the models that it lists."""
    link = {"binomial": "logit", "poisson": "log"}.get(family)
    code = """BranchGLM::VariableSelection(
        y ~ ., data.frame(X, y = c(y)), family, link, metric = metric, cutoff = Delta,
        type = "switch branch and bound", showprogress = FALSE
    )$bestmetrics"""
    options = {"family": family, "link": link, "metric": criterion.upper(), "Delta": Delta}
    return in_r("BranchGLM", code, X=X, y=y, **options) if link else None


def matching_pursuit(X, y, size: int) -> Call:
    """A simpler method than forward stepwise, and here spared centring and scaling."""
    return on_numbers(partial(linear_model.orthogonal_mp, n_nonzero_coefs=size), X, y)


def abess_path(X, y, family: str, size: int) -> Call | None:
    kinds = {
        "gaussian": abess.LinearRegression,
        "binomial": abess.LogisticRegression,
        "poisson": abess.PoissonRegression,
        "multinomial": abess.MultinomialRegression,
        "cox": abess.CoxPHSurvivalAnalysis,
    }
    if family not in kinds:
        return None
    return on_numbers(kinds[family](support_size=range(size + 1), thread=1).fit, X, y)


def abess_subset(X, y, size: int) -> np.ndarray:
    """A path reports only its chosen size, so the subset of another takes a run of its own."""
    return np.flatnonzero(abess.LinearRegression(support_size=[size]).fit(X, y).coef_)


def single_fits(X, y, family: str, slow_ones: bool = True) -> dict[str, Call | None]:
    tight = {"solver": "newton-cholesky", "tol": 1e-8}
    learners = {
        "gaussian": linear_model.Ridge(alpha=0, solver="cholesky"),
        "binomial": linear_model.LogisticRegression(C=np.inf, **tight),
        "poisson": linear_model.PoissonRegressor(alpha=0, **tight),
        "multinomial": linear_model.LogisticRegression(C=np.inf, **tight),
        "gamma": linear_model.GammaRegressor(alpha=0, **tight),
        "tweedie": linear_model.TweedieRegressor(power=1.5, alpha=0, **tight),
    }
    peers = {"scikit-learn": on_numbers(learners[family].fit, X, y) if family in learners else None}
    if not slow_ones:
        return peers
    if family in ("gaussian", "binomial", "poisson", "gamma", "tweedie"):
        law = glum.TweedieDistribution(1.5) if family == "tweedie" else family
        model = glum.GeneralizedLinearRegressor(family=law, alpha=0, gradient_tol=1e-8)
        peers["glum"] = on_numbers(model.fit, X, y)
    if family == "cox":
        code = "survival::coxph.fit(X, y, NULL, NULL, NULL, survival::coxph.control(), NULL, 'efron', NULL)"  # noqa: E501
        return {"survival": in_r("survival", code, X=X, y=y)}
    Z = sm.add_constant(numeric(X))
    log, laws = sm.families.links.Log(), sm.families
    if family in _FITS_IN_R:
        peers["R"] = in_r(package_of(family), _FITS_IN_R[family], X=Z, y=y)
    peers["statsmodels"] = {
        "gaussian": lambda: sm.OLS(y, Z).fit(),
        "binomial": lambda: sm.Logit(y, Z).fit(disp=0),
        "poisson": lambda: sm.Poisson(y, Z).fit(disp=0),
        "negative_binomial": lambda: sm.NegativeBinomial(y, Z).fit(disp=0, method="newton"),
        "multinomial": lambda: sm.MNLogit(y, Z).fit(disp=0),
        "gamma": lambda: sm.GLM(y, Z, laws.Gamma(log)).fit(),
        "tweedie": lambda: sm.GLM(y, Z, laws.Tweedie(log, 1.5)).fit(),
        "ordinal": lambda: OrderedModel(y, Z[:, 1:], distr="logit").fit(method="bfgs", disp=0),
    }[family]
    return peers
