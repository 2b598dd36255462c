"""Files that a release saved, with what that release made of them.

To add a release's files, run this with that release installed:
python -m tests.results.released tests/data/version_N
"""

import json
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import beamstep as bs
from tests.problems import simple_problem

TABLES = (
    *("all_models", "steps", "pi", "standard_error", "substitutes", "selection_frequency"),
    *("models", "variables", "term_weights", "averaged_coefficients", "posterior", "coef"),
    *("intercept", "parameters", "errors", "inclusion", "candidates", "frequencies", "aic"),
)
DRAWS = {"B": 4, "random_state": 0}
PAIRS = {"B": 10, "random_state": 0, "K": 1, "resampling": "complementary_pairs"}


def multipath(**data):
    return bs.multipath_aic(**data, **DRAWS, tau=0.2, Delta=5)


def beam(**data):
    return bs.beam_search(**data, width=2)


def tuned(method, **options):
    return lambda **data: bs.cross_validate(method, **data, **options, folds=3, random_state=0)


# By name: the family, the form of X, and how the result is made.
CASES = {
    "multipath": ("binomial", "formula", multipath),
    "multipath_cox": ("cox", "frame", multipath),
    "plausible": ("multinomial", "array", lambda **data: multipath(**data).plausible_models),
    "forest": ("poisson", "frame", bs.build_paths),
    "exact_forest": ("gaussian", "array", bs.exact_models),
    "stability": ("gaussian", "frame", lambda **data: bs.stability(**data, **PAIRS)),
    "selection": ("gaussian", "array", lambda **data: bs.stability(**data, **PAIRS).select(2)),
    "model": ("gaussian", "formula", lambda **data: bs.fit(**data, offset="b")),
    "model_counts": ("negative_binomial", "frame", bs.fit),
    "beam": ("negative_binomial", "frame", beam),
    "beam_separated": (
        "binomial",
        "array",
        lambda X, y, family: beam(X=X, y=X[:, 0] > 0, family=family),
    ),
    "best_subset": ("gaussian", "formula", lambda **data: bs.best_subset(**data, force=["a"])),
    "member": ("binomial", "array", lambda **data: beam(**data).model(2, 1)),
    "path": ("multinomial", "frame", lambda **data: beam(**data).path("bic")),
    "bagged": ("gaussian", "array", lambda **data: bs.bagged_stepwise(**data, **DRAWS)),
    "candidate": ("cox", "array", tuned(bs.beam_search, width=2)),
    "lasso": ("gaussian", "frame", tuned(bs.relaxed_lasso, penalties=[0.3, 0.02])),
    "pooled_beam": ("gaussian", "array", lambda **data: bs.pooled_beam(**data, max_size=1)),
    "pooled_model": ("gaussian", "frame", tuned(bs.pooled_beam, width=2)),
    "window": ("negative_binomial", "frame", bs.occams_window),
}


def rows(name):
    """X and y. They are rounded, so that every machine has the same."""
    family, form, _ = CASES[name]
    X, y = (values.round(3) for values in simple_problem(family, rows=60, columns=3))
    if form == "array":
        return X, y
    level = np.array(["low", "mid", "high"])[np.digitize(X[:, 2], [-0.4, 0.4])]
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "f": level}), y


def make(name):
    (family, form, method), (X, y) = CASES[name], rows(name)
    if form == "formula":
        return method(X="y ~ a * f + poly(b, 2)", data=X.assign(y=y), family=family)
    return method(X=X, y=y, family=family)


def readings(result, X, y):
    """A result's main tables and predictions, as {name: {"labels": text, "numbers": list}}."""
    found = {}
    for name in TABLES:
        if name in dir(result):
            # A candidate that was taken by its row has no errors.
            with suppress(ValueError):
                found[name] = getattr(result, name)
    if isinstance(result, bs.Model):
        found["coefficients"] = result.coefficients(0.9)
    if isinstance(result, bs.MultiPathResult):
        found |= {"models": result.plausible_models.models, "pi": result.stability.pi}
    if isinstance(result, bs.Forest):
        result = result.best_model()
    if isinstance(result, bs.Beam):
        found["member"], result = result.model(2).predict(X[:4]), result.path()
    if hasattr(result, "select") and not isinstance(result, bs.Stability):
        result = result.select(X, y)
    if hasattr(result, "predict"):
        found |= {"predict": result.predict(X[:4]), "evaluate": result.evaluate(X, y)}
    return {name: plain(value) for name, value in found.items() if not callable(value)}


def plain(value):
    if isinstance(value, dict):
        value = pd.Series(value)
    if not isinstance(value, pd.DataFrame | pd.Series):
        value = np.ravel(value)
    frame = pd.DataFrame(value)
    numbers = frame.select_dtypes("number")
    text = frame.drop(columns=numbers.columns).to_numpy().tolist()
    labels = json.dumps([frame.index.tolist(), frame.columns.tolist(), text])
    return {"labels": labels, "numbers": numbers.to_numpy(float).ravel().tolist()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    warnings.simplefilter("ignore", bs.BeamstepWarning)
    for case in CASES:
        make(case).save(folder / f"{case}.beamstep")
        loaded = bs.load(folder / f"{case}.beamstep")
        recorded = {"type": type(loaded).__name__, "readings": readings(loaded, *rows(case))}
        (folder / f"{case}.json").write_text(json.dumps(recorded) + "\n", encoding="utf-8")
