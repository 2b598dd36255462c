"""Arrays and frames become the right Design, or a message that names the cause."""

import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import beamstep as bs
from beamstep.inputs import Schema, arguments, prepare

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 9, (30, 3)).astype(float)
Y = RANDOM.normal(size=30)
EVENT = np.arange(30) % 2
FRAME = pd.DataFrame(
    {"a": X[:, 0], "g": list("zxy") * 10, "flag": X[:, 1] > 4, "b": X[:, 2].astype(int)},
    index=np.arange(100, 130),
)
ENCODED = np.column_stack([X[:, 0], FRAME.g == "y", FRAME.g == "z", X[:, 1] > 4, X[:, 2]])


def changed(values, position, value):
    result = np.array(values, dtype=float)
    result[position] = value
    return result


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        np.ma.array,
        pd.DataFrame,
        scipy.sparse.csr_matrix,
        scipy.sparse.coo_array,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        *(lambda x, t=t: x.astype(t) for t in ("f2", "f4", "g", "i1", "u8", ">f8", object)),
    ],
)
def test_every_layout_and_dtype_gives_the_same_fit(convert):
    model = bs.fit(convert(X), Y)
    expected = np.linalg.lstsq(np.column_stack([np.ones(30), X]), Y, rcond=None)[0]
    assert list(model.coef.index) == ["x0", "x1", "x2"]
    np.testing.assert_allclose(model.coef, expected[1:], rtol=1e-10)


def test_float64_input_is_not_copied():
    assert prepare(X, Y).x is X
    frame = pd.DataFrame(X, columns=list("abc"))
    assert np.shares_memory(prepare(frame, Y).x, frame.to_numpy())


def test_a_frame_with_a_factor_is_copied_once():
    frame = pd.DataFrame(RANDOM.normal(size=(20_000, 40))).add_prefix("c")
    frame["g"] = pd.Categorical(np.arange(20_000) % 3)
    y = RANDOM.normal(size=20_000)
    tracemalloc.start()
    design = prepare(frame, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * design.x.nbytes


@pytest.mark.parametrize(
    "convert",
    [
        lambda f: f,
        pd.DataFrame.convert_dtypes,
        lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
        lambda f: f.astype(object),
        lambda f: f.assign(a=f.a.map(Decimal)),
        lambda f: f.assign(g=pd.Categorical(f.g, ["unused", "x", "y", "z"])),
        pl.from_pandas,
        lambda f: pl.from_pandas(f).with_columns(pl.col("g").cast(pl.Categorical)),
        lambda f: pl.from_pandas(f).with_columns(pl.col("g").cast(pl.Enum(list("xyzw")))),
    ],
)
def test_every_kind_of_frame_gives_the_same_design(convert):
    design = prepare(convert(FRAME), Y)
    assert design.schema.column_names == ("a", "g[y]", "g[z]", "flag", "b")
    assert design.schema.term_names == ("a", "g", "flag", "b")
    assert_array_equal(design.schema.term_of_column, [0, 1, 1, 2, 3])
    assert_array_equal(design.x, ENCODED)


def test_a_categorical_keeps_its_own_reference_and_a_lone_level_never_enters():
    frame = FRAME.assign(g=pd.Categorical(FRAME.g, ["z", "y", "x"]), same="k")
    assert prepare(frame, Y).schema.levels == {"g": ("z", "y", "x"), "same": ("k",)}
    models = bs.build_paths(frame, Y + FRAME.a, eps=0, delta=99).all_models
    assert len(models) > 1
    assert not any("same" in terms for terms in models.variables)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (EVENT, (0, 1)),
        (2.0 * EVENT - 1, (-1, 1)),
        (EVENT == 1, (False, True)),
        (np.where(EVENT, "yes", "no"), ("no", "yes")),
        (pl.Series(np.where(EVENT, "yes", "no")), ("no", "yes")),
        (pd.Categorical.from_codes(EVENT, ["well", "ill", "unused"]), ("well", "ill")),
        (pd.array(EVENT == 1, dtype="boolean"), (False, True)),
    ],
)
def test_the_later_class_is_the_event(y, classes):
    design = prepare(X, y, family="binomial")
    assert design.schema.classes == classes
    assert_array_equal(design.y, EVENT)
    assert_array_equal(design.schema.held_out(X[1:2], y[1:2]).y, [1])


