"""Other tools, each as a call on data that is already in the form that the tool wants."""

from functools import cache, partial

import abess
import glum
import numpy as np
import pandas as pd
import statsmodels.api as sm
from rpy2 import robjects
from rpy2.robjects import numpy2ri
from sklearn import linear_model

from benchmarks.timing import Call
from parity.r_session import installed_version, to_r


def numeric(X) -> np.ndarray:
    """Peers take numbers only, so factors become indicator columns before the clock starts."""
    return pd.get_dummies(X, drop_first=True).to_numpy(float) if isinstance(X, pd.DataFrame) else X


def in_r(package: str, code: str, **values) -> Call | None:
    """Run R code on the named values. The functions of parity/r are at hand."""
    if installed_version(package) is None:
        return None
    converted = {
        name: numpy2ri.numpy2rpy(value) if isinstance(value, np.ndarray) else to_r(value)
        for name, value in values.items()
    }
    return partial(_function(code, tuple(values)), **converted)


@cache
def _function(code: str, arguments: tuple[str, ...]):
    return robjects.r(f"function({', '.join(arguments)}) {{ {code} }}")


def leaps(X, y, size: int, method: str) -> Call | None:
    code = "leaps::regsubsets(X, drop(y), nvmax = size, method = method, really.big = TRUE)"
    return in_r("leaps", code, X=numeric(X), y=y, size=size, method=method)


def lm_subsets(X, y) -> Call | None:
    return in_r("lmSubsets", "lmSubsets::lmSubsets(X, drop(y))", X=X, y=y)


def matching_pursuit(X, y, size: int) -> Call:
    """A simpler method than forward stepwise, and here spared centring and scaling."""
    return partial(linear_model.orthogonal_mp, numeric(X), y, n_nonzero_coefs=size)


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
    return partial(kinds[family](support_size=range(size + 1), thread=1).fit, numeric(X), y)


def single_fits(X, y, family: str, slow_ones: bool = True) -> dict[str, Call | None]:
    X = numeric(X)
    tight = {"solver": "newton-cholesky", "tol": 1e-8}
    learners = {
        "gaussian": linear_model.Ridge(alpha=0, solver="cholesky"),
        "binomial": linear_model.LogisticRegression(C=np.inf, **tight),
        "poisson": linear_model.PoissonRegressor(alpha=0, **tight),
        "multinomial": linear_model.LogisticRegression(C=np.inf, **tight),
    }
    peers = {"scikit-learn": partial(learners[family].fit, X, y) if family in learners else None}
    if not slow_ones:
        return peers
    if family in ("gaussian", "binomial", "poisson"):
        model = glum.GeneralizedLinearRegressor(family=family, alpha=0, gradient_tol=1e-8)
        peers["glum"] = partial(model.fit, X, y)
    if family == "cox":
        code = "survival::coxph.fit(X, y, NULL, NULL, NULL, survival::coxph.control(), NULL, 'efron', NULL)"  # noqa: E501
        return {"survival": in_r("survival", code, X=X, y=y)}
    Z = sm.add_constant(X)
    peers["statsmodels"] = {
        "gaussian": lambda: sm.OLS(y, Z).fit(),
        "binomial": lambda: sm.Logit(y, Z).fit(disp=0),
        "poisson": lambda: sm.Poisson(y, Z).fit(disp=0),
        "negative_binomial": lambda: sm.NegativeBinomial(y, Z).fit(disp=0, method="newton"),
        "multinomial": lambda: sm.MNLogit(y, Z).fit(disp=0),
    }[family]
    return peers
