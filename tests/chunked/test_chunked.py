"""Data in chunks gives what the same rows give in memory, or is refused with the reason."""

import pickle
import subprocess
import sys
from decimal import Decimal
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from beamstep.chunked import parquet, rows

CUTS = (0, 1, 1, 4, 130, 130, 400, 600)  # with empty chunks, and some shorter than they are wide
COLUMNS = {"weights": "w", "offset": "o"}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(parquet, "CHUNK_CELLS", 1)
    monkeypatch.setattr(parquet, "_LEAST_ROWS", 100)


def numbers(count=600, mean=0.0):
    random = np.random.default_rng(5)
    X = random.standard_normal((count, 7)) + 0.7 * random.standard_normal((count, 1))
    y = X[:, :4] @ [1, -0.5, 0.15, 0.1] + random.standard_normal(count)
    return X + mean, y + mean


def table():
    """With zero weights, missing values, levels that most chunks lack, and chunks left empty."""
    X, y = numbers()
    random = np.random.default_rng(6)
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    frame["count"] = random.poisson(3, 600)
    frame["site"] = np.repeat(["south", "north", "east"], 200)
    frame["dose"] = pd.Categorical.from_codes(
        random.integers(3, size=600), ["low", "mid", "high", "unused"], ordered=True
    )
    frame["id"] = [f"row {number}" for number in range(600)]
    frame["w"], frame["o"] = random.choice([0, 0.5, 3], 600), random.standard_normal(600)
    frame["y"] = y + frame.o + (frame.site == "east") + 0.4 * (frame.dose == "high")
    frame.loc[130:399, "w"] *= np.arange(270) < 100
    frame.loc[0, ["w", "site"]] = 0, "only at weight zero"
    frame.loc[1:3, "a"] = frame.loc[450, "y"] = frame.loc[77, "w"] = np.nan
    frame.loc[500:505, "site"] = frame.loc[9, "id"] = None
    return frame


def as_dask_frame(frame, folder=None):
    parts = [dask.delayed(frame.iloc[a:b]) for a, b in pairwise(CUTS)]
    return dd.from_delayed(parts, meta=frame.iloc[:0])


def as_file(frame, folder):
    frame.set_axis(frame.index[::-1] * 1.5).to_parquet(folder / "one.parquet", row_group_size=250)
    return str(folder / "one.parquet")


def as_folder(frame, folder):
    for number, (a, b) in enumerate(pairwise(CUTS)):
        frame.iloc[a:b].to_parquet(folder / f"{number}.parquet", row_group_size=30)
    return folder


def as_dataset(frame, folder):
    return ds.dataset(as_folder(frame, folder))


def as_dask_from_parquet(frame, folder):
    return dd.read_parquet(as_folder(frame, folder))


STORES = (as_dask_frame, as_file, as_folder, as_dataset, as_dask_from_parquet)


def assert_same_forest(found, expected):
    assert list(found.all_models.variables) == list(expected.all_models.variables)
    assert_allclose(found.scores, expected.scores, rtol=1e-8)
    assert (found.n_rows, found.n_dropped) == (expected.n_rows, expected.n_dropped)


def assert_same_result(found, expected):
    assert_same_forest(found.forest, expected.forest)
    for ours, theirs in zip(found.stability.deepest, expected.stability.deepest, strict=True):
        assert_array_equal(ours, theirs)
    pd.testing.assert_series_equal(found.stability.pi, expected.stability.pi)


@pytest.mark.parametrize("resampling", ["bootstrap", "subsample", "complementary_pairs"])
@pytest.mark.parametrize("mean", [0, 1e9])
def test_an_array_gives_the_same_forest_and_draws(resampling, mean):
    X, y = numbers(mean=mean)
    options = {"B": 12, "random_state": 1, "resampling": resampling}
    chunks = da.from_array(X, chunks=(tuple(np.diff(CUTS)), 4))

    found = bs.multipath_aic(chunks, da.from_array(y, chunks=77), **options)

    assert_same_result(found, bs.multipath_aic(X, y, **options))


def test_the_draws_agree_on_many_rows():
    X, y = numbers(50_000)
    options = {"B": 6, "random_state": 2, "delta": 4}
    found = bs.multipath_aic(da.from_array(X, chunks=(11_000, -1)), y, **options)
    assert_same_result(found, bs.multipath_aic(X, y, **options))


def test_a_fit_with_a_large_mean_and_near_collinearity_matches_numpy():
    X, y = numbers()
    X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    X += 1e8
    shifted = np.column_stack((np.ones(600), X - 1e8))  # the subtraction is exact
    coefficients, (squares,), *_ = np.linalg.lstsq(shifted, y, rcond=None)

    model = bs.fit(da.from_array(X, chunks=(5, -1)), y)

    assert_allclose(model.coef, coefficients[1:], rtol=1e-8)
    assert_allclose(model.aic, 600 * (np.log(2 * np.pi * squares / 600) + 1) + 18, rtol=1e-10)