@pytest.mark.parametrize(
    "y",
    [
        np.column_stack([Y**2, EVENT]),
        (Y**2, EVENT == 1),
        pd.DataFrame({"time": Y**2, "died": EVENT == 1}),
        pl.DataFrame({"time": Y**2, "died": EVENT == 1}),
        np.rec.fromarrays([EVENT == 1, Y**2], names="event,time"),
        list(zip(Y**2, EVENT, strict=True)),
    ],
)
def test_survival_responses(y):
    design = prepare(X, y, family="cox")
    assert_array_equal(design.y, Y**2)
    assert_array_equal(design.event, EVENT)


def test_a_series_is_matched_by_its_index():
    def shuffled(values):
        return pd.Series(values, FRAME.index).sample(frac=1, random_state=1)

    design = prepare(FRAME, shuffled(Y), weights=shuffled(Y**2), offset=shuffled(X[:, 1]))
    assert_array_equal([design.y, design.weights, design.offset], [Y, Y**2, X[:, 1]])
    assert_array_equal(design.align(shuffled(EVENT), "strata"), EVENT)
    assert_array_equal(prepare(X, pd.Series(Y, FRAME.index), weights=shuffled(Y**2)).weights, Y**2)
    assert_array_equal(design.schema.held_out(FRAME, shuffled(Y), shuffled(EVENT)).offset, EVENT)


def test_arguments_may_name_columns():
    frame = FRAME.assign(out=Y, w=Y**2, shift=X[:, 1])
    design = prepare(frame, "out", weights="w", offset="shift")
    assert_array_equal(design.x, ENCODED)
    assert design.schema.response == "out"
    again = design.schema.held_out(frame)
    assert_array_equal([again.y, again.offset], [Y, X[:, 1]])


def test_rows_of_weight_zero_are_as_if_deleted():
    weights = changed(np.ones(30), [0, 1], 0)
    frame = FRAME.assign(a=changed(FRAME.a, 0, np.nan), g=["x", "only", *FRAME.g[2:]])
    design = prepare(frame, changed(EVENT, 1, 7), family="binomial", weights=weights)
    assert design.schema.classes == (0, 1)
    assert design.n_dropped == 0
    assert_array_equal(design.x, ENCODED[2:])
    assert_array_equal(design.renumber([0, 2, 2, 29], "resamples"), [0, 0, 27])


def test_missing_rows_are_dropped_jointly():
    frame = FRAME.assign(a=changed(FRAME.a, 0, np.nan), g=FRAME.g.mask(np.arange(30) == 1))
    design = prepare(
        frame, changed(Y, [1, 2], np.nan), weights=changed(Y**2, 3, np.nan), missing="drop"
    )
    assert design.n_dropped == 4
    assert_array_equal(design.x, ENCODED[4:])
    assert_array_equal(design.align(np.arange(30), "clusters"), np.arange(4, 30))
    assert_array_equal(design.take_rows([0, 2]).kept_rows, [4, 6])
    with pytest.raises(ValueError, match=r"'a', 'g': 2 of 30 rows.*missing='drop'"):
        prepare(frame, Y)


def test_an_excluded_column_may_hold_anything():
    frame = FRAME.assign(id=[f"p{i}" for i in range(30)], gap=np.nan, day=pd.Timestamp(0))
    design = prepare(frame, Y, exclude=["id", "gap", "day"], missing="drop")
    assert_array_equal(design.x[:, :5], ENCODED)
    assert_array_equal(design.schema.encode(FRAME)[0], design.x)
    holed = changed(X, (3, 1), np.nan)
    assert bs.fit(holed, Y, exclude=["x1"]).aic == pytest.approx(bs.fit(X[:, [0, 2]], Y).aic)


def test_groups_need_not_be_adjacent():
    schema = prepare(FRAME, Y, feature_groups={"pair": ["b", "g"]}, force="pair").schema
    assert schema.term_names == ("a", "pair", "flag")
    assert_array_equal(schema.term_of_column, [0, 1, 1, 2, 1])
    assert schema.forced == (1,)


def test_new_rows_are_matched_by_name_and_need_only_the_columns_in_use():
    schema = prepare(FRAME, Y).schema
    assert_array_equal(schema.encode(FRAME.iloc[:, ::-1].assign(extra="?"))[0], ENCODED)
    assert_array_equal(schema.encode(FRAME[["b", "g"]][:1], columns=[4, 2])[0], ENCODED[:1, [4, 2]])
    assert_array_equal(schema.encode(FRAME.to_numpy())[0], ENCODED)
    assert schema.encode(FRAME[["a"]], columns=[])[0].shape == (30, 0)
    assert schema.encode(FRAME[:0])[0].shape == (0, 5)
    numbered = prepare(pd.DataFrame(X), Y).schema
    assert_array_equal(numbered.encode(pd.DataFrame(X)[[2, 0, 1]])[0], X)


