"""The command, on files as people save them."""

import csv
import io
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from beamstep.command import main
from beamstep.families import FAMILIES

RANDOM = np.random.default_rng(5)
DATA = pd.DataFrame(RANDOM.normal(size=(60, 3)).round(3), columns=["a", "b", "größe"])
DATA["g"] = RANDOM.choice(["None", "some", "x, y"], 60)
DATA["y"] = (2 * DATA.a + 3 * (DATA.g == "some") + RANDOM.normal(size=60)).round(3)
CLEAN = DATA.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
SEEDED = ("--seed", "1", "-B", "10")
QUICK = (*SEEDED, "--no-validate")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)

    def call(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


def expected_summary():
    return f"{bs.select(DATA, 'y', B=10, random_state=1).summary()}\n"


def assert_fails(outcome, message):
    status, _, errors = outcome
    (line,) = (line for line in errors.splitlines() if not line.startswith("note:"))
    assert status != 0
    assert message in line


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, ()),
        (DATA.to_csv(index=False, sep=";"), ()),
        (DATA.to_csv(index=False, sep="\t"), ()),
        (DATA.to_csv(), ()),
        (DATA.to_csv(index=False, quoting=csv.QUOTE_ALL), ()),
        (DATA.to_csv(index=False, sep=";", decimal=","), ("--decimal", ",")),
        (DATA.to_csv(index=False, sep=";", decimal=","), ()),
        (DATA.to_csv(index=False, sep=":"), ("--separator", ":")),
        ("\ufeff" + CLEAN, ()),
        (CLEAN.replace("\n", "\r\n"), ()),
        (CLEAN.replace("ö", "o\u0308").replace("some", "sóme").replace("ó", "o\u0301", 2), ()),
        (CLEAN.replace("\n", ",\n"), ()),
        (CLEAN.replace("\n", "\n\n,,,,\n"), ()),
        (f"Results, by site\ny\n,,,,\n{CLEAN}", ()),
        (f"{HEADER.replace(',', ' , ')}\n{BODY.replace('some', 'some ', 3)}", ()),
    ],
    ids=lambda value: None if len(value) < 3 else "text",
)
def test_a_saved_file_gives_the_clean_result(run, tmp_path, text, options):
    (tmp_path / "saved.csv").write_bytes(text.encode())
    outcome = run("select", "saved.csv", "--target", "y", *QUICK, *options)
    assert outcome[:2] == (0, expected_summary())


