"""Multi-path selection beside multipathaic, and beside a plain R loop for the other families."""

from functools import partial

import numpy as np
import pandas as pd

import beamstep as bs
from beamstep.families import FAMILIES
from benchmarks import peers
from benchmarks.shapes import Shape
from benchmarks.timing import header, race, race_header, row, seconds, shown, times_faster

DRAWS = 100


def problems():
    """Name, X, y, family, and how many draws R is given."""
    yield "Diabetes, 442 x 64", *bs.datasets.load_diabetes(second_order=True), "gaussian", 30
    X, y = Shape(1_000, 50).draw("binomial")
    yield "Logistic, 1,000 x 50", pd.DataFrame(X).add_prefix("x"), y, "binomial", 8
    yield "Breast cancer, 569 x 30", *bs.datasets.load_breast_cancer(), "binomial", 6


def multipathaic() -> None:
    """Both sides run the forest and the same first draws, which gives the like-for-like ratio.

    R's whole run is projected from that, taking the forest to cost as much as a draw.
    """
    header(
        "The multi-path pipeline",
        *("Data", "beamstep, 100 draws", "multipathaic, projected", "Ratio"),
        *("First draws", "beamstep", "multipathaic", "Ratio"),
    )
    for name, X, y, family, shared in problems():
        generator = np.random.default_rng(0)
        draws = [generator.integers(len(y), size=int(0.8 * len(y))) for _ in range(DRAWS)]
        run = partial(bs.multipath_aic, X, y, family=family)
        whole, own = (seconds(partial(run, resamples=draws[:count])) for count in (DRAWS, shared))
        code = "multipathaic_on_draws(X, c(y), family, draws)"
        y = np.asarray(y, dtype=float)
        peer = peers.in_r("multipathaic", code, X=X, y=y, family=family, draws=draws[:shared])
        theirs = seconds(peer) if peer else np.nan
        projected = theirs * (DRAWS + 1) / (shared + 1)
        row(
            *(name, shown(whole), shown(projected), times_faster(projected / whole)),
            *(shared, shown(own), shown(theirs), times_faster(theirs / own)),
        )


def families(families=tuple(FAMILIES)[1:]) -> None:
    race_header("Other families, 1,000 x 50", "Family", "Job")
    for family in families:
        X, y = Shape(1_000, 50).draw(family)
        table = pd.DataFrame(X).add_prefix("x")
        response = pd.DataFrame(y, columns=["time", "event"]) if family == "cox" else y
        response_code = {"cox": "y", "multinomial": "factor(y)"}.get(family, "c(y)")
        is_own = family in ("gamma", "tweedie", "ordinal")
        forest = "forest_of_amounts_or_grades" if is_own else "plain_forest"
        code = f"{forest}(X, {response_code}, family, tight = FALSE)"
        loop = peers.in_r("stats", code, X=table, y=response, family=family)
        race((family, "forest"), partial(bs.build_paths, X, y, family=family), {"R loop": loop})
        race(
            (family, "20 forward steps"),
            partial(bs.forward_stepwise, X, y, family=family, max_size=20),
            {"abess": peers.abess_path(X, y, family, 20)},
        )
