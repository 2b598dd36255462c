"""Draws, folds, study cells and chunks on a real Dask cluster, and on joblib's own backends."""

import os
import pickle
from functools import partial

import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

import beamstep as bs
from beamstep.methods import multipath
from beamstep.study import runner
from beamstep.validation import cross_validation
from tests.problems import simple_problem

WORKERS, THREADS = 2, 2


@pytest.fixture
def client():
    """A new cluster, on which a worker that dies stays dead."""
    with (
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=THREADS,
            host="127.0.0.1",
            dashboard_address=None,
            # With no dashboard the scheduler still serves a health check: give it a free port.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.wait_for_workers(WORKERS, timeout=120)
        client.run(lambda dask_worker: dask_worker.close_gracefully(), nanny=True)
        yield client


def on(client):
    return joblib.parallel_config(backend="dask", client=client)


def draws():
    X, y = simple_problem("binomial")
    strided = np.repeat(X, 2, axis=1)[:, ::2]  # arrives in another layout
    result = bs.stability(strided, y, family="binomial", B=9, random_state=3, strata=y)
    return np.concatenate([result.scores, result.errors, *map(np.ravel, result.deepest)])


def folds():
    chosen = bs.cross_validate(bs.beam_search, *simple_problem("gaussian"), random_state=1)
    return np.append(chosen.errors.to_numpy(float), chosen.coef)


def cells(folder):
    return runner.run_study(folder, replications=2, p=20, n_jobs=1)


@pytest.fixture(scope="module")
def local_table(tmp_path_factory):
    return cells(tmp_path_factory.mktemp("study"))


def watch(monkeypatch, module, name, folder, fatal_call=None):
    """Have each call of a task's function leave a file named after its process.

    The process that makes the call numbered `fatal_call` dies, once, with the answer unsent.
    """
    folder.mkdir()
    function = pickle.dumps(getattr(module, name))  # by name: a worker finds the real one

    def watched(*arguments):
        answer = pickle.loads(function)(*arguments)
        (folder / f"{os.getpid()} {os.urandom(8).hex()}").touch()
        if fatal_call is not None and len(list(folder.iterdir())) >= fatal_call:
            try:
                folder.with_suffix(".killed").touch(exist_ok=False)
            except FileExistsError:
                return answer
            os._exit(1)
        return answer

    monkeypatch.setattr(module, name, watched)
    return lambda: {int(file.name.split()[0]) for file in folder.iterdir()}


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize(
    ("job", "module", "name", "fatal_call"),
    [(draws, multipath, "_search", 1), (folds, cross_validation, "_judge_fold", 4)],
)
def test_draws_and_folds_give_the_local_answer(
    job, module, name, fatal_call, killed, client, monkeypatch, tmp_path
):
    local = job()
    workers = set(client.run(os.getpid).values())
    processes = watch(monkeypatch, module, name, tmp_path / "calls", fatal_call if killed else None)

    with on(client):
        assert_array_equal(job(), local)

    assert processes() >= workers
    assert os.getpid() not in processes()
    assert (tmp_path / "calls.killed").exists() == killed


def test_study_cells_give_the_local_table_though_a_worker_dies(
    local_table, client, monkeypatch, tmp_path
):
    processes = watch(monkeypatch, runner, "_run_cell", tmp_path / "calls", fatal_call=2)

    with on(client):
        pd.testing.assert_frame_equal(cells(tmp_path / "spread"), local_table, check_exact=True)

    assert os.getpid() not in processes()
    assert (tmp_path / "calls.killed").exists()


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_folds_and_cells_on_the_backends_of_joblib(backend, local_table, tmp_path):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        errors, table = folds(), cells(tmp_path / "spread")
    assert_array_equal(errors, folds())
    pd.testing.assert_frame_equal(table, local_table, check_exact=True)


def count_received(dask_worker):
    """Count the bytes that this worker's sockets read, from the scheduler or anyone else."""
    from tornado.iostream import IOStream

    read = IOStream.read_from_fd
    dask_worker.received = 0

    def counting(stream, buffer):
        length = read(stream, buffer)
        dask_worker.received += length or 0
        return length

    IOStream.read_from_fd = counting


@pytest.mark.parametrize(
    "job", [partial(bs.stability, B=40, K=2), partial(bs.cross_validate, bs.forward_stepwise)]
)
def test_the_data_goes_to_each_worker_once(job, client):
    X, y = np.split(np.random.default_rng(0).standard_normal((4000, 101)), [100], axis=1)
    client.run(count_received)

    with on(client):
        job(X, y, random_state=0)

    received = client.run(lambda dask_worker: dask_worker.received)
    copies = np.array(list(received.values())) / X.nbytes
    assert ((copies > 1) & (copies < 1.2)).all(), copies


def test_chunks_are_reduced_on_the_cluster_though_a_worker_dies(client, tmp_path):
    X, y = simple_problem("gaussian")
    home, killed = os.getpid(), tmp_path / "killed"

    def read(block, block_id):
        assert os.getpid() != home
        if block_id[0] == 3 and not killed.exists():
            killed.touch()
            os._exit(1)
        return block

    chunks = da.from_array(X, chunks=(len(X) // 6, -1))
    local = bs.multipath_aic(chunks, y, B=5, random_state=0)
    with client.as_current():
        found = bs.multipath_aic(chunks.map_blocks(read, meta=X[:0]), y, B=5, random_state=0)

    assert killed.exists()
    assert_array_equal(found.forest.scores, local.forest.scores)
    assert_array_equal(found.stability.scores, local.stability.scores)