@pytest.mark.parametrize("store", STORES)
def test_a_table_gives_the_same_result_with_every_option(store, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "ENCODED_CELLS", 900)
    frame = table()
    options = COLUMNS | {"missing": "drop", "force": ["g"], "exclude": ["id", "f"], "tau": 0}
    options |= {"feature_groups": {"pair": ["c", "e"]}, "B": 8, "random_state": 3}

    found = bs.multipath_aic(store(frame, tmp_path), "y", **options)

    expected = bs.multipath_aic(frame, "y", **options)
    assert_same_result(found, expected)
    assert found.forest.schema.levels == expected.forest.schema.levels
    new = frame.dropna().iloc[5:]
    found.save(tmp_path / "result.beamstep")
    for copy in (found, pickle.loads(pickle.dumps(found)), bs.load(tmp_path / "result.beamstep")):
        assert_allclose(copy.predict(new), expected.predict(new), rtol=1e-8)


@pytest.mark.parametrize(
    "method",
    [bs.build_paths, bs.exact_models, bs.beam_search, bs.forward_stepwise, bs.best_subset],
)
def test_every_search_runs_on_the_summary(method, tmp_path):
    frame, options = table(), COLUMNS | {"missing": "drop", "exclude": ["id"], "criterion": "bic"}
    found, expected = (method(X, "y", **options) for X in (as_file(frame, tmp_path), frame))
    assert_same_forest(getattr(found, "forest", found), getattr(expected, "forest", expected))
    assert str(found) == str(expected)


@pytest.mark.parametrize(
    ("method", "own"),
    [(bs.fit, {}), (bs.occams_window, {}), (bs.complete_subsets, {"random_state": 0})],
)
def test_coefficients_agree(method, own):
    frame, options = table(), COLUMNS | own | {"missing": "drop", "exclude": ["id"]}
    found, expected = (method(X, "y", **options) for X in (as_dask_frame(frame), frame))
    assert_allclose(found.coef, expected.coef, rtol=1e-8, atol=1e-12)
    assert str(found) == str(expected)


def test_stability_takes_dask_series_and_chunks_of_unknown_length():
    X, y = numbers()
    frame = dd.from_pandas(pd.DataFrame(X).assign(y=y, w=1 + (y > 0)), npartitions=4)
    kept = frame[frame.y > -1]
    options = {"B": 6, "random_state": 0}
    expected = bs.stability(X[y > -1], y[y > -1], weights=1 + (y[y > -1] > 0), **options)
    predictors = kept.drop(columns=["y", "w"])
    for given in (predictors, predictors.to_dask_array()):
        found = bs.stability(given, kept.y, weights=kept.w.to_dask_array(), **options)
        assert_array_equal(found.scores, expected.scores)


@pytest.mark.parametrize("store", [as_file, as_dask_from_parquet])
def test_decimals_and_nullable_columns_are_numbers(store, tmp_path):
    X, y = numbers()
    plain = pd.DataFrame({"price": X[:, 0].round(2), "flag": 1.0 * (X[:, 1] > 0), "y": y})
    plain.loc[500, "flag"] = np.nan
    price = pd.array(
        [Decimal(f"{value:.2f}") for value in plain.price], pd.ArrowDtype(pa.decimal128(5, 2))
    )
    typed = plain.assign(price=price, flag=plain.flag.astype("boolean"))
    found, expected = (bs.fit(X, "y", missing="drop") for X in (store(typed, tmp_path), plain))
    assert_allclose(found.coef, expected.coef, rtol=1e-8)


def test_a_partitioned_folder_gives_its_key_as_a_factor(tmp_path):
    frame = table().dropna()[["a", "b", "y", "site"]]
    frame.to_parquet(tmp_path / "~sites", partition_cols=["site"])
    pd.testing.assert_series_equal(
        bs.fit(str(tmp_path / "~sites"), "y").coef, bs.fit(frame, "y").coef, rtol=1e-8
    )


def test_each_chunk_is_computed_once_a_pass_whatever_the_threads():
    X, y = numbers()
    reads = []

    def read(block):
        reads.append(len(block))
        return block

    both = da.from_array(np.column_stack((X, y)), chunks=(100, -1)).map_blocks(read, meta=X[:0])
    one, two = (
        bs.multipath_aic(both[:, :-1], both[:, -1], B=20, random_state=0, n_jobs=n_jobs)
        for n_jobs in (1, 2)
    )
    assert reads == [100] * 6 * 2 * 2
    assert_array_equal(one.forest.scores, two.forest.scores)


def test_parquet_needs_no_dask(tmp_path):
    path = as_file(table().dropna()[["a", "site", "y"]], tmp_path)
    code = f"import sys; sys.modules['dask'] = None; import beamstep; beamstep.fit({path!r}, 'y')"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("store", [as_dask_frame, as_file])
def test_the_progress_bar_names_each_pass(store, tmp_path, capsys):
    bs.stability(store(table()[["b", "dose", "o"]], tmp_path), "o", B=2, progress=True)
    shown = capsys.readouterr().err
    assert all(label in shown for label in ("Finding levels", "Reading:", "Reading the draws"))


