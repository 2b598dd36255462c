"""Stepwise, beam and exact search, and the baselines, beside the tools that do those jobs."""

import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np

import beamstep as bs
from benchmarks import peers
from benchmarks.shapes import Shape
from benchmarks.timing import (
    LONGEST_SECONDS,
    header,
    race,
    race_header,
    row,
    seconds,
    shown,
    times_faster,
)


def stepwise() -> None:
    race_header("20 forward steps", "Shape")
    for shape in (Shape(100_000, 100), Shape(10_000, 1_000)):
        X, y = shape.draw()
        others = {
            "leaps": peers.leaps(X, y, 20, "forward"),
            "orthogonal_mp": peers.matching_pursuit(X, y, 20),
        }
        race([shape], partial(bs.forward_stepwise, X, y, max_size=20), others)

    header(
        "A beam of width 10 to size 20",
        *("Shape", "beamstep", "abess", "Ratio", "RSS at size 20: beamstep", "abess"),
    )
    for shape in (Shape(1_000, 100), Shape(100_000, 100), Shape(500, 20_000)):
        X, y = shape.draw()
        ours = partial(bs.beam_search, X, y, max_size=20)
        path = peers.abess_path(X, y, "gaussian", 20)
        own, theirs = seconds(ours), seconds(path)
        squares = (ours().deviance[20][0], bs.fit(X[:, peers.abess_subset(X, y, 20)], y).deviance)
        row(shape, shown(own), shown(theirs), times_faster(theirs / own), *np.round(squares, 2))


def exact() -> None:
    race_header(
        f"Best subset of every size, 500 rows; peers are stopped at {LONGEST_SECONDS} s",
        "Columns",
        "Correlation",
    )
    for columns in (40, 50, 60):
        for correlation in (0.0, 0.4, 0.8):
            X, y = Shape(500, columns, correlation).draw()
            others = {"lmSubsets": peers.lm_subsets(X, y)}
            if columns == 40:
                others["leaps"] = peers.leaps(X, y, columns, "exhaustive")
            race((columns, correlation), partial(bs.best_subset, X, y), others)


def exact_families() -> None:
    header(
        "Every model within 2 of the best, 1,000 rows, in CPU time",
        *("Family", "Data", "Terms", "Criterion", "Models", "beamstep", "BranchGLM", "Ratio"),
    )
    kinds = {"plain": (0.35, 0.0), "correlated": (0.9, 0.0), "rare events": (0.35, -3.5)}
    jobs = [("binomial", "plain", terms, by) for by in ("bic", "aic") for terms in (20, 30, 40, 50)]
    for family in ("binomial", "poisson", "cox"):
        jobs += [(family, kind, 30, "aic") for kind in kinds]
    jobs += [("multinomial", "plain", 30, "aic"), ("negative_binomial", "plain", 30, "aic")]
    for family, kind, terms, criterion in dict.fromkeys(jobs):
        correlation, baseline = kinds[kind]
        # A Poisson mean has half of the linear predictor.
        baseline *= 2 if family == "poisson" else 1
        X, y = Shape(1_000, terms, correlation, baseline=baseline).draw(family)
        ours = partial(bs.exact_models, X, y, family=family, criterion=criterion, n_jobs=1)
        scores = np.sort(ours().scores)
        own = seconds(ours, clock=time.process_time)
        beside = ["not run", ""]
        theirs = peers.branch_glm(X, y, family, criterion, 2.0)
        if theirs and (criterion == "bic" or terms <= 30):  # beyond that it takes minutes
            other = seconds(partial(_check_scores, theirs, scores), clock=time.process_time)
            beside = [shown(other), times_faster(other / own)]
        row(family, kind, terms, criterion.upper(), len(scores), shown(own), *beside)


def _check_scores(peer, scores) -> None:
    np.testing.assert_allclose(np.sort(np.asarray(peer())), scores, atol=1e-3, rtol=0)


def baselines() -> None:
    race_header("Baselines and the pooled beam", "Method", "Shape")
    for shape in (Shape(100, 20), Shape(100, 100), Shape(5_000, 30), Shape(200, 5_000)):
        X, y = shape.draw()
        size = min(shape.columns, 50)
        relaxed = peers.in_r("glmnet", "glmnet::glmnet(X, c(y), relax = TRUE)", X=X, y=y)
        race(("relaxed_lasso", shape), partial(bs.relaxed_lasso, X, y), {"glmnet": relaxed})
        race(("pooled_beam", shape), partial(bs.pooled_beam, X, y), {"glmnet, relaxed": relaxed})
        race(("complete_subsets", shape), partial(bs.complete_subsets, X, y, max_size=size), {})
        if shape.columns > 30:
            continue
        window = peers.in_r("BMA", "BMA::bicreg(X, c(y))", X=X, y=y)
        race(("occams_window", shape), partial(bs.occams_window, X, y), {"BMA": window})
        code = """for (draw in 1:50) {
            rows <- sample(nrow(X), replace = TRUE)
            leaps::regsubsets(X[rows, ], y[rows], nvmax = ncol(X), method = "forward")
        }"""
        bagged = peers.in_r("leaps", code, X=X, y=y)
        race(("bagged_stepwise", shape), partial(bs.bagged_stepwise, X, y), {"leaps": bagged})


def study() -> None:
    header("The whole study, both tables", "Processes", "Wall time")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "beamstep", "study", "--n-jobs", "2", "--output", folder]
        row(2, shown(seconds(partial(subprocess.run, command, check=True, capture_output=True))))
