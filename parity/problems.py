"""The inputs of the comparisons, as keyword arguments that both beamstep and r/*.R accept.

They must be the same bits everywhere. So random numbers come from RandomState, whose stream NumPy
has frozen, and computed values are rounded.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from beamstep import datasets

HERE = Path(__file__).parent


def reference(name):
    """A file of reference/: its inputs, and everything that it holds."""
    held = json.loads((HERE / "reference" / f"{name}.json").read_text("utf-8"))
    return {"X": pd.DataFrame(held["X"]), "y": np.array(held["y"])}, held


def diabetes(second_order=False):
    X, y = datasets.load_diabetes(second_order)
    return {"X": X.round(6), "y": y}


def breast_cancer():
    X, y = datasets.load_breast_cancer()
    return {"X": X.round(7), "y": y}


def election():
    X, y = datasets.load_election_1996()
    return {"X": X, "y": (y == "Dole").astype(int)}


def election_ideology():
    X, y = datasets.load_election_1996()
    return {"X": X.drop(columns="self_ideology").assign(vote=y), "y": X["self_ideology"]}


def crime():
    table = _table("uscrime")
    return {"X": table.drop(columns="y"), "y": table["y"]}


def quine():
    table = _table("quine")
    return {"X": table.drop(columns="Days"), "y": table["Days"]}


def quine_crossed():
    """With a two-level factor for each product of two indicators, so that the forest branches."""
    problem = quine()
    indicators = pd.get_dummies(problem["X"], drop_first=True)
    products = {
        f"{first}_{second}": (indicators[first] & indicators[second]).map({True: "y", False: "n"})
        for first in ("Eth_N", "Sex_M")
        for second in ("Age_F1", "Age_F2", "Age_F3", "Lrn_SL")
    }
    return problem | {"X": problem["X"].assign(**products)}


def insurance():
    table = _table("insurance")
    X = table[["District", "Group", "Age"]].assign(District=table["District"].map("d{}".format))
    return {"X": X, "y": table["Claims"], "offset": np.log(table["Holders"]).round(6)}


def veteran(days_per_unit=1):
    """Coarser units of time give heavier ties."""
    table = _table("veteran")
    table["time"] = -(-table["time"] // days_per_unit)
    return {"X": table.drop(columns=["time", "status"]), "y": table[["time", "status"]]}


def glass():
    """No fragment of tableware has any K, Ba or Fe, so each separates that class in part."""
    table = _table("fgl")
    return {"X": table.drop(columns="type"), "y": table["type"]}


def housing():
    """A row for each tenant, with satisfaction in three grades."""
    table = _table("housing")
    table = table.loc[table.index.repeat(table["Freq"])].reset_index(drop=True)
    grade = table["Sat"].map({"Low": 0, "Medium": 1, "High": 2})
    return {"X": table[["Infl", "Type", "Cont"]], "y": grade}


def menarche():
    table = _table("menarche")
    return {"X": table[["Age"]], "y": table["Menarche"], "trials": table["Total"]}


def simulated(rows, columns, correlation=0.0, family="gaussian", seed=0):
    """A chain of correlated normal columns, every third with an effect that fades."""
    random = np.random.RandomState(seed)
    x = random.standard_normal((rows, columns))
    for column in range(1, columns):
        x[:, column] = correlation * x[:, column - 1] + np.sqrt(1 - correlation**2) * x[:, column]
    x = x.round(4)
    linear = (x[:, ::3] * (-0.7) ** np.arange(len(x.T[::3]))).sum(axis=1).round(4)
    if family == "gaussian":
        y = (linear + random.standard_normal(rows)).round(4)
    elif family == "binomial":
        y = (linear + random.logistic(size=rows) > 0).astype(int)
    elif family == "tweedie":
        claims = random.poisson(0.1 * np.exp(0.5 * linear).round(4))
        y = (1000 * random.gamma(claims, np.exp(0.5 * linear).round(4))).round(2)
    else:
        y = random.poisson(np.exp(0.5 * linear).round(4))
    return {"X": pd.DataFrame(x).add_prefix("x"), "y": y}


def weighted(problem, whole=False):
    """R rounds binomial weights inside AIC, so that family needs `whole` ones."""
    weights = np.random.RandomState(1).uniform(0.6, 3.4, len(problem["X"]))
    return problem | {"weights": weights.round(0 if whole else 3)}


def with_offset(problem):
    return problem | {"offset": np.random.RandomState(2).normal(0, 0.3, len(problem["X"])).round(3)}


def standardised(problem):
    """On this scale an absolute tolerance means the same for every coefficient."""
    scaled = {name: (problem[name] - problem[name].mean()) / problem[name].std() for name in "Xy"}
    return problem | {name: values.round(4) for name, values in scaled.items()}


def draws(problem, count):
    rows = len(problem["X"])
    return list(np.random.RandomState(3).randint(rows, size=(count, rows * 4 // 5), dtype=np.int64))


def _table(name):
    return pd.read_csv(HERE / "data" / f"{name}.csv").round(6)