def unreadable():
    def fail(block):
        raise AssertionError("a chunk was read")

    return da.ones((20, 3), chunks=10).map_blocks(fail, meta=np.empty((0, 0)))


Y = np.arange(20.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: bs.build_paths(X, Y > 9, family="binomial"), "'binomial' needs the rows"),
        (lambda X: bs.stability(X, Y, strata=Y > 9), "strata needs the rows"),
        (lambda X: bs.stability(X, Y, clusters=Y), "clusters and sampling weights need the rows"),
        (lambda X: bs.multipath_aic(X, Y, block_length=2), "block_length needs the rows"),
        (lambda X: bs.multipath_aic(X, Y, resamples=[[0, 1]]), "resamples needs the rows"),
        (lambda X: bs.fit("x0 ~ x1", data=X), "needs the rows in memory, but data"),
        (lambda X: bs.relaxed_lasso(X, Y), "needs the rows in memory"),
        (lambda X: bs.bagged_stepwise(X, Y), "needs the rows in memory"),
        (lambda X: bs.pooled_beam(X, Y), "needs the rows in memory"),
        (lambda X: bs.cross_validate(bs.beam_search, X, Y), "needs the rows in memory"),
        (lambda X: bs.BeamRegressor().fit(X, Y), "needs the rows in memory"),
        (lambda X: bs.fit(*numbers()).predict(X), "needs the rows in memory"),
        (lambda X: bs.fit(X), "y is missing"),
        (lambda X: bs.fit(X, "z"), "no column 'z'"),
        (lambda X: bs.fit(X, Y[1:]), "X has 20 rows"),
        (lambda X: bs.fit(X, Y, force=["x9"]), "'x9', which is not a term"),
        (lambda X: bs.fit(X[:, 0], Y), "two dimensions"),
        (lambda X: bs.fit(X[X[:, 0] > 0], Y), "lengths of X's chunks are unknown"),
        (lambda X: bs.fit(X[X[:, 0] > 0], da.ones(20)), "y has 1 chunks, but X has 2"),
    ],
)
def test_what_cannot_be_done_is_refused_before_a_chunk_is_read(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(unreadable())


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("x1", np.nan, r"rows 250 to 349: Missing values \(NaN\) in 'x1', first at row 321"),
        ("x2", np.inf, r"Infinite values \(inf\) in 'x2', first at row 321"),
        ("y", np.nan, "in 'y'.* first at row 321"),
        ("w", -1, "must not be negative, but row 321"),
    ],
)
def test_a_bad_value_is_named_by_column_and_row(column, value, message):
    X, y = numbers()
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, w=1.0)
    frame.loc[321, column] = value
    chunks = da.from_array(frame.iloc[:, :7].to_numpy(), chunks=((250, 100, 250), -1))
    with pytest.raises(ValueError, match=message):
        bs.fit(chunks, frame.y, weights=frame.w)


@pytest.mark.parametrize("store", [as_dask_frame, as_file])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": 0.1}, r"y is constant \(0.1\)"),
        ({"w": 0.0}, "two complete rows of positive weight"),
        ({"a": np.nan}, "600 with missing values"),
        ({"id": [f"row {number}" for number in range(600)]}, "'id' looks like identifiers"),
        ({"a": ["1,5", "2,5"] * 300}, "'a' holds numbers written as text"),
        ({"a": pd.Timestamp("2020-01-01")}, "'a' holds datetime"),
    ],
)
def test_a_table_that_cannot_be_fitted_is_refused(store, change, message, tmp_path):
    X, y = numbers()
    frame = pd.DataFrame({"a": X[:, 0], "w": 1.0, "y": y}).assign(**change)
    with pytest.raises((ValueError, TypeError), match=message):
        bs.fit(store(frame, tmp_path), "y", weights="w", missing="drop")


def test_a_path_that_holds_no_parquet_rows_is_refused(tmp_path):
    with pytest.raises(ValueError, match="holds no Parquet file"):
        bs.fit(tmp_path, "y")
    with pytest.raises(ValueError, match="no such Parquet file"):
        bs.fit(tmp_path / "absent.parquet", "y")
    table().to_csv(tmp_path / "rows.csv")
    with pytest.raises(ValueError, match="Parquet files only"):
        bs.fit(tmp_path / "rows.csv", "y")
    empty = as_file(table().iloc[:0], tmp_path)
    with pytest.raises(ValueError, match="no rows"):
        bs.fit(empty, "y")
    with pytest.raises(TypeError, match="y must be the name of a column"):
        bs.fit(empty, Y)


def test_rows_that_change_between_the_passes_are_refused():
    X, _ = numbers()
    lengths = iter((600, 599))
    part = dask.delayed(lambda: X[: next(lengths)])()
    with pytest.raises(ValueError, match="rows changed after they were counted"):
        bs.stability(da.from_delayed(part, (np.nan, 7), float), "x0", B=2)
