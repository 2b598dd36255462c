"""Writes the files beside it. Run it with beamstep 0.1.0, whose format is version 1."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import beamstep as bs
from beamstep.storage import FORMAT_VERSION

FORMULAS = {
    "booleans": "y ~ I(p + q) + I((a > 0) + (b > 3)) + np.exp(a > 1) + I(-(b > 2)) + a:p + C(q):b",
    "missing": "y ~ I(np.log(a) > 0) + np.where(np.sqrt(a), b, -np.pi) + {(-2) ** 2 * b % 3}",
    "response": "y - a ~ b + I(o >= 'low') + np.round(a * b, 1) + offset(np.clip(a, -1, 1))",
    "scalings": "y ~ scale(center(a) ** 2) + standardize(b) + poly(a * b, 3) + scale(a, False)",
    "splines": (
        "y ~ bs(b, df=5) + cr(a, df=3) + cc(a * b, df=3) + cs(a + b, 3, constraints='center')"
    ),
    "coding": "y ~ a:b + a:C(g, Treatment('q')) + g * h",
}

if __name__ == "__main__":
    assert FORMAT_VERSION == 1
    folder, random = Path(__file__).parent, np.random.default_rng(0)
    data = pd.DataFrame(
        {
            **{name: random.normal(size=90).round(2) for name in ("y", "a")},
            "b": random.uniform(1, 5, 90).round(2),
            **{name: random.random(90) < 0.5 for name in ("p", "q")},
            "g": random.choice(list("pqr"), 90),
            "h": random.choice(list("uv"), 90),
            "o": random.choice(["low", "mid", "high"], 90),
        }
    )
    new = data[:12].copy()
    new.loc[0, ["g", "h"]] = "p", "u"
    data = data[(data.g != "p") | (data.h != "u")]  # the first new row is in an empty cell
    data = data.assign(o=pd.Categorical(data.o, ["low", "mid", "high"], ordered=True))
    new["b"] = new.b.clip(data.b.min(), data.b.max())
    predictions = {}
    for name, formula in FORMULAS.items():
        model = bs.fit(formula, data=data)
        model.save(folder / f"{name}.beamstep")
        model = bs.load(folder / f"{name}.beamstep")
        needed = model.schema.required(model.mixture.columns)
        predictions[name] = [model.predict(rows).tolist() for rows in (new, new[needed])]
    saved = {"rows": new.to_dict("list"), "predictions": predictions}
    (folder / "predictions.json").write_text(json.dumps(saved) + "\n")
