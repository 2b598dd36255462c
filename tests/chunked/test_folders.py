"""A Parquet folder is the table that was written, whichever library wrote it."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import beamstep as bs
from beamstep.reading import read_table

RANDOM = np.random.default_rng(2)
DATA = pd.DataFrame({"x": RANDOM.normal(size=90), "dose": [0.5, 1, 2.5] * 30})
DATA["site"] = RANDOM.choice(["a/b", "São Paulo", "x=1"], 90)
DATA["year"], DATA["treated"] = RANDOM.integers(2019, 2022, 90), RANDOM.random(90) < 0.5
DATA["y"] = DATA.x + DATA.dose**2 + RANDOM.normal(size=90)


def assert_fits_as(expected, path):
    aic = pytest.approx(bs.fit(expected, "y").aic)
    assert bs.fit(path, "y").aic == aic
    assert bs.fit(read_table(path).table, "y").aic == aic


@pytest.mark.parametrize("keys", [["dose"], ["site", "year"], ["treated"]], ids="-".join)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_partitions(tmp_path, library, keys):
    if library == "pandas":
        DATA.to_parquet(tmp_path, partition_cols=keys)
    else:
        frame = pl.from_pandas(DATA).cast({"site": pl.Categorical})
        frame.write_parquet(tmp_path, partition_by=keys)
    assert_fits_as(DATA, tmp_path)


def test_keys_that_are_equal_as_numbers_stay_apart(tmp_path):
    DATA.assign(code=["250.1", "250.10"] * 45).to_parquet(tmp_path, partition_cols=["code"])
    with pytest.raises(ValueError, match=r"'250\.1', '250\.10'"):
        bs.fit(tmp_path, "y")


def test_the_columns_and_types_of_all_files_count(tmp_path):
    first = DATA[:30].assign(x=DATA.x[:30].round())
    first.astype({"x": int, "site": "category"}).to_parquet(tmp_path / "a.parquet")
    DATA[30:].to_parquet(tmp_path / "b.parquet")
    assert_fits_as(pd.concat([first, DATA[30:]]), tmp_path)

    first.drop(columns="dose").to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="dose"):
        bs.fit(tmp_path, "y")
    assert bs.fit(tmp_path, "y", missing="drop").aic == pytest.approx(bs.fit(DATA[30:], "y").aic)

    first.assign(x="text").to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="'x' has different types"):
        bs.fit(tmp_path, "y")


def test_arrow_backed_categories(tmp_path):
    kind = pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))
    DATA.astype({"site": kind}).to_parquet(path := tmp_path / "a.parquet")
    assert_fits_as(DATA, path)


@pytest.mark.parametrize("name", ["__index_level_0__", "__null_dask_index__", "Unnamed: 0", ""])
def test_a_generated_index_is_no_candidate(tmp_path, name):
    data = DATA.sort_values("y", ignore_index=True).rename_axis(name).reset_index()
    pl.DataFrame(data.to_dict("list")).write_parquet(path := tmp_path / "a.parquet")
    assert_fits_as(DATA, path)
    aic = pytest.approx(bs.fit(DATA, "y").aic)
    assert bs.fit(data, "y").aic == aic
    assert bs.fit(data, "y", exclude=[name]).aic == aic
    assert bs.fit("y ~ .", data=data).aic == aic
    assert bs.fit(dd.from_pandas(data, npartitions=2), "y").aic == aic
    assert name in bs.fit(data, "y", force=[name]).coef
    assert bs.stability(data, "y", B=3, random_state=0).pi[name] == 0
