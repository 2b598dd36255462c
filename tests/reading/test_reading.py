"""A file as people save it gives the clean table, or a problem that names the cause."""

import csv
import io
import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from beamstep.reading import FileOptions, Roles, read_table

RANDOM = np.random.default_rng(3)
DATA = pd.DataFrame({"region": ["north", "south", "Zürich"] * 20})
DATA["dose"] = RANDOM.uniform(-3, 9, 60).round(2)
DATA["income"] = RANDOM.integers(600, 5000, 60)
DATA["y"] = (DATA.dose + RANDOM.normal(size=60)).round(2)
CLEAN = DATA.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
TARGET = Roles(required=["y"])
DAYS = pd.date_range("2020-01-25", periods=6).repeat(10)


def text_of(frame, **settings):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **settings})


def read(content, roles=TARGET, **options):
    content = text_of(content) if isinstance(content, pd.DataFrame) else content
    data = content.encode() if isinstance(content, str) else content
    return read_table(io.BytesIO(data), FileOptions(**options), roles)


def assert_clean(reading, expected=DATA):
    assert reading.problems == []
    assert list(reading.table) == list(expected)
    for name in expected:
        assert_array_equal(np.asarray(reading.table[name]), expected[name].to_numpy())


def grouped(mark):
    return DATA.assign(income=[f"{value:,}".replace(",", mark) for value in DATA.income])


def with_rows(*statistics, labels=None, places=9):
    rows = DATA.drop(columns="region").agg(list(statistics)).round(places)
    return pd.concat([DATA, rows.assign(region=labels)])


def with_subtotals():
    parts = []
    for start in range(0, 60, 20):
        part = DATA[start : start + 20]
        parts += [part, part.sum().to_frame().T.assign(region=f"Site {start} total")]
    return pd.concat([*parts, DATA.sum().to_frame().T.assign(region="Grand total")])


