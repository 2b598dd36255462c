"""The same work through each interface, to show what the interface itself costs."""

import contextlib
import io
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import beamstep as bs
from beamstep import _core, command
from beamstep.families import FAMILIES
from benchmarks.shapes import Shape
from benchmarks.timing import Call, header, row, seconds, shown

SOURCE = Path(__file__).parent
BUDGET_SECONDS = 0.1
SIZE = 5  # K for the pipeline, and max_size for the other searches
DRAWS = {Shape(200, 8): 100, Shape(20_000, 20): 3}
OF_EVERY_FAMILY = ("fit", "forward_stepwise", "best_subset", "exact_models", "occams_window")
ONLY_GAUSSIAN = ("pooled_beam", "bagged_stepwise", "complete_subsets", "relaxed_lasso")
ONLY_IN_PYTHON = ("occams_window", "relaxed_lasso")


@dataclass(frozen=True)
class Problem:
    """One data set, in the form that each interface reads."""

    family: str
    draws: int
    X: np.ndarray
    y: np.ndarray
    folder: Path

    @property
    def responses(self) -> list[str]:
        return ["y", "event"] if self.family == "cox" else ["y"]

    def frame(self) -> pd.DataFrame:
        response = pd.DataFrame(self.y, columns=self.responses)
        return pd.DataFrame(self.X).add_prefix("x").join(response)

    def write(self) -> None:
        self.frame().to_csv(self.folder / "data.csv", index=False)
        np.append(self.X, self.y.T).tofile(self.folder / "data.bin")


def interfaces() -> None:
    program = build_embedded()
    header(
        "Each interface",
        *("Job", "Family", "Shape", "C++", "Array", "Frame", "Formula", "Estimator", "Command"),
    )
    with tempfile.TemporaryDirectory() as folder:
        for shape, draws in DRAWS.items():
            for family in FAMILIES:
                problem = Problem(family, draws, *shape.draw(family), Path(folder))
                problem.write()
                for job, label in (("pipeline", f"pipeline, B = {draws}"), ("beam", "beam")):
                    row(label, family, shape, *cells(problem, job, program))
    example = [sys.executable, "-m", "beamstep", "example"]
    start = seconds(partial(subprocess.run, example, check=True, capture_output=True), budget=0)
    print(
        f"\nSearches go to size {SIZE}. The command also reads a CSV file and prints a summary. "
        f"Its cells leave out starting Python: a whole `beamstep example` takes {shown(start)}."
    )


def methods() -> None:
    """The other methods, as functions in each language."""
    program = build_embedded()
    header("Other methods, 1,000 x 12", "Method", "Family", "C++", "Array", "Frame", "Formula")
    with tempfile.TemporaryDirectory() as folder:
        for family in FAMILIES:
            problem = Problem(family, 0, *Shape(1_000, 12).draw(family), Path(folder))
            problem.write()
            for job in (*OF_EVERY_FAMILY, *(ONLY_GAUSSIAN if family == "gaussian" else ())):
                times = [
                    shown(seconds(call, BUDGET_SECONDS)) for call in function_calls(problem, job)
                ]
                is_embedded = program and job not in ONLY_IN_PYTHON
                own = shown(run_embedded(program, problem, job)[0]) if is_embedded else "none"
                row(job, family, own, *times)


def tables() -> None:
    """The formula's frame also holds y, so pandas must gather its columns. Its parse is cached."""
    header("20 forward steps on large tables", "Shape", "Array by column", "Frame", "Formula")
    for shape in (Shape(100_000, 100, order="F"), Shape(500, 20_000, order="F")):
        X, y = shape.draw()
        frame = pd.DataFrame(X).add_prefix("x")
        run = partial(bs.forward_stepwise, max_size=20)
        calls = (
            partial(run, X, y),
            partial(run, frame, y),
            partial(run, "y ~ .", data=frame.assign(y=y)),
        )
        row(shape, *(shown(seconds(call, budget=1.5)) for call in calls))


def cells(problem: Problem, job: str, program: Path | None) -> list[str]:
    """The times in the header's order, once C++ and the functions agree on the best score."""
    functions = function_calls(problem, job)
    calls = [*functions, estimator_call(problem, job)]
    calls.append(command_call(problem) if job == "pipeline" else None)
    times = [call and seconds(call, BUDGET_SECONDS) for call in calls]
    embedded = None
    if program:
        embedded, score = run_embedded(program, problem, job)
        scores = [call().forest.scores.min() for call in functions]
        np.testing.assert_allclose(scores, score, rtol=1e-9)
    return ["none" if each is None else shown(each) for each in (embedded, *times)]


def function_calls(problem: Problem, job: str) -> list[Call]:
    """On an array, on a data frame and on a formula."""
    if job == "pipeline":
        run = partial(bs.multipath_aic, K=SIZE, B=problem.draws, random_state=0)
    elif job in ("fit", "relaxed_lasso"):
        run = getattr(bs, job)
    else:
        run = partial(bs.beam_search if job == "beam" else getattr(bs, job), max_size=SIZE)
    run = partial(run, family=problem.family)
    frame = problem.frame()
    X, y = frame.drop(columns=problem.responses), frame[problem.responses].squeeze()
    formula = "Surv(y, event) ~ ." if problem.family == "cox" else "y ~ ."
    return [
        partial(run, problem.X, problem.y),
        partial(run, X, y),
        partial(run, formula, data=frame),
    ]


def estimator_call(problem: Problem, job: str) -> Call | None:
    if problem.family == "cox":
        return None
    if FAMILIES[problem.family].has_classes:
        pipeline, beam = bs.MultiPathClassifier(), bs.BeamClassifier()
    else:
        kinds = (bs.MultiPathRegressor, bs.BeamRegressor)
        pipeline, beam = (kind(family=problem.family) for kind in kinds)
    pipeline.set_params(K=SIZE, B=problem.draws, random_state=0)
    beam.set_params(size=SIZE)
    return partial((beam if job == "beam" else pipeline).fit, problem.X, problem.y)


def command_call(problem: Problem) -> Call:
    words = ["select", str(problem.folder / "data.csv"), "--target=y", f"--family={problem.family}"]
    words += [f"-K{SIZE}", f"-B{problem.draws}", "--seed=0"]
    words += ["--event=event"] if problem.family == "cox" else []

    def select() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            if command.main(words) != 0:
                raise RuntimeError(f"beamstep {' '.join(words)} failed")

    return select


def build_embedded() -> Path | None:
    """Build embedded.cpp at the extension's instruction level. The first time takes minutes."""
    if shutil.which("cmake") is None:
        return None
    build = SOURCE.parent / "build" / "benchmarks"
    settings = [f"-DBEAMSTEP_LEVEL={_core.instruction_level}", "-DCMAKE_BUILD_TYPE=Release"]
    for step in (["-S", SOURCE, "-B", build, *settings], ["--build", build, "--config", "Release"]):
        subprocess.run(["cmake", *step], check=True, stdout=subprocess.DEVNULL)
    return build / "embedded"


def run_embedded(program: Path, problem: Problem, job: str) -> tuple[float, float]:
    """Return the time, which the program takes itself, and the best score."""
    data = (problem.folder / "data.bin", *problem.X.shape, list(FAMILIES).index(problem.family))
    words = (program, *data, job, SIZE, problem.draws, BUDGET_SECONDS)
    duration, score = subprocess.check_output([str(word) for word in words]).split()
    return float(duration), float(score)
