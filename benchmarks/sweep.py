"""The main jobs on every shape, and a single fit of every family."""

from functools import partial

import numpy as np

import beamstep as bs
from beamstep.families import FAMILIES
from benchmarks import peers
from benchmarks.shapes import SHAPES, Shape
from benchmarks.timing import header, race, race_header, row, seconds, shown


def shapes() -> None:
    """On the largest shapes only the peer that is fastest elsewhere is run."""
    race_header("Every shape", "Shape", "Job")
    for name, shape in SHAPES.items():
        label = f"{name}, {shape}"
        is_tall, is_wide = shape.rows >= 1_000_000, shape.columns > shape.rows
        size = min(shape.columns, 10)
        X, y = shape.draw()
        # Peers add columns, so they are given as many as these terms have.
        columns = np.count_nonzero(bs.forward_stepwise(X, y, max_size=size).path("best").coef[-1])
        greedy = {"orthogonal_mp": peers.matching_pursuit(X, y, columns)}
        if not (is_tall or is_wide):
            greedy["leaps"] = peers.leaps(X, y, columns, "forward")
        race((label, "forward"), partial(bs.forward_stepwise, X, y, max_size=size), greedy)
        path = None if is_tall else peers.abess_path(X, y, "gaussian", columns)
        race((label, "beam"), partial(bs.beam_search, X, y, max_size=size), {"abess": path})
        if not is_wide:
            fits = peers.single_fits(X, y, "gaussian", not is_tall)
            race((label, "fit"), partial(bs.fit, X, y), fits)

        X, y = shape.draw("binomial")
        path = None if is_tall else peers.abess_path(X, y, "binomial", size)
        forward = partial(bs.forward_stepwise, X, y, family="binomial", max_size=size)
        race((label, "logistic forward"), forward, {"abess": path})
        if not is_wide:
            fits = peers.single_fits(X, y, "binomial", not is_tall)
            race((label, "logistic fit"), partial(bs.fit, X, y, family="binomial"), fits)


def fits(families=FAMILIES) -> None:
    race_header("One fit", "Family", "Shape")
    for family in families:
        for shape in (Shape(200, 8), Shape(100_000, 20)):
            X, y = shape.draw(family)
            ours = partial(bs.fit, X, y, family=family)
            race((family, shape), ours, peers.single_fits(X, y, family))


def limit() -> None:
    shared_products()
    floors()


def floors() -> None:
    """What NumPy takes for steps that a job can't do without."""
    header("Against the hardware", "Job", "Shape", "beamstep", "One read of X", "X'X", "A copy")
    forward, beam = partial(bs.forward_stepwise, max_size=10), partial(bs.beam_search, max_size=20)
    for name, job, shape in (
        ("fit", bs.fit, SHAPES["tall, by column"]),
        ("fit", bs.fit, SHAPES["many columns"]),
        ("10 forward steps", forward, SHAPES["wide, by column"]),
        ("beam to size 20", beam, Shape(500, 20_000)),
    ):
        X, y = shape.draw()
        steps = [partial(job, X, y), partial(np.matmul, y, X)]
        steps += [partial(np.matmul, X.T, X), partial(X.copy, "K")] if job is bs.fit else []
        row(name, shape, *(shown(seconds(step)) for step in steps), *[""] * (4 - len(steps)))


def shared_products() -> None:
    """NumPy's time leaves out gathering the rows of each draw."""
    race_header("Tall stability against X'X on each draw's distinct rows", "Shape", "Order")
    for rows, order in ((100_000, "C"), (1_000_000, "C"), (1_000_000, "F")):
        shape = Shape(rows, 100, order=order)
        X, y = shape.draw()
        drawn = X[np.unique(np.random.default_rng(0).integers(rows, size=int(0.8 * rows)))]
        draws = 100 if rows < 1_000_000 else 30

        def products(drawn=drawn, draws=draws):
            for _ in range(draws):
                drawn.T @ drawn

        ours = partial(bs.stability, X, y, B=draws, random_state=0)
        race((f"{shape}, {draws} draws", order), ours, {"NumPy": products})
