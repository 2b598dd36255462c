"""Check by simulation that selection from complementary pairs keeps its bound on false selections.

Run: python benchmarks/false_selections.py [--replications 200]
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd

import beamstep as bs

ROWS, COLUMNS, SIGNALS, COEFFICIENT = 200, 100, 5, 0.35
STEPS, PAIRS, FALSE_SELECTIONS = 8, 50, 1.0


def correlations() -> dict[str, np.ndarray]:
    """In the last design noise columns correlate with signals, so they are not exchangeable."""
    distance = np.abs(np.subtract.outer(np.arange(COLUMNS), np.arange(COLUMNS)))
    is_noise = np.arange(COLUMNS) % (COLUMNS // SIGNALS) > 0
    return {
        "independent": np.eye(COLUMNS),
        "noise columns at 0.5": np.where(distance == 0, 1, 0.5 * np.outer(is_noise, is_noise)),
        "neighbours at 0.8": 0.8**distance,
    }


def replicate(root: np.ndarray, signals: int, random: np.random.Generator) -> list[dict]:
    X = random.standard_normal((ROWS, COLUMNS)) @ root.T
    true = np.arange(signals) * (COLUMNS // SIGNALS)
    y = COEFFICIENT * X[:, true].sum(axis=1) + random.standard_normal(ROWS)
    scores = bs.stability(
        X, y, K=STEPS, B=PAIRS, resampling="complementary_pairs", random_state=random
    )
    outcomes = []
    for assumption in ("none", "unimodal"):
        selection = scores.select(FALSE_SELECTIONS, assumption=assumption)
        found = sum(f"x{column}" in selection.variables for column in true)
        outcomes.append(
            {
                "assumption": assumption,
                "bound": selection.bound,
                "false": len(selection.variables) - found,
                "true": found,
            }
        )
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    replications = parser.parse_args().replications
    random = np.random.default_rng(2013)
    outcomes = [
        {"columns": name, "signals": signals, **outcome}
        for (name, correlation), signals in product(correlations().items(), (0, SIGNALS))
        for _ in range(replications)
        for outcome in replicate(np.linalg.cholesky(correlation), signals, random)
    ]
    cells = pd.DataFrame(outcomes).groupby(["columns", "signals", "assumption"], sort=False)
    print(cells.mean().assign(false_error=cells["false"].sem()).round(3).to_string())


if __name__ == "__main__":
    main()