@pytest.mark.parametrize(
    ("rows", "offset", "message"),
    [
        (FRAME.drop(columns="b"), None, "no column 'b'"),
        (FRAME.assign(g="new"), None, "'g' has the level 'new'"),
        (FRAME.assign(g=None), None, r"NaN.*'g', first"),
        (FRAME.assign(a=np.inf), None, r"Infinite values \(inf\) in 'a'.*Correct or remove"),
        (FRAME.assign(a="text"), None, "'a' must hold real numbers"),
        (X, None, "3 columns.*fitted to 4"),
        (FRAME, Y, "without offset"),
    ],
)
def test_bad_new_rows(rows, offset, message):
    with pytest.raises((ValueError, TypeError), match=message):
        prepare(FRAME, Y).schema.encode(rows, offset)


def test_a_model_with_an_offset_asks_for_it():
    with pytest.raises(ValueError, match="need offset"):
        prepare(X, Y, offset=EVENT).schema.encode(X)


def test_a_schema_survives_json_and_pickle():
    frame = FRAME.assign(band=pd.cut(FRAME.a, 3), code=pd.Categorical(FRAME.b))
    design = prepare(frame, EVENT == 1, family="binomial", force=["g"], exclude=["b"])
    text = design.schema.to_json()
    for schema in (Schema.from_json(text), pickle.loads(pickle.dumps(design.schema))):
        assert schema.to_json() == text
        assert_array_equal(schema.encode(frame)[0], design.x)
    for damaged in ("[]", "{}", text[:-5], text.replace('"forced": [1]', '"forced": [99]')):
        with pytest.raises(ValueError, match=r"saved schema is damaged|line 1 column"):
            Schema.from_json(damaged)


