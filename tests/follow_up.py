"""Survival data with strata, late entry and changing covariates. Values are rounded, so that
they are the same on every machine."""

from itertools import pairwise

import numpy as np
import pandas as pd

TERMS = ["a", "b", "c", "d"]


def cohort(seed, n=120, strata=3, ties=True, weighted=False, hazard=1.0):
    """One row a subject. The hazard rises with the stratum, as does `c`, which has no effect."""
    rng = np.random.default_rng(seed)
    g = rng.permutation(n) % strata
    frame = pd.DataFrame(rng.normal(size=(n, 4)), columns=TERMS)
    frame["c"] += g % 3
    frame["o"] = rng.normal(size=n) / 2
    rate = hazard * np.exp(0.7 * frame["a"] - 0.4 * frame["b"] + g % 3 - 1) / 10
    time, censoring = rng.exponential(1 / rate), rng.exponential(25, n)
    stop = np.minimum(time, censoring)
    stop = np.ceil(stop) if ties else stop + 0.01
    start = np.maximum(stop * rng.uniform(-0.5, 0.95, n), 0)
    weights = rng.uniform(0.3, 3, n) if weighted else 1.0
    return frame.assign(
        start=np.floor(start) if ties else start,
        stop=stop,
        event=(time < censoring) * 1,
        g=g,
        w=weights,
    ).round(4)


def split(frame, cuts, drift=0.0):
    """The same follow-up in a row for each interval between cuts. `a` moves by `drift` at each."""
    edges, frame = [-np.inf, *cuts, np.inf], frame.assign(id=np.arange(len(frame)))
    parts = [
        frame.assign(
            start=frame["start"].clip(lower=low),
            stop=frame["stop"].clip(upper=high),
            event=frame["event"] * (frame["stop"] <= high),
            a=(frame["a"] + drift * number * frame["d"]).round(4),
        )
        for number, (low, high) in enumerate(pairwise(edges))
    ]
    return pd.concat(parts).query("start < stop").reset_index(drop=True)
