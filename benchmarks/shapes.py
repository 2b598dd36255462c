"""Seeded data of many shapes, with a response for every family."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    correlation: float = 0.3  # of neighbouring columns
    heavy_tails: bool = False
    baseline: float = 0.0  # added to the linear predictor; very negative makes events rare
    levels: int = 0  # the last five columns are factors with this many levels
    order: str = "C"

    def __str__(self) -> str:
        return f"{self.rows:,} x {self.columns:,}"

    def draw(self, family: str = "gaussian", seed: int = 0):
        """X and y. Five evenly spaced columns carry the signal."""
        generator = np.random.default_rng(seed)
        X = generator.standard_normal((self.columns, self.rows))
        for column in range(1, self.columns):
            X[column] *= np.sqrt(1 - self.correlation**2)
            X[column] += self.correlation * X[column - 1]
        if self.heavy_tails:
            X /= np.sqrt(generator.chisquare(3, X.shape))
        active = np.linspace(0, self.columns - 1 - 5 * bool(self.levels), 5).astype(int)
        signal = np.array([0.7, -0.6, 0.5, -0.4, 0.3]) @ np.clip(X[active], -4, 4) + self.baseline
        X = np.asarray(X.T, order=self.order)
        if self.levels:
            X = pd.DataFrame(X).add_prefix("x")
            for name in X.columns[-5:]:
                codes = generator.integers(self.levels, size=self.rows)
                X[name] = pd.Categorical.from_codes(codes, [f"g{k}" for k in range(self.levels)])
            signal = signal + generator.normal(0, 0.5, self.levels)[codes]
        return X, _response(family, signal, generator)


def _response(family, signal, generator):
    rows = len(signal)
    if family == "gaussian":
        return signal + generator.standard_normal(rows)
    if family == "binomial":
        return (signal + generator.logistic(size=rows) > 0).astype(float)
    if family == "poisson":
        return generator.poisson(np.exp(signal / 2)).astype(float)
    if family == "negative_binomial":
        return generator.poisson(np.exp(1 + signal / 2) * generator.gamma(2, 0.5, rows)) * 1.0
    if family == "multinomial":
        utilities = np.outer(signal, [0, 1, -1]) + generator.gumbel(size=(rows, 3))
        return utilities.argmax(axis=1).astype(float)
    if family == "gamma":
        return generator.gamma(2, np.exp(signal / 2))
    if family == "tweedie":
        return generator.gamma(generator.poisson(np.exp(signal / 4) / 2), np.exp(signal / 4))
    if family == "ordinal":
        return np.digitize(signal + generator.logistic(size=rows), [-2, -0.5, 0.5, 2]) * 1.0
    failure, censoring = generator.exponential(np.exp(-signal)), generator.exponential(3, rows)
    return np.column_stack([np.minimum(failure, censoring), failure <= censoring])


SHAPES = {
    "tiny": Shape(50, 5),
    "usual": Shape(1_000, 50),
    "tall": Shape(1_000_000, 100),
    "tall, by column": Shape(1_000_000, 100, order="F"),
    "many columns": Shape(5_000, 500),
    "wide": Shape(500, 50_000),
    "wide, by column": Shape(500, 50_000, order="F"),
    "correlated": Shape(2_000, 60, correlation=0.97),
    "heavy tails": Shape(2_000, 60, heavy_tails=True),
    "rare events": Shape(20_000, 40, baseline=-5.5),
    "many levels": Shape(5_000, 20, levels=40),
}