def test_other_formats(run):
    DATA.to_parquet("data.parquet")
    DATA.to_csv("wide.csv", index=False, encoding="utf-16")
    with pd.ExcelWriter("data.xlsx") as book:
        pd.DataFrame({"Notes": []}).to_excel(book, sheet_name="About")
        DATA.to_excel(book, sheet_name="Rows", index=False, startrow=2, startcol=1)
    DATA.assign(a=DATA.a.astype(str).str.replace(".", ",")).to_excel("typed.xlsx", index=False)
    files = ("data.xlsx --sheet Rows", "typed.xlsx --decimal ,", "wide.csv --encoding utf-16")
    for file in ("data.parquet", *files):
        assert run("select", *file.split(), "--target", "y", *QUICK)[:2] == (0, expected_summary())
    assert_fails(run("select", "wide.csv", "--target", "y", "--encoding", "utf-8"), "--encoding")
    assert_fails(run("select", "data.xlsx", "--target", "y", "--sheet", "X"), "'About', 'Rows'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{CLEAN}?,1,1,some,1\n", "line 62 has '?'. Correct it, or pass --na"),
        (f"Title\n\n{CLEAN},1,1,some,1\n", "line 64. Fill them, or pass --missing drop"),
        (f"{CLEAN}1,1,1,some.,1\n", "Spell them one way"),
        (f"{CLEAN}1,5,1,1,some,1\n", "Line 62 has a value in a column that has no name"),
        (f"{CLEAN}1,5,1,5,1,some,1\n", "Line 62 has a value in a column that has no name"),
        (f"{CLEAN}9,9,9,Total,9\n", "Line 62 looks like a row of totals"),
        (CLEAN + ",".join(map(str, DATA.assign(g="").sum())), "totals"),
        (CLEAN.replace("b", "a", 1), "Duplicate column names: 'a'"),
        (DATA.assign(b=DATA.b.map("{}%".format)).to_csv(index=False), "without units"),
        (CLEAN.replace(",y\n", ",z\n"), "no column 'y'. It has 'a'"),
        (HEADER, "no rows"),
        ("", "no header"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_doubtful_file_gets_one_line_that_names_the_cause(run, tmp_path, text, message):
    (tmp_path / "saved.csv").write_bytes(text.encode())
    assert_fails(run("select", "saved.csv", "--target", "y"), message)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("select absent.csv --target y", "absent.csv"),
        ("select data.csv", "--target"),
        ("select data.csv --target g --published", "--family binomial or multinomial."),
        ("select data.csv --target y --family cox", "--event"),
        ("select data.csv --target y --family poisson --event b", "--event goes with"),
        ("select data.csv --target y --sheet A", "no meaning"),
        (
            "select data.csv --target y --ebic-gamma 0.5 --published",
            "--ebic-gamma needs --criterion ebic",
        ),
        ("select data.csv --target y --force z", "--force names 'z'"),
        ("select data.csv --target y --report ./data.csv", "overwrite an input"),
        ("select data.csv --target y --models link.csv", "overwrite an input"),
        ("select data.csv --target y --save m --models m", "overwrite the file of --save"),
        ("select data.csv --target y --save nowhere/m", "folder that exists"),
        ("select data.csv --target y --models m.xlsx", "writes CSV. Name the file m.csv"),
        ("predict m data.csv -o p.parquet", "--output writes CSV"),
        ("predict data.csv data.csv", "not a saved result"),
        ("predict m data.csv -o data.csv", "overwrite an input"),
    ],
)
def test_a_bad_command_fails_in_one_line_and_changes_nothing(run, tmp_path, line, message):
    (tmp_path / "link.csv").hardlink_to(tmp_path / "data.csv")
    assert_fails(run(*line.split()), message)
    assert (tmp_path / "data.csv").read_text("utf-8") == CLEAN
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
def test_every_family_is_saved_and_predicts_as_in_python(run, family):
    noisy = DATA.y + 3 * np.random.default_rng(0).normal(size=60)
    responses = {
        "binomial": np.where(noisy > 1, "yes", "no"),
        "multinomial": np.asarray(pd.qcut(noisy, 3, labels=["high", "low", "mid"])),
        "gamma": np.exp(noisy / 4).round(3),
        "ordinal": np.digitize(noisy, [0, 3]),
    }
    data = DATA.assign(y=responses.get(family, np.round(np.exp(noisy / 4))))
    target, event = "y", ()
    if family == "cox":
        data["died"], target, event = np.arange(60) % 5 > 0, ("y", "died"), ("--event", "died")
    data.to_csv("rows.csv", index=False)
    options = ("--family", family, *event, *QUICK, "--tau", 0, "--save", "m")
    assert run("select", "rows.csv", "--target", "y", *options)[0] == 0
    table = pd.read_csv(io.StringIO(run("predict", "m", "data.csv")[1])).select_dtypes("number")
    table = table.drop(columns="prediction") if family == "ordinal" else table
    expected = bs.select(data, target, family=family, B=10, random_state=1, tau=0)
    assert_allclose(table.squeeze(), expected.predict(DATA), rtol=1e-12)


def test_published_runs_multipath_aic(run):
    expected = bs.multipath_aic(DATA, "y", B=10, random_state=1).summary()
    assert run("select", "data.csv", "--target", "y", "--published", *QUICK)[1] == f"{expected}\n"


def test_a_stray_word_does_not_make_a_measurement_a_class(run):
    DATA.assign(y=DATA.y.round().astype(object).mask(DATA.index == 4, "?")).to_csv(
        "rows.csv", index=False
    )
    assert_fails(run("select", "rows.csv", "--target", "y"), "'y' holds numbers")