SAME = {
    "european": text_of(DATA, sep=";", decimal=",").encode("cp1252"),
    "quoted commas": text_of(DATA, decimal=","),
    "utf-16": text_of(DATA, sep="\t").encode("utf-16"),
    "grouping points": text_of(grouped("."), sep=";", decimal=","),
    "grouping spaces": text_of(grouped("\u00a0"), sep=";", decimal=","),
    "grouping commas": text_of(grouped(",")),
    "grouping apostrophes": text_of(grouped("'"), sep=";"),
    "row names": text_of(
        DATA, sep=" ", index=True, index_label=False, quoting=csv.QUOTE_NONNUMERIC
    ),
    "row names and tabs": text_of(DATA, sep="\t", index=True, index_label=False),
    "aligned": DATA.to_string(index=False),
    "commented header": "# " + text_of(DATA, sep=" "),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "title": f"Study of y\nOutcome,y,,\n# 2020\n\n{CLEAN}",
    "title above spaces": "Results, by site\n" + text_of(DATA, sep=" "),
    "separator hint": "sep=;\n" + text_of(DATA, sep=";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n\t\n"),
    "header's case": CLEAN.replace(",y\n", ",Y\n"),
    "units": f"{HEADER}\n,mg,EUR,kg\n{BODY}",
    "header again": CLEAN.replace("\nsouth", f"\n{HEADER}\nsouth", 1),
    "footnote": f"{CLEAN}\nSource: a survey,,,\n",
    "case of a level": CLEAN.replace("north", "North", 2).replace("south", " SOUTH", 1),
    "total": with_rows("sum", labels="Total"),
    "rounded means": with_rows("mean", "std", "min", labels=["Mean", "SD", "Min"], places=1),
    "extremes": with_rows("min", "max", labels=["Min", "Max"]),
    "subtotals": with_subtotals(),
    "index, twice": text_of(DATA.rename_axis("Unnamed: 0").reset_index(), index=True),
    "shuffled index": text_of(DATA.set_axis(RANDOM.permutation(60) // 2), index=True),
    "counter": DATA.assign(patient=range(1, 61)),
    "named index": DATA.assign(rownames=RANDOM.permutation(99)[:60]),
    "long cell": DATA.assign(essay=["x" * 200_000, *(f"note {at}" for at in range(59))]),
    "identifiers": DATA.assign(who=[f"P{at}" for at in range(60)]),
    "empty column": DATA.assign(remarks=None),
    **{
        spelling: DATA.assign(when=DAYS.strftime(spelling))
        for spelling in (
            *("%Y-%m-%d", "%d/%m/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d%b%Y", "%Y%m%d"),
            "%Y-%m-%dT%H:%M:%SZ",
        )
    },
}


@pytest.mark.parametrize("name", SAME)
def test_a_saved_file_gives_the_clean_table(name):
    assert_clean(read(SAME[name]))


@pytest.mark.parametrize("name", ["european", "row names", "title", "aligned", "total"])
def test_no_column_need_be_named(name):
    assert_clean(read(SAME[name], Roles()))


DOUBTFUL = {
    "'y' has '1,500', and nothing shows": 'x,y\n3,"1,500"\n1,"2,250"\n',
    "'y' has '1.500', and nothing shows": "x;y\n3;1.500\n1;2.250\n",
    "line 62 has '12,34.5'": f'{CLEAN}north,"12,34.5",1,1\n',
    "line 62 has '1,5'": f'{CLEAN}north,"1,5",1,1\n',
    "line 62 has '#DIV/0!'": f"{CLEAN}north,#DIV/0!,1,1\n",
    "line 62 has '#REF!'": f"{CLEAN}#REF!,1,1,1\n",
    "line 62 has 'inf'": f"{CLEAN}north,inf,1,1\n",
    "Line 2 opens a quote": CLEAN.replace("north", '"north', 1),
    "Line 3 opens a quote": CLEAN.replace("south", '"south', 2),
    "Line 62 looks like a row of totals": with_rows("sum"),
    "Line 62, 63 looks like a row of totals": with_rows("mean", "std", places=3),
    "Line 62 has 3 values for 4": text_of(DATA, sep=" ") + "north 1 2\n",
    "Line 2 has a value in a column that has no name": "x,y\n1,5,2\n1,7,3\n2,5,4\n",
    "'AA' and, at line 3, 'Aa'": DATA.assign(gene=["AA", "Aa", "aa"] * 20),
    "'H' and, at line 2, 'h'": DATA.assign(gene=["h", "H"] * 30),
    "'AABB' and, at line 3, 'aabb'": DATA.assign(gene=["AABB", "aabb"] * 30),
    "without units": DATA.assign(dose=DATA.dose.map("{} kg".format)),
    "Name its encoding": b"\x81" + CLEAN.encode("cp1252") + b"\xd8\xd8\xd8\n",
}


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_a_doubtful_file_has_a_problem_that_names_the_cause(cause):
    assert cause in read(DOUBTFUL[cause]).problems[0].message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    "word", ["plain", "São Paulo", "±5 °C ½ ‰", "€ µg", "\u22123 \u2265 \u2713"]
)
def test_letters_survive_each_encoding(encoding, word):
    data = DATA.assign(region=[word.encode(encoding, "ignore").decode(encoding) + "x", "b"] * 30)
    assert_clean(read(text_of(data).encode(encoding)), data)


def test_options_settle_what_is_in_doubt():
    text = "x;y\n3;1.500\n1;2.250\n"
    assert list(read(text, decimal=".").table.y) == [1.5, 2.25]
    assert list(read(text, thousands=".").table.y) == [1500, 2250]
    assert "wrong place" in read(text_of(DATA, sep=";"), thousands=".").problems[0].message
    assert_clean(read(with_rows("sum"), summary_rows="drop"))
    assert len(read(with_rows("sum"), summary_rows="keep", missing="drop").table) == 61


def test_a_word_among_a_few_numbers_is_offered_as_a_level():
    assert read(DATA.assign(engine=[4, 6, "rotary"] * 20)).remedy() == {"factor": ["engine"]}
    assert read(DATA.assign(engine=[4, 6, "?"] * 20)).remedy()["na"] == ["?"]


def test_marks_that_first_show_far_down():
    rows = [f"{at % 7};{at}" for at in range(300, 400)]
    table = read("\n".join(["x;y", *rows, "0,5;1.200"])).table
    assert list(table.iloc[-1]) == [0.5, 1200]


def test_measurements_and_ordinary_rows_stay():
    data = DATA.assign(year=range(1950, 2010), rank=RANDOM.permutation(60) + 1, index=DATA.dose)
    data["rating"] = ["good", "poor", "average"] * 20
    data["remark"] = ["a, b, c,\nd", "plain"] * 30
    data.loc[59, "region"] = "SD"
    assert_clean(read(data), data)
    design = pd.DataFrame({"a": [100, 200, 100, 200, 150], "b": [20, 20, 60, 60, 40]})
    design["y"] = [1.5, 2.5, 4.5, 3.5, 3.0]
    assert_clean(read(design), design)


def test_a_column_that_is_named_is_not_left_out():
    data = DATA.assign(week=range(1, 61))
    assert "'week': row numbers" in read(data).notes[0]
    assert_clean(read(data, Roles(required=["y"], named=["week"])), data)
    assert_clean(read(data, Roles(formula="y ~ . + log(week)")), data)
    assert_clean(read(data, Roles(formula="y ~ .")))


def test_a_formula_chooses_the_spelling_of_a_level():
    data = DATA.assign(sex=["Male", "Male", "male", "female"] * 15)
    assert set(read(data, Roles(formula="y ~ I(sex == 'male')")).table.sex) == {"male", "female"}


def test_factors_are_read_as_written():
    data = DATA.assign(
        code=["250.10", "250.1", "99.5"] * 20, sex=["Male", "male"] * 30, n=[10, 2, 3] * 20
    )
    assert "--factor n" in read(data.drop(columns="code")).notes[-1]
    table = read(data, Roles(required=["y"], factors=["code", "sex", "n"])).table
    assert list(table.code.cat.categories) == ["99.5", "250.1", "250.10"]
    assert list(table.sex.cat.categories) == ["Male", "male"]
    assert list(table.n.cat.categories) == [2, 3, 10]


def test_no_digit_is_lost():
    texts = ["0.000000000000000012", *map(repr, np.exp(9 * RANDOM.normal(size=500)).tolist())]
    for mark in ".,":
        lines = [f"a;{text.replace('.', mark)}" for text in texts]
        assert list(read("\n".join(["g;y", *lines])).table.y) == list(map(float, texts))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed(tmp_path, suffix):
    DATA.to_csv(path := tmp_path / f"data.csv.{suffix}", index=False)
    assert_clean(read_table(path))
    path.write_bytes(path.read_bytes()[:99])
    assert "can't be unpacked" in read_table(path).problems[0].message


@pytest.mark.parametrize("suffix", ["feather", "parquet", "xlsx", "dta", "sav", "xpt", "rds"])
def test_other_formats(tmp_path, suffix):
    path, data = tmp_path / f"data.{suffix}", DATA.assign(day=DAYS)
    if suffix == "rds":
        pytest.importorskip("rdata").write_rds(path, DATA.astype({"region": object}))
    elif suffix in ("dta", "sav", "xpt"):
        getattr(pytest.importorskip("pyreadstat"), f"write_{suffix.replace('xpt', 'xport')}")(
            data, path
        )
    elif suffix == "xlsx":
        data.to_excel(path)
    else:
        getattr(data.astype({"region": "category"}), f"to_{suffix}")(path)
    assert_clean(read_table(path, roles=TARGET))
    path.write_bytes(path.read_bytes()[:99])
    assert "not a readable" in read_table(path).problems[0].message


def test_labelled_codes_are_factors_if_all_have_labels(tmp_path):
    data = DATA.assign(arm=[2, 1] * 30, y=[0, 1] * 30, age=[30, 41, 99] * 20)
    labels = {"arm": {1: "placebo", 2: "drug"}, "y": {0: "no", 1: "yes"}, "age": {99: "refused"}}
    path = tmp_path / "data.sav"
    pytest.importorskip("pyreadstat").write_sav(data, path, variable_value_labels=labels)
    reading = read_table(path, roles=Roles(required=["y"], numeric=["y"]))
    assert list(reading.table.arm.cat.categories) == ["placebo", "drug"]
    assert_array_equal(reading.table[["y", "age"]], data[["y", "age"]])
    assert "'refused'" in reading.notes[0]


def test_a_workbook_s_later_sheet_and_error_cells(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "data.xlsx") as book:
        pd.DataFrame({"About": ["y is the outcome"]}).to_excel(book, index=False)
        DATA.to_excel(book, sheet_name="Rows", index=False, startrow=2)
        book.sheets["Rows"]["B9"] = "#DIV/0!"
    reading = read_table(path, FileOptions(missing="drop"), TARGET)
    assert "line 9 has '#DIV/0!'" in reading.problems[0].message
    table = read_table(path, FileOptions(na=["#DIV/0!"], missing="drop"), TARGET).table
    assert_array_equal(table.dose, DATA.dose.mask(DATA.index == 5))


@pytest.mark.parametrize("mark", [".", "..", "#NULO!", "#¿NOMBRE?", "#N/D"])
def test_marks_of_gaps_and_errors_cost_a_row_and_not_the_column(mark):
    for name in ("dose", "region")[: 1 + mark.startswith("#")]:
        data = DATA.assign(**{name: [mark, *DATA[name][1:]]})
        remedy = read(data).remedy()
        assert remedy == {"na": [mark], "missing": ["drop"]}
        table = read(data, na=[mark], missing="drop").table
        assert_array_equal(table.dropna()[name], DATA[name][1:])


def test_a_total_that_was_sorted_among_the_rows():
    data = with_rows("sum", labels="south").sort_values("region", kind="stable")
    assert read(data).remedy() == {"summary_rows": ["drop"]}
    assert_clean(read(data, summary_rows="drop"), DATA.sort_values("region", kind="stable"))


def test_a_short_row_and_a_mark_that_may_be_a_slip_get_notes():
    roles = Roles(required=["y"], excluded=["remark"])
    assert "line 3 has fewer cells" in read("y,a,remark\n1,2,\n3,4\n5,6,x\n", roles).notes[0]
    slipped = read(DATA.assign(dose=["1,234", *DATA.dose[1:]]))
    assert slipped.notes == ["commas group digits in 'dose': '1,234' is read as 1234"]


def test_spaces_between_digits_tell_levels_apart():
    data = DATA.assign(region=["pipe 1 1/2", "pipe 11/2", "none"] * 20)
    assert read(data).remedy() == {"factor": ["region"]}


def test_a_zip_from_macos_that_holds_a_workbook(tmp_path):
    DATA.to_excel(book := io.BytesIO(), index=False)
    with zipfile.ZipFile(path := tmp_path / "Archive.zip", "w") as archive:
        archive.writestr("data.xlsx", book.getvalue())
        archive.writestr("__MACOSX/._data.xlsx", "resources")
    assert_clean(read_table(path))


def test_an_r_data_frame_with_matrix_columns(tmp_path):
    pytest.importorskip("rdata")
    if not shutil.which("Rscript"):
        pytest.skip("R writes the file.")
    code = "d = data.frame(y=c(5, 3, 9)); d$s = scale(c(2, 4, 6)); d$m = cbind(7:9, c(.5, NA, 2))"
    subprocess.run(["Rscript", "-e", f"{code}; saveRDS(d, 'd.rds')"], cwd=tmp_path, check=True)
    expected = {"y": [5, 3, 9], "s": [-1, 0, 1], "m.1": [7, 8, 9], "m.2": [0.5, np.nan, 2]}
    assert_clean(
        read_table(tmp_path / "d.rds", FileOptions(missing="drop")), pd.DataFrame(expected)
    )


def test_text_that_hardly_repeats_in_the_complete_rows_is_left_out():
    data = DATA.assign(maker=[f"make {at % 20}" for at in range(60)], dose=DATA.dose[:30])
    assert list(read(data, missing="drop").table) == list(DATA)


@pytest.mark.parametrize(("suffix", "shown"), [("dta", "%tm"), ("xport", "MONYY7.")])
def test_months_that_are_stored_as_numbers_are_dates(tmp_path, suffix, shown):
    path, data = tmp_path / f"data.{suffix.replace('xport', 'xpt')}", DATA.assign(month=DATA.income)
    write = getattr(pytest.importorskip("pyreadstat"), f"write_{suffix}")
    write(data, path, variable_format={"month": shown})
    assert_clean(read_table(path, roles=TARGET))
    assert_clean(read_table(path, roles=Roles(named=["month"])), data)


def test_a_formula_s_factor_is_not_offered_as_one():
    data = DATA.assign(arm=[1, 2, 3] * 20)
    assert read(data, Roles(formula="y ~ factor(arm)")).notes == []
    assert "--factor arm" in read(data, Roles(formula="y ~ arm")).notes[0]
