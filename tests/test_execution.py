"""Threads, instruction levels, joblib, interrupts, fork, memory and the progress bar."""

import json
import os
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from beamstep._probe import usable_levels
from beamstep.execution import Execution
from tests.problems import FAMILIES, simple_problem

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


def run_python(code, **environment):
    """What the code prints in a fresh interpreter."""
    start = "import beamstep as bs; from tests.problems import *\n"
    done = subprocess.run(
        [sys.executable, "-c", start + textwrap.dedent(code)],
        env=os.environ | environment,
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_identical(first, second):
    assert first.forest.all_models.equals(second.forest.all_models)
    assert first.stability.pi.equals(second.stability.pi)
    assert first.stability.selected_sets == second.stability.selected_sets


@pytest.mark.parametrize("family", FAMILIES)
def test_the_thread_count_changes_nothing(family):
    X, y = simple_problem(family, columns=10)
    one, three = (
        bs.multipath_aic(X, y, family=family, B=5, L=10, random_state=0, n_jobs=n_jobs)
        for n_jobs in (1, 3)
    )
    assert_identical(one, three)


@pytest.mark.parametrize(
    ("family", "rows", "columns"),
    [("gaussian", 200, 4000), ("gaussian", 40_000, 30), ("binomial", 1500, 40)],
)
def test_threads_inside_one_large_search_change_nothing(family, rows, columns):
    X, y = simple_problem(family, rows, columns)
    one, three = (bs.build_paths(X, y, family=family, K=5, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert one.all_models.equals(three.all_models)


def test_every_instruction_level_gives_the_same_models():
    code = """
        import json
        from beamstep import _core
        found = []
        for family in FAMILIES:
            X, y = simple_problem(family, columns=10)
            result = bs.multipath_aic(X, y, family=family, B=4, L=10, random_state=0)
            arrays = result.forest.arrays["terms"], result.stability.scores, result.forest.scores
            found.append([each.tolist() for each in arrays])
        print(json.dumps([_core.instruction_level, found]))
    """
    runs = [json.loads(run_python(code, BEAMSTEP_INSTRUCTION_LEVEL=at)) for at in usable_levels()]

    assert [level for level, _ in runs] == list(usable_levels())
    for _, found in runs:
        for (terms, pi, scores), expected in zip(found, runs[0][1], strict=True):
            assert [terms, pi] == expected[:2]
            assert_allclose(scores, expected[2], rtol=0, atol=1e-8)


def test_a_search_on_arrays_imports_no_heavy_library():
    printed = run_python("""
        import sys
        X, y = simple_problem("gaussian")
        bs.multipath_aic(X, y).predict(X)
        heavy = "pandas scipy sklearn matplotlib joblib formulaic tqdm dask".split()
        print([name for name in heavy if name in sys.modules])
    """)
    assert printed.strip() == "[]"


@posix_only
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_long_call_within_a_second(n_jobs):
    printed = run_python(f"""
        import os, signal, threading, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def interrupt():
            global sent
            sent = time.monotonic()
            os.kill(os.getpid(), signal.SIGINT)
        for call, family, rows, columns, options in [
            (bs.stability, "gaussian", 400, 60, dict(B=1_000_000)),
            (bs.build_paths, "multinomial", 20_000, 100, dict(delta=50)),
            (bs.select, "binomial", 200, 150, dict(criterion="aic", effort=1e6)),
            (bs.fit, "binomial", 4000, 1500, dict()),
            (bs.best_subset, "gaussian", 500, 120, dict()),
            (bs.bagged_stepwise, "gaussian", 500, 100, dict(B=100_000)),
            (bs.complete_subsets, "gaussian", 500, 100, dict(max_subsets=1_000_000)),
            (bs.pooled_beam, "gaussian", 300, 1000, dict(width=2000)),
        ]:
            X, y = simple_problem(family, rows, columns)
            threading.Timer(0.2, interrupt).start()
            try:
                call(X, y, family=family, n_jobs={n_jobs}, **options)
            except KeyboardInterrupt:
                print(time.monotonic() - sent)
    """)
    delays = [float(line) for line in printed.split()]
    assert len(delays) == 8
    assert max(delays) < 1


@posix_only
def test_threads_work_after_fork():
    printed = run_python("""
        import os, signal
        X, y = simple_problem("gaussian")
        def scores():
            return bs.stability(X, y, random_state=0, n_jobs=2).scores.tolist()
        before = scores()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(0 if scores() == before else 1)
        print(os.wait()[1], scores() == before)
    """)
    assert printed.split() == ["0", "True"]


def test_other_threads_run_during_a_search():
    X, y = simple_problem("binomial", 500, 25)
    bs.stability(X, y, family="binomial", B=1)
    search = threading.Thread(
        target=bs.stability, args=(X, y), kwargs={"family": "binomial", "B": 40, "n_jobs": 1}
    )
    ticks = [time.monotonic()]
    search.start()
    while search.is_alive():
        time.sleep(0.001)
        ticks.append(time.monotonic())

    # With the GIL held, one gap would span the whole search.
    assert np.diff(ticks).max() < (ticks[-1] - ticks[0]) / 2


def test_wide_draws_are_the_same_in_either_memory_order():
    X, y = simple_problem("gaussian", rows=70, columns=450)
    by_rows, by_columns = (
        bs.stability(np.asarray(X, order=order), y, K=3, L=5, B=12, random_state=0).scores
        for order in "CF"
    )
    assert_array_equal(by_rows, by_columns)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_wide_data_never_forms_its_whole_gram_matrix():
    printed = run_python("""
        import numpy as np
        def peak():
            return next(int(line.split()[1]) for line in open("/proc/self/status") if "HWM" in line)
        X = np.random.default_rng(0).standard_normal((500, 20_000))
        before = peak()
        bs.multipath_aic(X, X[:, :5].sum(axis=1) + X[::-1, 5], B=2, random_state=0, n_jobs=1)
        print((peak() - before) * 1024)
    """)
    # One copy of X, and twice K L p numbers for the models and the Gram columns. p x p is 3.2 GB.
    assert int(printed) < 8 * 20_000 * (500 + 2 * 10 * 100)


def test_a_search_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setenv("BEAMSTEP_MEMORY_LIMIT", str(50 << 20))
    X, y = simple_problem("gaussian", 100, 2000)

    assert len(bs.build_paths(X, y, delta=1e3, eps=0, L=10)) == 101
    with pytest.raises(ValueError, match="memory"):
        bs.build_paths(X, y, delta=1e3, eps=0, L=None)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_a_joblib_backend_gives_the_local_answer(backend):
    X, y = simple_problem("binomial")
    options = {"resampling": "complementary_pairs", "B": 7, "random_state": 3, "strata": y}
    with joblib.parallel_config(backend=backend, n_jobs=2):
        spread = bs.multipath_aic(X, y, family="binomial", **options)
    local = bs.multipath_aic(X, y, family="binomial", **options)

    assert_identical(spread, local)
    assert_array_equal(spread.stability.errors, local.stability.errors)


class CountsPickling:
    times = 0

    def __reduce__(self):
        CountsPickling.times += 1
        return dict, ()


def test_shared_data_travels_once_to_each_worker():
    def where(shared, item, control):
        return item, os.getpid()

    with joblib.parallel_config(backend="loky", n_jobs=2):
        items, processes = zip(*Execution().map(where, CountsPickling(), range(9), ""), strict=True)

    assert items == tuple(range(9))
    assert os.getpid() not in processes
    assert CountsPickling.times == 2


def test_work_stays_local_unless_the_user_sets_a_backend():
    assert Execution().split(10) == [range(10)]
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert Execution().split(10) == [range(5), range(5, 10)]
    nested = joblib.Parallel(2, "threading")([joblib.delayed(Execution().split)(10)])
    assert nested == [[range(10)]]


def test_omp_num_threads_caps_only_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (Execution().threads, Execution(n_jobs=3).threads) == (1, 3)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert Execution().threads == Execution(n_jobs=-1).threads == joblib.cpu_count()


@pytest.mark.parametrize(
    ("progress", "terminal", "seconds", "shown"),
    [
        (True, False, 0, True),
        (False, True, 2, False),
        (None, False, 2, False),
        (None, True, 0, False),
        (None, True, 2, True),
    ],
)
def test_the_progress_bar(progress, terminal, seconds, shown, monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def work(shared, item, control):
        clock[0] += seconds

    list(Execution(progress=progress).map(work, None, range(2), "Resampling"))
    assert ("Resampling" in capsys.readouterr().err) == shown