def test_options_reach_the_search(run):
    extra = {"w": 1 + np.arange(60) % 3, "o": DATA.b / 2, "site": np.arange(60) // 3}
    data = DATA.assign(**extra, code=np.arange(60) % 4)
    data.to_csv("rows.csv", index=False)
    line = (
        "select rows.csv --target y --weights w --offset o --clusters site --factor code -K 2 "
        "--group pair b größe --force a --criterion bic -L none --delta 5 --Delta 4 --tau 0.1 "
        "--resampling subsample --stability s.csv --save m"
    )
    expected = bs.select(
        data.drop(columns="site").astype({"code": "category"}),
        "y",
        **{"weights": "w", "offset": "o", "clusters": data.site, "force": ["a"], "K": 2, "L": None},
        **{"feature_groups": {"pair": ["b", "größe"]}, "criterion": "bic", "delta": 5.0},
        **{"Delta": 4, "tau": 0.1, "resampling": "subsample", "B": 10, "random_state": 1},
    )
    assert run(*line.split(), *QUICK)[1] == f"{expected.summary()}\n"
    assert_allclose(pd.read_csv("s.csv").stability, expected.stability.pi)
    predicted = pd.read_csv(io.StringIO(run("predict", "m", "rows.csv", "--model", 0)[1]))
    assert_allclose(predicted.prediction, expected.predict(data, model_index=0))


def test_dates_and_codes_with_gaps_can_be_factors(run):
    data = DATA.assign(
        day=pd.to_datetime(["2020-01-31", "2020-02-29"] * 30), code=[1, 2, None] * 20
    )
    data.to_excel("rows.xlsx", index=False)
    line = "select rows.xlsx --target y --missing drop --force code --save m --factor code"
    assert_fails(run(*line.split(), "--force", "day"), "'day' holds dates")
    assert run(*line.split(), "day", *QUICK)[0] == 0
    assert "code[2]" in bs.load("m").model(0).coef


def test_predict_needs_only_the_columns_in_use_and_keeps_identifiers(run):
    formula = "y ~ poly(a, 2) + g + b"
    run("select", "data.csv", "--formula", formula, "--exclude", "b", "--save", "m", *QUICK)
    new = DATA[["g", "a"]][:3].assign(id=["007", "008", "=1+1"])
    new.assign(a=new.a.mask(new.id == "008")).to_csv("new.csv", index=False)
    assert_fails(run("predict", "m", "new.csv"), "Line 3 has no value for 'a'")
    assert (
        run("predict", "m", "new.csv", "--keep", "id", "--missing", "blank", "-o", "p.csv")[0] == 0
    )
    table = pd.read_csv("p.csv", dtype={"id": str})
    assert list(table.id) == ["007", "008", "'=1+1"]
    assert_allclose(table.prediction, bs.load("m").predict(new) * [1, np.nan, 1])
    new.assign(g="other").to_csv("new.csv", index=False)
    assert_fails(run("predict", "m", "new.csv"), "level 'other'")


def test_a_kept_identifier_is_not_taken_for_a_missing_value(run):
    run("select", "data.csv", "--target", "y", "--save", "m", *QUICK)
    DATA[:3].assign(country=["NA", "null", "FR"]).to_csv("new.csv", index=False)
    printed = run("predict", "m", "new.csv", "--keep", "country")[1]
    assert [line.split(",")[0] for line in printed.splitlines()] == ["country", "NA", "null", "FR"]


def test_text_cannot_become_a_spreadsheet_formula(run):
    data = DATA.rename(columns={"a": "=SUM(A1)", "b": "@b"})
    data.assign(y=np.where(data.y + 9 * DATA.b > 1, "+up", "-down")).to_csv("rows.csv", index=False)
    outputs = ("--models", "1.csv", "--stability", "2.csv", "--save", "m", "--tau", 0)
    run("select", "rows.csv", "--target", "y", "--family", "binomial", *outputs, *QUICK)
    run("predict", "m", "rows.csv", "-o", "3.csv")
    for file in ("1.csv", "2.csv", "3.csv"):
        first = pd.read_csv(file).iloc[:, 0]
        assert first.str.startswith("'").any()
        assert not first.str.match("[-=+@]").any()


def test_one_message_has_all_problems_and_flags_that_work(run):
    data = DATA.astype({"a": object}).assign(gene=["AA", "Aa", "aa"] * 20, share="5%", note=None)
    data.loc[3, "a"], data.loc[5, "a"], data.loc[7, "g"], data.loc[9, "y"] = "?", "-", "NA", None
    data.loc[:20, "note"], data["share"] = "seen", [f"{value}%" for value in range(60)]
    data.rename(columns={"y": "wage"}).to_csv("rows.csv", index=False)
    line = ("select", "rows.csv", "--target", "wage", "--save", "m", *QUICK)
    outcome = run(*line)
    for cause in ("'a' holds numbers", "'gene' has", "'share'", "'note'", "in 'a', 'g', 'wage'"):
        assert_fails(outcome, cause)
    assert run(*line, *shlex.split(outcome[2].split("To go on, add:")[1]))[0] == 0
    assert bs.load("m").forest.n_rows == 56


def test_the_library_s_errors_name_the_user_s_columns(run):
    assert_fails(run("select", "data.csv", "--target", "a", "--family", "poisson"), "column 'a'")


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert run("select", "-", "--target", "y", *QUICK)[:2] == (0, expected_summary())


@pytest.mark.parametrize(
    ("text", "predicted"),
    [
        ("a\n1\nNA\n3\n", [True, False, True]),
        ("a\n1\n\n3\n", [True, False, True]),
        ('a\n1\n3\n""\n', [True, True, False]),
        ("a,b\nNA,NA\n1,2\n,\n\n3,\n", [False, True, False, True]),
    ],
)
def test_predict_writes_a_row_for_each_row(run, tmp_path, text, predicted):
    bs.fit("y ~ a", data=DATA).save("m")
    (tmp_path / "new.csv").write_text(text)
    printed = run("predict", "m", "new.csv", "--missing", "blank")[1]
    assert [line != '""' for line in printed.splitlines()[1:]] == predicted


@pytest.mark.parametrize("term", ["g", "C(g)"])
def test_predict_reads_levels_and_names_as_select_did(run, term):
    data = DATA.assign(code=["250.1", "250.10", "7"] * 20)
    model = bs.fit(f"y ~ a + {term} + code", data=data.astype({"code": "category"}))
    model.save("m")
    new = data.assign(g=data.g.replace("some", "SOME")).rename(columns={"a": "A"})
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    table = pd.read_csv(io.StringIO(run("predict", "m", "new.csv")[1]))
    assert_allclose(table.prediction, model.predict(data))


def test_an_output_replaces_only_one_of_its_own_kind(run, tmp_path):
    select = ("select", "data.csv", "--target", "y", *QUICK)
    lines = dict.fromkeys(("save", "models", "stability", "report"), select)
    lines["output"] = ("predict", "save", "data.csv", "--keep", "g")
    (tmp_path / "other").write_text(CLEAN, "utf-8")
    for name, line in lines.items():
        assert run(*line, f"--{name}", name)[0] == 0
    before = {name: (tmp_path / name).read_bytes() for name in [*lines, "other"]}
    for name, line in lines.items():
        for other in before.keys() - {name}:
            assert_fails(run(*line, f"--{name}", other), "would overwrite")
    assert before == {name: (tmp_path / name).read_bytes() for name in before}
    for name, line in lines.items():
        assert run(*line, f"--{name}", name)[0] == 0


def test_example_prints_the_analysis_and_writes_a_report(run, tmp_path):
    status, output, _ = run("example", "--report", "out.html")
    assert status == 0
    assert all(word in output for word in ("442 rows", "bmi", "Good models"))
    assert "bmi" in (tmp_path / "out.html").read_text("utf-8")


def test_help_names_every_family_and_loads_no_library():
    line = [sys.executable, "-X", "importtime", "-m", "beamstep", "select", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert all(family in done.stdout for family in FAMILIES)
    assert "numpy" not in done.stderr


def test_validated_figures_are_printed_and_reported_unless_skipped(run):
    expected = bs.select(DATA, "y", B=10, random_state=1).validate(random_state=0)
    line = ("select", "data.csv", "--target", "y", "--report", "out.html")
    summary, validation = run(*line, *SEEDED)[1].split("\nValidation\n")
    assert summary == expected_summary()
    assert validation.startswith(expected.attrs["note"])
    assert f"{expected.validated.rmse:.4g}" in validation
    assert f"{expected.validated.rmse:.3f}" in Path("out.html").read_text("utf-8")
    run(*line, *QUICK)
    assert "validated" not in Path("out.html").read_text("utf-8")