def with_text(values):
    return {"X": FRAME.assign(t=np.resize(values, 30))}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X": changed(X, (4, 1), np.nan)}, r"NaN\) in 'x1', first at row 4"),
        ({"X": changed(X, (5, 2), np.inf)}, r"Infinite values \(inf\) in 'x2', first at row 5"),
        ({"X": changed(X, (5, 2), np.inf), "missing": "drop"}, r"Infinite values \(inf\) in 'x2'"),
        ({"X": np.ma.masked_equal(X, 3)}, "NaN"),
        ({"X": FRAME.assign(a=np.nan), "missing": "drop"}, "Every row.*'a'"),
        ({"X": X[:, 0]}, "two dimensions"),
        ({"X": X[:, :0]}, "no columns"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"X": X[:1], "y": Y[:1]}, "only 1"),
        ({"X": X + 1j}, "'x0' holds complex"),
        ({"X": [[1, 2], [3]]}, "one length"),
        ({"X": None}, "array or a data frame"),
        ({"X": pd.DataFrame(X, columns=list("aba"))}, "Duplicate column names: 'a'"),
        ({"X": FRAME.assign(**{"g[y]": 1})}, r"Duplicate column names: 'g\[y\]'"),
        ({"X": FRAME.assign(day=pd.Timestamp(0))}, "'day' holds datetime"),
        ({"X": FRAME.assign(t=[[1]] * 30)}, "'t'.*neither numbers nor text"),
        ({"X": scipy.sparse.coo_array((10**6, 10**6))}, "past the limit"),
        (with_text(["1,5", "2,5"]), "'t' holds numbers written as text"),
        (with_text(["12%", "7%"]), "'t' holds numbers"),
        (with_text(["$1,200", "$30"]), "'t' holds numbers"),
        (with_text([f"{60 + i} kg" for i in range(12)]), "'t' holds numbers"),
        (with_text(["1", "2", "?"]), r"'t' holds numbers.*beside '\?'"),
        (with_text([f"id{i}" for i in range(29)]), "'t' looks like identifiers"),
        ({"y": None}, "y is missing"),
        ({"y": Y[1:]}, "29 values, but X has 30"),
        ({"y": X}, "one value a row"),
        ({"y": changed(Y, 7, np.nan)}, "'y'.*row 7"),
        ({"y": changed(Y, 7, np.inf)}, "row 7 has inf"),
        ({"y": np.ones(30)}, "y is constant"),
        ({"y": FRAME.g}, "family='binomial'"),
        ({"X": FRAME, "y": pd.Series(Y)}, "index, which lacks 100"),
        ({"X": FRAME, "y": pd.Series(Y, [100] * 30)}, "repeats labels"),
        ({"y": np.ones(30), "family": "binomial"}, "only one class"),
        ({"y": EVENT, "weights": EVENT, "family": "binomial"}, "only one class"),
        ({"y": FRAME.g, "family": "binomial"}, "has 3.*multinomial"),
        ({"family": "multinomial"}, "gaussian"),
        ({"y": FRAME.g, "family": "multinomial", "offset": Y}, "no offset"),
        ({"y": changed(EVENT, 3, -1), "family": "poisson"}, "row 3 has -1"),
        ({"y": changed(EVENT, 3, 0.5), "family": "negative_binomial"}, "row 3 has 0.5"),
        ({"y": 0 * EVENT, "family": "poisson"}, "Every count"),
        ({"family": "cox"}, "two columns"),
        ({"y": (Y**2, 0 * EVENT), "family": "cox"}, "no events"),
        ({"y": (EVENT, Y**2), "family": "cox"}, "must be 1, or 0"),
        ({"y": (-(Y**2), EVENT), "family": "cox"}, "not be negative"),
        ({"family": "normal"}, "family must be one of"),
        ({"missing": "mean"}, "missing must be one of"),
        ({"weights": changed(Y**2, 2, -1)}, "negative, but row 2"),
        ({"weights": np.zeros(30)}, "All weights are zero"),
        ({"weights": 2}, "one value a row"),
        ({"offset": changed(Y, 2, np.inf)}, "offset must be finite"),
        ({"force": ["x11"]}, "Did you mean 'x1'"),
        ({"force": [0]}, "takes names"),
        ({"force": ["x0"], "exclude": ["x0"]}, "both name 'x0'"),
        ({"feature_groups": {"p": ["x0"], "q": ["x0"]}}, "both 'p' and 'q'"),
        ({"feature_groups": {"x2": ["x0", "x1"]}}, "Duplicate term names: 'x2'"),
        ({"feature_groups": {"p": []}}, "is empty"),
        ({"feature_groups": [["x0"]]}, "must map"),
        ({"data": FRAME}, "goes with a formula"),
        ({"wieghts": Y}, "wieghts"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bs.build_paths(**{"X": X, "y": Y, **given})


def test_too_many_levels_are_refused():
    frame = pd.DataFrame({"g": pd.Categorical(np.arange(12_000) // 2)})
    with pytest.raises(ValueError, match="'g' has 6,000 levels"):
        prepare(frame, np.arange(12_000))


def test_a_seed_repeats_the_run():
    assert arguments.seed_from(np.int64(5)) == 5
    seeds = [arguments.seed_from(np.random.default_rng(seed)) for seed in (1, 1, 2)]
    assert seeds[0] == seeds[1] != seeds[2]
    for bad in (-1, 1.5, True):
        with pytest.raises((ValueError, TypeError), match="random_state"):
            arguments.seed_from(bad)


def test_a_series_is_not_matched_to_rows_that_repeat_labels():
    stacked = pd.concat([pd.DataFrame(X[:15]), pd.DataFrame(X[15:])])
    assert_array_equal(prepare(stacked, pd.Series(Y, stacked.index)).y, Y)
    with pytest.raises(ValueError, match="repeats labels"):
        prepare(stacked, pd.Series(Y))


def test_default_names_do_not_misplace_the_columns_of_new_rows():
    x = np.random.default_rng(0).normal(size=(30, 3))
    from_one = pd.DataFrame(x, columns=["x1", "x2", "x3"])
    assert_array_equal(prepare(x, Y).schema.encode(from_one, columns=[1, 2])[0], x[:, 1:])

    ranked = pd.DataFrame(x, columns=[2, 0, 1])
    schema = prepare(ranked, Y).schema
    assert_array_equal(schema.encode(x)[0], x)
    assert_array_equal(schema.encode(ranked[[0, 1, 2]])[0], x)


def test_held_out_rows_must_carry_weight():
    schema = prepare(X, Y).schema
    with pytest.raises(ValueError, match="no rows"):
        schema.held_out(X[:0], Y[:0])
    with pytest.raises(ValueError, match="weights are zero"):
        schema.held_out(X, Y, weights=np.zeros(30))
