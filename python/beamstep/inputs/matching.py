# scikit-learn has no type annotations.
# mypy: allow-subclassing-any
"""One step of scikit-learn's chained equations: predictive mean matching (Little 1988).

Its own step draws from a normal law and treats the rows' errors as independent, which understates
the missing information. Matching also keeps a column to values that occur.
"""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from beamstep.inputs.tables import Floats

_DONORS = 5
_MOST_PREDICTORS, _ROWS_A_PREDICTOR = 50, 4
_RIDGE = 1e-5  # as in mice


class MeanMatching(BaseEstimator):
    """The first `n_kept` columns always predict. Of too many others, the most correlated do."""

    def __init__(self, random: np.random.Generator, n_kept: int) -> None:
        self.random, self.n_kept = random, n_kept

    def __sklearn_clone__(self) -> Self:
        """A copy of the generator would repeat its draws."""
        return self

    def fit(self, X: Floats, y: Floats) -> Self:
        random, rows = self.random, len(y)
        centre, centred = X.mean(axis=0), y - y.mean()
        x = X - centre
        norms = np.sqrt(np.einsum("ij,ij->j", x, x))
        varies = norms > 1e-12 * np.sqrt(rows) * np.abs(centre)
        products = centred @ x / np.where(varies, norms, 1)
        strength = np.where(np.arange(len(norms)) < self.n_kept, np.inf, np.abs(products))
        order = np.argsort(-strength, kind="stable")
        most = self.n_kept + min(_MOST_PREDICTORS, rows // _ROWS_A_PREDICTOR)
        used = order[varies[order]][:most]
        x = x[:, used] / norms[used]

        # Draw the regression from its posterior under a flat prior (Rubin 1987, section 5.3).
        root = np.linalg.inv(np.linalg.cholesky(x.T @ x + _RIDGE * np.eye(len(used))))
        slopes = root.T @ (root @ products[used])
        fitted = x @ slopes
        freedom = max(rows - len(used) - 1, 1)
        sigma = np.linalg.norm(centred - fitted) / np.sqrt(random.chisquare(freedom))
        self.slopes_ = np.zeros(len(norms))
        self.slopes_[used] = slopes + sigma * random.standard_normal(len(used)) @ root
        self.slopes_[used] /= norms[used]
        self.centre_, self.shift_ = centre, sigma * random.standard_normal() / np.sqrt(rows)

        # Factors give many rows the same prediction. A little noise lets each of them be a donor.
        self.blur_ = sigma / np.sqrt(rows)
        fitted += self.blur_ * random.standard_normal(rows)
        order = fitted.argsort()
        self.fitted_, self.values_ = fitted[order], y[order]
        return self

    def predict(self, X: Floats) -> Floats:
        random, rows = self.random, len(self.values_)
        wanted = (X - self.centre_) @ self.slopes_ + self.shift_
        wanted += self.blur_ * random.standard_normal(len(X))
        donors = min(_DONORS, rows)
        first = self.fitted_.searchsorted(wanted) - (donors + random.integers(2, size=len(X))) // 2
        chosen = first.clip(0, rows - donors) + random.integers(donors, size=len(X))
        return np.asarray(self.values_[chosen])
